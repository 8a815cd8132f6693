"""A Hamiltonian move of all weights together, for data that pin each unit down given the others."""

import math

from widthwise.compiling import inner
from widthwise.samplers.activation_table import RELU
from widthwise.samplers.collapsed import marginal
from widthwise.samplers.collapsed.marginal import Scaled, Work
from widthwise.samplers.simd.activations import slope
from widthwise.samplers.simd.algebra import add_multiple, copy, copy_where, dot, matrix_times, row_dots
from widthwise.samplers.simd.functions import fill_normal, log, rough_exp
from widthwise.samplers.simd.lanes import Lanes, Pointer, pointer, shift, splat, uniform, where


@inner
def _potential(model: Scaled, work: Work, weights: Pointer, noise: float, gradient: Pointer) -> Lanes:
    """`weights` are the hidden units and then the output layer."""
    design, rows, residual, pull = model.design, model.rows, work.candidate, work.product
    size = model.unit_size
    hidden = model.width * size
    output = shift(weights, hidden)
    marginal.compute_features(model, work, weights)
    for i in range(rows):
        residual[i] = work.y[i] * (-1 / noise)
    for h in range(model.width + 1):
        add_multiple(residual, output[h] * (1 / noise), shift(work.features, h * rows), rows)
    row_dots(work.features, model.width + 1, residual, rows, shift(gradient, hidden))
    misfit, filtered = noise * dot(residual, residual, rows), len(model.grid) > 0
    if filtered:  # carry the residuals back through the filter, to the grid
        matrix_times(design.T, residual, pointer(model.on_grid))
        design, rows, residual = model.grid, len(model.grid), pointer(model.on_grid)
    for h in range(model.width):
        unit, strength = shift(weights, h * size), output[h] * model.unit_scale
        if model.activation == RELU and not filtered:  # its slope shows in its value
            for i in range(rows):
                pull[i] = where(splat(0.0) < work.features[h * rows + i], residual[i] * strength, 0.0)
        else:
            matrix_times(design, unit, pull)
            for i in range(rows):
                pull[i] = slope(model.activation, model.table, pull[i]) * residual[i] * strength
        matrix_times(design.T, pull, shift(gradient, h * size))
    count = hidden + model.width + 1
    add_multiple(gradient, splat(1.0), weights, count)
    return 0.5 * (misfit + dot(weights, weights, count))


@inner
def hamiltonian_move(
    model: Scaled, work: Work, units: Pointer, noise: float, step: Lanes, leapfrogs: int, spare: Pointer
) -> Lanes:
    """Needs the Gram matrix, and leaves it and the features stale. Returns 1 where it accepted, else 0."""
    hidden = model.width * model.unit_size
    count = hidden + model.width + 1
    weights, momentum, gradient = spare, shift(spare, count), shift(spare, 2 * count)
    copy(units, weights, hidden)
    marginal.draw_output_layer(model, work, noise, shift(weights, hidden))
    fill_normal(work.generator, momentum, count)
    step = step * rough_exp(math.log(0.5) * uniform(work.generator))  # a fixed one can suit no region

    potential = _potential(model, work, weights, noise, gradient)
    before = potential + 0.5 * dot(momentum, momentum, count)
    for _ in range(leapfrogs):
        add_multiple(momentum, -0.5 * step, gradient, count)
        add_multiple(weights, step, momentum, count)
        potential = _potential(model, work, weights, noise, gradient)
        add_multiple(momentum, -0.5 * step, gradient, count)
    accept = log(uniform(work.generator)) < before - potential - 0.5 * dot(momentum, momentum, count)
    copy_where(accept, weights, units, hidden)
    return where(accept, 1.0, 0.0)
