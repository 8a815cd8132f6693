"""Turning a tile of units' inputs into their values and slopes."""

import numpy as np

from widthwise.compiling import inline, inner
from widthwise.samplers.activation_table import RELU
from widthwise.samplers.hmc.layout import Model
from widthwise.samplers.simd.activations import rounded_relu, value_and_slope
from widthwise.samplers.simd.lanes import Pointer
from widthwise.samplers.simd.tiles import TILE, Five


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
def finish_for_force(slopes: Pointer, output: Pointer, count: int, outgoing: Five, rounding: float) -> None:
    """Is the same for a plain network's force, which needs no values. It finds the inputs in `slopes`."""
    for i in range(count):
        summed = output[i]
        for j in range(TILE):
            value, slopes[TILE * i + j] = rounded_relu(slopes[TILE * i + j], rounding)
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
