"""What the `relevance` prior adds: a prior sd for each input's row of weights, and one for later layers.

The inputs' sds differ and move, so no fixed axes suit their weights. Each trajectory gets a triangular matrix
that mixes their momenta instead, and so slows the directions that the data make stiff. With many inputs
and few rows that would cost more than the gradient, so the matrix is then a diagonal, held as one column.
"""

import math

import numpy as np

from widthwise.compiling import inline, inner
from widthwise.samplers.hmc.density import multiply_group, prior_scale, squares_in
from widthwise.samplers.hmc.layout import Model, Status, Work, group_of
from widthwise.samplers.hmc.random import normal, uniform

_TRIES = 4  # Metropolis steps per hyperparameter
_SOFTENING = 1.5  # directions with under this many times the mean stiffness are hardly slowed


@inline
def _inputs_are_tied(model: Model, status: Status) -> bool:
    """While the noise is still high, an input of small effect looks idle, and its sd would never recover.

    The less noise a table has, the longer that lasts: about 40% of warm-up at 0.2 sds, and 70% at 0.02.
    """
    decades = (math.log(model.target_sd) - status.log_noise_sd) / math.log(10)
    return status.sweeps < min(0.2 + 0.3 * decades, 0.9) * model.warmup


@inner
def fit_mixing(model: Model, work: Work, by_usual: bool) -> float:
    """Fills `work.mixing`, and returns the mean square of a row's length once the inputs are scaled."""
    rows, mixing, inputs, power = work.rows, work.mixing, len(work.mixing), 1e-30
    for k in range(inputs + 2):
        rows[k].planned_sd = math.exp(rows[k].usual if by_usual else rows[k].log_sd)
    for k in range(inputs):
        power += rows[k].planned_sd ** 2 * model.gram[k, k]
    weight = inputs / (_SOFTENING * power)
    if mixing.shape[1] < inputs:
        for k in range(inputs):
            mixing[k, 0] = (1 + weight * rows[k].planned_sd ** 2 * model.gram[k, k]) ** -0.5
        return power
    for k in range(inputs):  # Cholesky's factor of I + weight * (the scaled inputs' Gram matrix)
        for m in range(k + 1):
            left = weight * rows[k].planned_sd * rows[m].planned_sd * model.gram[k, m] + (k == m)
            for j in range(m):
                left -= mixing[k, j] * mixing[m, j]
            mixing[k, m] = math.sqrt(left) if k == m else left / mixing[m, m]
    for k in range(inputs):  # and its inverse, in place
        for m in range(k):
            summed = 0.0
            for j in range(m, k):
                summed += mixing[k, j] * mixing[j, m]
            mixing[k, m] = -summed / mixing[k, k]
        mixing[k, k] = 1 / mixing[k, k]
    return power


@inner
def plan_sds(model: Model, work: Work, status: Status, power: float) -> None:
    """An input's sd moves only that input's share of f, so it may take longer steps, up to its prior's."""
    rows, inputs = work.rows, len(work.mixing)
    for k in range(inputs):
        share = rows[k].planned_sd ** 2 * model.gram[k, k] / power + 1e-30
        rows[k].step = min(status.weight_step / math.sqrt(share), status.step * rows[k].prior_sd)
        if _inputs_are_tied(model, status):
            rows[k].step = 0.0
    rows[inputs + 1].step = status.weight_step
    for k in range(inputs + 2):
        rows[k].momentum = normal(status)


@inner
def energy_of_sds(work: Work) -> float:
    energy = 0.0
    for k in range(len(work.rows)):
        row = work.rows[k]
        energy += 0.5 * ((row.trial / row.prior_sd) ** 2 + row.momentum * row.momentum)
    return energy


@inline
def _add(target: np.ndarray, row: int, factor: float, source: np.ndarray, other: int) -> None:
    into, taken, single = target[row], source[other], np.float32(factor)
    for j in range(len(into)):
        into[j] += single * taken[j]


@inline
def _first_mixed(work: Work, row: int) -> int:
    return 0 if work.mixing.shape[1] == len(work.mixing) else row


