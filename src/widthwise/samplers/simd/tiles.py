"""The pieces of the network's matrix products, which are taken five units by two lanes of rows at a time.

Ten running sums keep both of a core's multipliers busy and still fit in its sixteen registers.
"""

import numpy as np

from widthwise.compiling import inline
from widthwise.samplers.simd.lanes import ROW_LANES, Lanes, Pointer, allocate, splat_single, total

Five = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]

TILE = 5  # units that are computed together


@inline
def add_products(sums: Five, five: Five, one: Lanes) -> Five:
    a, b, c, d, e = sums
    return a + five[0] * one, b + five[1] * one, c + five[2] * one, d + five[3] * one, e + five[4] * one


@inline
def load(start: Pointer) -> Five:
    return start[0], start[1], start[2], start[3], start[4]


@inline
def store(start: Pointer, five: Five) -> None:
    start[0], start[1], start[2], start[3], start[4] = five


@inline
def broadcast(weights: np.ndarray, row: int, unit: int) -> Five:
    at = weights[row, np.uint64(unit) :]
    return (
        splat_single(at[0]),
        splat_single(at[1]),
        splat_single(at[2]),
        splat_single(at[3]),
        splat_single(at[4]),
    )


@inline
def add_totals(gradient: np.ndarray, row: int, unit: int, sums: Five) -> None:
    at = gradient[row, np.uint64(unit) :]
    at[0] += total(sums[0])
    at[1] += total(sums[1])
    at[2] += total(sums[2])
    at[3] += total(sums[3])
    at[4] += total(sums[4])


def in_lanes(x: np.ndarray) -> np.ndarray:
    """Lays out x and a column of ones as (lanes of rows, columns, ROW_LANES), padded to an even length."""
    rows, inputs = x.shape
    length = 2 * -(-rows // (2 * ROW_LANES))
    padded = np.zeros((length * ROW_LANES, inputs + 1))
    padded[:rows, :inputs], padded[:rows, inputs] = x, 1
    design = allocate(length, inputs + 1, dtype=np.float32)
    design[:] = padded.reshape(length, ROW_LANES, inputs + 1).swapaxes(1, 2)
    return design
