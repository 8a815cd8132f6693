import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import norm, sem

from widthwise.analysis.curves import CELL_COLUMNS, width_curves
from widthwise.analysis.selection import NOISE_SDS, VARIANCES, select_prior
from widthwise.data.splits import Part
from widthwise.models import predictive
from widthwise.models.gp import nngp_regression
from widthwise.models.network import Network, Prior
from widthwise.samplers.diagnostics import diagnose, is_converged


@pytest.mark.parametrize("width", [3, 12])  # fewer and more units than rows
def test_the_predictive_is_the_mixture_of_each_draws_gp(width, monkeypatch):
    monkeypatch.setattr(predictive, "_NUMBERS_AT_ONCE", 1)  # several batches
    rng, network, prior = np.random.default_rng(0), Network("erf", width, inputs=2), Prior(2, 0.5, 0.3)
    weights, x, y = rng.normal(size=(10, network.size)), rng.normal(size=(12, 2)), rng.normal(size=12)
    means, variances = [], []
    for features in network.features(weights, x):
        kernel = 2 / width * features @ features.T + 0.5
        gain = kernel[7:, :7] @ np.linalg.inv(kernel[:7, :7] + 0.09 * np.eye(7))
        means.append(gain @ y[:7])
        variances.append(np.diag(kernel[7:, 7:] - gain @ kernel[:7, 7:]))
    densities = norm.pdf(y[7:], means, np.sqrt(np.array(variances) + 0.09))

    found = predictive.network_predictive(network, prior, weights, x[:7], y[:7], x[7:], y[7:])
    np.testing.assert_allclose(found.mean, np.mean(means, 0))
    np.testing.assert_allclose(found.sd**2, np.var(means, 0) + np.mean(variances, 0))
    np.testing.assert_allclose(np.exp(found.log_density), densities.mean(0))
    np.testing.assert_allclose(np.exp(found.log_density_quarter), densities[::4].mean(0))
    drawn = norm.pdf(y[7:], network.output(weights, x[7:]), 0.3)
    np.testing.assert_allclose(np.exp(found.log_density_draws), drawn.mean(0))


@pytest.mark.parametrize("draws", [200, 301])
@pytest.mark.parametrize("memory", [-0.5, 0, 0.9])
def test_diagnostics_match_arviz(draws, memory):
    arviz = pytest.importorskip("arviz")
    values = lfilter([1], [1, -memory], np.random.default_rng(0).standard_t(3, (4, draws, 4)), axis=1)
    values[0, :, 1] += 3  # a chain elsewhere
    values[1, :, 2] *= 4  # a chain that only the folded R-hat sees
    values[:, :, 3] = values[:, :, 3].round()  # ties
    found = diagnose(values)
    for probe in range(4):
        assert found.rhat[probe] == pytest.approx(arviz.rhat(values[..., probe]), rel=1e-3)
        assert found.ess[probe] == pytest.approx(arviz.ess(values[..., probe], method="bulk"), rel=1e-2)


def test_chains_that_never_move_have_not_converged():
    found = diagnose(np.ones((4, 500, 1)))
    assert not is_converged(found.rhat[0], found.ess[0])


def test_curves_keep_unconverged_fits_and_count_failed_ones():
    deltas = [1.0, 2.0, 6.0, np.nan]
    scores = dict.fromkeys(
        ["nll", "mse", "dataset", "delta_nll", "delta_mse", "nngp_nll", "nngp_mse"], deltas
    )
    states = {"status": ["ok", "ok", "ok", "failed"], "converged": [True, True, False, False]}
    cell = dict.fromkeys(CELL_COLUMNS, 1) | {"generator_bias_variance": np.nan, "matched": False}
    (row,) = width_curves(
        pd.DataFrame(cell | scores | states | {"nll_quarter": np.add(deltas, 0.5)})
    ).itertuples()
    assert (row.datasets, row.failed, row.unconverged) == (3, 1, 1)
    assert (row.delta_nll, row.delta_nll_se) == pytest.approx((3, sem([1, 2, 6])))
    assert row.delta_nll_quarter_shift == 0.5


def test_selection_finds_the_lowest_validation_nll_and_keeps_what_is_given():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 2))
    y = np.sin(x[:, 0]) + 0.1 * rng.normal(size=60)

    def loss(prior):
        gp = nngp_regression(x[:40], y[:40], x[40:], "erf", prior)
        return -norm.logpdf(y[40:], gp.mean, np.sqrt(gp.variance + prior.noise_sd**2)).mean()

    best = min((Prior(weight, 0.7, sd) for weight in VARIANCES for sd in NOISE_SDS), key=loss)
    assert (
        select_prior(Part(x[:40], y[:40], []), Part(x[40:], y[40:], []), "erf", 1, bias_variance=0.7) == best
    )


@pytest.mark.parametrize(
    ("gaps", "disagree"),
    [([0.01] * 10, False), ([0.6] * 10, True), ([2, -2] + [0] * 8, True)],
    ids=["close", "shifted", "errors that cancel"],
)
def test_curves_say_where_the_samplers_disagree(gaps, disagree):
    def fits(sampler, width, nll):
        cell = dict.fromkeys(CELL_COLUMNS, 1) | {
            "sampler": sampler,
            "width": width,
            "generator_bias_variance": np.nan,
        }
        scores = dict.fromkeys(["nll", "nll_quarter", "delta_nll"], nll)
        scores |= dict.fromkeys(["mse", "delta_mse", "nngp_nll", "nngp_mse", "dataset"], range(10))
        return pd.DataFrame(cell | scores | {"status": "ok", "converged": True, "matched": False})

    nll = np.arange(10.0)
    curves = width_curves(
        pd.concat([fits("nuts", 2, nll + gaps), fits("collapsed", 2, nll), fits("nuts", 10, nll)])
    )
    assert list(curves["samplers_disagree"][:2]) == [disagree] * 2
    assert pd.isna(curves["samplers_disagree"][2])
