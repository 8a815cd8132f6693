"""Shortening a sampler's run so that a fit keeps within a time.

The cap is turned into a run length before sampling, by the worst case on one current CPU core. A clock
would make the draws depend on the machine's load. The lengths name the fits, so changing a constant here
resamples them.
"""

from dataclasses import replace

from widthwise.errors import WidthwiseError
from widthwise.models.network import Network
from widthwise.samplers.settings import CollapsedSettings, NutsSettings, Settings


def _gradient_seconds(network: Network, rows: int) -> float:
    return 1e-9 * rows * (90 + 0.07 * network.size)


def within(minutes: float | None, settings: Settings, network: Network, rows: int, table: str) -> Settings:
    if minutes is None:
        return settings
    gradients = 60 * minutes / _gradient_seconds(network, rows)
    if isinstance(settings, CollapsedSettings):
        # Eight chains of up to 200 leapfrog steps a sweep, and a ladder of eight levels at narrow widths.
        sweeps = int(gradients / (8 * 300 * (8 if network.width <= 5 else 1)))
        enough = sweeps >= 200
        capped: Settings = replace(settings, max_sweeps=min(settings.max_sweeps, sweeps))
    else:
        assert isinstance(settings, NutsSettings)
        iterations = int(gradients / (settings.chains * 2**settings.max_tree_depth))
        if iterations >= settings.warmup + settings.draws:
            return settings
        warmup = min(settings.warmup, iterations // 2)
        draws = min(settings.draws, iterations - warmup)
        enough = warmup >= 20
        capped = replace(settings, warmup=warmup, draws=draws, thin=max(draws // settings.thinned, 1))
    if not enough:
        raise WidthwiseError(
            f"config: real_data.minutes_a_fit is {minutes:g}, too short even to warm up at width "
            f"{network.width} on the {rows:,} training rows of {table}; raise it, or leave that width out"
        )
    return capped
