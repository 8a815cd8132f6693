"""Rank-normalised split R-hat and bulk ESS (Vehtari et al. 2021), for all probes at once.

ArviZ gives the same numbers, and the tests hold these to it. It takes one probe at a time and is
slow to import, which would cost more than sampling an easy fit.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.special import ndtri

from widthwise.compiling import cached, inner
from widthwise.samplers.convergence import Diagnostics

_NUMBERS_AT_ONCE = 50_000  # ranking makes some ten copies


def diagnose(values: np.ndarray) -> Diagnostics:
    """Takes `values` of shape (chains, draws, probes). A probe at which no chain moves has R-hat inf."""
    by_probe = np.moveaxis(values, -1, 0)
    step = max(_NUMBERS_AT_ONCE // by_probe[0].size, 1)
    parts = [_diagnose(by_probe[start : start + step]) for start in range(0, len(by_probe), step)]
    return Diagnostics(*map(np.concatenate, zip(*parts, strict=True)))


def _diagnose(by_probe: np.ndarray) -> Diagnostics:
    half = by_probe.shape[-1] // 2
    split = np.concatenate([by_probe[..., :half], by_probe[..., -half:]], axis=1).astype(np.float64, "C")
    bulk, tails = (each.reshape(split.shape) for each in bulk_and_tail_scores(split.reshape(len(split), -1)))
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = _spread(bulk)
        rhat, ess = np.maximum(spread.rhat, _spread(tails).rhat), _ess(spread)
    stuck = (split == split[..., :1]).all(axis=(1, 2))
    return Diagnostics(
        np.where(stuck, np.inf, rhat), np.where(stuck, 0, ess), split.mean((1, 2)), split.std((1, 2))
    )


def bulk_and_tail_scores(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns normal scores of the ranks of each row's values, and of their distances from its median."""
    bulk, tails = np.empty((2, *values.shape))
    _fill_scores(values, np.argsort(values), _quantiles_by_doubled_rank(values.shape[1]), bulk, tails)
    return bulk, tails


@lru_cache(maxsize=4)
def _quantiles_by_doubled_rank(count: int) -> np.ndarray:
    """Tied values share their mean rank, so there is a normal quantile for each half of a rank."""
    return ndtri((np.arange(2 * count - 1) / 2 + 5 / 8) / (count + 1 / 4))


@inner
def _place(places: np.ndarray, ordered: np.ndarray, quantiles: np.ndarray, scores: np.ndarray) -> None:
    first = 0
    for last in range(len(ordered)):
        if last + 1 == len(ordered) or ordered[last + 1] != ordered[last]:
            for rank in range(first, last + 1):
                scores[places[rank]] = quantiles[first + last]
            first = last + 1


@cached
def _fill_scores(
    values: np.ndarray, orders: np.ndarray, quantiles: np.ndarray, bulk: np.ndarray, tails: np.ndarray
) -> None:
    count = values.shape[1]
    ordered, distances, places = np.empty(count), np.empty(count), np.empty(count, np.intp)
    for probe, order in enumerate(orders):
        for rank in range(count):
            ordered[rank] = values[probe, order[rank]]
        _place(order, ordered, quantiles, bulk[probe])
        median = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
        # The furthest value that is left lies at one end or the other.
        low, high = 0, count - 1
        for rank in range(count - 1, -1, -1):
            below, above = abs(ordered[low] - median), abs(ordered[high] - median)
            from_below = int(below > above)  # used in arithmetic, since a branch would be mispredicted
            distances[rank], places[rank] = max(below, above), order[high + from_below * (low - high)]
            low, high = low + from_below, high + from_below - 1
        _place(places, distances, quantiles, tails[probe])


class _Spread(NamedTuple):
    centred: np.ndarray  # the values less their own chain's mean
    within: np.ndarray  # the variance within chains
    pooled: np.ndarray  # the estimate that adds the variance between them

    @property
    def rhat(self) -> np.ndarray:
        return np.sqrt(self.pooled / self.within)


def _spread(values: np.ndarray) -> _Spread:
    draws = values.shape[-1]
    means = values @ np.full(draws, 1 / draws)
    centred = values - means[..., None]
    flat = centred.reshape(len(values), -1)
    within = np.vecdot(flat, flat) / (values.shape[1] * (draws - 1))
    return _Spread(centred, within, within * (draws - 1) / draws + means.var(axis=1, ddof=1))


def _ess(spread: _Spread) -> np.ndarray:
    centred, within, pooled = spread
    probes, chains, draws = centred.shape
    padded = fft.next_fast_len(2 * draws, real=True)
    spectrum = fft.rfft(centred, padded)
    autocovariance = fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=1), padded) / draws
    pair_count = max((draws - 1) // 2, 1)
    correlation = 1 - (within[:, None] - autocovariance[:, : 2 * pair_count]) / pooled[:, None]
    correlation[:, 0] = 1

    # Geyer's rule: sum pairs of lags while they are positive, and never let a pair exceed the last.
    pairs = correlation[:, ::2] + correlation[:, 1::2]
    counted = np.logical_and.accumulate(pairs > 0, axis=1)
    counted[:, -1] = False
    total = np.sum(np.minimum.accumulate(pairs, axis=1), axis=1, where=counted)
    next_even = correlation[np.arange(probes), 2 * counted.sum(axis=1)]
    time = np.maximum(2 * total - 1 + np.maximum(next_even, 0), 1 / np.log10(chains * draws))
    return chains * draws / time
