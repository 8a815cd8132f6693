"""A comparison's models, scored in the target's units."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from widthwise.comparison.answer import Candidate
from widthwise.data.splits import Split
from widthwise.models import leave_one_out
from widthwise.models.gp import limit_kernel, nngp_regression
from widthwise.models.network import Network, Prior
from widthwise.models.predictive import network_predictive, normal_log_density
from widthwise.samplers.interface import Fit
from widthwise.samplers.settings import NARROW_WIDTH


class Scored(NamedTuple):
    summary: dict[str, Any]
    predictions: pd.DataFrame  # without their rows' numbers
    candidate: Candidate


def score_nngp(split: Split, prior: Prior, activation: str, depth: int) -> Scored:
    x, y = split.train[:2]

    def at(inputs: np.ndarray, targets: np.ndarray) -> tuple[Any, np.ndarray]:
        limit = nngp_regression(x, y, inputs, activation, prior, depth)
        return limit, normal_log_density(targets, limit.mean, limit.variance + prior.noise_sd**2)

    limit, density = at(*split.test[:2])
    if len(split.validation.y):
        choosing = at(*split.validation[:2])[1]
    else:
        choosing = leave_one_out.of_gp(limit_kernel(activation, prior, depth), x, y, prior.noise_sd)
    exact = {"converged": True, "log_evidence": limit.log_evidence}
    return _in_target_units(split, math.inf, limit.mean, np.sqrt(limit.variance), density, choosing, exact)


def score_network(split: Split, prior: Prior, network: Network, fit: Fit, sampler: str) -> Scored:
    fitted = network, prior, fit.weights, split.train.x, split.train.y
    test, effective_draws = network_predictive(*fitted, *split.test[:2]), None
    if len(split.validation.y):
        choosing = network_predictive(*fitted, *split.validation[:2]).log_density
    else:
        choosing, effective_draws = leave_one_out.of_network(*fitted)
    doubt = ""
    if not fit.converged:
        doubt = f"did not converge (R-hat {fit.rhat:.3f}, ESS {fit.ess:.0f})"
    elif sampler == "nuts" and network.width <= NARROW_WIDTH:
        doubt = "is so narrow that NUTS can miss modes, whatever its R-hat"
    extras = {"rhat": fit.rhat, "ess": fit.ess, "converged": fit.converged} | fit.statistics
    return _in_target_units(
        split,
        network.width,
        test.mean,
        test.sd,
        test.log_density,
        choosing,
        extras,
        doubt=doubt,
        effective_draws=effective_draws,
    )


def _in_target_units(
    split: Split,
    width: float,
    mean: np.ndarray,
    sd: np.ndarray,
    log_density: np.ndarray,
    choosing_log_density: np.ndarray,
    extras: dict[str, Any],
    **doubts: Any,
) -> Scored:
    scale, shift = split.target_scale, math.log(split.target_scale)
    errors = (mean - split.test.y) ** 2
    summary = extras | {
        "width": width,
        "nll": -log_density.mean() + shift,
        "mse": errors.mean() * scale**2,
        "log_evidence": extras.get("log_evidence", math.nan) - len(split.train.y) * shift,
    }
    predictions = pd.DataFrame({"width": width, "mean": split.target_mean + scale * mean, "sd": scale * sd})
    candidate = Candidate(
        width, shift - choosing_log_density, shift - log_density, errors * scale**2, **doubts
    )
    return Scored(summary, predictions, candidate)
