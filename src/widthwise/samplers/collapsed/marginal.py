"""The likelihood of the hidden units, with the output layer integrated out.

All is scaled so that priors are standard normal. With P the features, a row for each unit and one for the
bias, y ~ N(0, C) where C = P'P + noise I. In function space `inverse` is C^-1; in weight space, used when
there are more rows of data than units, it is (PP' + noise I)^-1. `solved` is `inverse` times `right_side`.

Taking a unit out adds a multiple of v v' to `inverse`, where v is `removed`. That sum is not formed until the
unit is put back, which saves a pass over the matrix. So functions in between take the multiple, as `pending`.
"""

import math
from typing import NamedTuple

import numpy as np

from widthwise.compiling import inline, inner
from widthwise.samplers.activation_table import ERF, RELU
from widthwise.samplers.simd import algebra
from widthwise.samplers.simd.activations import activate, erf_from_root, erf_root
from widthwise.samplers.simd.algebra import add_multiple, dot, multiply, packed, row_dots, two_dots
from widthwise.samplers.simd.functions import fill_normal
from widthwise.samplers.simd.lanes import Lanes, Pointer, pointer, shift, splat


class Scaled(NamedTuple):
    """The model and its inputs as the compiled code takes them, scaled so that priors are standard normal."""

    # (rows, inputs + 1): x times the weights' prior sd, then the biases' prior sd. With a low-pass filter,
    # `grid` is that for the grid's points, and this is (rows, points): the filter's rows at x.
    design: np.ndarray
    grid: np.ndarray  # empty without a filter
    on_grid: np.ndarray  # lanes for one unit's values there
    unit_size: int  # inputs + 1
    activation: int  # a code from `activation_table`
    table: np.ndarray  # a plugin's activation, as cubic pieces
    width: int
    unit_scale: float
    bias_scale: float
    weight_space: bool
    rows: int
    size: int  # of `inverse`


class Work(NamedTuple):
    y: Pointer
    features: Pointer
    gram: Pointer
    inverse: Pointer
    right_side: Pointer  # y in function space, Py in weight space
    solved: Pointer
    overlaps: Pointer
    product: Pointer
    removed: Pointer
    candidate: Pointer  # a proposed unit's features
    proposal: Pointer  # and its weights
    generator: Pointer


@inline
def unit_features(model: Scaled, design: np.ndarray, unit: Pointer, out: Pointer) -> None:
    filtered = len(model.grid) > 0
    inputs, values = (model.grid, pointer(model.on_grid)) if filtered else (design, out)
    _unfiltered(inputs, unit, model.activation, model.table, model.unit_scale, values)
    if filtered:
        algebra.matrix_times(design, values, out)


@inner
def _unfiltered(
    design: np.ndarray, unit: Pointer, code: int, table: np.ndarray, scale: float, out: Pointer
) -> None:
    rows, columns = design.shape
    if columns == 2 and code == RELU:  # the paper's two cases get loops with no choice inside them
        weight, bias = unit[0] * scale, unit[1] * (design[0, 1] * scale)
        for i in range(rows):
            out[i] = activate(RELU, table, weight * design[i, 0] + bias)
    elif columns == 2 and code == ERF:
        weight, bias = unit[0], unit[1] * design[0, 1]
        for i in range(rows):
            out[i] = erf_root(weight * design[i, 0] + bias)
        for i in range(rows):  # two short loops let the processor overlap more rows than one long one
            out[i] = scale * erf_from_root(out[i])
    else:
        algebra.matrix_times(design, unit, out)
        for i in range(rows):
            out[i] = scale * activate(code, table, out[i])


@inner
def compute_features(model: Scaled, work: Work, units: Pointer) -> None:
    for h in range(model.width):
        unit = shift(units, h * model.unit_size)
        unit_features(model, model.design, unit, shift(work.features, h * model.rows))
    for i in range(model.rows):
        work.features[model.width * model.rows + i] = splat(model.bias_scale)


@inner
def compute_gram(model: Scaled, work: Work) -> None:
    """Computes it from the features alone, which clears the rounding that rank-one updates gather."""
    rows = model.rows
    if model.weight_space:
        row_dots(work.features, model.size, work.y, rows, work.right_side)
        for h in range(model.size):
            row_dots(
                work.features, h + 1, shift(work.features, h * rows), rows, shift(work.gram, packed(h, 0))
            )
        return
    algebra.copy(work.y, work.right_side, rows)
    algebra.sum_of_outers(work.features, model.width + 1, rows, work.gram)


