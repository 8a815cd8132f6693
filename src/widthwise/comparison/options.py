"""The choices of a comparison, checked before any work starts."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

from widthwise.errors import WidthwiseError, suggest
from widthwise.models.activations import activation_named
from widthwise.models.network import Network
from widthwise.samplers.settings import (
    NARROW_WIDTH,
    QUADRATURE_MAX_WIDTH,
    SAMPLERS,
    CollapsedSettings,
    NutsSettings,
    QuadratureSettings,
    Settings,
    why_not_collapsed,
)
from widthwise.sweep.fields import MAX_WIDTH
from widthwise.sweep.schema import MAX_DEPTH, MAX_PARAMETERS

_CHOICES = {
    "sampler": tuple(SAMPLERS),
    "device": ("auto", "cpu", "gpu"),
    "select_by": ("nll", "mse"),
    "input_scaling": ("none", "fan_in"),
}
_KEPT_NUMBERS = 1e8  # 400 MB of weights a fit
_RUN_LENGTHS = {
    "chains": ("nuts", 2, 64),
    "warmup": ("nuts", 20, 10**6),
    "draws": ("nuts", 8, 10**6),
    "max_sweeps": ("collapsed", 200, 10**7),
}
TARGET_ESS = 8000  # far past convergence, since an sd with heavy tails settles slowly
_EVIDENCE_UP_TO = 10
_COLLAPSED_OPERATIONS = 3e11  # a few minutes


@dataclass(frozen=True)
class Options:
    activation: str
    widths: tuple[int, ...]
    depth: int
    sampler: str
    seed: int
    weight_variance: float | None
    bias_variance: float | None
    noise_sd: float | None
    standardize: bool
    chains: int | None
    warmup: int | None
    draws: int | None
    max_sweeps: int | None
    device: str
    select_by: str = "nll"
    input_scaling: str = "none"

    def __post_init__(self) -> None:
        activation_named(self.activation)
        for name, known in _CHOICES.items():
            if (choice := getattr(self, name)) not in known:
                raise WidthwiseError(f"{name} {choice!r} is unknown; {suggest(str(choice), known)}")
        if not self.widths or len(set(self.widths)) < len(self.widths):
            raise WidthwiseError(f"widths is {list(self.widths)}; give one or more, each once, as in 2,10,50")
        for width in self.widths:
            _check_whole("a width", width, 1, MAX_WIDTH)
        _check_whole("depth", self.depth, 1, MAX_DEPTH)
        if self.depth > 1 and self.sampler == "quadrature":
            raise WidthwiseError(
                f"{self.sampler} handles one hidden layer, and depth is {self.depth}; use --sampler nuts"
            )
        if self.sampler == "collapsed" and (reason := why_not_collapsed(self.activation, self.depth)):
            raise WidthwiseError(f"{reason}; use --sampler nuts")
        _check_whole("seed", self.seed, 0, 2**32)
        for name, (sampler, low, high) in _RUN_LENGTHS.items():
            if getattr(self, name) is not None:
                _check_whole(name, getattr(self, name), low, high)
                if sampler != self.sampler:
                    raise WidthwiseError(
                        f"{name} is a setting of {sampler}, not {self.sampler}; leave it out"
                    )
        for name, value in self.given.items():
            if not (isinstance(value, Real) and 0 < float(value) < math.inf):
                raise WidthwiseError(f"{name} is {value}; give a number above 0, or leave it to be selected")

    @property
    def given(self) -> dict[str, float]:
        """The hyperparameters that need no selecting."""
        names = ("weight_variance", "bias_variance", "noise_sd")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @property
    def warning(self) -> str | None:
        if self.sampler != "nuts" or min(self.widths) > NARROW_WIDTH:
            return None
        return (
            f"At widths up to {NARROW_WIDTH}, NUTS can miss modes of the posterior, even with a good R-hat. "
            "Check them with --sampler collapsed."
        )

    def network(self, width: int, inputs: int) -> Network:
        network = Network(self.activation, int(width), inputs, int(self.depth))
        if network.size > MAX_PARAMETERS:
            raise WidthwiseError(
                f"width {width} makes {network.size:,} weights, over the limit of {MAX_PARAMETERS:,}; "
                "choose a smaller width or depth"
            )
        if self.sampler == "quadrature" and (width > QUADRATURE_MAX_WIDTH or inputs > 1):
            raise WidthwiseError("quadrature handles widths 1 and 2 with one input; use --sampler collapsed")
        return network

    def run_length(self, network: Network, rows: int) -> tuple[Settings, int]:
        """The sampler's settings and the draws to keep a chain. Cheap fits run longer by default."""
        if self.sampler == "quadrature":
            return QuadratureSettings(), 5000
        if self.sampler == "collapsed":
            from widthwise.samplers.collapsed.schedule import operations_a_sweep

            chosen = CollapsedSettings(TARGET_ESS, 0, log_evidence=network.width <= _EVIDENCE_UP_TO)
            affordable = int(_COLLAPSED_OPERATIONS / operations_a_sweep(network, rows, chosen))
            sweeps = int(self.max_sweeps or min(max(affordable, 400), 1_000_000))
            keep = min(2000, sweeps // 4, int(_KEPT_NUMBERS / (3 * chosen.chains * network.size)))
            return replace(chosen, max_sweeps=sweeps), keep
        draws = self.draws or min(max(round(6e7 / (rows * network.size), -3), 1000), 10_000)
        warmup = self.warmup or max(draws // 5, 1000)
        settings = NutsSettings(int(self.chains or 4), int(warmup), int(draws))
        return settings, min(settings.thinned, int(_KEPT_NUMBERS / (settings.chains * network.size)))


def _check_whole(name: str, value: Any, low: int, high: int) -> None:
    if not (isinstance(value, Integral) and low <= int(value) <= high):
        raise WidthwiseError(f"{name} is {value!r}; give a whole number from {low:,} to {high:,}")
