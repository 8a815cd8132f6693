"""Moves of one unit at a time, which renew what a trajectory's short steps move slowly."""

import math

import numpy as np

from widthwise.compiling import inline, inner
from widthwise.samplers.hmc import forces
from widthwise.samplers.hmc.density import misfit, residual_sums, scale
from widthwise.samplers.hmc.layout import BLOCK, GAUSSIAN, Model, Status, Work, first_row
from widthwise.samplers.hmc.network import forward
from widthwise.samplers.hmc.random import normal, uniform
from widthwise.samplers.simd.activations import SHARP
from widthwise.samplers.simd.lanes import Pointer, pointer, shift, splat_single, total
from widthwise.samplers.simd.tiles import (
    TILE,
)


@inner
def rescale_units(model: Model, status: Status, weights: np.ndarray) -> None:
    """Multiplies the weights into each unit by a factor, and divides those out of it by the same.

    ReLU and leaky ReLU give the same f afterwards, so only the prior and the Jacobian decide.
    """
    for layer in range(model.depth):
        start, end = first_row(model, layer) if layer else 0, first_row(model, layer + 1)
        for j in range(model.width):
            incoming = weights[start:end, j]
            outgoing = weights[end:, j] if layer + 1 == model.depth else weights[end + j, : model.width]
            log_factor = 5 * (uniform(status) - 0.5) / math.sqrt(len(incoming) + len(outgoing))
            factor, change = math.exp(log_factor), 0.0
            for weight in incoming:
                change += 0.5 * weight * weight * (factor * factor - 1)
            for weight in outgoing:
                change += 0.5 * weight * weight * (1 / (factor * factor) - 1)
            if math.log(uniform(status)) < (len(incoming) - len(outgoing)) * log_factor - change:
                for k in range(len(incoming)):
                    incoming[k] *= factor
                for k in range(len(outgoing)):
                    outgoing[k] /= factor


@inner
def _count_units(model: Model, work: Work, are_proposed: bool) -> None:
    """Puts in `work.changes` what each proposed unit gives to f, less what the current one gives.

    It reads the last forward pass, and is called for the current units first.
    """
    values, changes = pointer(work.values), pointer(work.changes)
    length, units = len(model.design), work.scaled.shape[1]
    for start in range(0, length, BLOCK):
        count = min(BLOCK, length - start)
        for j in range(model.width):
            weight, source = (
                work.scaled[-1, j],
                shift(values, start * units + (j - j % TILE) * count + j % TILE),
            )
            change = shift(changes, j * length + start)
            for i in range(count):
                given = weight * source[TILE * i]
                change[i] = given - change[i] if are_proposed else given


@inner
def redraw_units(
    model: Model, work: Work, status: Status, weights: np.ndarray, trial: np.ndarray, whole: bool
) -> None:
    """Offers each unit in turn a new bias, or all new weights, by a proposal that keeps the prior.

    Only the likelihood decides, so a unit that the data do not use is renewed at once. The proposals do not
    depend on each other, which lets one forward pass compute them all. It needs a plain network.
    """
    bias_row, length = len(weights) - 2, len(model.design)
    for j in range(model.width):
        for k in range(len(weights)):
            trial[k, j] = normal(status) if whole else weights[k, j]
        if not whole:
            share = uniform(status)
            trial[bias_row, j] = math.sqrt(1 - share * share) * weights[bias_row, j] + share * normal(status)

    y, output, residual = pointer(model.y), pointer(work.output), pointer(work.weighted)
    is_real, stride = _real_rows(model)
    scale(model, work, weights, status.log_weight_sd, status.log_bias_sd)
    mean = residual_sums(model, work)[0]
    for i in range(length):
        residual[i] = (y[i] - output[i] - mean) * is_real[i * stride]
    _count_units(model, work, False)
    scale(model, work, trial, status.log_weight_sd, status.log_bias_sd)
    forward(model, work, model.design, SHARP)
    _count_units(model, work, True)
    if model.likelihood == GAUSSIAN:
        _accept_by_sums(model, work, status, weights, trial, mean)
    else:
        _accept_by_energy(model, work, status, weights, trial, mean)


@inline
def _real_rows(model: Model) -> tuple[Pointer, int]:
    """The design's column of ones is zero in the rows that only pad it. This gives it, and its stride."""
    return shift(pointer(model.design), len(model.speeds)), len(model.speeds) + 1


@inner
def _accept_by_energy(
    model: Model, work: Work, status: Status, weights: np.ndarray, trial: np.ndarray, mean: float
) -> None:
    y, output, residual = pointer(model.y), pointer(work.output), pointer(work.weighted)
    length, energy = len(model.design), math.inf
    for j in range(-1, model.width):  # The first turn finds the energy as it is.
        change, share = shift(pointer(work.changes), max(j, 0) * length), min(j + 1, 1)
        for i in range(length):
            output[i] = y[i] - mean - residual[i] + share * change[i]
        proposed = forces.energy(model, work, status) + forces.energy_of_biases(work, status.log_bias_sd)
        if math.log(uniform(status)) < energy - proposed:
            energy = proposed
            for i in range(length):
                residual[i] -= share * change[i]
            for k in range(share * len(weights)):
                weights[k, j] = trial[k, j]


@inner
def _accept_by_sums(
    model: Model, work: Work, status: Status, weights: np.ndarray, trial: np.ndarray, mean: float
) -> None:
    (is_real, stride), residual, length = _real_rows(model), pointer(work.weighted), len(model.design)
    for j in range(model.width):
        change = shift(pointer(work.changes), j * length)
        summed = growth = splat_single(0.0)
        for i in range(length):
            summed += change[i] * is_real[i * stride]
        offset = total(summed) / model.rows
        # Summing only the change in the centred sum of squares keeps float32 accurate enough.
        for i in range(length):
            change[i] = (change[i] - offset) * is_real[i * stride]
            growth += change[i] * (change[i] - 2.0 * residual[i])
        log_bias_sd, log_noise_sd = status.log_bias_sd, status.log_noise_sd
        before = misfit(model.rows, mean, 0.0, log_bias_sd, log_noise_sd)
        after = misfit(model.rows, mean - offset, np.float64(total(growth)), log_bias_sd, log_noise_sd)
        if math.log(uniform(status)) < before - after:
            mean -= offset
            for i in range(length):
                residual[i] -= change[i]
            for k in range(len(weights)):
                weights[k, j] = trial[k, j]