@inner
def compute_inverse(model: Scaled, work: Work, noise: float) -> None:
    algebra.invert(work.gram, noise, model.size, work.inverse, work.product)
    multiply(work.inverse, work.right_side, model.size, work.solved)


@inner
def log_likelihood(model: Scaled, work: Work, noise: float) -> Lanes:
    """Needs the Gram matrix, and overwrites `inverse`."""
    log_determinant, form = algebra.eliminate(
        work.gram, noise, work.right_side, model.size, work.inverse, work.product
    )
    if model.weight_space:
        log_determinant += (model.rows - model.size) * math.log(noise)
        form = (dot(work.y, work.y, model.rows) - form) / noise
    return -0.5 * (log_determinant + form + model.rows * math.log(2 * math.pi))


@inline
def remove_unit(model: Scaled, work: Work, h: int, noise: float) -> tuple[Lanes, Lanes, Lanes]:
    """Takes unit h out. Returns `pending`, and the two numbers from which the unit's gain follows."""
    size, column = model.size, work.removed
    if model.weight_space:
        for j in range(size):
            column[j] = work.inverse[packed(h, j)]
        pending = -1.0 / column[h]
        spread, along = pending * (-1 / noise), work.solved[h]
    else:
        own = shift(work.features, h * size)
        multiply(work.inverse, own, size, column)
        explained, along = two_dots(column, work.solved, own, size)
        pending = spread = 1.0 / (1.0 - explained)
    add_multiple(work.solved, pending * along, column, size)
    return pending, spread, along * spread


@inline
def _as_seen_by_inverse(model: Scaled, work: Work, h: int, own: Pointer) -> Pointer:
    """In weight space, features enter by their overlaps with those of the units other than h."""
    if not model.weight_space:
        return own
    row_dots(work.features, model.size, own, model.rows, work.overlaps)
    work.overlaps[h] = splat(0.0)
    return work.overlaps


@inline
def try_candidate(model: Scaled, work: Work, h: int, noise: float, pending: Lanes) -> tuple[Lanes, Lanes]:
    """Returns the two numbers behind the gain of `candidate`, in the place of the removed unit h."""
    size, own = model.size, work.candidate
    vector = _as_seen_by_inverse(model, work, h, own)
    lean, fit = two_dots(work.removed, work.solved, vector, size)
    form = algebra.quadratic(work.inverse, vector, size) + pending * lean * lean
    if not model.weight_space:
        return 1.0 + form, fit
    square, with_y = two_dots(own, work.y, own, model.rows)
    return 1.0 + (square - form) * (1 / noise), (with_y - fit) * (1 / noise)


@inline
def insert_unit(model: Scaled, work: Work, h: int, noise: float, pending: Lanes) -> None:
    """Undoes `remove_unit`, with the features that unit h now has."""
    size, column, own = model.size, work.product, shift(work.features, h * model.rows)
    vector = _as_seen_by_inverse(model, work, h, own)
    lean, along = two_dots(work.removed, work.solved, vector, size)
    multiply(work.inverse, vector, size, column)
    add_multiple(column, pending * lean, work.removed, size)
    form = dot(vector, column, size)
    if model.weight_space:
        square, with_y = two_dots(own, work.y, own, model.rows)
        factor, along = 1.0 / (square + noise - form), along - with_y
        column[h] = splat(-1.0)
    else:
        factor = -1.0 / (1.0 + form)
    algebra.add_two_outers(work.inverse, pending, work.removed, factor, column, size)
    add_multiple(work.solved, factor * along, column, size)


@inner
def draw_output_layer(model: Scaled, work: Work, noise: float, out: Pointer) -> None:
    """Draws exactly, given the Gram matrix, by moving a prior draw by how far its noisy data miss y."""
    rows, units, miss = model.rows, model.width + 1, work.candidate
    compute_inverse(model, work, noise)
    fill_normal(work.generator, miss, rows)
    fill_normal(work.generator, out, units)
    for i in range(rows):
        miss[i] = work.y[i] + math.sqrt(noise) * miss[i]
    for h in range(units):
        add_multiple(miss, 0.0 - out[h], shift(work.features, h * rows), rows)
    if model.weight_space:
        row_dots(work.features, units, miss, rows, work.overlaps)
        multiply(work.inverse, work.overlaps, units, work.product)
    else:
        multiply(work.inverse, miss, rows, work.overlaps)
        row_dots(work.features, units, work.overlaps, rows, work.product)
    add_multiple(out, splat(1.0), work.product, units)
