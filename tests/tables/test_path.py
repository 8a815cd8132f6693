"""The path itself: what each fit sees, how long it is sampled, and adding a method."""

import math

import numpy as np
import pandas as pd
import pytest
from harness import command
from plugins.plugin_support import blank_pictures
from scipy import stats
from sklearn.linear_model import BayesianRidge

import widthwise
from widthwise.fitting.fitted import Assessment
from widthwise.fitting.posterior import Posterior
from widthwise.fitting.predictors import GaussianPredictor
from widthwise.samplers.interface import Fit
from widthwise.tables import path
from widthwise.tables.methods import registry
from widthwise.tables.methods.method import Method
from widthwise.tables.trust import Scored

pytestmark = pytest.mark.usefixtures("compiled_hmc")
KNOWN = {"weight_variance": 1, "bias_variance": 1, "noise_sd": 0.3}
BRIEF = {"target": "y", "widths": [8], "max_iterations": 100, "folds": 3}


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(3, 2, size=(31, 2)), columns=["a", "b"])
    return frame.assign(y=50 + 10 * np.abs(frame["a"] - 3) + 3 * rng.normal(size=31))


@pytest.fixture
def sampled(monkeypatch):
    """Every fit that is asked for."""
    seen, real = [], path.fit_all
    monkeypatch.setattr(path, "fit_all", lambda wanted, *rest: seen.extend(wanted) or real(wanted, *rest))
    return seen


def test_each_row_is_scored_once_by_the_other_folds_and_the_model_then_sees_them_all(table, sampled):
    result = widthwise.compare(table, **BRIEF, **KNOWN)
    found = result.predictions.query("model == 'nngp'")
    assert list(found["row"]) == list(range(31))

    def exact(train, test):
        x, new = ((rows - train.mean())[["a", "b"]] / train.std(ddof=0)[["a", "b"]] for rows in (train, test))
        centre, scale = train["y"].mean(), train["y"].std(ddof=0)
        gp = widthwise.nngp_regress(x, (train["y"] - centre) / scale, new, activation="relu", **KNOWN)
        return centre + scale * gp.mean, scale * np.sqrt(gp.variance + 0.09)

    losses = []
    for _, own in found.groupby("fold"):
        mean, sd = exact(table.drop(own["row"]), table.loc[own["row"]])
        np.testing.assert_allclose(own["mean"], mean)
        losses += list(-stats.norm.logpdf(table["y"][own["row"]], mean, sd))
    assert result.summary["nll"].iloc[-1] == pytest.approx(np.mean(losses))
    np.testing.assert_allclose(result.model(math.inf).predict(table), exact(table, table)[0])
    assert [len(fit.problem.y) for fit in sampled] == [20, 21, 21, 31]
    assert len({fit.problem.seed for fit in sampled}) == 4


@pytest.mark.parametrize("how", [{"bias_variance": 1}, {"select_by": "mse", "sampler": "hmc"}])
def test_a_folds_targets_touch_neither_its_selection_nor_its_fit(table, how):
    first = widthwise.compare(table, **BRIEF, **how).predictions.query("fold == 1")
    table.loc[first["row"].unique(), "y"] += 100
    pd.testing.assert_frame_equal(
        widthwise.compare(table, **BRIEF, **how).predictions.query("fold == 1"), first
    )


def unsettle(monkeypatch, times):
    """Makes the chains of the first so many fits disagree."""
    real, calls = Posterior.assess, iter(range(1000))

    def assess(model, *given):
        rows, found = real(model, *given)
        error = 9.0 if model.predictor.fit and next(calls) < times else 0.0
        return Assessment(rows, found and found._replace(error=error, drift=0, gain_from_chains=0))

    monkeypatch.setattr(Posterior, "assess", assess)


@pytest.mark.parametrize(
    ("times", "lengths", "trusted"),
    [(0, [450], True), (2, [450, 1350], True), (99, [450, 1350, 2000], False)],
)
def test_sampling_goes_on_until_the_score_settles_or_reaches_its_cap(
    table, sampled, monkeypatch, times, lengths, trusted
):
    unsettle(monkeypatch, times)
    result = widthwise.compare(table, **BRIEF | {"max_iterations": 2000, "folds": 2}, **KNOWN)
    assert [fit.cell.settings.max_iterations for fit in sampled if fit.folder == "folds"][::2] == lengths
    assert result.answer.table["trusted"][0] == result.answer.trusted == trusted
    assert trusted or (
        result.answer.model.startswith("nngp") and "raise `max_iterations`" in result.answer.trust
    )


def test_a_run_that_the_limit_on_work_ended_is_not_repeated(table, sampled, monkeypatch):
    unsettle(monkeypatch, 99)
    monkeypatch.setattr("widthwise.samplers.hmc.chains.seconds_per_leapfrog", lambda *_: 0.01)
    monkeypatch.setattr("widthwise.samplers.hmc.chains._SLOW_STEP", 1)
    monkeypatch.setattr("widthwise.samplers.rounds.MAX_RHAT", 0)
    monkeypatch.setattr(Fit, "converged", False)
    result = widthwise.compare(table, target="y", widths=[8], folds=2, **KNOWN, sampler="hmc")
    assert [fit.cell.settings.max_iterations for fit in sampled if fit.folder == "folds"] == [450] * 2
    assert not result.answer.trusted and "raise `max_iterations`" in result.answer.trust


