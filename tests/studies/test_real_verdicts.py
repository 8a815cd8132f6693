"""The verdict on a real table: when its score is trusted, and the interval of its gap."""

from types import SimpleNamespace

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
from widthwise.sweep.jobs.table import store_table
from widthwise.sweep.planning import expand_cells


def splits(gap, width=50, **columns):
    """Returns 20 fits to a table, of which none converged. Relevance is the best rung."""
    shared = {"study": "real_data", "weight_variance": "infer", "bias_variance": "infer", "nll_mc_se": 0.01}
    fits = cell("hmc", width, gap, missed=20, **shared | {"nll_chain_gain": 0, "nll_drift": 0} | columns)
    gaps = {f"delta_{score}_relevance": fits["nll"] for score in ("nll", "mse")}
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


def test_test_rows_that_copy_a_training_row_are_counted_and_left_out_of_a_second_gap():
    rows = np.random.default_rng(0).normal(size=(60, 3))
    train, test = rows[:54], np.vstack([rows[:4], rows[54:]])
    task = SimpleNamespace(x_train=train[:, :2], y_train=train[:, 2], x_test=test[:, :2], y_test=test[:, 2])
    remembers = SimpleNamespace(by_row=np.array([[-9.0] * 4 + [1.5] * 6]))
    found = baselines._without_copies(SimpleNamespace(row_nll=np.ones(10)), task, {"relevance": remembers})
    assert found == {"copied_share": 0.4, "delta_nll_uncopied_relevance": -0.5}
    row = verdicts(evidence(splits(0.1).assign(**found))).iloc[0]
    assert [row["copied_share"], row["gap_uncopied"]] == pytest.approx([0.4, -0.5])


def test_a_sweep_under_student_noise_scores_as_the_loaded_fit_does_and_keeps_its_limits(
    tmp_path, monkeypatch
):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=40)}).eval("y = sin(x)") + 0.1 * rng.standard_t(2, (40, 2))
    frame.to_csv(tmp_path / "table.csv", index=False)
    own = {"name": "mine", "file": str(tmp_path / "table.csv"), "target": "y"}

    def run(*widths):
        section = {"tables": [own], "splits": 1, "student_noise": ["mine"], "samplers": ["hmc"]}
        config = tiny_config(
            studies=["real_data"], real_data=section | {"widths": list(widths)}, hmc={"max_iterations": 200}
        )
        source = expand_cells(config)[0].source
        store_table(Store(tmp_path / "results"), source.table, source.sha256, own)
        return sweep(config, tmp_path / "results")

    first = run(8)
    fit, verdict = (pd.read_csv(first.table(name)).iloc[0] for name in ("fits", "real_data"))
    assert (
        verdict["likelihood"] == "student"
        and np.isfinite(verdict[["nll_matern", "nll_plain"]].astype(float)).all()
    )
    model = widthwise.load(tmp_path / "results" / fit["posterior"])
    rows = frame[
        ~np.isin(
            frame["y"].round(9),
            (model.training.y * model.scaling.target_scale + model.scaling.target_mean).round(9),
        )
    ]
    assert len(rows) == 4 and -model.log_density(rows, rows["y"]).mean() == pytest.approx(fit["nll"])
    monkeypatch.delattr(baselines, "score_limit")
    assert list(pd.read_csv(run(8, 12).table("fits"))["status"]) == ["ok", "ok"]
