"""The facts that hold exactly in theory, and the filter under both samplers."""

import numpy as np
import pytest
from harness import sample, tiny_cell
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, stats

import widthwise
from widthwise.analysis import histograms, spectra
from widthwise.analysis.likelihood import Likelihoods
from widthwise.analysis.mismatch import divergence
from widthwise.analysis.scores import score_fit
from widthwise.audit.fits import standard_errors_apart
from widthwise.data.synthetic import PROBES, draw_training_inputs, on_grid
from widthwise.hashing import seed_for
from widthwise.jobs.datasets import draw, problem_for
from widthwise.models.gp import limit_kernel, nngp_regression
from widthwise.models.network import Network, Prior
from widthwise.models.predictive import network_predictive
from widthwise.models.spectral import LowPass, dct_matrix, grid
from widthwise.samplers.collapsed.chains import Chains
from widthwise.samplers.collapsed.schedule import posterior_schedule
from widthwise.samplers.diagnostics import diagnose
from widthwise.samplers.interface import Fit, Problem
from widthwise.samplers.settings import CollapsedSettings, NutsSettings
from widthwise.summaries import data_likelihood, layers, prior_spectrum
from widthwise.summaries.drawing import from_prior

PRIOR = Prior(1.5, 0.5, 0.1)
VARIANCES = {"weight_variance": 1.5, "bias_variance": 0.5}
ROUGH = {"generators": {"rbf": [0.5]}, "data": {"grid_points": 200}}


def low_passed(f, kept):
    coefficients = fft.dct(f, norm="ortho")
    coefficients[..., kept:] = 0
    return fft.idct(coefficients, norm="ortho")


def test_the_dct_is_scipys():
    f = np.random.default_rng(0).normal(size=200)
    np.testing.assert_allclose(dct_matrix(200) @ f, fft.dct(f, norm="ortho"), atol=1e-12)


def test_the_filter_keeps_the_frequencies_below_its_cut():
    kept = [LowPass(t, 200).kept for t in (0, 0.5, 0.8, 0.9, 0.93, 0.95, 0.97, 0.971, 0.999)]
    assert kept == [200, 100, 40, 20, 14, 10, 6, 6, 1]


@pytest.mark.parametrize(("threshold", "kept"), [(0, 200), (0.95, 10)])
def test_a_filtered_network_is_the_plain_one_filtered_at_the_snapped_inputs(threshold, kept):
    rng, plain = np.random.default_rng(0), Network("relu", 4)
    filtered = Network("relu", 4, low_pass=LowPass(threshold, 200))
    weights, x = plain.draw_prior(PRIOR, 3, rng), rng.uniform(-3, 3, (9, 1))
    nearest = np.abs(x - grid(200).T).argmin(axis=1)
    expected = low_passed(plain.output(weights, grid(200)), kept)[:, nearest]
    np.testing.assert_allclose(filtered.output(weights, x), expected, atol=1e-12)
    np.testing.assert_allclose(filtered.output(weights[0], x), expected[0], atol=1e-12)
    by_units = np.einsum("dnh,dh->dn", filtered.features(weights, x), weights[:, -5:-1]) / 2 + weights[:, -1:]
    np.testing.assert_allclose(by_units, expected, atol=1e-12)
    if threshold == 0:
        np.testing.assert_allclose(expected, plain.output(weights, grid(200)[nearest]), atol=1e-12)


def test_a_filtered_networks_covariance_is_its_limits():
    rng, low_pass = np.random.default_rng(0), LowPass(0.9, 30)
    network, x = Network("erf", 2, low_pass=low_pass), np.array([[-3], [0.4], [2.0]])
    f = network.output(network.draw_prior(PRIOR, 50_000, rng), x)
    products = f[:, :, None] * f[:, None, :]
    errors = [products.mean(0) - limit_kernel("erf", PRIOR, 1, own)(x, x) for own in (low_pass, None)]
    filtered, plain = (np.abs(error / products.std(0) * len(f) ** 0.5).max() for error in errors)
    assert filtered < 4 < plain


