"""The energy and the force of each likelihood but the Gaussian. To add one, write those two here.

The output bias cannot be integrated out under these. The chain moves each output's *centre* instead, which is
its mean over the rows, so that moving a unit never shifts the whole of f. The bias is what that leaves.
"""

import math

import numpy as np

from widthwise.compiling import inline, inner
from widthwise.samplers.hmc.layout import ROW_LANES, STUDENT, Model, Status, Work
from widthwise.samplers.simd.functions import rough_exp
from widthwise.samplers.simd.lanes import absolute, pointer, shift, splat_single, total, where


@inline
def freedom_at(model: Model, coordinate: float) -> float:
    sd, lowest, excess = model.constants[0, 0], model.constants[0, 1], model.constants[0, 2]
    return float(lowest + excess * math.exp(sd * coordinate))


@inner
def student_energy(model: Model, work: Work, log_sd: float, freedom: float) -> float:
    factor, logs, product = math.exp(-2 * log_sd) / freedom, 0.0, 1.0
    for i in range(model.rows):
        residual = np.float64(model.y[i]) - work.output[i]
        product *= 1 + factor * residual * residual
        if not product < 1e150:  # one logarithm serves many rows
            logs, product = logs + math.log(product), 1.0
    normaliser = log_sd + math.log(freedom) / 2 + math.lgamma(freedom / 2) - math.lgamma((freedom + 1) / 2)
    return (freedom + 1) / 2 * (logs + math.log(product)) + model.rows * normaliser


@inner
def _student_force(model: Model, work: Work, log_sd: float, freedom: float) -> None:
    output, y, spread = pointer(work.output), pointer(model.y), freedom * math.exp(2 * log_sd)
    for i in range(len(model.design)):
        residual = y[i] - output[i]
        output[i] = (freedom + 1) * residual / (spread + residual * residual)


@inner
def _categorical_energy(model: Model, work: Work) -> float:
    contrasts, stride, energy = model.constants, ROW_LANES * len(model.design), 0.0
    for i in range(model.rows):
        highest, summed = -math.inf, 0.0
        for label in range(model.outputs + 1):
            logit = 0.0
            for number in range(model.outputs):
                logit += contrasts[number, label] * work.output[number * stride + i]
            if logit > highest:
                highest, summed = logit, summed * math.exp(highest - logit) + 1
            else:
                summed += math.exp(logit - highest)
            energy -= logit if label == model.y[i] else 0.0
        energy += highest + math.log(summed)
    return energy


@inner
def _categorical_force(model: Model, work: Work) -> None:
    """It may be rough, since the Metropolis test uses the energy."""
    contrasts, length, shares = model.constants, len(model.design), pointer(work.weighted)
    for i in range(length):
        output, y = shift(pointer(work.output), i), pointer(model.y)[i]
        highest, summed = splat_single(-1e30), splat_single(0.0)
        for label in range(model.outputs + 1):
            logit = splat_single(0.0)
            for number in range(model.outputs):
                logit += contrasts[number, label] * output[number * length]
            shares[label], highest = logit, where(highest < logit, logit, highest)
        for label in range(model.outputs + 1):
            below = shares[label] - highest
            shares[label] = rough_exp(where(below < -25.0, -25.0, below))
            summed += shares[label]
        for label in range(model.outputs + 1):
            shares[label] = where(absolute(y - label) < 0.5, splat_single(1.0), 0.0) - shares[label] / summed
        for number in range(model.outputs):
            force = splat_single(0.0)
            for label in range(model.outputs + 1):
                force += contrasts[number, label] * shares[label]
            output[number * length] = force


@inner
def _sum_and_clear(model: Model, work: Work, number: int) -> float:
    """Sums one output over the rows, and clears those that only pad it."""
    length, summed = len(model.design), splat_single(0.0)
    for i in range(model.rows, ROW_LANES * length):
        work.output[number * ROW_LANES * length + i] = 0
    for i in range(number * length, (number + 1) * length):
        summed += pointer(work.output)[i]
    return float(total(summed))


@inner
def _add(model: Model, work: Work, number: int, amount: float) -> None:
    for i in range(number * len(model.design), (number + 1) * len(model.design)):
        pointer(work.output)[i] += amount


@inner
def add_biases(model: Model, work: Work) -> None:
    """Turns the last forward pass into f, by the biases that the centres imply."""
    for number in range(model.outputs):
        own = work.outputs[number]
        own.bias = own.trial - _sum_and_clear(model, work, number) / model.rows
        _add(model, work, number, own.bias)


@inner
def energy_of_biases(work: Work, log_bias_sd: float) -> float:
    energy = 0.0
    for number in range(len(work.outputs)):
        energy += 0.5 * (work.outputs[number].bias * math.exp(-log_bias_sd)) ** 2 + log_bias_sd
    return energy


@inner
def energy(model: Model, work: Work, status: Status) -> float:
    """Returns minus the log likelihood of the last forward pass."""
    add_biases(model, work)
    if model.likelihood == STUDENT:
        return student_energy(model, work, status.log_noise_sd, freedom_at(model, work.outputs[0].freedom))
    return _categorical_energy(model, work)


@inner
def force(model: Model, work: Work, status: Status, bias_variance: float) -> float:
    """Replaces the last forward pass by the force on it, and kicks the centres.

    Returns the force on the log of the biases' prior sd.
    """
    add_biases(model, work)
    if model.likelihood == STUDENT:
        _student_force(model, work, status.log_noise_sd, freedom_at(model, work.outputs[0].freedom))
    else:
        _categorical_force(model, work)
    on_sd = 0.0
    for number in range(model.outputs):
        own = work.outputs[number]
        on_centre = _sum_and_clear(model, work, number) - own.bias / bias_variance
        own.momentum += own.step * on_centre
        _add(model, work, number, -on_centre / model.rows)
        _sum_and_clear(model, work, number)
        on_sd += own.bias * own.bias / bias_variance - 1
    return on_sd
