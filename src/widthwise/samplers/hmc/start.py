"""From a table and a prior to the compiled sampler's model, and to dispersed starting points."""

import math
from contextlib import suppress
from dataclasses import astuple, replace

import numpy as np

from widthwise.errors import WidthwiseError
from widthwise.models.likelihoods import Categorical, GaussianNoise, Likelihood, StudentNoise
from widthwise.models.marginal import Marginal
from widthwise.models.modes import best_mode, near_the_mode
from widthwise.models.priors import GaussianPrior, RelevancePrior
from widthwise.models.threads import one_blas_thread
from widthwise.samplers.activation_table import compiled_form
from widthwise.samplers.hmc import layout
from widthwise.samplers.hmc.layout import (
    OUTPUT,
    ROW,
    ROW_LANES,
    STATUS,
    Model,
    State,
    allocate,
    weights_shape,
)
from widthwise.samplers.hmc.tuning import COOLING_SHARE
from widthwise.samplers.interface import Problem
from widthwise.samplers.simd.tiles import (
    in_lanes,
)

_SEARCHED_ROWS = 500
_NOISE_OF_LABELS = math.sqrt(2)  # Steps are set by the noise, and a label tells at most as much of f as this.


def principal_axes(problem: Problem) -> np.ndarray:
    """An orthogonal matrix whose columns diagonalise x'x, if the weights' prior is the same on any axes."""
    x = np.asarray(problem.x, float)
    if isinstance(problem.model.prior, RelevancePrior):
        return np.eye(x.shape[1])
    return np.linalg.eigh(np.einsum("ij,ik->jk", x, x))[1]


def _compiled(likelihood: Likelihood) -> tuple[int, np.ndarray]:
    """Returns the likelihood's code and its constants."""
    if isinstance(likelihood, Categorical):
        return layout.CATEGORICAL, likelihood.contrasts.copy()
    if isinstance(likelihood, StudentNoise):
        hyperprior = likelihood.inferred.get("degrees_of_freedom")
        constants = astuple(hyperprior) if hyperprior else (0, likelihood.degrees_of_freedom, 0)
        return layout.STUDENT, np.array([constants], float)
    return layout.GAUSSIAN, np.zeros((0, 0))


@one_blas_thread()
def rough_start(problem: Problem) -> RelevancePrior | None:
    """Returns the prior of the limit's rough mode, if that predicts better than its smooth one.

    While the noise is high, fine detail does not show, so chains left alone would all take it for noise.
    """
    prior, noise, rng = problem.model.prior, problem.model.inferred.get("noise_sd"), np.random.default_rng(0)
    if not (isinstance(prior, RelevancePrior) and noise):
        return None
    model = replace(problem.model, likelihood=GaussianNoise(noise))  # which is the quickest to search under
    some = rng.permutation(len(problem.x))[:_SEARCHED_ROWS]
    marginal = Marginal(model, np.asarray(problem.x, float)[some], np.asarray(problem.y, float)[some])
    with suppress(WidthwiseError):  # A network may still fit rows whose limit float64 cannot resolve.
        found, point = best_mode(marginal, near_the_mode(marginal, rng))
        if found is not marginal:
            # Rounding keeps the last digits of BLAS, which vary between machines, out of the draws.
            return prior.at(marginal.values_at(point.position.round(2)))
    return None