def test_a_filtered_dataset_keeps_its_controls_inputs_and_noise():
    data = draw(tiny_cell(**ROUGH).source, 0)
    control, filtered = on_grid(data, 0), on_grid(data, 0.95)
    assert np.abs(control.x_test - data.x_test).max() <= 3 / 199
    np.testing.assert_array_equal(filtered.x_train, control.x_train)
    np.testing.assert_allclose(filtered.f_grid, low_passed(data.f_grid, 10), atol=1e-12)
    for own in (control, filtered):
        np.testing.assert_allclose(own.y_train - own.f_train, data.y_train - data.f_train, atol=1e-12)
        np.testing.assert_allclose(own.f_test, np.interp(own.x_test[:, 0], own.x_grid[:, 0], own.f_grid))


@pytest.mark.parametrize("activation", ["erf", "relu"])
@pytest.mark.parametrize("width", [1, 10, None])
def test_the_variance_of_each_coefficient_does_not_depend_on_width(activation, width):
    x = grid(12)
    f = np.concatenate(list(from_prior(activation, width, PRIOR, x, 40_000, np.random.default_rng(1))))
    squares = fft.dct(f, norm="ortho") ** 2
    kernel = widthwise.nngp_kernel(x, x, activation=activation, **VARIANCES)
    expected = np.diag(fft.dctn(kernel, norm="ortho"))
    assert (np.abs(squares.mean(0) - expected) < 4 * stats.sem(squares)).all()


@pytest.mark.parametrize("activation", ["erf", "relu"])
def test_mean_ldl_does_not_depend_on_width_and_its_spread_does(activation):
    rng, expected = np.random.default_rng(seed_for("likelihood inputs", 0)), []
    for _ in range(100):
        x = draw_training_inputs(rng, 20)
        generator = np.exp(-((x - x.T) ** 2) / 2) + 0.01 * np.eye(21)
        model = widthwise.nngp_kernel(x, x, activation=activation, **VARIANCES) + 0.01 * np.eye(21)
        at_zero = stats.multivariate_normal(cov=generator).logpdf(np.zeros(21))
        expected.append(at_zero - np.trace(np.linalg.solve(generator, model)) / 2)
    sds = []
    for width in (1, 10, None):
        sources = [tiny_cell().source.to_json()]
        (ldl,) = data_likelihood.summarize(activation, width, PRIOR._asdict(), sources, 20_000, 0)["ldl"]
        assert abs(ldl.mean() - np.mean(expected)) < 4 * stats.sem(ldl, axis=None)
        moments = Likelihoods.of({}, ldl).moments
        assert moments.value == pytest.approx([ldl.mean(), ldl.std()])
        assert moments.error[0] == pytest.approx(stats.sem(ldl.reshape(10, -1).mean(axis=1)))
        sds.append(ldl.std())
    assert sds == sorted(sds, reverse=True)


@pytest.mark.parametrize("width", [2, 8, 30])
def test_without_mismatch_no_width_wins(width):
    """The NNGP's mean is then the true one, so the expected delta MSE is the two means' squared distance."""
    cell = tiny_cell(generators={"arccos": [1]}, widths=[width], samplers=["collapsed"])
    datasets = [draw(cell.source, number) for number in range(60)]
    fits = sample(cell.network, [problem_for(cell, *pair) for pair in enumerate(datasets)], cell.settings)
    rows = []
    for fit, data in zip(fits, datasets, strict=True):
        scores, given = (
            score_fit(cell.network, cell.prior, fit, data),
            (data.x_train, data.y_train, data.x_test),
        )
        own = network_predictive(cell.network, cell.prior, fit.weights, *given, data.y_test).mean
        distance = np.mean((own - nngp_regression(*given, "relu", cell.prior).mean) ** 2)
        rows.append([scores["delta_nll"], scores["delta_mse"], scores["delta_mse"] - distance])
    nll, mse, excess = np.mean(rows, axis=0) / stats.sem(rows)
    assert min(nll, mse) > (2 if width == 2 else -3)
    assert abs(excess) < 3.5


@given(st.integers(0, 1000), st.integers(1, 399))
def test_merged_histograms_give_the_pooled_percentiles(seed, cut):
    rng = np.random.default_rng(seed)
    f = rng.normal(size=(400, 6)) * np.where(np.arange(400) < cut, 1e-4, 30)[:, None]
    merged = histograms.count(f[:cut]) + histograms.count(f[cut:])
    np.testing.assert_array_equal(merged, histograms.count(f))
    exact = np.percentile(
        np.abs(fft.dct(f, norm="ortho")), histograms.PERCENTILES, axis=0, method="inverted_cdf"
    )
    np.testing.assert_allclose(histograms.percentiles(merged), exact, rtol=0.06)


