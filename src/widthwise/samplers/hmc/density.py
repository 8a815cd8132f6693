"""The posterior's energy (minus its log density) and force.

Under Gaussian noise the output bias is integrated out. It takes up the mean residual, which would otherwise
be the stiffest direction of all.
"""

import math

import numpy as np

from widthwise.compiling import inline, inner
from widthwise.samplers.hmc import forces
from widthwise.samplers.hmc.layout import GAUSSIAN, ROW_LANES, Model, Status, Work, group_of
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
    _by_unit_sds(model, work, scaled)


@inline
def _by_unit_sds(model: Model, work: Work, rows: np.ndarray) -> None:
    for k in range(len(rows) - model.outputs, len(rows)):
        for j in range(len(work.unit_sds)):
            rows[k, j] *= work.unit_sds[j]


@inline
def prior_scale(model: Model, work: Work, row: int, weight_sd: float, bias_sd: float) -> float:
    """The factor from a row of whitened weights to `work.scaled`."""
    inputs, group = len(model.speeds), group_of(model, row)
    if group == inputs:
        return bias_sd
    if group < inputs:
        return weight_sd * work.rows[group].sd if model.spread_sd else weight_sd
    return (work.rows[group].sd if model.spread_sd else weight_sd) / math.sqrt(model.width)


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
def likelihood_energy(model: Model, work: Work, status: Status, log_bias_sd: float) -> float:
    """Minus the log likelihood of `work.scaled`, with whatever the output biases add."""
    if model.likelihood == GAUSSIAN:
        mean, squares = residual_sums(model, work)
        return float(misfit(model.rows, mean, squares, log_bias_sd, status.log_noise_sd))
    forward(model, work, model.design, SHARP)
    return float(forces.energy(model, work, status) + forces.energy_of_biases(work, log_bias_sd))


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


@inner
def squares_in(model: Model, weights: np.ndarray, group: int) -> tuple[float, int]:
    """Returns the sum of squares of a group's weights, and their number."""
    squares, count = 0.0, 0
    for k in range(group, group + 1 if group < len(model.speeds) else len(weights)):
        if group_of(model, k) == group:
            squares, count = squares + sum_of_squares(weights, k), count + model.width
    return squares, count


@inner
def multiply_group(model: Model, weights: np.ndarray, group: int, factor: float) -> None:
    for k in range(group, group + 1 if group < len(model.speeds) else len(weights)):
        for j in range(model.width if group_of(model, k) == group else 0):
            weights[k, j] *= factor


@inline
def likelihood_force(model: Model, work: Work, status: Status, bias_variance: float) -> float:
    """Puts the log likelihood's gradient by `work.scaled`, times any unit's sd, in `work.gradient`.

    The result is the derivative by the log of the output bias's prior sd.
    """
    forward(model, work, model.design, status.rounding)
    if model.likelihood == GAUSSIAN:
        on_sd = _gaussian_force(model, work, bias_variance, math.exp(2 * status.log_noise_sd))
    else:
        on_sd = forces.force(model, work, status, bias_variance)
    backward(model, work)
    _by_unit_sds(model, work, work.gradient)
    return on_sd


@inline
def _gaussian_force(model: Model, work: Work, bias: float, noise: float) -> float:
    """`bias` and `noise` are variances."""
    output, y, length = pointer(work.output), pointer(model.y), len(model.design)
    for i in range(model.rows, ROW_LANES * length):
        work.output[i] = 0
    summed = splat_single(0.0)
    for i in range(length):
        output[i] = y[i] - output[i]
        summed += output[i]
    mean, of_mean = total(summed) / model.rows, noise / model.rows + bias
    for i in range(length):
        output[i] = (output[i] - mean * bias / of_mean) * (1 / noise)
    for i in range(model.rows, ROW_LANES * length):
        work.output[i] = 0
    return (mean * mean / of_mean - 1) * bias / of_mean
