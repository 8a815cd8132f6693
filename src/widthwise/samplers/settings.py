"""Sampler settings, apart from the samplers so that reading them imports no JAX."""

from dataclasses import dataclass

# Thinned draws a chain that one compiled NUTS segment can hold.
NUTS_SLOTS = 64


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


def kept_per_chain(settings: NutsSettings, keep_draws: int | str) -> int:
    """`keep_draws`, a count over all chains or "all", rounded up to whole draws a chain."""
    if isinstance(keep_draws, str):
        return settings.thinned
    return min(settings.thinned, -(-keep_draws // settings.chains))


Settings = NutsSettings
SAMPLERS: dict[str, type[Settings]] = {"nuts": NutsSettings}
