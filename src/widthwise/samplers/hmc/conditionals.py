"""Moves that hold the hidden layer and the output weights still, so they need no new forward pass."""

import math

import numpy as np

from widthwise.compiling import inner
from widthwise.samplers.hmc import forces
from widthwise.samplers.hmc.density import hyperprior_energy, misfit, multiply_group, squares_in
from widthwise.samplers.hmc.layout import GAUSSIAN, Model, Status, Work
from widthwise.samplers.hmc.random import normal, uniform
from widthwise.samplers.hmc.tuning import least_freedom

_TRIES = 8  # Metropolis steps, which cost next to nothing and come close to a fresh draw


@inner
def _propose(status: Status, log_sd: float, count: int) -> float:
    """The log sd of `count` normal numbers is uncertain by 1 / sqrt(2 count), which sets the stride."""
    return log_sd + 6 * (uniform(status) - 0.5) / math.sqrt(count)


@inner
def move_weight_sd(model: Model, status: Status, weights: np.ndarray) -> None:
    """Moves the weights' prior sd given the weights themselves, so their whitened values change."""
    inputs, start, energy = len(model.speeds), status.log_weight_sd, math.inf
    squares, count = squares_in(model, weights, inputs + 1)
    for k in range(inputs):
        squares, count = squares + squares_in(model, weights, k)[0], count + model.width
    for attempt in range(_TRIES + 1):
        log_sd = _propose(status, status.log_weight_sd, count) if attempt else start
        proposed = 0.5 * squares * math.exp(2 * (start - log_sd)) + count * log_sd
        proposed += hyperprior_energy(model, log_sd)
        if math.log(uniform(status)) < energy - proposed:
            status.log_weight_sd, energy = log_sd, proposed
    for k in range(inputs + 2):
        if k != inputs:
            multiply_group(model, weights, k, math.exp(start - status.log_weight_sd))


@inner
def move_bias_sd(model: Model, work: Work, status: Status, weights: np.ndarray, mean: float) -> None:
    """Does the same for the biases. Under Gaussian noise, the mean residual stands for the output bias."""
    inputs, start, energy = len(model.speeds), status.log_bias_sd, math.inf
    squares, count = squares_in(model, weights, inputs)
    for attempt in range(_TRIES + 1):
        log_sd = _propose(status, status.log_bias_sd, count + 1) if attempt else start
        proposed = 0.5 * squares * math.exp(2 * (start - log_sd)) + count * log_sd
        proposed += hyperprior_energy(model, log_sd) + forces.energy_of_biases(work, log_sd)
        if model.likelihood == GAUSSIAN:
            proposed += misfit(model.rows, mean, 0.0, log_sd, status.log_noise_sd)
        if math.log(uniform(status)) < energy - proposed:
            status.log_bias_sd, energy = log_sd, proposed
    multiply_group(model, weights, inputs, math.exp(start - status.log_bias_sd))


@inner
def _noise_energy(model: Model, status: Status, mean: float, squares: float, log_sd: float) -> float:
    taper = max(model.log_noise_flat - log_sd, 0.0)
    return misfit(model.rows, mean, squares, status.log_bias_sd, log_sd) + taper


@inner
def move_noise_sd(model: Model, status: Status, mean: float, squares: float) -> None:
    energy = _noise_energy(model, status, mean, squares, status.log_noise_sd)
    for _ in range(_TRIES):
        log_sd = _propose(status, status.log_noise_sd, model.rows)
        if model.log_noise_low <= log_sd <= model.log_noise_high:
            proposed = _noise_energy(model, status, mean, squares, log_sd)
            if math.log(uniform(status)) < energy - proposed:
                status.log_noise_sd, energy = log_sd, proposed


@inner
def move_student_noise(model: Model, work: Work, status: Status) -> None:
    """Moves the scale and the degrees of freedom in turn, given the f that `work.output` holds."""
    own, energy, least = work.outputs[0], math.inf, least_freedom(model, status)
    own.freedom = max(own.freedom, least)
    for attempt in range(_TRIES + 1):
        log_sd, coordinate = status.log_noise_sd, own.freedom
        if attempt % 2:
            coordinate += (uniform(status) - 0.5) * (3.0 if attempt % 4 == 1 else 20 / math.sqrt(model.rows))
        elif attempt and model.fixed_noise_sd == 0:
            log_sd = _propose(status, log_sd, model.rows)
        proposed = forces.student_energy(model, work, log_sd, forces.freedom_at(model, coordinate))
        proposed += coordinate * coordinate / 2 + max(model.log_noise_flat - log_sd, 0.0)
        is_allowed = model.log_noise_low <= log_sd <= model.log_noise_high or log_sd == status.log_noise_sd
        if is_allowed and coordinate >= least and math.log(uniform(status)) < energy - proposed:
            status.log_noise_sd, own.freedom, energy = log_sd, coordinate, proposed


@inner
def draw_unit_sds(model: Model, work: Work, status: Status, weights: np.ndarray) -> None:
    """Student-t weights are Gaussian given each unit's sd, which is drawn here given the weights."""
    for j in range(len(work.unit_sds)):
        old, squares, chi_square = work.unit_sds[j], model.output_freedom - 2.0, 0.0
        for k in range(len(weights) - model.outputs, len(weights)):
            squares += (old * weights[k, j]) ** 2
        for _ in range(model.output_freedom + model.outputs):
            chi_square += normal(status) ** 2
        work.unit_sds[j] = math.sqrt(squares / chi_square)
        for k in range(len(weights) - model.outputs, len(weights)):
            weights[k, j] *= old / work.unit_sds[j]


@inner
def draw_output_bias(model: Model, status: Status, mean: float) -> None:
    """Draws it only for the record, since every move integrates it out."""
    of_mean, bias = math.exp(2 * status.log_noise_sd) / model.rows, math.exp(2 * status.log_bias_sd)
    share = bias / (bias + of_mean)
    status.output_bias = share * mean + math.sqrt(share * of_mean) * normal(status)