@inline
def drift(work: Work, steps: np.ndarray, trial: np.ndarray, momentum: np.ndarray, share: float) -> None:
    inputs = len(work.mixing)
    for m in range(inputs):
        first = _first_mixed(work, m)
        for k in range(first, m + 1):
            _add(trial, k, share * steps[k] * work.mixing[m, k - first], momentum, m)
    for k in range(inputs, len(trial)):
        _add(trial, k, share * steps[k], momentum, k)
    for k in range(inputs + 2):
        row = work.rows[k]
        if row.step > 0:
            row.trial += share * row.step * row.momentum
            row.sd = math.exp(row.trial)


@inline
def kick(
    model: Model, work: Work, status: Status, steps: np.ndarray, trial: np.ndarray, momentum: np.ndarray
) -> tuple[float, float]:
    """Applies `work.gradient`, and returns its force on the logs of the inputs' common sd and the biases'."""
    force, inputs, on_weight, on_bias = work.gradient, len(work.mixing), 0.0, 0.0
    weight_sd, bias_sd = math.exp(status.trial_weight), math.exp(status.trial_bias)
    for k in range(len(trial)):
        group, factor = group_of(model, k), np.float32(prior_scale(model, work, k, weight_sd, bias_sd))
        if status.weight_step > 0:
            along = np.float32(0)
            for j in range(model.width):
                along += force[k, j] * trial[k, j]
            row = work.rows[group]
            row.momentum += row.step * (factor * along - (k == group) * row.trial / row.prior_sd**2)
            on_weight += float(factor * along) * (group < inputs)
            on_bias += float(factor * along) * (group == inputs)
        own, weights = force[k], trial[k]
        for j in range(len(own)):
            own[j] = factor * own[j] - weights[j]
        for j in range(model.width, len(own)):
            own[j] = 0
        if k >= inputs:
            _add(momentum, k, steps[k], force, k)
    for m in range(inputs):
        first = _first_mixed(work, m)
        for k in range(first, m + 1):
            _add(momentum, m, steps[k] * work.mixing[m, k - first], force, k)
    return on_weight, on_bias


@inner
def settle(work: Work, is_accepted: bool) -> None:
    for k in range(len(work.rows)):
        row = work.rows[k]
        row.log_sd = row.trial = row.trial if is_accepted else row.log_sd
        row.sd = math.exp(row.log_sd)


@inner
def move_sds(model: Model, work: Work, status: Status, weights: np.ndarray) -> None:
    """Moves each row's sd given its weights, and then the inputs' centre and spread given their sds."""
    rows, inputs = work.rows, len(work.mixing)
    is_tied = _inputs_are_tied(model, status)
    for k in range(inputs + 1 if is_tied else 0, inputs + 2):
        if k == inputs:  # the biases' sd has a move of its own
            continue
        row, start, energy = rows[k], rows[k].log_sd, math.inf
        squares, count = squares_in(model, weights, k)
        stride = 4 * min(count**-0.5, row.prior_sd)
        for attempt in range(_TRIES + 1):
            log_sd = row.log_sd + stride * (uniform(status) - 0.5) if attempt else start
            proposed = 0.5 * (squares * math.exp(2 * (start - log_sd)) + (log_sd / row.prior_sd) ** 2)
            if math.log(uniform(status)) < energy - proposed - count * log_sd:
                row.log_sd, energy = log_sd, proposed + count * log_sd
        multiply_group(model, weights, k, math.exp(start - row.log_sd))
    if is_tied:
        settle(work, False)
        return

    spread, summed, squares = rows[0].prior_sd, 0.0, 0.0
    for k in range(inputs):
        summed += status.log_weight_sd + rows[k].log_sd
    precision = inputs / spread**2 + 1 / model.log_sd_spread**2
    centre = summed / spread**2 / precision + normal(status) / math.sqrt(precision)
    for k in range(inputs):
        rows[k].log_sd += status.log_weight_sd - centre
        squares += rows[k].log_sd ** 2
    status.log_weight_sd, energy = centre, math.inf

    for attempt in range(2 * _TRIES + 1):
        tried = spread * math.exp(4 * (uniform(status) - 0.5) / math.sqrt(inputs)) if attempt else spread
        # The hyperprior is on the spread of the log variances, which is twice that of the log sds.
        proposed = 0.5 * (squares / tried**2 + (math.log(2 * tried) / model.spread_sd) ** 2)
        if math.log(uniform(status)) < energy - proposed - inputs * math.log(tried):
            spread, energy = tried, proposed + inputs * math.log(tried)
    for k in range(inputs):
        rows[k].prior_sd = spread
    settle(work, False)
