"""The diagnostics' normal scores, compiled. They equal NumPy's, which other samplers still use."""

import numpy as np

from widthwise.samplers.compiling import cached, inner
from widthwise.samplers.diagnostics import quantiles_by_doubled_rank


def bulk_and_tail_scores(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    bulk, tails = np.empty((2, *values.shape))
    _fill_scores(values, np.argsort(values), quantiles_by_doubled_rank(values.shape[1]), bulk, tails)
    return bulk, tails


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
