"""Moves that hold the hidden layer and the output weights still, so they need only the residuals' sums."""

import math

import numpy as np

from widthwise.compiling import inner
from widthwise.samplers.hmc.density import hyperprior_energy, misfit, sum_of_squares
from widthwise.samplers.hmc.layout import Model, Status
from widthwise.samplers.hmc.random import normal, uniform

_TRIES = 8  # Metropolis steps, which cost next to nothing and come close to a fresh draw


@inner
def _propose(status: Status, log_sd: float, count: int) -> float:
    """The log sd of `count` normal numbers is uncertain by 1 / sqrt(2 count), which sets the stride."""
    return log_sd + 6 * (uniform(status) - 0.5) / math.sqrt(count)


@inner
def _multiply(weights: np.ndarray, row: int, factor: float) -> None:
    for j in range(weights.shape[1]):
        weights[row, j] *= factor


@inner
def move_weight_sd(model: Model, status: Status, weights: np.ndarray) -> None:
    """Moves the weights' prior sd given the weights themselves, so their whitened values change."""
    inputs, start = len(weights) - 2, status.log_weight_sd
    squares = sum_of_squares(weights, inputs + 1)
    for k in range(inputs):
        squares += sum_of_squares(weights, k)
    count, energy = (inputs + 1) * model.width, math.inf
    for attempt in range(_TRIES + 1):
        log_sd = _propose(status, status.log_weight_sd, count) if attempt else start
        proposed = 0.5 * squares * math.exp(2 * (start - log_sd)) + count * log_sd
        proposed += hyperprior_energy(model, log_sd)
        if math.log(uniform(status)) < energy - proposed:
            status.log_weight_sd, energy = log_sd, proposed
    for k in range(inputs + 2):
        if k != inputs:
            _multiply(weights, k, math.exp(start - status.log_weight_sd))


@inner
def move_bias_sd(model: Model, status: Status, weights: np.ndarray, mean: float) -> None:
    """Does the same for the biases. The mean residual counts too, since it stands for the output bias."""
    inputs, start, energy = len(weights) - 2, status.log_bias_sd, math.inf
    squares = sum_of_squares(weights, inputs)
    for attempt in range(_TRIES + 1):
        log_sd = _propose(status, status.log_bias_sd, model.width + 1) if attempt else start
        proposed = 0.5 * squares * math.exp(2 * (start - log_sd)) + model.width * log_sd
        proposed += hyperprior_energy(model, log_sd) + misfit(
            model.rows, mean, 0.0, log_sd, status.log_noise_sd
        )
        if math.log(uniform(status)) < energy - proposed:
            status.log_bias_sd, energy = log_sd, proposed
    _multiply(weights, inputs, math.exp(start - status.log_bias_sd))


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
def draw_output_bias(model: Model, status: Status, mean: float) -> None:
    """Draws it only for the record, since every move integrates it out."""
    of_mean, bias = math.exp(2 * status.log_noise_sd) / model.rows, math.exp(2 * status.log_bias_sd)
    share = bias / (bias + of_mean)
    status.output_bias = share * mean + math.sqrt(share * of_mean) * normal(status)
