"""Where leaving one out flatters a network, refits without each fold make the choice."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import widthwise
from widthwise.audit.chain import trace
from widthwise.comparison import run
from widthwise.comparison.candidate import Candidate
from widthwise.comparison.folds import leader_is_flattered
from widthwise.samplers.interface import Fit

pytestmark = pytest.mark.usefixtures("compiled_hmc")
KERNEL = {"activation": "relu", "weight_variance": 1, "bias_variance": 1}
KNOWN = {"weight_variance": 1, "bias_variance": 1, "noise_sd": 0.1, "standardize": False}


def from_the_nngp(seed, rows, test_rows=200):
    """With eight inputs and little noise, a network's hidden units bend to fit single rows."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows + test_rows, 8))
    covariance = widthwise.nngp_kernel(x, x, **KERNEL) + 0.1**2 * np.eye(len(x))
    table = pd.DataFrame(x).add_prefix("x").assign(y=np.linalg.cholesky(covariance) @ rng.normal(size=len(x)))
    return table[:rows], table[rows:]


def compared(train, test, **options):
    return widthwise.compare(train, test, target="y", widths=[10], max_iterations=200, **KNOWN | options)


def test_the_true_model_is_chosen_where_leaving_one_out_prefers_a_network(tmp_path, monkeypatch):
    train, test = from_the_nngp(0, 40)
    result = compared(train, test, out=tmp_path)
    assert (result.answer.chosen_on, result.answer.width) == ("cross-validation", np.inf)
    assert "flatter" not in result.answer.reasons["Can the fits be trusted?"]
    assert json.loads((tmp_path / "run.json").read_text())["answer"]["chosen_on"] == "cross-validation"

    def written():
        return {
            path: path.stat().st_mtime_ns for name in ("fits", "folds") for path in tmp_path.glob(f"{name}/*")
        }

    stored = written()
    assert sorted(path.parent.name for path in stored) == ["fits"] + 5 * ["folds"]
    again = compared(train, test.assign(y=test["y"] + 100), out=tmp_path)
    assert stored == written()
    assert list(again.answer.table["choosing_nll"]) == list(result.answer.table["choosing_nll"])
    assert trace(tmp_path / "figures" / "gaps.png").verdict == "verified"

    monkeypatch.setattr(run, "leader_is_flattered", lambda _: False)
    unchecked = compared(train, test)
    assert unchecked.answer.width == 10
    assert unchecked.answer.table["delta_nll"][0] > 0
    pd.testing.assert_frame_equal(unchecked.summary, result.summary)


def test_the_nngp_is_scored_on_each_row_without_the_rest_of_its_fold(monkeypatch):
    train, test = from_the_nngp(0, 42)
    seen, real = [], run.fit_all
    monkeypatch.setattr(run, "fit_all", lambda wanted, *rest: seen.append(wanted) or real(wanted, *rest))
    result = compared(train, test)

    x, y = train.to_numpy()[:, :-1], train["y"].to_numpy()
    covariance = widthwise.nngp_kernel(x, x, **KERNEL) + 0.1**2 * np.eye(42)
    losses, times_held_out = np.zeros(42), np.zeros(42)
    for fold in seen[1]:
        kept = np.isin(y, fold.problem.y)
        weights = np.linalg.solve(covariance[kept][:, kept], covariance[kept][:, ~kept])
        variance = np.diag(covariance[~kept][:, ~kept] - covariance[~kept][:, kept] @ weights)
        losses[~kept] = -stats.norm.logpdf(y[~kept], y[kept] @ weights, np.sqrt(variance))
        times_held_out += ~kept
    assert (times_held_out == 1).all()
    assert result.answer.table["choosing_nll"].iloc[-1] == pytest.approx(losses.mean())


def test_a_width_that_fails_on_a_fold_is_reported_and_not_recommended(monkeypatch):
    real = run.fit_all

    def last_fold_fails(wanted, *rest):
        fits = real(wanted, *rest)
        return [*fits[:-1], Fit.failed("overflow", fits[-1].weights.shape, 1)] if len(fits) > 1 else fits

    monkeypatch.setattr(run, "fit_all", last_fold_fails)
    result = compared(*from_the_nngp(0, 40))
    assert (result.failures, result.answer.width) == ({10: "overflow"}, np.inf)


def test_only_a_leader_whose_estimate_is_unreliable_is_looked_at_again():
    losses = np.zeros(100)
    nngp = Candidate(np.inf, losses, losses, losses, train_rows=100)
    ahead = replace(nngp, width=10, choosing_nll=losses - 1, unreliable_rows=3)
    assert leader_is_flattered([ahead, nngp])
    assert not leader_is_flattered([replace(ahead, unreliable_rows=2), nngp])
    assert not leader_is_flattered([replace(ahead, choosing_nll=losses + 1), nngp])


@pytest.mark.parametrize("flags", [{"max_sweeps": 200}, {"chains": 2, "warmup": 100, "draws": 100}])
@pytest.mark.usefixtures("compiled_sampler")
def test_the_other_samplers_refit_too(flags, monkeypatch):
    monkeypatch.setattr(run, "leader_is_flattered", lambda _: True)
    train, test = from_the_nngp(0, 20, 5)
    result = widthwise.compare(train, test, target="y", widths=[8], **KNOWN | {"noise_sd": 1}, **flags)
    assert result.answer.chosen_on == "cross-validation"
    assert abs(result.answer.table["choosing_delta_nll"][0]) < 0.2
