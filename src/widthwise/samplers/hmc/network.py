"""The network's output and its gradient, in float32 with the rows in the lanes.

Both passes are matrix products, taken five units by two lanes at a time: ten running sums keep both of a
core's multipliers busy and still fit in its sixteen registers. Neither pass includes the output bias.
"""

import numpy as np

from widthwise.samplers.activation_table import RELU
from widthwise.compiling import inline, inner
from widthwise.samplers.hmc.layout import TILE, Model, Work
from widthwise.samplers.simd.activations import rounded_relu, value_and_slope
from widthwise.samplers.simd.lanes import Lanes, Pointer, pointer, shift, splat_single, total

Five = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]

BLOCK = 64  # lanes of rows, few enough that five units' values stay in the fastest cache


@inline
def _add_products(sums: Five, five: Five, one: Lanes) -> Five:
    a, b, c, d, e = sums
    return a + five[0] * one, b + five[1] * one, c + five[2] * one, d + five[3] * one, e + five[4] * one


@inline
def _load(start: Pointer) -> Five:
    return start[0], start[1], start[2], start[3], start[4]


@inline
def _store(start: Pointer, five: Five) -> None:
    start[0], start[1], start[2], start[3], start[4] = five


@inline
def _broadcast(weights: np.ndarray, row: int, unit: int) -> Five:
    at = weights[row, np.uint64(unit) :]
    return (
        splat_single(at[0]),
        splat_single(at[1]),
        splat_single(at[2]),
        splat_single(at[3]),
        splat_single(at[4]),
    )


@inline
def _add_totals(gradient: np.ndarray, row: int, unit: int, sums: Five) -> None:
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


@inner
def forward(model: Model, work: Work, design: np.ndarray, rounding: float) -> None:
    """Puts the output of `work.scaled` in `work.output`, and keeps each unit's values and slopes."""
    weights, output, code, table = work.scaled, pointer(work.output), model.activation, model.table
    length, columns, zero = design.shape[0], design.shape[1], splat_single(0.0)
    for i in range(length):
        output[i] = zero
    for start in range(0, length, BLOCK):
        count = min(BLOCK, length - start)
        for unit in range(0, weights.shape[1], TILE):
            offset = start * weights.shape[1] + unit * count
            values, slopes = shift(pointer(work.values), offset), shift(pointer(work.slopes), offset)
            for i in range(0, count, 2):
                x = shift(pointer(design), (start + i) * columns)
                first = second = (zero, zero, zero, zero, zero)
                for k in range(columns):
                    five = _broadcast(weights, k, unit)
                    first, second = (
                        _add_products(first, five, x[k]),
                        _add_products(second, five, x[columns + k]),
                    )
                _store(shift(values, TILE * i), first)
                _store(shift(values, TILE * i + TILE), second)
            outgoing = _broadcast(weights, columns, unit)
            if code == RELU:
                _finish_relu(values, slopes, shift(output, start), count, outgoing, rounding)
            else:
                _finish_other(values, slopes, shift(output, start), count, outgoing, rounding, code, table)


@inner
def backward(model: Model, work: Work) -> None:
    """Puts in `work.gradient` the gradient of sum(`work.output` * f) with respect to `work.scaled`."""
    weights, gradient, weighted = work.scaled, work.gradient, pointer(work.weighted)
    length, columns, zero = model.design.shape[0], model.design.shape[1], splat_single(0.0)
    for k in range(columns + 1):
        for j in range(gradient.shape[1]):
            gradient[k, j] = 0
    for start in range(0, length, BLOCK):
        count = min(BLOCK, length - start)
        residual, x = shift(pointer(work.output), start), shift(pointer(model.design), start * columns)
        for k in range(columns):
            for i in range(count):
                weighted[k * count + i] = residual[i] * x[i * columns + k]
        for unit in range(0, weights.shape[1], TILE):
            offset = start * weights.shape[1] + unit * count
            values, slopes = shift(pointer(work.values), offset), shift(pointer(work.slopes), offset)
            for k in range(0, columns, 2):
                left, right = shift(weighted, k * count), shift(weighted, (k + 1) * count)
                first = second = (zero, zero, zero, zero, zero)
                for i in range(count):
                    five = _load(shift(slopes, TILE * i))
                    first, second = _add_products(first, five, left[i]), _add_products(second, five, right[i])
                _add_totals(gradient, k, unit, first)
                if k + 1 < columns:
                    _add_totals(gradient, k + 1, unit, second)
            first = (zero, zero, zero, zero, zero)
            for i in range(count):
                first = _add_products(first, _load(shift(values, TILE * i)), residual[i])
            _add_totals(gradient, columns, unit, first)
    for k in range(columns):
        for j in range(gradient.shape[1]):
            gradient[k, j] *= weights[columns, j]
