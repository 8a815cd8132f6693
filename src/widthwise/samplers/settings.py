"""Sampler settings, apart from the samplers so that reading them imports neither JAX nor Numba."""

from dataclasses import dataclass
from typing import ClassVar

# Inputs at which convergence is judged.
PROBE_COUNT = 25
# Thinned draws a chain that one compiled NUTS segment can hold.
NUTS_SLOTS = 16
# One for each float64 of a 512-bit register.
COLLAPSED_CHAINS = 8
# Those that it has compiled versions of, in the order of their codes.
COLLAPSED_ACTIVATIONS = ("erf", "relu", "tanh", "gelu", "leaky_relu")
QUADRATURE_MAX_WIDTH = 2
# Up to here NUTS is known to miss modes.
NARROW_WIDTH = 5


@dataclass(frozen=True)
class NutsSettings:
    chains: int
    warmup: int
    draws: int
    thin: int = 1
    target_accept: float = 0.8
    max_tree_depth: int = 10

    @property
    def thinned(self) -> int:
        """Draws a chain that the diagnostics see."""
        return self.draws // self.thin


@dataclass(frozen=True)
class CollapsedSettings:
    target_ess: int
    max_sweeps: int
    temper_up_to: int = 10
    log_evidence: bool = False
    chains: ClassVar[int] = COLLAPSED_CHAINS


@dataclass(frozen=True)
class QuadratureSettings:
    chains: ClassVar[int] = 4  # its draws are independent, and only stored as if in chains


Settings = NutsSettings | CollapsedSettings | QuadratureSettings
SAMPLERS: dict[str, type[Settings]] = {
    "nuts": NutsSettings,
    "collapsed": CollapsedSettings,
    "quadrature": QuadratureSettings,
}


def why_not_collapsed(activation: str, depth: int) -> str | None:
    if depth > 1:
        return f"collapsed handles one hidden layer, and depth is {depth}"
    if activation not in COLLAPSED_ACTIVATIONS:
        return f"collapsed has no compiled version of the activation {activation}"
    return None


def kept_per_chain(settings: Settings, keep_draws: int | str) -> int:
    """`keep_draws`, a count over all chains or "all", rounded up to whole draws a chain."""
    if isinstance(settings, NutsSettings):
        most = settings.thinned
        return most if isinstance(keep_draws, str) else min(most, -(-keep_draws // settings.chains))
    # The others have no set length, so "all" is a generous number.
    return -(-(8000 if isinstance(keep_draws, str) else keep_draws) // settings.chains)
