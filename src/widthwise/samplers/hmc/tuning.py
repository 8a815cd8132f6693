"""How each chain chooses its steps and cools its noise. It learns nothing from the other chains."""

import math

import numpy as np

from widthwise.compiling import inner
from widthwise.samplers.hmc.cost import MAX_LEAPFROG_STEPS
from widthwise.samplers.hmc.layout import Model, Status, Work, first_row
from widthwise.samplers.hmc.random import uniform
from widthwise.samplers.hmc.relevance import fit_mixing, plan_sds

_LENGTH = 1.6  # the mean length of a trajectory, in prior sds
_ACCEPTANCE = 0.75
_JITTER = 0.25  # steps are shortened by up to this share, which frees a chain from a stiff region
_ROUNDING = 1.4  # of ReLU's corner, in units of what one step changes a unit's input by
_CAUTIOUS_SHARE = 0.6  # of the step that would make a later layer as stiff as one input's weights
_GAIN = 0.7  # by which a hidden layer passes on a change, if its weights' variance is 1
_CENTRE_SHARE = 0.3  # of the step that would make an output's centre as stiff as one input's weights
COOLING_SHARE = 0.6  # of warm-up
_LIGHT_SHARE = 0.85  # of warm-up
_MAX_LOG_STEP = 5.0  # where a ceiling sets the step, tuning would otherwise raise it without end


@inner
def plan(model: Model, work: Work, status: Status, steps: np.ndarray) -> None:
    """Chooses the steps of the next trajectory, so that no row of the weights is stiffer than the others.

    A step must not depend on what the trajectory moves. So half of the trajectories hold the prior sds
    still and fit their steps to them, and half move them and fit their steps to their usual values.
    """
    # At first the network is far from the data, and a free prior sd would be thrown far into its tail.
    is_settled = 5 * status.sweeps >= model.warmup and status.sweeps >= model.held_sweeps
    moves_sds = is_settled and uniform(status) < 0.5
    weight_sd = math.exp(status.usual_weight if moves_sds else status.log_weight_sd)
    bias_sd = math.exp(status.usual_bias if moves_sds else status.log_bias_sd)
    inputs, power, output_sd = len(model.speeds), model.input_power, weight_sd
    if model.spread_sd:
        power = fit_mixing(model, work, moves_sds)
        output_sd = work.rows[inputs + 1].planned_sd
    input_sd = weight_sd * math.sqrt(power)

    # The data fix f to about `resolution`, so one step may change a unit's input by about `reach`.
    resolution = math.exp(status.log_noise_sd) / math.sqrt(model.rows)
    reach = math.exp(status.log_step) * resolution / (output_sd * (_GAIN * output_sd) ** (model.depth - 1))
    if model.output_freedom:  # A unit whose sd is far in the tail would make every trajectory diverge.
        squares = 0.0
        for unit_sd in work.unit_sds:
            squares += unit_sd * unit_sd
        reach /= max(math.sqrt(squares / model.width), 1.0)
    # The prior limits the step too. The second ceiling leaves enough steps for the prior sds to travel.
    ceiling = min(0.3 * math.exp(min(status.log_step, 0.0)), 4 * resolution / model.target_sd)
    longest = min(reach * math.sqrt(inputs) / input_sd, ceiling)
    typical_count = _LENGTH / longest if longest * MAX_LEAPFROG_STEPS > _LENGTH else MAX_LEAPFROG_STEPS
    status.steps_left = 1 + int(typical_count * (0.5 + uniform(status)))

    jitter = 1 - _JITTER * uniform(status)
    status.step = jitter * longest
    for k in range(inputs):
        steps[k] = status.step * model.speeds[k]
    steps[inputs] = jitter * min(longest, reach / bias_sd)
    output_share = _CAUTIOUS_SHARE if model.output_freedom else 1.0  # Heavy tails make some units stiffer.
    for k in range(inputs + 1, len(steps)):
        # No centre takes up the mean of a hidden layer's inputs, so there the biases count too.
        is_output = k >= first_row(model, model.depth)
        size = input_sd / output_share if is_output else math.hypot(input_sd / _CAUTIOUS_SHARE, bias_sd)
        steps[k] = jitter * min(longest, reach / size)
    for layer in range(1, model.depth):
        own = reach * (_GAIN * output_sd) ** layer / bias_sd
        steps[first_row(model, layer + 1) - 1] = jitter * min(longest, own)
    for number in range(len(work.outputs)):
        work.outputs[number].step = (
            jitter * _CENTRE_SHARE * min(math.exp(status.log_step) * resolution, bias_sd)
        )
    status.rounding = _ROUNDING * status.step * input_sd + 1e-20
    # A prior sd moves every bias at once, or scales the whole of f.
    sd_step = min(2 * steps[inputs], 0.25 * jitter * resolution / model.target_sd)
    status.weight_step = sd_step if moves_sds and model.infer_weight else 0.0
    status.bias_step = sd_step if moves_sds and model.infer_bias else 0.0
    if model.spread_sd:
        plan_sds(model, work, status, power)


@inner
def tune(model: Model, rows: np.ndarray, status: Status, acceptance: float) -> None:
    """Adapts after every sweep of warm-up, and from then on only when the run has doubled in length.

    A hard fit can go on sharpening long after warm-up. Adapting ever more rarely follows it and keeps the
    right limit (Chimisov, Latuszynski and Roberts 2018).
    """
    if status.sweeps <= model.warmup:
        gain = 0.4 if 4 * status.sweeps < 3 * model.warmup else 0.1
        status.log_step = min(status.log_step + gain * (acceptance - _ACCEPTANCE), _MAX_LOG_STEP)
        status.usual_weight += gain * (status.log_weight_sd - status.usual_weight)
        status.usual_bias += gain * (status.log_bias_sd - status.usual_bias)
        for k in range(len(rows)):
            rows[k].usual += gain * (rows[k].log_sd - rows[k].usual)
        status.window_start = status.sweeps
        return
    status.window_acceptance += acceptance
    status.window_weight += status.log_weight_sd
    status.window_bias += status.log_bias_sd
    count = status.sweeps - status.window_start
    for k in range(len(rows)):
        rows[k].window += rows[k].log_sd
        if count >= status.window_start:
            rows[k].usual, rows[k].window = rows[k].window / count, 0.0
    if count >= status.window_start:
        excess = status.window_acceptance / count - _ACCEPTANCE
        status.log_step = min(status.log_step + excess, _MAX_LOG_STEP)
        status.usual_weight, status.usual_bias = status.window_weight / count, status.window_bias / count
        status.window_acceptance = status.window_weight = status.window_bias = 0.0
        status.window_start = status.sweeps


@inner
def cool(model: Model, status: Status) -> None:
    """Keeps the noise above a floor that falls from the target's sd during the first part of warm-up."""
    left = 1 - status.sweeps / (COOLING_SHARE * model.warmup)
    lowest, highest = model.log_noise_flat, min(math.log(model.target_sd), model.log_noise_high)
    if model.fixed_noise_sd > 0:
        lowest, highest = math.log(model.fixed_noise_sd), math.log(model.target_sd)
        status.log_noise_sd = lowest
    if left > 0:
        status.log_noise_sd = max(status.log_noise_sd, lowest + left * (highest - lowest))


@inner
def least_freedom(model: Model, status: Status) -> float:
    """Keeps the tails of Student-t noise light in warm-up, by a floor on their coordinate.

    Under heavy tails, rows that are merely hard to fit would pass for outliers, and never be fitted.
    """
    share = status.sweeps / model.warmup
    return -math.inf if share >= _LIGHT_SHARE else max(2 - 3 * share, 0.4)
