"""One Hamiltonian trajectory of the whitened weights and the prior sds, at a fixed noise.

Each row of the weights has a step of its own, which is the same as having a mass of its own. The force comes
from a ReLU with a rounded corner, and the Metropolis test from the true one, so the draws are still exact.
"""

import math
from typing import Any

import numpy as np

from widthwise.compiling import inline, inner
from widthwise.samplers.hmc import relevance
from widthwise.samplers.hmc.density import (
    hyperprior_energy,
    likelihood_energy,
    likelihood_force,
    prior_scale,
    scale,
    sum_of_squares,
)
from widthwise.samplers.hmc.layout import Model, Status, Work, group_of
from widthwise.samplers.hmc.random import normal, uniform
from widthwise.samplers.hmc.tuning import plan


@inner
def _energy(model: Model, work: Work, status: Status, trial: np.ndarray, momentum: np.ndarray) -> float:
    scale(model, work, trial, status.trial_weight, status.trial_bias)
    quadratic = 0.0
    for k in range(len(trial)):
        quadratic += sum_of_squares(trial, k) + sum_of_squares(momentum, k)
    quadratic += status.weight_momentum * status.weight_momentum + status.bias_momentum * status.bias_momentum
    for output in work.outputs:
        quadratic += output.momentum * output.momentum
    energy = 0.5 * quadratic + likelihood_energy(model, work, status, status.trial_bias)
    if model.infer_weight:
        energy += hyperprior_energy(model, status.trial_weight)
    if model.infer_bias:
        energy += hyperprior_energy(model, status.trial_bias)
    return energy + relevance.energy_of_sds(work) if model.spread_sd else energy


@inline
def _drift(
    work: Work, status: Status, steps: np.ndarray, trial: np.ndarray, momentum: np.ndarray, share: float
) -> None:
    if len(work.rows):
        relevance.drift(work, steps, trial, momentum, share)
    else:
        for k in range(len(trial)):
            step = np.float32(share * steps[k])
            for j in range(trial.shape[1]):
                trial[k, j] += step * momentum[k, j]
    for number in range(len(work.outputs)):
        output = work.outputs[number]
        output.trial += share * output.step * output.momentum
    status.trial_weight += share * status.weight_step * status.weight_momentum
    status.trial_bias += share * status.bias_step * status.bias_momentum


@inner
def begin(
    model: Model,
    work: Work,
    status: Status,
    weights: np.ndarray,
    trial: np.ndarray,
    momentum: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Plans a trajectory, draws its momenta and takes its first half step."""
    plan(model, work, status, steps)
    for k in range(len(trial)):
        for j in range(model.width):
            trial[k, j], momentum[k, j] = weights[k, j], normal(status)
    status.trial_weight, status.trial_bias = status.log_weight_sd, status.log_bias_sd
    status.weight_momentum, status.bias_momentum = normal(status), normal(status)
    for number in range(len(work.outputs)):
        work.outputs[number].momentum = normal(status)
    status.start_energy = _energy(model, work, status, trial, momentum)
    _drift(work, status, steps, trial, momentum, 0.5)


# A call copies all of `model` and `work`, which on a small table costs as much as a step, so this is inlined.
@inline
def leap(
    model: Model, work: Work, status: Status, trial: np.ndarray, momentum: np.ndarray, steps: np.ndarray
) -> None:
    """Takes one leapfrog step, of which the last drifts only half way."""
    inputs, gradient = len(model.speeds), work.gradient
    weight_sd, bias_sd = math.exp(status.trial_weight), math.exp(status.trial_bias)
    scale(model, work, trial, status.trial_weight, status.trial_bias)
    on_bias: Any = likelihood_force(model, work, status, bias_sd * bias_sd)
    on_weight: Any = 0.0
    if model.spread_sd:
        on_weight, on_biases = relevance.kick(model, work, status, steps, trial, momentum)
        on_bias += on_biases
    for k in range(0 if model.spread_sd else len(trial)):
        step = np.float32(steps[k])
        factor = np.float32(prior_scale(model, work, k, weight_sd, bias_sd))
        for j in range(model.width):
            momentum[k, j] += step * (factor * gradient[k, j] - trial[k, j])
        if status.weight_step + status.bias_step > 0:
            # A prior sd scales its rows, so the force on its log is their force along themselves.
            along = np.float32(0)
            for j in range(model.width):
                along += gradient[k, j] * trial[k, j]
            if group_of(model, k) == inputs:
                on_bias += factor * along
            else:
                on_weight += factor * along
    precision = 1 / (model.log_sd_spread * model.log_sd_spread)
    if status.weight_step > 0:
        on_weight -= precision * status.trial_weight
        status.weight_momentum += status.weight_step * on_weight
    if status.bias_step > 0:
        on_bias -= precision * status.trial_bias
        status.bias_momentum += status.bias_step * on_bias
    status.steps_left -= 1
    _drift(work, status, steps, trial, momentum, 1.0 if status.steps_left else 0.5)


@inner
def finish(
    model: Model, work: Work, status: Status, weights: np.ndarray, trial: np.ndarray, momentum: np.ndarray
) -> float:
    """Accepts or rejects the trajectory's end by the exact energy, and gives the error in that energy."""
    error = _energy(model, work, status, trial, momentum) - status.start_energy
    if not math.isfinite(error):
        error = math.inf
    is_accepted = math.log(uniform(status)) < -error
    relevance.settle(work, is_accepted)
    for number in range(len(work.outputs)):
        output = work.outputs[number]
        output.centre = output.trial = output.trial if is_accepted else output.centre
    if is_accepted:
        for k in range(len(trial)):
            for j in range(model.width):
                weights[k, j] = trial[k, j]
        status.log_weight_sd, status.log_bias_sd = status.trial_weight, status.trial_bias
    return error
