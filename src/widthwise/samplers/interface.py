"""What every sampler takes and gives."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from widthwise.models.network import Prior
from widthwise.samplers.diagnostics import Diagnostics, is_converged


class Problem(NamedTuple):
    """One fit: a dataset, a prior, the inputs at which convergence is judged, and a seed."""

    x: np.ndarray
    y: np.ndarray
    probes: np.ndarray
    prior: Prior
    seed: int


@dataclass
class Fit:
    weights: np.ndarray  # (chains, kept draws, parameters), float32
    diagnostics: Diagnostics  # of f at the probes, over every thinned draw
    statistics: dict[str, float] = field(default_factory=dict)  # the sampler's own
    failure: str = ""  # why the fit has no posterior

    @classmethod
    def failed(cls, reason: str, shape: tuple[int, ...], probes: int) -> "Fit":
        blank = np.full(probes, np.nan)
        return cls(np.full(shape, np.nan, np.float32), Diagnostics(blank, blank, blank, blank), {}, reason)

    @property
    def rhat(self) -> float:
        return float(self.diagnostics.rhat.max())

    @property
    def ess(self) -> float:
        return float(self.diagnostics.ess.min())

    @property
    def converged(self) -> bool:
        return is_converged(self.rhat, self.ess)


class Run(Protocol):
    """A block of fits in progress. Where `advance` pauses never changes the draws."""

    @property
    def progress(self) -> float:
        """From 0 to 1, and 1 only when the run is over."""

    @property
    def stage(self) -> str:
        """Where the run is, in words."""

    @property
    def layout(self) -> str:
        """How chains are batched, which decides the rounding."""

    def advance(self, seconds: float) -> None:
        """Sample for about this long."""

    def snapshot(self) -> dict[str, np.ndarray]:
        """All that `restore` needs. The arrays are views, valid until the next `advance`."""

    def restore(self, snapshot: dict[str, np.ndarray]) -> None: ...

    def fits(self) -> list[Fit]: ...


def evenly_spaced(total: int, count: int) -> np.ndarray:
    """`count` indices below `total`, ending at the last."""
    return (np.arange(1, count + 1) * total) // count - 1
