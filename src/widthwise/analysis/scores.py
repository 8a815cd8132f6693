"""The scores of one fit, and of the NNGP on the same dataset."""

import math

import numpy as np

from widthwise.data.splits import SplitDataset
from widthwise.data.synthetic import Dataset
from widthwise.models.gp import nngp_regression
from widthwise.models.network import Network, Prior
from widthwise.models.predictive import network_predictive, normal_log_density
from widthwise.models.spectral import LowPass
from widthwise.samplers.interface import Fit


def score_fit(network: Network, prior: Prior, fit: Fit, data: Dataset | SplitDataset) -> dict[str, float]:
    """NLL is the mean over noisy test targets; MSE is that of the posterior mean against the noiseless f.

    Both are in the target's units. `nngp` is the unfiltered limit, and `own` that of a filtered network.
    """
    scale = data.target_scale if isinstance(data, SplitDataset) else 1

    def nll_of(log_density: np.ndarray) -> float:
        return math.log(scale) - log_density.mean()

    def mse_of(mean: np.ndarray) -> float:
        return scale**2 * np.mean((mean - data.f_test) ** 2)

    def limit_scores(low_pass: LowPass | None) -> tuple[float, float, float]:
        limit = nngp_regression(
            data.x_train, data.y_train, data.x_test, network.activation, prior, network.depth, low_pass
        )
        density = normal_log_density(data.y_test, limit.mean, limit.variance + prior.noise_sd**2)
        return nll_of(density), mse_of(limit.mean), limit.log_evidence

    nngp_nll, nngp_mse, nngp_evidence = unfiltered = limit_scores(None)
    own_nll, own_mse, _ = limit_scores(network.low_pass) if network.low_pass else unfiltered
    finite = network_predictive(
        network, prior, fit.weights, data.x_train, data.y_train, data.x_test, data.y_test
    )
    nll, mse = nll_of(finite.log_density), mse_of(finite.mean)
    evidences = {"nngp_log_evidence": nngp_evidence}
    if math.isfinite(fit.statistics.get("log_evidence", math.nan)):
        evidences["log_evidence"] = fit.statistics["log_evidence"]
    scores = {
        "nll": nll,
        "nll_draws": nll_of(finite.log_density_draws),
        "nll_quarter": nll_of(finite.log_density_quarter),
        "mse": mse,
        "delta_nll": nll - nngp_nll,
        "delta_mse": mse - nngp_mse,
        "delta_nll_own": nll - own_nll,
        "delta_mse_own": mse - own_mse,
        "nngp_nll": nngp_nll,
        "nngp_mse": nngp_mse,
    } | {name: value - len(data.y_train) * math.log(scale) for name, value in evidences.items()}
    return {name: float(value) for name, value in scores.items()}
