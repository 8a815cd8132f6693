"""The ladder of limits, the reason that a comparison gives, and the baselines."""

import shutil

import arviz
import numpy as np
import pandas as pd
import pytest
from harness import ROOT, command
from plugins.plugin_support import blank_pictures
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widthwise
from widthwise import WidthwiseError
from widthwise.models import limit

pytestmark = pytest.mark.usefixtures("compiled_hmc")
TABLE = pd.read_csv(ROOT / "tests" / "inputs" / "two_of_six.csv")
SMALL = TABLE[["a", "b", "e", "y"]][:60].rename(columns={"a": "=1+1"})
BRIEF = {"target": "y", "widths": [8], "max_iterations": 200, "folds": 2}
FIXED = {"weight_variance": 1, "bias_variance": 1, "noise_sd": 0.4}
OWN = {
    "lines": LinearRegression(),
    "gp": GaussianProcessRegressor(alpha=0.1, optimizer=None),
    "ours": make_pipeline(StandardScaler(), widthwise.NNGPRegressor(**FIXED)),
}


def test_knowing_which_inputs_matter_is_no_win_for_finite_width(full_limits):
    result = widthwise.compare(TABLE, target="y")
    assert result.answer.trusted and not result.answer.network_wins
    assert "learning which inputs matter (mostly 'b' and 'e') lowers the NLL" in result.answer.why
    assert result.why.set_index("step")["share"]["relevance"] > 0.8


@pytest.mark.slow
def test_the_recommended_model_is_near_the_truth_on_fresh_rows(full_limits):
    result = widthwise.compare(TABLE, target="y")
    rng = np.random.default_rng(0)
    fresh = pd.DataFrame(rng.normal(size=(5000, 6)), columns=TABLE.columns[:-1])
    y = np.sin(1.5 * fresh.b) + 0.7 * fresh.e.abs() + 0.4 * fresh.b * fresh.e + 0.25 * rng.normal(size=5000)
    nll = -result.model().log_density(fresh, y).mean()
    print(result, nll)
    assert nll <= 0.19


@pytest.fixture(scope="module")
def compared(tmp_path_factory, compiled_hmc):
    out = tmp_path_factory.mktemp("ladder")
    with blank_pictures():
        return widthwise.compare(SMALL, out=out, baselines=["matern", "ntk", OWN], **BRIEF), out


