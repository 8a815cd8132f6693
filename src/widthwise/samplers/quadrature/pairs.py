"""The posterior mass of pairs of units, compiled, with eight first units in the SIMD lanes."""

import math
from typing import NamedTuple

import numpy as np

from widthwise.compiling import cached
from widthwise.samplers.simd.algebra import gain, matrix_times
from widthwise.samplers.simd.functions import small_exp
from widthwise.samplers.simd.lanes import LANES, allocate, pointer, splat, where


class Units(NamedTuple):
    """Each array has a row per point of the grid. Features and targets are whitened."""

    features: np.ndarray
    spread: np.ndarray  # 1 plus the features' squared length
    fit: np.ndarray  # their product with the targets
    log_prior: np.ndarray
    alone: np.ndarray  # the log mass that the unit would have with no partner


class Pairs:
    def __init__(self, units: Units) -> None:
        self._units = units
        self._firsts, self._peaks = allocate(3 + units.features.shape[1]), allocate(1)
        self._masses = allocate(len(units.fit))

    def of(self, firsts: np.ndarray, start: int, cumulative: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Returns the masses of up to eight units' pairs with all from `start` on, and their log scales.

        The masses have a column per first unit, and last only until the next call.
        """
        units, lanes = self._units, np.resize(firsts, LANES)
        self._firsts[:3] = units.spread[lanes], units.fit[lanes], units.alone[lanes]
        self._firsts[3:] = units.features[lanes].T
        _weigh(units, start, self._firsts, cumulative, self._masses, self._peaks)
        return self._masses[: len(units.fit) - start, : len(firsts)], self._peaks[0, : len(firsts)]


@cached
def _weigh(
    units: Units, start: int, firsts: np.ndarray, cumulative: bool, masses: np.ndarray, peaks: np.ndarray
) -> None:
    """A pair's log mass is that of the first unit alone, plus the second's given the first."""
    own, out, count = pointer(firsts), pointer(masses), len(units.fit) - start
    matrix_times(units.features[start:], pointer(firsts[3:]), out)
    inverse, own_fit, peak, total = 1.0 / own[0], own[1], splat(-math.inf), splat(0.0)
    for k in range(count):
        lean = out[k] * inverse
        spread, fit = units.spread[start + k] - lean * out[k], units.fit[start + k] - lean * own_fit
        out[k] = units.log_prior[start + k] + gain(where(spread < 1.0, 1.0, spread), fit)
        peak = where(peak < out[k], out[k], peak)
    for k in range(count):
        mass = small_exp(out[k] - peak)
        total += mass
        out[k] = total if cumulative else mass
    pointer(peaks)[0] = own[2] + peak
