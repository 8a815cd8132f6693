"""Each model infers its own hyperparameters, and a win is declared only where there is one."""

import numpy as np
import pandas as pd
import pytest
from harness import ROOT, fitted_to_every_row
from scipy import stats

import widthwise

pytestmark = pytest.mark.usefixtures("compiled_hmc")
WIGGLE = ROOT / "tests" / "inputs" / "wiggle.csv"
BRIEF = {"target": "y", "widths": [8], "max_iterations": 200, "folds": 2}


def saved(path, x, y):
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(path, index=False)
    return path


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 2))
    return saved(tmp_path / "all.csv", x, 50 + 10 * np.abs(x[:, 0]) + 3 * rng.normal(size=40))


def test_by_default_each_model_infers_all_three(table):
    first = widthwise.compare(table, **BRIEF)
    assert set(first.run["prior_origins"].values()) == {"inferred"}
    assert first.summary[["weight_variance", "bias_variance", "noise_sd"]].nunique().eq(4).all()


def test_the_sampler_is_chosen_by_the_model_or_by_a_flag_and_is_named(table, compiled_sampler):
    automatic = widthwise.compare(table, target="y", widths=[8], folds=2)
    assert automatic.run["options"]["sampler"] == "hmc"
    assert automatic.summary["converged"].all()
    assert "hmc" in automatic.facts["Networks"]

    flagged = widthwise.compare(table, target="y", widths=[12], max_sweeps=200, folds=2)
    assert flagged.run["options"]["sampler"] == "collapsed"
    assert set(flagged.run["prior_origins"].values()) == {"tuned"}
    assert any("maximise the NNGP's evidence" in note for note in flagged.notes)


def test_a_posterior_at_the_edge_of_its_hyperprior_is_noted(tmp_path):
    x = np.linspace(-1, 1, 40)[:, None]
    result = widthwise.compare(saved(tmp_path / "exact.csv", x, 2 * x[:, 0]), **BRIEF)
    assert result.summary["noise_sd"].iloc[-1] < 0.0125
    assert any("noise sd sits at the lower edge" in note for note in result.notes)
    assert not result.answer.network_wins


def test_splits_pool_what_each_seed_alone_gives(table):
    pooled = widthwise.compare(table, splits=3, bias_variance=1, **BRIEF)
    by_split, alone = pooled.splits, widthwise.compare(table, seed=2, bias_variance=1, **BRIEF)
    assert list(by_split.query("split == 2")["nll"]) == pytest.approx(list(alone.summary["nll"]))
    assert list(pooled.summary["nll"]) == pytest.approx(
        list(by_split.groupby("model", sort=False)["nll"].mean())
    )
    assert pooled.predictions.groupby(["model", "row"])["split"].nunique().eq(3).all()
    with pytest.raises(widthwise.WidthwiseError, match="cannot go with a test file"):
        widthwise.compare(table, table, splits=2, **BRIEF)


def test_coverage_and_crps_of_a_fixed_nngp_match_their_closed_forms(table):
    rows = pd.read_csv(table)
    result = widthwise.compare(table, table, **BRIEF, weight_variance=1, bias_variance=1, noise_sd=0.25)
    found = result.predictions.query("model == 'nngp'")
    sd = np.hypot(found["sd"], 0.25 * rows["y"].std(ddof=0)).to_numpy()
    z = (rows["y"].to_numpy() - found["mean"].to_numpy()) / sd
    crps = sd * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
    assert result.summary["crps"].iloc[-1] == pytest.approx(crps.mean())
    assert result.summary["coverage"].iloc[-1] == np.mean(np.abs(z) < stats.norm.ppf(0.975)) < 1


def test_the_sampling_error_predicts_the_spread_between_seeds(table):
    fixed = {"weight_variance": 1, "bias_variance": 1, "noise_sd": 0.3}
    rows = pd.concat(
        [fitted_to_every_row(table, table, seed=seed, **BRIEF, **fixed).summary[:1] for seed in range(32)]
    )
    assert 0.5 < rows["nll"].std() / np.sqrt(np.mean(rows["nll_mc_se"] ** 2)) < 2


def test_a_wiggly_function_needs_a_variance_beyond_the_papers_grid():
    result = widthwise.compare(WIGGLE, target="y", widths=[10], max_iterations=300, folds=2)
    assert result.summary["weight_variance"].iloc[-1] > 2
    assert result.summary["mse"].iloc[-1] ** 0.5 == pytest.approx(0.2, abs=0.04)
    assert not result.answer.network_wins


def test_a_win_on_the_papers_grid_is_withdrawn_if_a_free_nngp_reverses_it():
    result = widthwise.compare(WIGGLE, target="y", widths=[10], max_iterations=1350, select_by="nll", folds=2)
    assert result.answer.table["delta_nll_high"][0] < 0
    assert not result.answer.network_wins
    assert "beats the best network" in result.answer.margin


@pytest.mark.slow
def test_a_very_wide_network_approaches_the_nngp(table):
    result = widthwise.compare(table, target="y", widths=[6, 1000])
    by_width = result.predictions.pivot(index="row", columns="width")
    distances = by_width["mean"].sub(by_width["mean", np.inf], axis=0).div(by_width["sd", np.inf], axis=0)
    print(distances.abs().max(), result.summary.T)
    assert distances[1000].abs().max() < min(0.1, distances[6].abs().max())
    assert list(by_width["sd", 1000]) == pytest.approx(list(by_width["sd", np.inf]), rel=0.05)
    assert result.summary["nll"][1] == pytest.approx(result.summary["nll"][2], abs=0.02)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))])
def test_the_win_over_its_limit_is_found_on_a_narrow_teacher_with_its_reason(tmp_path, seed, full_limits):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(150, 8))
    f = np.maximum(x @ rng.normal(size=(8, 3)) + rng.normal(size=3), 0) @ rng.normal(size=3)
    y = f / f.std() + 0.2 * rng.normal(size=150)
    result = widthwise.compare(
        saved(tmp_path / "all.csv", x, y), target="y", widths=[10], max_iterations=1350
    )
    print(result)
    assert result.answer.width == 10 and result.answer.table["delta_nll_high"][0] < 0
    assert result.why.set_index("step")["clear"]["directions"]


@pytest.mark.slow
def test_the_defaults_recommend_and_crown_only_a_trusted_model():
    answer = widthwise.compare(ROOT / "tests" / "inputs" / "two_of_six.csv", target="y").answer
    assert answer.table["trusted"].all() and answer.trusted