@pytest.mark.xdist_group("ladder")
class TestOneComparison:
    def test_its_tables(self, compared):
        _, out = compared
        summary, why, relevance = (
            pd.read_csv(out / f"{name}.csv") for name in ("summary", "why", "relevance")
        )
        assert list(summary["model"]) == [
            "width 8",
            "matern",
            "ntk",
            *OWN,
            "nngp plain",
            "nngp directions",
            "nngp",
        ]
        assert list(summary["width"].dropna()) == [8, np.inf]
        assert list(why["step"]) == ["plain", "relevance", "directions", "finite width"]
        assert why["gain"].clip(lower=0).sum() == pytest.approx(why["nll"][0] - why["nll"].min())
        shares = relevance.pivot(index="model", columns="input", values="relevance")
        assert set(shares.index) == {"width 8", "matern", "nngp directions", "nngp"}
        assert list(shares.sum(axis=1)) == pytest.approx([1] * 4) and (shares["'=1+1"] < 0.15).all()

    def test_every_model_loads_without_a_new_chain(self, compared, monkeypatch):
        result, out = compared
        monkeypatch.delattr(limit, "draw_hyperparameters")
        for name in result.models.keys() - OWN.keys():
            found, expected = (
                each.predict(SMALL, return_std=True)
                for each in (widthwise.load(out, model=name), result.model(name))
            )
            np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-9)
        with pytest.raises(WidthwiseError, match="a folder holds no code"):
            widthwise.load(out, model="gp")

    def test_an_estimator_is_scored_on_the_same_folds_in_the_tables_units(self, compared):
        result, _ = compared
        rows = result.predictions.query("model == 'lines'").set_index("row")
        folds = result.predictions.query("model == 'nngp'").set_index("row")["fold"]
        train, test = SMALL[folds != 0], SMALL[folds == 0]
        expected = LinearRegression().fit(train.iloc[:, :-1], train["y"]).predict(test.iloc[:, :-1])
        assert list(rows["mean"][test.index]) == pytest.approx(list(expected))
        scores = result.summary.set_index("model")
        assert scores.loc["lines", ["nll", "coverage", "crps"]].isna().all() and scores["mse"].notna().all()
        assert "FAILED" not in str(result) and result.answer.model not in OWN
        assert not hasattr(OWN["lines"], "coef_")

    def test_our_own_estimator_is_scored_with_its_noise(self, compared):
        result, _ = compared
        alone = widthwise.NNGPRegressor(**FIXED).fit(SMALL.iloc[:, :-1], SMALL["y"]).posterior_
        assert result.model("ours").log_density(SMALL, SMALL["y"]) == pytest.approx(
            alone.log_density(SMALL, SMALL["y"])
        )

    @pytest.mark.filterwarnings("ignore:.*(Pareto|doubtful)")
    @pytest.mark.parametrize("name", ["width 8", "nngp", "nngp plain"])
    def test_arviz_can_leave_one_out(self, compared, name):
        model = compared[0].models[name]
        data = model.to_arviz()
        found = arviz.loo(data)
        nll = (
            np.log(model.scaling.target_scale)
            - (found.elpd if hasattr(found, "elpd") else found.elpd_loo) / 60
        )
        # Two folds learn from half of the rows, so they do worse.
        assert 0.1 < nll < compared[0].summary.set_index("model")["nll"][name] + 0.05
        assert list(data.constant_data["input"].values) == ["=1+1", "b", "e"]
        assert name != "width 8" or {"lp", "run_divergences"} <= set(data.sample_stats)

    def test_edited_draws_are_refused(self, compared, tmp_path):
        out = shutil.copytree(compared[1], tmp_path / "copy")
        (out / "limits.npz").write_bytes((out / "limits.npz").read_bytes().replace(b"1", b"2"))
        with pytest.raises(WidthwiseError, match=r"limits\.npz"):
            widthwise.load(out, model="nngp")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": "directions"}, "choose from gaussian, relevance"),
        (
            {"prior": "relevance", "weight_variance": 1},
            "must be inferred, and `weight_variance` rules that out",
        ),
        (
            {"prior": "relevance", "sampler": "collapsed", "max_iterations": None},
            "`sampler` rules that out",
        ),
        ({"baselines": LinearRegression()}, "with its name"),
        ({"baselines": {"width 3": LinearRegression()}}, "not with width or nngp"),
        ({"baselines": {"lines": LinearRegression}}, "has no estimator for 'lines'"),
        ({"baselines": ["forest"]}, "linear, matern, ntk"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(WidthwiseError, match=message):
        widthwise.compare(SMALL, **BRIEF | options)


def test_relevance_is_the_share_of_the_variance_for_a_straight_input_as_for_a_curved_one():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 3)), columns=["curved", "straight", "idle"])
    terms = np.sin(2 * frame["curved"]), 0.7 * frame["straight"]  # each has a variance of 0.5
    result = widthwise.compare(frame.assign(y=sum(terms) + 0.1 * rng.normal(size=120)), **BRIEF)
    for _, shares in result.relevance.groupby("model"):
        assert list(shares["relevance"]) == pytest.approx([0.5, 0.5, 0], abs=0.12)
    assert result.model("nngp relevance") is result.model("nngp") and "nngp (relevance)" in str(result)


def test_more_inputs_than_rows():
    x = np.random.default_rng(0).normal(size=(40, 60))
    frame = pd.DataFrame(x).add_prefix("x").assign(y=x[:, 0] + 0.1 * np.random.default_rng(1).normal(size=40))
    result = widthwise.compare(frame, **BRIEF)
    assert np.isfinite(result.summary["nll"]).all()
    assert result.relevance.query("model == 'nngp'").set_index("input")["relevance"].idxmax() == "x0"


@pytest.mark.parametrize("flags", [[], ["--solver", "cg"]])
def test_regress_learns_which_inputs_matter(tmp_path, flags):
    TABLE.to_csv(table := tmp_path / "all.csv", index=False)
    sds = {}
    for prior in ("gaussian", "relevance"):
        command("regress", table, "--target", "y", "--out", tmp_path / prior, "--prior", prior, *flags)
        sds[prior] = widthwise.load(tmp_path / prior).predict(TABLE + 0.3, return_std=True)[1].mean()
    assert sds["relevance"] < sds["gaussian"] / 2
