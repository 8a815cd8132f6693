"""The network's output and its gradient, in float32 with the rows in the lanes.

The passes over the first layer also see to the output of a plain network, which has one hidden layer and one
output. Neither pass includes the output bias.
"""

import numpy as np

from widthwise.compiling import inner
from widthwise.samplers.activation_table import RELU
from widthwise.samplers.hmc import later_layers
from widthwise.samplers.hmc.activating import activate, finish_for_force
from widthwise.samplers.hmc.layout import BLOCK, Model, Work, is_plain
from widthwise.samplers.simd.activations import SHARP
from widthwise.samplers.simd.lanes import pointer, shift, splat_single
from widthwise.samplers.simd.tiles import (
    TILE,
    add_products,
    add_totals,
    broadcast,
    load,
    store,
)


@inner
def forward(model: Model, work: Work, design: np.ndarray, rounding: float) -> None:
    """Puts the output of `work.scaled` in `work.output`, and keeps each unit's values and slopes."""
    weights, output = work.scaled, pointer(work.output)
    length, columns, zero = design.shape[0], design.shape[1], splat_single(0.0)
    is_lean = is_plain(model) and model.activation == RELU and rounding > SHARP
    for i in range(length):
        output[i] = zero
    for start in range(0, length, BLOCK):
        count = min(BLOCK, length - start)
        for unit in range(0, weights.shape[1], TILE):
            offset = start * weights.shape[1] + unit * count
            slopes = shift(pointer(work.slopes), offset)
            values = slopes if is_lean else shift(pointer(work.values), offset)
            for i in range(0, count, 2):
                x = shift(pointer(design), (start + i) * columns)
                first = second = (zero, zero, zero, zero, zero)
                for k in range(columns):
                    five = broadcast(weights, k, unit)
                    first, second = (
                        add_products(first, five, x[k]),
                        add_products(second, five, x[columns + k]),
                    )
                store(shift(values, TILE * i), first)
                store(shift(values, TILE * i + TILE), second)
            outgoing = broadcast(weights, columns, unit)
            if is_lean:
                finish_for_force(slopes, shift(output, start), count, outgoing, rounding)
            else:
                activate(model, values, slopes, shift(output, start), count, outgoing, rounding)
    if not is_plain(model):
        later_layers.forward(model, work, length, rounding)


@inner
def backward(model: Model, work: Work) -> None:
    """Puts in `work.gradient` the gradient of sum(`work.output` * f) with respect to `work.scaled`.

    ReLU is its slope times its input, so a plain network's output weights get their gradient from those of
    the first layer. That differs a little inside a rounded corner, which a force may.
    """
    weights, gradient, weighted = work.scaled, work.gradient, pointer(work.weighted)
    length, columns, zero = model.design.shape[0], model.design.shape[1], splat_single(0.0)
    for k in range(len(gradient)):
        for j in range(gradient.shape[1]):
            gradient[k, j] = 0
    plain = is_plain(model)
    is_lean = plain and model.activation == RELU
    if not plain:
        later_layers.backward(model, work)
    for start in range(0, length, BLOCK):
        count = min(BLOCK, length - start)
        residual, x = shift(pointer(work.output), start), shift(pointer(model.design), start * columns)
        for k in range(columns):
            for i in range(count):
                weighted[k * count + i] = residual[i] * x[i * columns + k] if plain else x[i * columns + k]
        for unit in range(0, weights.shape[1], TILE):
            offset = start * weights.shape[1] + unit * count
            values, slopes = shift(pointer(work.values), offset), shift(pointer(work.slopes), offset)
            for k in range(0, columns, 2):
                left, right = shift(weighted, k * count), shift(weighted, (k + 1) * count)
                first = second = (zero, zero, zero, zero, zero)
                for i in range(count):
                    five = load(shift(slopes, TILE * i))
                    first, second = add_products(first, five, left[i]), add_products(second, five, right[i])
                add_totals(gradient, k, unit, first)
                if k + 1 < columns:
                    add_totals(gradient, k + 1, unit, second)
            if plain and not is_lean:
                first = (zero, zero, zero, zero, zero)
                for i in range(count):
                    first = add_products(first, load(shift(values, TILE * i)), residual[i])
                add_totals(gradient, columns, unit, first)
    for k in range(columns if plain else 0):
        for j in range(gradient.shape[1]):
            if is_lean:
                gradient[columns, j] += gradient[k, j] * weights[k, j]
            gradient[k, j] *= weights[columns, j]