def new_model(problem: Problem, warmup: int, axes: np.ndarray, rough: RelevancePrior | None = None) -> Model:
    """Turns the inputs to the given orthogonal axes, along each of which the weights get their own step."""
    x, y, probes = (np.asarray(array, float) for array in (problem.x, problem.y, problem.probes))
    network, inferred = problem.model.network, problem.model.inferred
    activation_code, table = compiled_form(network.phi, network.activation)
    fixed_noise_sd = (
        0 if "noise_sd" in inferred else problem.model.hyperparameters.get("noise_sd", _NOISE_OF_LABELS)
    )
    likelihood_code, constants = _compiled(problem.model.likelihood)
    size = np.std(y) if likelihood_code != layout.CATEGORICAL else 0
    noise = inferred.get("noise_sd", GaussianNoise.usual["noise_sd"])
    variances = next(iter(problem.model.prior.inferred.values()), GaussianPrior.usual["weight_variance"])
    spread = inferred.get("spread")
    # Compiled code checks no bounds, so a wrong shape must stop here.
    if y.shape != (len(x),):
        raise ValueError(f"y has shape {y.shape}, but x has {len(x)} rows")
    # BLAS is avoided, since its rounding can depend on how many threads it has.
    x, probes = (np.einsum("ij,jk->ik", array, axes) for array in (x, probes))
    design = in_lanes(x)
    padded = allocate(ROW_LANES * len(design))
    padded[: len(y)] = y
    power = np.mean(x**2, axis=0) + 1e-30  # an input may be all zeros
    return Model(
        design=design,
        probes=in_lanes(probes),
        y=padded,
        table=np.array(table, np.float32).ravel(),
        speeds=np.ones(len(power)) if spread else np.sqrt(np.minimum(1, power.mean() / power)),
        gram=np.einsum("ij,ik->jk", x, x) / len(x),
        constants=constants,
        activation=int(activation_code),
        likelihood=likelihood_code,
        rows=len(y),
        width=int(network.width),
        depth=int(network.depth),
        outputs=int(network.outputs),
        output_freedom=problem.model.prior.output_freedom or 0,
        warmup=int(warmup),
        held_sweeps=int(COOLING_SHARE * warmup) if rough else 0,
        input_power=float(power.sum()),
        target_sd=float(max(size, fixed_noise_sd or noise.flat_from)),
        fixed_noise_sd=float(fixed_noise_sd),
        infer_weight="weight_variance" in inferred,
        infer_bias="bias_variance" in inferred,
        log_sd_spread=variances.sd / 2,
        spread_sd=float(spread.sd if spread else 0),
        log_noise_low=math.log(noise.lowest),
        log_noise_flat=math.log(noise.flat_from),
        log_noise_high=math.log(noise.highest),
    )


def new_state(model: Model, problem: Problem, chains: int, rough: RelevancePrior | None = None) -> State:
    """Each chain starts from its own draw of the prior, by its own stream of random numbers."""
    weights, trial, momentum = (allocate(chains, *weights_shape(model)) for _ in range(3))
    status = np.zeros(chains, STATUS)
    rows = np.zeros((chains, len(model.speeds) + 2 if model.spread_sd else 0), ROW)
    rows["sd"], rows["prior_sd"] = 1, model.log_sd_spread
    rows["prior_sd"][:, :-2] = 0.5  # The inputs start alike, with the spread at its hyperprior's median.
    for chain in range(chains):
        rng, own = np.random.default_rng([problem.seed, chain]), status[chain]
        own["generator"] = rng.integers(2**64, dtype=np.uint64)
        weights[chain, :, : model.width] = rng.standard_normal((weights.shape[1], model.width))
        for name in ("weight", "bias"):
            variance = f"{name}_variance"
            drawn = rng.normal(0, model.log_sd_spread / 2)
            own[f"log_{name}_sd"] = own[f"usual_{name}"] = (
                drawn
                if variance in problem.model.inferred
                else math.log(problem.model.hyperparameters[variance]) / 2
            )
    if rough:
        status["log_weight_sd"] = status["usual_weight"] = math.log(rough.weight_variance) / 2
        status["log_bias_sd"] = status["usual_bias"] = math.log(rough.bias_variance) / 2
        logs = np.r_[rough.spread * rough.input_offsets, 0, math.log(rough.output_variance)] / 2
        rows["log_sd"] = rows["trial"] = rows["usual"] = logs
        rows["sd"], rows["prior_sd"][:, :-2] = np.exp(logs), rough.spread / 2
    status["log_noise_sd"] = np.clip(math.log(model.target_sd), model.log_noise_low, model.log_noise_high)
    steps, at_probes = np.zeros(weights.shape[:2]), np.zeros((chains, len(problem.probes)))
    inputs = len(model.gram) if model.spread_sd else 0
    mixing = np.zeros((chains, inputs, inputs if inputs <= max(32, model.rows / 6) else 1))
    outputs = np.zeros((chains, 0 if model.likelihood == layout.GAUSSIAN else model.outputs), OUTPUT)
    outputs["centre"] = outputs["trial"] = np.median(problem.y) if model.likelihood == layout.STUDENT else 0
    unit_sds = np.ones((chains, model.width if model.output_freedom else 0), np.float32)
    return State(status, weights, trial, momentum, steps, at_probes, rows, mixing, outputs, unit_sds)
