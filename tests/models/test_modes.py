"""A limit's chain must find the fine detail that a network would, and never a mode that only remembers."""

from dataclasses import replace

import numpy as np
import pytest
from harness import sample
from scipy import stats

from widthwise.models import drawn_limit
from widthwise.models.likelihoods import GaussianNoise
from widthwise.models.limit import fit_limit
from widthwise.models.model import ROBUST_NOISE, TABLE_NOISE, Model
from widthwise.models.network import Network
from widthwise.models.priors import DirectionsPrior, RelevancePrior
from widthwise.samplers.hmc.settings import HmcSettings
from widthwise.samplers.interface import Problem

NOISE_SD = 0.05
DETAILS = {
    "along one input": lambda x: 0.3 * np.sin(12 * x[:, 0]),
    "along a mixture": lambda x: 0.3 * np.sin(5 * (x[:, 0] - x[:, 1])),
    "none": lambda x: 0,
}


def table(detail, rows):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1.7, 1.7, (rows, 5))
    return x, x[:, 2:].sum(axis=1) / 2 + DETAILS[detail](x) + NOISE_SD * rng.normal(size=rows)


def model_of(prior=RelevancePrior, noise=None):
    return Model(Network("relu", 1, 5), prior.inferring_all(), noise or GaussianNoise(TABLE_NOISE))


@pytest.mark.parametrize(
    ("detail", "model"),
    [
        ("along one input", model_of()),
        ("along one input", model_of(noise=ROBUST_NOISE)),
        ("along a mixture", model_of(DirectionsPrior)),
        ("none", model_of()),
    ],
)
def test_the_limit_predicts_nearly_as_well_as_the_true_function(detail, model):
    """Taking the detail for noise would lose 1.4 nats per row."""
    x, y = table(detail, 800)
    found = fit_limit(model, x[:300], y[:300], x[300:]).predictive
    assert -found.log_density(y[300:]).mean() < stats.norm(scale=NOISE_SD).entropy() + 0.4


def test_blocks_of_a_large_table_show_its_detail(monkeypatch):
    monkeypatch.setattr(drawn_limit, "_BLOCK_ROWS", 150)
    drawn = drawn_limit.draw_hyperparameters(model_of(), *table("along one input", 2100))
    assert drawn["noise_sd"].mean() == pytest.approx(NOISE_SD, rel=0.1)


def test_a_network_finds_the_detail_that_its_limit_does():
    x, y = table("along one input", 600)
    model = replace(model_of(), network=Network("relu", 30, 5))
    problem = Problem(model, x[:200], y[:200], x[:25], 0)
    fit = sample([problem], HmcSettings(chains=2, max_iterations=450, max_minutes=None), 100)[0]
    assert fit.hyperparameters["noise_sd"].mean(axis=1).min() < 1.5 * NOISE_SD  # and 0.22 if it is missed


def test_rows_that_repeat_do_not_lead_to_a_mode_without_noise():
    x, y = table("none", 200)
    y += np.random.default_rng(1).normal(size=200)
    repeated = np.r_[:200, :60]
    drawn = drawn_limit.draw_hyperparameters(model_of(), x[repeated], y[repeated])
    assert drawn["noise_sd"].mean() == pytest.approx(1, rel=0.2)
