"""The passes over all that follows the first hidden layer, in a network that is deep or has many outputs."""

import numpy as np

from widthwise.compiling import inline, inner
from widthwise.samplers.hmc.activating import activate
from widthwise.samplers.hmc.layout import BLOCK, Model, Work, first_row
from widthwise.samplers.simd.lanes import Pointer, pointer, shift, splat_single
from widthwise.samplers.simd.tiles import (
    TILE,
    Five,
    add_products,
    add_totals,
    broadcast,
    load,
    store,
)


@inline
def _zeros() -> Five:
    zero = splat_single(0.0)
    return zero, zero, zero, zero, zero


@inline
def _block_of(array: np.ndarray, work: Work, length: int, layer: int, start: int) -> Pointer:
    return shift(pointer(array), (layer * length + start) * work.scaled.shape[1])


@inline
def _multiply_by(slopes: Pointer, five: Five) -> None:
    a, b, c, d, e = load(slopes)
    store(slopes, (a * five[0], b * five[1], c * five[2], d * five[3], e * five[4]))


@inline
def _products(
    weights: np.ndarray, row: int, unit: int, width: int, source: Pointer, count: int, start: Five
) -> tuple[Five, Five]:
    """Multiplies two lanes of a layer's values by five columns of the weights, from this row on."""
    first = second = start
    for tile in range(0, width, TILE):
        own = shift(source, tile * count)
        for j in range(min(TILE, width - tile)):
            five = broadcast(weights, np.uint64(row + tile + j), unit)
            first, second = add_products(first, five, own[j]), add_products(second, five, own[TILE + j])
    return first, second


@inner
def forward(model: Model, work: Work, length: int, rounding: float) -> None:
    """Goes on from the first layer's values. `work.output` gets one output after another."""
    weights, width, output, unused = work.scaled, model.width, pointer(work.output), pointer(work.weighted)
    for i in range(model.outputs * length):
        output[i] = splat_single(0.0)
    for start in range(0, length, BLOCK):
        count, below = min(BLOCK, length - start), _block_of(work.values, work, length, 0, start)
        for layer in range(1, model.depth):
            row, values = first_row(model, layer), _block_of(work.values, work, length, layer, start)
            for unit in range(0, width, TILE):
                own = shift(values, unit * count)
                for i in range(0, count, 2):
                    biases = broadcast(weights, row + width, unit)
                    first, second = _products(
                        weights, row, unit, width, shift(below, TILE * i), count, biases
                    )
                    store(shift(own, TILE * i), first)
                    store(shift(own, TILE * i + TILE), second)
                slopes = shift(_block_of(work.slopes, work, length, layer, start), unit * count)
                activate(model, own, slopes, unused, count, _zeros(), rounding)
            below = values
        for number in range(model.outputs):
            summed = shift(output, number * length + start)
            for unit in range(0, width, TILE):
                five = broadcast(weights, first_row(model, model.depth) + number, unit)
                for i in range(count):
                    a, b, c, d, e = load(shift(below, unit * count + TILE * i))
                    summed[i] += a * five[0] + b * five[1] + c * five[2] + d * five[3] + e * five[4]


@inner
def backward(model: Model, work: Work) -> None:
    """Adds these layers' part of `work.gradient`.

    It multiplies each unit's slopes by the force on its values, which gives the force on its input.
    """
    weights, length, last = work.scaled, len(model.design), model.depth - 1
    for start in range(0, length, BLOCK):
        count, row = min(BLOCK, length - start), first_row(model, model.depth)
        values, slopes = (
            _block_of(work.values, work, length, last, start),
            _block_of(work.slopes, work, length, last, start),
        )
        residuals = shift(pointer(work.output), start)
        for unit in range(0, model.width, TILE):
            for number in range(model.outputs):
                sums = _zeros()
                for i in range(count):
                    sums = add_products(
                        sums, load(shift(values, unit * count + TILE * i)), residuals[number * length + i]
                    )
                add_totals(work.gradient, row + number, unit, sums)
            for i in range(count):
                sums = _zeros()
                for number in range(model.outputs):
                    sums = add_products(
                        sums, broadcast(weights, row + number, unit), residuals[number * length + i]
                    )
                _multiply_by(shift(slopes, unit * count + TILE * i), sums)
        for layer in range(last, 0, -1):
            _through_layer(model, work, layer, start, count)


@inner
def _through_layer(model: Model, work: Work, layer: int, start: int, count: int) -> None:
    weights, gradient, turned, width = work.scaled, work.gradient, work.turned, model.width
    length, row = len(model.design), first_row(model, layer)
    forces = _block_of(work.slopes, work, length, layer, start)
    below = _block_of(work.values, work, length, layer - 1, start)
    for unit in range(0, width, TILE):
        own = shift(forces, unit * count)
        for k in range(0, width, 2):
            other = min(k + 1, width - 1)
            left, right = (
                shift(below, (k - k % TILE) * count + k % TILE),
                shift(below, (other - other % TILE) * count + other % TILE),
            )
            first = second = _zeros()
            for i in range(0, TILE * count, TILE):
                five = load(shift(own, i))
                first, second = add_products(first, five, left[i]), add_products(second, five, right[i])
            add_totals(gradient, row + k, unit, first)
            if other > k:
                add_totals(gradient, row + other, unit, second)
        first = _zeros()
        for i in range(0, TILE * count, TILE):
            first = add_products(first, load(shift(own, i)), splat_single(1.0))
        add_totals(gradient, row + width, unit, first)

    for k in range(width):
        for j in range(width):
            turned[j, k] = weights[row + k, j]
    slopes = _block_of(work.slopes, work, length, layer - 1, start)
    for unit in range(0, width, TILE):
        for i in range(0, count, 2):
            first, second = _products(turned, 0, unit, width, shift(forces, TILE * i), count, _zeros())
            _multiply_by(shift(slopes, unit * count + TILE * i), first)
            _multiply_by(shift(slopes, unit * count + TILE * i + TILE), second)
