"""The pieces of the network's matrix products, which are taken five units by two lanes of rows at a time.

Ten running sums keep both of a core's multipliers busy and still fit in its sixteen registers.
"""

import numpy as np

from widthwise.compiling import inline, inner
from widthwise.samplers.activation_table import RELU
from widthwise.samplers.hmc.layout import TILE, Model
from widthwise.samplers.simd.activations import rounded_relu, value_and_slope
from widthwise.samplers.simd.lanes import Lanes, Pointer, splat_single, total

Five = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]

BLOCK = 64  # lanes of rows, few enough that five units' values stay in the fastest cache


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


@inner
def _finish_relu(
    values: Pointer, slopes: Pointer, output: Pointer, count: int, outgoing: Five, rounding: float
) -> None:
    """Activates five units in place and adds them to the output. Alone, this loop fits in the registers."""
    for i in range(count):
        summed = output[i]
        for j in range(TILE):
            value, slopes[TILE * i + j] = rounded_relu(values[TILE * i + j], rounding)
            values[TILE * i + j] = value
            summed += outgoing[j] * value
        output[i] = summed


@inner
def _finish_other(
    values: Pointer,
    slopes: Pointer,
    output: Pointer,
    count: int,
    outgoing: Five,
    rounding: float,
    code: int,
    table: np.ndarray,
) -> None:
    for i in range(TILE * count):
        values[i], slopes[i] = value_and_slope(code, table, values[i], rounding)
    for i in range(count):
        for j in range(TILE):
            output[i] += outgoing[j] * values[TILE * i + j]


@inline
def activate(
    model: Model,
    values: Pointer,
    slopes: Pointer,
    output: Pointer,
    count: int,
    outgoing: Five,
    rounding: float,
) -> None:
    if model.activation == RELU:
        _finish_relu(values, slopes, output, count, outgoing, rounding)
    else:
        _finish_other(values, slopes, output, count, outgoing, rounding, model.activation, model.table)
