"""The verdict on a real table: when its score is trusted, and the interval of its gap."""

import numpy as np
import pandas as pd
import pytest
from harness import tiny_config
from plugins.plugin_support import sweep
from scipy import stats
from studies.test_trust import cell, evidence

import widthwise
from widthwise.fitting import baselines
from widthwise.store.layout import Store
from widthwise.studies.real_data.claims import wins_on_real_data
from widthwise.studies.real_data.table import verdicts
from widthwise.sweep.jobs import score
from widthwise.sweep.jobs.table import store_table
from widthwise.sweep.planning import expand_cells


def splits(gap, width=50, **columns):
    """Returns 20 fits to a table, of which none converged. Relevance is the best rung."""
    shared = {"study": "real_data", "weight_variance": "infer", "bias_variance": "infer", "nll_mc_se": 0.01}
    fits = cell("hmc", width, gap, missed=20, **shared | {"nll_chain_gain": 0, "nll_drift": 0} | columns)
    gaps = {f"delta_{loss}_relevance": fits["nll"] for loss in ("nll", "mse")}
    return fits.assign(**gaps, delta_nll_plain=fits["nll"] - 1, mse=1.0)


@pytest.mark.parametrize(
    ("fits", "verdict"),
    [
        (splits(-0.3), "wins"),
        (splits(-0.3, nll_drift=-0.1), "wins by at least this"),
        (splits(-0.3, nll_drift=0.1), "not trusted"),
        (splits(-0.3, nll_drift=np.nan), "not trusted"),
        (splits(-0.3, nll_mc_se=0.5), "not trusted"),
        (splits(-0.3, width=5), "not trusted"),
        (splits(0.1, nll_chain_gain=0.1), "not trusted"),
        (splits(0.1), "the limit wins"),
        (splits(0.001), "no clear difference"),
        (splits(-0.3)[:1], "too few splits"),
        (splits(-0.3, delta_nll_row_se=0.02)[:1], "wins"),
        (splits(-0.3, delta_nll_row_se=0.2)[:1], "no clear difference"),
    ],
)
def test_a_score_that_has_settled_gives_a_verdict_though_no_fit_converged(fits, verdict):
    found = evidence(fits)
    assert verdicts(found)[["verdict", "best_rung"]].to_numpy().tolist() == [[verdict, "relevance"]]
    is_usable = any(each.usable for each in wins_on_real_data(found))
    assert is_usable == (verdict not in ("not trusted", "too few splits"))


def test_the_interval_is_nadeau_and_bengios_over_all_cells_and_both_scores():
    fits = splits(-0.3)
    row = verdicts(evidence(fits, splits(0.1, width=10))).iloc[0]
    error = np.sqrt((1 / 20 + 1 / 9) * fits["nll"].var())
    assert [row["low"], row["high"]] == pytest.approx(stats.t.interval(1 - 0.05 / 4, 19, -0.3, error))
    assert row["nll_plain"] - row["nll_relevance"] == pytest.approx(1)


def own_sweep(frame, folder, entry=None, **section):
    frame.to_csv(folder / "table.csv", index=False)
    own = {"name": "mine", "file": str(folder / "table.csv"), "target": "y"} | (entry or {})
    section |= {"tables": [own], "splits": 1, "samplers": ["hmc"]}
    config = tiny_config(studies=["real_data"], real_data=section, hmc={"max_iterations": 200})
    source = expand_cells(config)[0].source
    store_table(Store(folder / "results"), source.table, source.sha256, own)
    return sweep(config, folder / "results")


def is_among_training_rows(frame, model):
    targets = model.training.y * model.scaling.target_scale + model.scaling.target_mean
    return np.isin(frame["y"].round(9), targets.round(9))


@pytest.mark.parametrize("is_benchmark", [True, False])
def test_a_benchmark_is_judged_on_the_test_rows_that_copy_no_other(is_benchmark, tmp_path, monkeypatch):
    """Rows that a user says are separate observations all count."""
    rng = np.random.default_rng(0)
    once = pd.DataFrame({"x": rng.normal(size=60)}).eval("y = sin(x)") + 0.1 * rng.normal(size=(60, 2))
    frame = pd.concat([once, once[:25]], ignore_index=True)
    monkeypatch.setattr(score, "BENCHMARKS", ["mine"] if is_benchmark else [])
    run = own_sweep(frame, tmp_path, {"keep_copies": True}, widths=[8])
    fit, verdict = (pd.read_csv(run.table(name)).iloc[0] for name in ("fits", "real_data"))
    model = widthwise.load(tmp_path / "results" / fit["posterior"])
    trained = (model.training.y * model.scaling.target_scale + model.scaling.target_mean).round(9)
    left = frame["y"].round(9).value_counts().sub(pd.Series(trained).value_counts(), fill_value=0)
    losses, times = -model.log_density(once, once["y"]), left[once["y"].round(9)].to_numpy()
    is_new = ~is_among_training_rows(once, model)
    assert 0 < is_new.sum() < times.sum()
    assert verdict["nll_with_copies"] == pytest.approx(np.average(losses, weights=times))
    if is_benchmark:
        assert verdict["nll"] == pytest.approx(losses[is_new].mean())
        assert verdict["copied_share"] == pytest.approx(1 - is_new.sum() / times.sum())
    else:
        assert (verdict["nll"], verdict["copied_share"]) == (verdict["nll_with_copies"], 0)


def test_a_sweep_under_student_noise_scores_as_the_loaded_fit_does_and_keeps_its_limits(
    tmp_path, monkeypatch
):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=40)}).eval("y = sin(x)") + 0.1 * rng.standard_t(2, (40, 2))

    def run(*widths):
        return own_sweep(frame, tmp_path, student_noise=["mine"], widths=list(widths))

    first = run(8)
    fit, verdict = (pd.read_csv(first.table(name)).iloc[0] for name in ("fits", "real_data"))
    assert (
        verdict["likelihood"] == "student"
        and np.isfinite(verdict[["nll_matern", "nll_plain"]].astype(float)).all()
    )
    model = widthwise.load(tmp_path / "results" / fit["posterior"])
    rows = frame[~is_among_training_rows(frame, model)]
    assert len(rows) == 4 and -model.log_density(rows, rows["y"]).mean() == pytest.approx(fit["nll"])
    monkeypatch.delattr(baselines, "score_limit")
    assert list(pd.read_csv(run(8, 12).table("fits"))["status"]) == ["ok", "ok"]
