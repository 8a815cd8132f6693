"""The sampler's one compiled entry point. A sweep is a trajectory followed by all the cheap moves."""

import math

import numpy as np

from widthwise.compiling import cached, inner
from widthwise.samplers.activation_table import LEAKY_RELU, RELU
from widthwise.samplers.hmc import conditionals, forces
from widthwise.samplers.hmc.cost import OTHER_MOVES
from widthwise.samplers.hmc.density import residual_sums, scale
from widthwise.samplers.hmc.layout import (
    CATEGORICAL,
    GAUSSIAN,
    ROW_LANES,
    STUDENT,
    Model,
    State,
    Status,
    Work,
    is_plain,
)
from widthwise.samplers.hmc.network import forward
from widthwise.samplers.hmc.relevance import move_sds
from widthwise.samplers.hmc.trajectory import begin, finish, leap
from widthwise.samplers.hmc.tuning import cool, tune
from widthwise.samplers.hmc.unit_moves import redraw_units, rescale_units
from widthwise.samplers.simd.activations import SHARP

_DIVERGENCE = 1000  # the error in energy that Stan and NumPyro count as one


@inner
def _cheap_moves(model: Model, work: Work, status: Status, weights: np.ndarray, trial: np.ndarray) -> None:
    """Makes every move but the trajectory, and leaves the resulting network in `work.scaled`."""
    for turn in range(2):
        if is_plain(model) and model.likelihood != CATEGORICAL:  # whose energy is too dear for it
            redraw_units(model, work, status, weights, trial, turn == 0)
        conditionals.draw_unit_sds(model, work, status, weights)
        if model.activation in (RELU, LEAKY_RELU):
            rescale_units(model, status, weights)
    scale(model, work, weights, status.log_weight_sd, status.log_bias_sd)
    mean, squares = residual_sums(model, work)
    if model.likelihood != GAUSSIAN:
        forces.add_biases(model, work)
    is_free = status.sweeps >= model.held_sweeps
    if model.spread_sd and is_free:
        move_sds(model, work, status, weights)
    elif model.infer_weight and is_free:
        conditionals.move_weight_sd(model, status, weights)
    if model.infer_bias and is_free:
        conditionals.move_bias_sd(model, work, status, weights, mean)
    if model.likelihood == STUDENT:
        conditionals.move_student_noise(model, work, status)
    elif model.likelihood == GAUSSIAN:
        if model.fixed_noise_sd == 0:
            conditionals.move_noise_sd(model, status, mean, squares)
        conditionals.draw_output_bias(model, status, mean)


@cached
def advance(model: Model, scratch: Work, state: State, goal: int, budget: int) -> int:
    """Brings each chain in turn to `goal` sweeps, and gives what is left of a `budget` of leapfrog steps.

    If the budget runs out first, the next call carries on from the same step of the same trajectory.
    """
    for chain in range(len(state.status)):
        status, weights = state.status[chain], state.weights[chain]
        trial, momentum, steps = state.trial[chain], state.momentum[chain], state.steps[chain]
        work = Work(
            *scratch[:-4], state.rows[chain], state.mixing[chain], state.outputs[chain], state.unit_sds[chain]
        )
        while status.sweeps < goal:
            if budget <= 0:
                return 0
            if status.steps_left == 0:
                cool(model, status)
                begin(model, work, status, weights, trial, momentum, steps)
                if status.sweeps >= model.warmup:
                    status.leapfrog_steps += status.steps_left
                    status.total_step += status.step
            leap(model, work, status, trial, momentum, steps)
            budget -= 1
            if status.steps_left:
                continue

            error = finish(model, work, status, weights, trial, momentum)
            _cheap_moves(model, work, status, weights, trial)
            budget -= OTHER_MOVES
            status.sweeps += 1
            acceptance = math.exp(-max(error, 0.0))
            tune(model, work.rows, status, acceptance)
            if status.sweeps > model.warmup:
                status.total_acceptance += acceptance
                status.divergences += error > _DIVERGENCE
            if status.sweeps == goal:
                forward(model, work, model.probes, SHARP)
                for i in range(state.at_probes.shape[1]):
                    number = i % model.outputs  # several outputs take turns
                    bias = work.outputs[number].bias if len(work.outputs) else status.output_bias
                    state.at_probes[chain, i] = work.output[number * ROW_LANES * len(model.probes) + i] + bias
    return budget
