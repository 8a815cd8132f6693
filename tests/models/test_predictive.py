import numpy as np
import pytest
from scipy.stats import norm

from widthwise.models import predictive
from widthwise.models.model import Hyperparameters, Model
from widthwise.models.network import Network


@pytest.mark.parametrize("width", [3, 12])  # fewer and more units than rows
def test_the_predictive_is_the_mixture_of_each_draws_gp(width, monkeypatch):
    monkeypatch.setattr(predictive, "_NUMBERS_AT_ONCE", 1)  # several batches
    rng, network, prior = (
        np.random.default_rng(0),
        Network("erf", width, inputs=2),
        Hyperparameters(2, 0.5, 0.3),
    )
    weights, x, y = rng.normal(size=(10, network.size)), rng.normal(size=(12, 2)), rng.normal(size=12)
    means, variances = [], []
    for features in network.features(weights, x):
        kernel = 2 / width * features @ features.T + 0.5
        gain = kernel[7:, :7] @ np.linalg.inv(kernel[:7, :7] + 0.09 * np.eye(7))
        means.append(gain @ y[:7])
        variances.append(np.diag(kernel[7:, 7:] - gain @ kernel[:7, 7:]))
    densities = norm.pdf(y[7:], means, np.sqrt(np.array(variances) + 0.09))

    found = predictive.network_predictive(Model.of(network, prior), weights, x[:7], y[:7], x[7:], y[7:])
    np.testing.assert_allclose(found.mean, np.mean(means, 0))
    np.testing.assert_allclose(found.sd**2, np.var(means, 0) + np.mean(variances, 0))
    np.testing.assert_allclose(np.exp(found.log_density), densities.mean(0))
    np.testing.assert_allclose(np.exp(found.log_density_quarter), densities[::4].mean(0))
    drawn = norm.pdf(y[7:], network.output(weights, x[7:]), 0.3)
    np.testing.assert_allclose(np.exp(found.log_density_draws), drawn.mean(0))


def test_a_noise_that_rounding_would_swamp_still_counts():
    """Two equal columns leave their difference to the noise alone, and their sum to the data."""
    column, noise = 1e4 * np.random.default_rng(0).normal(size=(1, 30, 1)), np.array([[1e-10]])
    (root,) = predictive.noisy_inverse_root(np.tile(column, 2), noise)
    assert np.sum((root @ [1, -1]) ** 2) == pytest.approx(2 / 1e-10, rel=1e-4)
    assert np.sum((root @ [1, 1]) ** 2) == pytest.approx(1 / np.sum(column**2), rel=1e-4)