@pytest.mark.slow
def test_nothing_is_spent_on_a_width_that_cannot_change_the_verdict(sampled, monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, 6))
    table = pd.DataFrame(x).add_prefix("x").assign(y=np.abs(x[:, 0]) + 0.1 * rng.normal(size=120))
    real = path.standing
    monkeypatch.setattr(
        path,
        "standing",
        lambda score, limit: real(score, limit)._replace(doubt="it drifts" * (score.nll > limit.nll - 0.5)),
    )
    result = widthwise.compare(
        table, target="y", widths=[8, 150], folds=2, bias_variance=1, max_iterations=500
    )
    assert (result.answer.model, result.answer.network_wins) == ("width 8", True)
    assert list(result.answer.table["trusted"][:2]) == [True, False]
    assert [fit.cell.settings.max_iterations for fit in sampled if fit.cell.network.width == 150] == [450] * 3


def test_a_doubtful_width_far_behind_a_trusted_one_leaves_the_verdict_standing(table, sampled, monkeypatch):
    real = path.Job._scored

    def spoilt(job, models, trials):
        rows, stabilities, _ = real(job, models, trials)
        width = models[0].width
        calm = {"error": 0.1 * (width == 8), "drift": 0, "gain_from_chains": 0}
        worse = rows.assign(nll=rows["nll"] + {8: 3, 12: 1}.get(width, 0))
        stabilities = {key: each._replace(**calm) for key, each in stabilities.items()}
        return Scored(worse, stabilities)

    monkeypatch.setattr(path.Job, "_scored", spoilt)
    monkeypatch.setattr("widthwise.fitting.stability._SHARE_OF_GAP", 0)
    answer = widthwise.compare(table, target="y", widths=[8, 12], folds=2, **KNOWN, sampler="hmc").answer
    assert answer.trusted and not answer.network_wins and "too far behind to matter" in answer.trust
    assert sum(fit.folder == "folds" and fit.cell.network.width == 8 for fit in sampled) == 4


def test_a_narrow_width_is_set_aside_and_never_loaded_by_default(table, tmp_path, sampled):
    with blank_pictures():
        result = widthwise.compare(
            table,
            target="y",
            widths=[2],
            folds=2,
            max_iterations=600,
            out=tmp_path,
            **KNOWN | {"noise_sd": None},
        )
    assert result.summary["nll"][0] < result.summary["nll"].iloc[-1] and len(sampled) == 3
    assert (result.answer.network_wins, result.answer.trusted) == (False, False)
    assert widthwise.load(tmp_path).name == result.answer.model != "width 2"
    with pytest.warns(UserWarning, match="width 2 is doubtful: it is so narrow"):
        widthwise.load(tmp_path, width=2)


def test_a_width_that_fails_on_a_fold_is_reported_and_not_recommended(table, monkeypatch):
    real = path.fit_all

    def last_fails(wanted, *rest):
        fits = real(wanted, *rest)
        return [*fits[:-1], *(Fit.failed("overflow", fit.weights.shape, 1) for fit in fits[-1:])]

    monkeypatch.setattr(path, "fit_all", last_fails)
    result = widthwise.compare(table, **BRIEF, **KNOWN)
    assert result.failures == {8: "overflow"} and result.answer.model.startswith("nngp")
    assert "FAILED" in str(result) and "Width 8 failed (overflow)" in str(result)


def test_the_linear_baseline_is_scikit_learns(table):
    model = widthwise.compare(table, **BRIEF, **KNOWN, baselines="linear", standardize=False).model("linear")
    x = table[["a", "b"]]
    np.testing.assert_allclose(model.predict(x), BayesianRidge().fit(x, table["y"]).predict(x))


class Truth(Method):
    kind = "truth"

    def fit(self, training, sampled):
        class Known(GaussianPredictor):
            def moments(self, x):
                return 50 + 10 * np.abs(x[:, 0] - 3), np.zeros(len(x))

        return Known(3.0)


def test_a_baseline_is_one_class_and_one_registration(table, tmp_path, monkeypatch):
    monkeypatch.setitem(registry.BASELINES, Truth.kind, Truth)
    table.to_csv(data := tmp_path / "table.csv", index=False)
    options = "--target=y --widths=8 --max-iterations=100 --folds=2 --no-standardize --baseline=truth"
    out = tmp_path / "out"
    assert "Use truth" in command("compare", data, *options.split(), "--out", out)
    for name in ("summary", "answer", "predictions"):
        written = pd.read_csv(out / f"{name}.csv").drop_duplicates("model")
        np.testing.assert_array_equal(written["width"], [8, *[np.nan] * 4, np.inf])
        assert list(written["model"][:3]) == ["width 8", "truth", "nngp plain"]
    assert "by truth" in command("predict", out, data, "--out", tmp_path / "p.csv")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "p.csv")["mean"], 50 + 10 * np.abs(table["a"] - 3))
    assert "by the NNGP" in command("predict", out, data, "--out", tmp_path / "p.csv", "--model=nngp")
