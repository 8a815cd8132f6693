"""Student-t noise on a Gaussian f, against SciPy's quadrature and plain simulation."""

import numpy as np
import pytest
from scipy import integrate, stats

from widthwise.models import arc_cosine, expectations
from widthwise.models.drawn_limit import MARGINALS
from widthwise.models.likelihoods import Categorical, StudentNoise
from widthwise.models.mixture import Mixture
from widthwise.models.model import Model
from widthwise.models.network import Network
from widthwise.models.priors import DirectionsPrior, GaussianPrior, StudentPrior


@pytest.mark.parametrize("freedom", [2.1, 6, 300])
@pytest.mark.parametrize("variance", [0, 0.01, 30])
def test_the_density_and_the_cdf(freedom, variance):
    noise, y = StudentNoise(freedom, 0.5), np.array([-12, -1, 0.2, 4])
    for found, given_f in [
        (np.exp(noise.log_density(y, 1, variance)), stats.t.pdf),
        (noise.cdf(y, 1, variance), stats.t.cdf),
    ]:
        z = np.linspace(-12, 12, 20_001)[:, None]
        expected = integrate.trapezoid(
            stats.norm.pdf(z) * given_f(y, freedom, 1 + variance**0.5 * z, 0.5), z, axis=0
        )
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-6)


def test_a_mixtures_quantiles_and_crps():
    rng, drawn = (
        np.random.default_rng(0),
        {"degrees_of_freedom": np.array([3, 9.0]), "noise_sd": np.array([1, 0.4])},
    )
    means, variances = np.array([[0.0], [2.0]]), np.array([[0.5], [0.1]])
    mixture = Mixture(np.log([0.5, 0.5]), means, variances, drawn, StudentNoise.inferring_all())
    noise = drawn["noise_sd"][:, None] * rng.standard_t([[3], [9]], (2, 200_000))
    y = rng.permutation((rng.normal(means, variances**0.5, noise.shape) + noise).ravel())
    for level in (0.01, 0.4, 0.975):
        assert np.mean(y < mixture.quantile(level, True)) == pytest.approx(level, abs=0.002)
    crps = np.abs(y - 1.5).mean() - np.abs(y - np.roll(y, 1)).mean() / 2
    assert mixture.crps(np.array([1.5])) == pytest.approx(crps, rel=0.02)


def test_the_student_prior_has_heavy_tails_and_the_same_variance():
    network = Network("relu", 5)
    weights = network.unpack(network.draw_prior(StudentPrior(2, 1), 4000, np.random.default_rng(0)))
    expected = stats.t(3, scale=(2 / 3) ** 0.5)
    assert expected.var() == pytest.approx(2)
    assert stats.kstest(weights["w1"].ravel(), expected.cdf).pvalue > 0.01
    assert stats.kstest(weights["w0"].ravel(), stats.norm(scale=2**0.5).cdf).pvalue > 0.01


@pytest.mark.parametrize("prior", [GaussianPrior, DirectionsPrior])
@pytest.mark.parametrize("likelihood", [StudentNoise.inferring_all(), Categorical(2), Categorical(4)])
def test_the_gradient_given_latent_variables(prior, likelihood):
    rng = np.random.default_rng(0)
    model = Model(Network("relu", 1, 3, 2), prior.inferring_all(), likelihood).with_likelihood(likelihood)
    marginal = MARGINALS[type(likelihood)](model, rng.normal(size=(70, 3)), 1.0 * rng.integers(2, size=70))
    position = marginal.renew(marginal.at(-0.3 * rng.random(marginal.size)), rng, True)
    differences = [
        (marginal.at(position + step).log_density - marginal.at(position - step).log_density) / 2e-4
        for step in 1e-4 * np.eye(marginal.size)
    ]
    np.testing.assert_allclose(marginal.at(position).gradient, differences, rtol=1e-3, atol=1e-3)


def test_the_compiled_expectation_of_relu_is_numpys():
    x = np.random.default_rng(0).normal(size=(30, 2))
    x = np.vstack([x, -x, 3 * x[:5], np.zeros((1, 2))])
    cov, variances = x @ x.T, np.sum(x**2, axis=1)
    expected = expectations.relu_slopes(cov, variances[:, None], variances)
    found = np.array(arc_cosine.slopes(cov, variances, variances))
    # The last row is 0, where the slopes are undefined.
    np.testing.assert_allclose(found[:, :-1, :-1], np.array(expected)[:, :-1, :-1], atol=1e-14)
    np.testing.assert_allclose(arc_cosine.values(cov, variances, variances), expected[0], atol=1e-14)


def test_the_quantiles_of_drawn_functions_are_their_order_statistics():
    f, drawn = (
        np.random.default_rng(0).normal(size=(200, 3)),
        {"degrees_of_freedom": np.full(200, 3.0), "noise_sd": np.ones(200)},
    )
    mixture = Mixture(np.full(200, -np.log(200)), f, 0 * f, drawn, StudentNoise.inferring_all())
    np.testing.assert_array_equal(mixture.quantile(0.102, False), np.sort(f, axis=0)[20])
