"""The scores of one fit, and of the NNGP on the same dataset."""

import numpy as np

from widthwise.data.synthetic import Dataset
from widthwise.models.gp import nngp_regression
from widthwise.models.network import Network, Prior
from widthwise.models.predictive import network_predictive, normal_log_density
from widthwise.samplers.interface import Fit


def score_fit(network: Network, prior: Prior, fit: Fit, data: Dataset) -> dict[str, float]:
    """NLL is the mean over noisy test targets; MSE is that of the posterior mean against the noiseless f."""
    limit = nngp_regression(data.x_train, data.y_train, data.x_test, network.activation, prior, network.depth)
    nngp_nll = -normal_log_density(data.y_test, limit.mean, limit.variance + prior.noise_sd**2).mean()
    nngp_mse = np.mean((limit.mean - data.f_test) ** 2)
    finite = network_predictive(
        network, prior, fit.weights, data.x_train, data.y_train, data.x_test, data.y_test
    )
    nll, mse = -finite.log_density.mean(), np.mean((finite.mean - data.f_test) ** 2)
    scores = {
        "nll": nll,
        "nll_draws": -finite.log_density_draws.mean(),
        "nll_quarter": -finite.log_density_quarter.mean(),
        "mse": mse,
        "delta_nll": nll - nngp_nll,
        "delta_mse": mse - nngp_mse,
        "nngp_nll": nngp_nll,
        "nngp_mse": nngp_mse,
        "nngp_log_evidence": limit.log_evidence,
    }
    return {name: float(value) for name, value in scores.items()}
