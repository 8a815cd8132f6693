"""Drawing a pair of units from a bag, in proportion to its density, without computing most densities.

The pair whose log density plus Gumbel noise is highest is such a draw. Few pairs ever take the lead, so each
is first bounded in float32, with room for all of its rounding. Only a pair that might lead is computed in
float64, and so the draw is the one that computing them all would give.
"""

import math
from typing import NamedTuple

from widthwise.compiling import inline, inner
from widthwise.samplers.simd.algebra import dot, gain
from widthwise.samplers.simd.functions import log, log_or_less
from widthwise.samplers.simd.lanes import (
    Lanes,
    Pointer,
    absolute,
    as_singles,
    every_lane,
    fill_uniform,
    shift,
    single,
    splat,
    sqrt,
    where,
)

_AT_ONCE = 8  # dot products that share a pass over the rows
_IN_CACHE = 2 * _AT_ONCE  # units whose features are paired with all the others before the next are read
_ROUNDING = 2.0**-23  # twice the relative error of one operation in float32


class Bag(NamedTuple):
    """Each array has an entry, or `rows` entries, per unit. C is the covariance without the pair."""

    size: int
    rows: int
    features: Pointer  # p
    solved: Pointer  # C^-1 p
    spread: Pointer  # 1 + p'C^-1 p
    fit: Pointer  # y'C^-1 p
    log_weight: Pointer  # of the prior over the proposal


class _Rounded(NamedTuple):
    """The bag in float32. Each unit is divided by the root of its spread, so overlaps are correlations."""

    features: Pointer  # row by row, for each group of `_AT_ONCE` units
    solved: Pointer
    fit: Pointer
    features_length: Pointer
    error: Pointer  # times another unit's `features_length`, it bounds the rounding of their correlation
    handicap: Pointer  # twice what the unit's prior and spread take from a pair's log density


def draw_scratch_length(size: int, rows: int) -> int:
    return 2 * _IN_CACHE + size + (size + _AT_ONCE) * (rows + 2)


@inline
def _round(bag: Bag, spare: Pointer) -> _Rounded:
    rows, places = bag.rows, bag.size + _AT_ONCE  # the last group may be short of units
    features, fit = as_singles(spare), as_singles(shift(spare, places * rows))
    solved = shift(features, places * rows)
    rounded = _Rounded(
        features, solved, fit, shift(fit, places), shift(fit, 2 * places), shift(fit, 3 * places)
    )
    for a in range(bag.size):
        scale, place = 1.0 / sqrt(bag.spread[a]), a // _AT_ONCE * _AT_ONCE * rows + a % _AT_ONCE
        own_square = solved_square = splat(0.0)
        for i in range(rows):
            own, own_solved = scale * bag.features[a * rows + i], scale * bag.solved[a * rows + i]
            features[place + _AT_ONCE * i], solved[a * rows + i] = single(own), single(own_solved)
            own_square, solved_square = own_square + own * own, solved_square + own_solved * own_solved
        fit[a], rounded.features_length[a] = single(scale * bag.fit[a]), single(sqrt(own_square))
        rounded.error[a] = single((rows + 8) * _ROUNDING * sqrt(solved_square))
        rounded.handicap[a] = log_or_less(single(bag.spread[a])) - single(2.0 * bag.log_weight[a])
    return rounded


@inline
def _eight_dots(group: Pointer, vector: Pointer, rows: int, out: Pointer) -> None:
    a = b = c = d = e = f = g = h = single(splat(0.0))
    for i in range(rows):
        row, value = shift(group, _AT_ONCE * i), vector[i]
        a, b, c, d = a + row[0] * value, b + row[1] * value, c + row[2] * value, d + row[3] * value
        e, f, g, h = e + row[4] * value, f + row[5] * value, g + row[6] * value, h + row[7] * value
    out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7] = a, b, c, d, e, f, g, h


@inline
def _cannot_lead(rounded: _Rounded, a: int, b: int, correlation: Lanes, needed: Lanes, chance: Lanes) -> bool:
    """`needed` is twice what b must add to a's log density. An overflow makes the answer False."""
    error = rounded.error[a] * rounded.features_length[b]
    most = absolute(correlation) + error
    least_spread = (1 - 2 * _ROUNDING) - most * most
    least_spread = where(least_spread < 0.0, 0.0, least_spread)
    most_fit = absolute(rounded.fit[b] - correlation * rounded.fit[a]) + error * absolute(rounded.fit[a])
    # The Gumbel noise is at most -log(chance).
    behind = needed + rounded.handicap[b] + log_or_less(least_spread * chance * chance)
    return every_lane(most_fit * most_fit < behind * least_spread)


@inline
def _needed(best: Lanes, alone: Lanes) -> Lanes:
    """It is lowered by far more than the rounding of the sums that it enters."""
    return single(2.0 * (best - alone) - 1e-4 * absolute(best - alone) - 0.01)


@inner
def draw_pair(generator: Pointer, bag: Bag, spare: Pointer) -> tuple[Lanes, Lanes]:
    """Returns the places of the two units. The later one comes first."""
    rows, chances, correlations = bag.rows, spare, as_singles(shift(spare, _IN_CACHE))
    alone = shift(spare, 2 * _IN_CACHE)
    rounded = _round(bag, shift(alone, bag.size))
    for a in range(bag.size):
        alone[a] = bag.log_weight[a] + gain(bag.spread[a], bag.fit[a])
    best, best_a, best_b = splat(-math.inf), splat(1.0), splat(0.0)
    for start in range(0, bag.size, _IN_CACHE):
        for a in range(start + 1, bag.size):
            count, needed = min(a - start, _IN_CACHE), _needed(best, alone[a])
            for k in range(0, count, _AT_ONCE):
                group = shift(rounded.features, (start + k) * rows)
                _eight_dots(group, shift(rounded.solved, a * rows), rows, shift(correlations, k))
            fill_uniform(generator, chances, count)
            for k in range(count):
                b = start + k
                if _cannot_lead(rounded, a, b, correlations[k], needed, single(chances[k])):
                    continue
                overlap = dot(shift(bag.features, b * rows), shift(bag.solved, a * rows), rows)
                lean = overlap / bag.spread[a]
                added = bag.log_weight[b] + gain(
                    bag.spread[b] - lean * overlap, bag.fit[b] - lean * bag.fit[a]
                )
                key = alone[a] + added - log(0.0 - log(1.0 - chances[k]))
                wins = best < key
                best, best_a, best_b = where(wins, key, best), where(wins, a, best_a), where(wins, b, best_b)
                needed = _needed(best, alone[a])
    return best_a, best_b
