"""The posterior's energy (minus its log density) and force, with the output bias integrated out.

The output bias takes up the mean residual, which would otherwise be the stiffest direction of all.
"""

import math

import numpy as np

from widthwise.compiling import inline, inner
from widthwise.samplers.hmc.layout import LANES, Model, Work
from widthwise.samplers.hmc.network import backward, forward
from widthwise.samplers.simd.activations import SHARP
from widthwise.samplers.simd.lanes import pointer, splat_single, total


@inner
def scale(model: Model, work: Work, weights: np.ndarray, log_weight_sd: float, log_bias_sd: float) -> None:
    """Puts in `work.scaled` the network that these whitened weights stand for."""
    weight_sd, bias_sd, scaled = math.exp(log_weight_sd), math.exp(log_bias_sd), work.scaled
    for k in range(len(weights)):
        factor = np.float32(prior_scale(model, work, k, weight_sd, bias_sd))
        for j in range(weights.shape[1]):
            scaled[k, j] = factor * weights[k, j]


@inline
def prior_scale(model: Model, work: Work, row: int, weight_sd: float, bias_sd: float) -> float:
    """The factor from a row of whitened weights to `work.scaled`."""
    inputs = len(work.scaled) - 2
    if row == inputs:
        return bias_sd
    if row < inputs:
        return weight_sd * work.rows[row].sd if model.spread_sd else weight_sd
    return (work.rows[row].sd if model.spread_sd else weight_sd) / math.sqrt(model.width)


@inner
def residual_sums(model: Model, work: Work) -> tuple[float, float]:
    """The mean residual of `work.scaled`, and the sum of squares about it, accumulated in float64."""
    forward(model, work, model.design, SHARP)
    mean = squares = 0.0
    for i in range(model.rows):
        mean += np.float64(model.y[i]) - work.output[i]
    mean /= model.rows
    for i in range(model.rows):
        deviation = np.float64(model.y[i]) - work.output[i] - mean
        squares += deviation * deviation
    return mean, squares


@inner
def misfit(rows: int, mean: float, squares: float, log_bias_sd: float, log_noise_sd: float) -> float:
    """Minus the log likelihood of residuals with these sums."""
    noise = math.exp(2 * log_noise_sd)
    of_mean = noise / rows + math.exp(2 * log_bias_sd)
    return 0.5 * (squares / noise + mean * mean / of_mean + math.log(of_mean)) + (rows - 1) * log_noise_sd


@inner
def hyperprior_energy(model: Model, log_sd: float) -> float:
    distance = log_sd / model.log_sd_spread
    return 0.5 * distance * distance


@inner
def sum_of_squares(weights: np.ndarray, row: int) -> float:
    value = 0.0
    for j in range(weights.shape[1]):
        value += np.float64(weights[row, j]) * weights[row, j]
    return value


@inline
def likelihood_force(model: Model, work: Work, bias: float, noise: float, rounding: float) -> float:
    """Puts the log likelihood's gradient with respect to `work.scaled` in `work.gradient`.

    `bias` and `noise` are variances. The result is the derivative by the log of the output bias's prior sd.
    """
    forward(model, work, model.design, rounding)
    output, y, length = pointer(work.output), pointer(model.y), len(model.design)
    for i in range(model.rows, LANES * length):
        work.output[i] = 0
    summed = splat_single(0.0)
    for i in range(length):
        output[i] = y[i] - output[i]
        summed += output[i]
    mean, of_mean = total(summed) / model.rows, noise / model.rows + bias
    for i in range(length):
        output[i] = (output[i] - mean * bias / of_mean) * (1 / noise)
    for i in range(model.rows, LANES * length):
        work.output[i] = 0
    backward(model, work)
    return (mean * mean / of_mean - 1) * bias / of_mean