def test_the_nngps_prior_spectrum_is_that_of_the_matched_generator():
    found = spectra.pooled(prior_spectrum.summarize("relu", None, PRIOR._asdict(), 20, 50_000, 0)["counts"])
    named = {"generator": "arccos", "generator_param": 1.5, "generator_bias_variance": 0.5, "threshold": 0.0}
    exact = spectra.of_generator(named, 20)
    np.testing.assert_allclose(found.value, exact, rtol=0.025)
    assert 0.6 < np.std((found.value - exact) / found.error) < 1.6
    assert (spectra.of_generator(named | {"threshold": 0.75}, 20) == exact * (np.arange(20) < 5)).all()


def test_the_divergence_is_the_mean_log_density_ratio():
    first, second = (stats.multivariate_normal(cov=cov) for cov in ([[1, 0.8], [0.8, 1]], [[2, 0], [0, 0.5]]))
    y = first.rvs(200_000, random_state=0)
    found = divergence(np.linalg.cholesky(first.cov), np.linalg.cholesky(second.cov))
    assert found == pytest.approx(np.mean(first.logpdf(y) - second.logpdf(y)), abs=0.01)


def test_both_samplers_agree_on_a_filtered_network(cpu):
    data = on_grid(draw(tiny_cell(**ROUGH).source, 0), 0)
    problem = Problem(data.x_train, data.y_train, grid(200)[::8], Prior(2, 2, 0.1), seed=0)
    network = Network("relu", 10, low_pass=LowPass(0.95, 200))
    (collapsed,) = sample(network, [problem], CollapsedSettings(2000, 10**5))
    (nuts,) = sample(network, [problem], NutsSettings(4, 300, 600))
    (unfiltered,) = sample(Network("relu", 10), [problem])
    assert collapsed.converged
    assert nuts.rhat < 1.03
    assert standard_errors_apart(nuts, collapsed) < 4 < standard_errors_apart(unfiltered, collapsed) / 3
    assert np.abs((nuts.diagnostics.mean - collapsed.diagnostics.mean) / collapsed.diagnostics.sd).max() < 0.2


@pytest.mark.parametrize(
    "network",
    [
        *(Network(activation, 6, low_pass=LowPass(0.8, 30)) for activation in ("relu", "erf")),
        *(Network(activation, 6) for activation in ("tanh", "gelu", "leaky_relu")),
    ],
    ids=str,
)
def test_gradient_moves_alone_find_the_posterior(network):
    """With a wrong gradient nearly all would be refused, and the chains would stay where they began."""
    x = np.linspace(-3, 3, 45)[:, None]
    problem, settings = (
        Problem(x, np.sin(2 * x[:, 0]), PROBES, Prior(1, 1, 0.5), 0),
        CollapsedSettings(1000, 10**4),
    )
    schedule = posterior_schedule(network, problem, settings)._replace(moves=np.zeros(0, int), warmup=300)
    chains = Chains(network, problem, schedule, ("probes",), 600, 600)
    while not chains.round_is_over:
        chains.step()
    assert chains.snapshot()["steps"].min() > 0.03
    by_gradients = Fit(np.empty(0), diagnose(chains.draws("probes")))
    assert standard_errors_apart(by_gradients, *sample(network, [problem], settings)) < 4


@pytest.mark.parametrize("activation", ["erf", "relu"])
def test_pre_activations_are_those_of_real_networks_and_near_the_gp_with_width(activation):
    found = {
        width: layers.summarize(activation, width, PRIOR._asdict(), [-1, 2], 4000, 0) for width in (2, 8, 64)
    }
    distances = np.array([arrays["distances"][:, 0] for arrays in found.values()])
    assert (distances[1:] < distances[:-1] / 2).all()
    for index, depth in enumerate(found[2]["layers"]):
        network = Network(activation, 2, depth=int(depth))
        real = network.output(
            network.draw_prior(PRIOR, 100_000, np.random.default_rng(0)), np.array([[-1.0], [2]])
        )
        assert stats.ks_2samp(real @ [1, -1], found[2]["samples"][index] @ [1, -1]).pvalue > 0.001
        whitened = real @ np.linalg.inv(np.linalg.cholesky(found[2]["kernels"][index])).T
        counted = max(
            stats.kstest(whitened @ [np.cos(a), np.sin(a)], "norm").statistic
            for a in np.arange(12) * np.pi / 12
        )
        assert distances[0, index] == pytest.approx(counted, rel=0.15, abs=0.005)
