"""The arrays that the compiled sampler reads and writes.

A network's weights are a matrix with one column per unit. Its rows are each hidden layer's weights and bias,
and then each output's weights, all divided by their prior sd. Columns of zeros pad it to a whole number of
tiles. Rows that share a prior sd under `relevance` form a group: each input, then the biases, then the rest.
"""

from typing import Any, NamedTuple

import numpy as np

from widthwise.compiling import inline
from widthwise.samplers.simd.lanes import ROW_LANES, aligned_zeros
from widthwise.samplers.simd.tiles import TILE

BLOCK = 512 // ROW_LANES  # lanes of rows, few enough that five units' values stay in the fastest cache

Status = Any  # in annotations: one record of STATUS
STATUS = np.dtype(
    [
        ("generator", np.uint64),
        ("sweeps", np.int64),
        # These three are the logs of the hyperparameters, as standard deviations.
        ("log_weight_sd", float),
        ("log_bias_sd", float),
        ("log_noise_sd", float),
        ("output_bias", float),
        # The trajectory in flight is kept here, so that a chain can pause inside a long one.
        ("steps_left", np.int64),
        ("step", float),
        ("rounding", float),
        ("start_energy", float),
        ("trial_weight", float),
        ("trial_bias", float),
        ("weight_momentum", float),
        ("bias_momentum", float),
        ("weight_step", float),
        ("bias_step", float),
        # Warm-up tunes these.
        ("log_step", float),
        ("usual_weight", float),
        ("usual_bias", float),
        ("window_acceptance", float),
        ("window_weight", float),
        ("window_bias", float),
        ("window_start", np.int64),
        # These are totals since warm-up.
        ("total_acceptance", float),
        ("total_step", float),
        ("leapfrog_steps", np.int64),
        ("divergences", np.int64),
    ]
)
# Under `relevance`, each group has one of these. That of the biases keeps a log sd of 0.
ROW = np.dtype(
    [
        ("log_sd", float),  # an input's is measured from the status's `log_weight_sd`
        ("prior_sd", float),  # of that log
        # These four belong to the trajectory in flight. Between trajectories, `trial` is `log_sd`.
        ("trial", float),
        ("sd", float),  # exp(trial)
        ("momentum", float),
        ("step", float),
        ("planned_sd", float),  # which the steps are fitted to
        # These two are like the status's `usual_weight` and `window_weight`.
        ("usual", float),
        ("window", float),
    ]
)
# Under any likelihood but the Gaussian, each output has one of these. See `forces.py`.
OUTPUT = np.dtype(
    [
        ("centre", float),
        ("bias", float),
        # These three belong to the trajectory in flight. Between trajectories, `trial` is `centre`.
        ("trial", float),
        ("momentum", float),
        ("step", float),
        ("freedom", float),  # the coordinate of Student-t noise's degrees of freedom
    ]
)
GAUSSIAN, STUDENT, CATEGORICAL = range(3)


class Model(NamedTuple):
    """What stays the same throughout a fit."""

    design: np.ndarray  # the inputs and a column of ones, from `in_lanes`
    probes: np.ndarray  # the same for the probes
    y: np.ndarray  # padded with zeros like the design
    table: np.ndarray
    speeds: np.ndarray  # each input's step, as a share of the longest
    gram: np.ndarray  # the mean of x x'
    constants: np.ndarray  # the likelihood's own
    activation: int
    likelihood: int
    rows: int
    width: int
    depth: int
    outputs: int
    output_freedom: int  # of the `student` prior, and 0 under any other
    warmup: int
    held_sweeps: int  # for which the prior sds stay where they started
    input_power: float  # the mean square of a row's length
    target_sd: float
    fixed_noise_sd: float  # 0 when it is inferred
    infer_weight: bool
    infer_bias: bool
    log_sd_spread: float  # of the hyperprior, which is on the log of a standard deviation here
    spread_sd: float  # of the hyperprior on the log of `relevance`'s spread, and 0 under the other prior
    log_noise_low: float
    log_noise_flat: float  # below this the hyperprior tapers
    log_noise_high: float


class State(NamedTuple):
    """All that changes, with one entry per chain."""

    status: np.ndarray
    weights: np.ndarray
    trial: np.ndarray
    momentum: np.ndarray
    steps: np.ndarray  # of the trajectory in flight, for each row of the weights
    at_probes: np.ndarray
    rows: np.ndarray  # of ROW
    mixing: np.ndarray  # see `relevance.py`
    outputs: np.ndarray  # of OUTPUT
    unit_sds: np.ndarray  # under the `student` prior, the factor on each unit's output sd


class Work(NamedTuple):
    """Scratch space, which holds nothing between calls, and then one chain's part of the state."""

    scaled: np.ndarray  # the weights as they multiply the design and the units' values
    gradient: np.ndarray
    output: np.ndarray  # f at each row, which the force turns into residuals
    values: np.ndarray  # of every unit at every row, by layer, block of rows, tile, then lanes of rows
    slopes: np.ndarray  # in the same order
    weighted: np.ndarray  # the design times the residuals
    changes: np.ndarray  # what each unit's proposal would add to f
    turned: np.ndarray  # the transpose of one layer's weights
    rows: np.ndarray
    mixing: np.ndarray
    outputs: np.ndarray
    unit_sds: np.ndarray


@inline
def is_plain(model: Model) -> bool:
    return model.depth == 1 and model.outputs == 1


@inline
def first_row(model: Model, layer: int) -> int:
    """Takes a layer after the first. Layer `depth` is the output."""
    return len(model.speeds) + 1 + (layer - 1) * (model.width + 1)


@inline
def group_of(model: Model, row: int) -> int:
    inputs = len(model.speeds)
    if row <= inputs:
        return row
    is_bias = row < first_row(model, model.depth) and (row - inputs) % (model.width + 1) == 0
    return inputs if is_bias else inputs + 1


def allocate(*shape: int) -> np.ndarray:
    return aligned_zeros(*shape, dtype=np.float32)


def weights_shape(model: Model) -> tuple[int, int]:
    return first_row.py_func(model, model.depth) + model.outputs, TILE * -(-model.width // TILE)


def new_work(model: Model) -> Work:
    shape, rows = weights_shape(model), ROW_LANES * max(len(model.design), len(model.probes))
    return Work(
        scaled=allocate(*shape),
        gradient=allocate(*shape),
        output=allocate(rows * model.outputs),
        values=allocate(rows * shape[1] * model.depth),
        slopes=allocate(rows * shape[1] * model.depth),
        changes=allocate(rows * shape[1]),
        weighted=allocate(rows * max(model.design.shape[1], model.outputs + 1)),
        turned=allocate(shape[1] * (model.depth > 1), shape[1]),
        rows=np.zeros(0, ROW),
        mixing=np.zeros((0, 0)),
        outputs=np.zeros(0, OUTPUT),
        unit_sds=allocate(0),
    )
