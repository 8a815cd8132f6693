"""The kernels and gradients behind the ladder and the baselines."""

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import Matern as ReferenceMatern

import widthwise
from widthwise.models.activations import ACTIVATIONS
from widthwise.models.gp import gp_regression, leave_one_out
from widthwise.models.interpolation import interpolated
from widthwise.models.likelihoods import GaussianNoise
from widthwise.models.marginal import Marginal
from widthwise.models.model import TABLE_NOISE, Model
from widthwise.models.network import Network
from widthwise.models.priors import DirectionsPrior, GaussianPrior, RelevancePrior
from widthwise.tables.methods.matern import Matern
from widthwise.tables.options import Options

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(12, 3)), RNG.normal(size=12)


def free(activation, depth=1, prior=RelevancePrior):
    return Model(Network(activation, 1, 3, depth), prior.inferring_all(), GaussianNoise(TABLE_NOISE))


MATERN = Matern(Options()).with_own_kernel(free("relu", 2))


@pytest.mark.parametrize(
    "model", [*(free(name, 2, DirectionsPrior) for name in ACTIVATIONS), free("relu"), MATERN]
)
def test_the_evidence_and_its_gradient(model):
    marginal = Marginal(model, X, Y)
    position = np.append(0.4 * np.random.default_rng(1).normal(size=marginal.size - 1), -1)
    point, at = marginal.at(position), model.at(**marginal.values_at(position))
    evidence = gp_regression(at.limit_kernel, X, Y, X, at.noise_sd).log_evidence + 6 * np.log(2 * np.pi)
    assert point.log_density == pytest.approx(evidence - position[:-1] @ position[:-1] / 2, abs=1e-5)
    differences = [
        (marginal.at(position + step).log_density - marginal.at(position - step).log_density) / 2e-4
        for step in 1e-4 * np.eye(marginal.size)
    ]
    np.testing.assert_allclose(point.gradient, differences, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("name", ["erf", "relu", "tanh"])
@pytest.mark.parametrize("bias", [0.1, 30])
def test_the_stand_in_for_a_plugins_expectation(name, bias):
    layer, cov = ACTIVATIONS[name].layer, X @ X.T + bias
    moments, apart = (cov, cov.diagonal()[:, None], cov.diagonal()), ~np.eye(len(X), dtype=bool)
    calls = []
    quick = interpolated(lambda *given: calls.append(1) or layer.value(*given))
    for found, exact, error in zip(quick(*moments), layer.slopes(*moments), (1e-5, 1e-2, 1e-2), strict=True):
        assert np.abs(found - exact)[apart].max() < error * np.abs(exact).max()
    quick(*moments)
    assert len(calls) == 1


def test_matern_is_scikit_learns():
    offsets = np.array([0.0, 1.0, -2.0])
    at = MATERN.at(weight_variance=2, bias_variance=0.5, output_variance=3, spread=1, input_offsets=offsets)
    expected = 3 * ReferenceMatern((2 * np.exp(offsets)) ** -0.5, nu=2.5)(X, X[:5]) + 0.5
    np.testing.assert_allclose(at.limit_kernel(X, X[:5]), expected)


@pytest.mark.parametrize(
    ("activation", "depth"), [("relu", 1), ("relu", 3), ("erf", 2), ("tanh", 1), ("gelu", 2)]
)
def test_the_ntk_is_the_product_of_wide_networks_jacobians(activation, depth, cpu):
    import jax

    network, rng = Network(activation, 400 if depth > 1 else 20_000, 3, depth), np.random.default_rng(0)
    sds, x = network.prior_sd(GaussianPrior(1.5, 0.3)), jax.numpy.array(X[:4])
    jacobian = jax.jit(jax.jacobian(lambda white: network.output(sds * white, x)))
    found = np.mean([(j := jacobian(rng.normal(size=network.size))) @ j.T for _ in range(60)], axis=0)
    prior = {"activation": activation, "weight_variance": 1.5, "bias_variance": 0.3, "depth": depth}
    expected = widthwise.nngp_kernel(X[:4], X[:4], **prior, kind="ntk")
    np.testing.assert_allclose(found, expected, rtol=0.06)


def test_leave_one_out_is_a_fit_without_that_row():
    kernel = Model(Network("relu", 1, 3), GaussianPrior(2, 1), GaussianNoise(0.3)).limit_kernel
    mean, variance, *_ = gp_regression(kernel, X[1:], Y[1:], X[:1], 0.3)
    np.testing.assert_allclose(np.array(leave_one_out(kernel, X, Y, 0.3))[:, :1], [mean, variance])
