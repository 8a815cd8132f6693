"""Labels, outliers and several depths, from the command line to the page and to `predict`."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from harness import command
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss

import widthwise
from widthwise.data.splits import divide
from widthwise.fitting.fitted import Assessment
from widthwise.fitting.posterior import Posterior
from widthwise.models.drawn_limit import draw_hyperparameters
from widthwise.samplers.registry import SAMPLERS
from widthwise.tables import rows as rows_module
from widthwise.tables.methods.network import networks_for
from widthwise.tables.options import Options
from widthwise.tables.rows import Rows
from widthwise.tables.tails import has_heavy_tails

pytestmark = [pytest.mark.usefixtures("compiled_hmc"), pytest.mark.filterwarnings("ignore:The fit of")]

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(60, 2)), columns=["a", "b"])
F, OUTLIERS = np.abs(X["a"]), [7, 31, 50]
CLEAN = F + 0.1 * RNG.normal(size=60)
SPOILT = CLEAN + 5 * np.isin(range(60), OUTLIERS)
SPECIES = pd.cut(X["a"] + 0.2 * RNG.normal(size=60), [-9, -0.5, 0.5, 9], labels=["=low", "$mid$", "<b>"])
FLAGS = ["--widths=8", "--max-iterations=200", "--folds=2"]
BRIEF = {"widths": [8], "max_iterations": 100, "folds": 2}


def compared(once, name, y, *flags):
    def fill(folder):
        X.assign(y=y).to_csv(folder / "table.csv", index=False)
        printed = command(
            "compare", folder / "table.csv", "--target=y", f"--out={folder / 'out'}", *FLAGS, *flags
        )
        (folder / "printed").write_text(printed)

    folder = once(name, fill)
    return (
        folder,
        " ".join((folder / "printed").read_text().split()),
        pd.read_csv(folder / "out" / "summary.csv"),
    )


@pytest.mark.xdist_group("labels")
class TestLabels:
    @pytest.fixture
    def found(self, once):
        return compared(once, "labels", SPECIES, "--baseline=linear,matern")

    def test_the_scores_are_those_of_the_held_out_probabilities(self, found):
        folder, printed, summary = found
        predictions = pd.read_csv(folder / "out" / "predictions.csv")
        assert list(summary["model"]) == [
            "width 8",
            "linear",
            "matern",
            "nngp plain",
            "nngp directions",
            "nngp",
        ]
        assert "accuracy" in printed and "'=low" in set(predictions["class"]) & set(predictions["predicted"])
        for row in summary.itertuples():
            own = predictions[predictions["model"] == row.model]
            assert row.nll == pytest.approx(
                log_loss(SPECIES[own["row"]].astype(str), own.filter(regex="^p_"))
            )
            assert row.accuracy == pytest.approx(np.mean(own["class"] == own["predicted"]))
            assert row.accuracy > 0.7 and row.nll < 0.65
            assert np.ptp(pd.crosstab(own["class"], own["fold"]).to_numpy(), axis=1).max() <= 1

    @pytest.mark.parametrize("name", ["width 8", "nngp", "nngp plain", "matern", "linear"])
    def test_each_model_predicts_probabilities(self, found, name, tmp_path):
        pd.DataFrame({"b": [0, 0, None], "a": [-2, 2, 0]}).to_csv(new := tmp_path / "new.csv", index=False)
        command(
            "predict",
            found[0] / "out",
            new,
            f"--out={tmp_path / 'p.csv'}",
            f"--model={name}",
            "--drop-missing",
        )
        written = pd.read_csv(tmp_path / "p.csv")
        assert list(written) == ["row", "predicted", "p_$mid$", "p_<b>", "p_=low"]
        assert list(written["predicted"].fillna("")) == ["'=low", "<b>", ""]
        np.testing.assert_allclose(written.filter(regex="^p_")[:2].sum(axis=1), 1)

    def test_the_page_and_the_audit(self, found):
        page = (found[0] / "out" / "report.html").read_text()
        assert "Reliability" in page and "RMSE " not in page and "<b>" not in page
        command("audit", found[0] / "out" / "figures" / "calibration.png")

    @pytest.mark.parametrize("name", ["width 8", "nngp"])
    def test_arviz_gets_the_log_likelihood(self, found, name):
        logs = widthwise.load(found[0] / "out", model=name).to_arviz().log_likelihood["y"]
        assert logs.shape[-1] == 60 and -0.6 < logs.mean() < 0


def test_two_numbers_are_labels_and_a_folder_predicts_as_the_result_does(tmp_path):
    table, forest = X.assign(y=3 * (X["a"] > 0)), RandomForestClassifier(10, random_state=0)
    test = table[:25].astype(float) + np.array([0.01, 0, 0])
    result = widthwise.compare(table, test, target="y", out=tmp_path, baselines={"forest": forest}, **BRIEF)
    assert result.summary["accuracy"].min() > 0.85 and {"p_0", "p_3"} <= set(result.predictions)
    for name in ("width 8", "nngp"):
        loaded = widthwise.load(tmp_path, model=name)
        np.testing.assert_allclose(loaded.predict_proba(X), result.model(name).predict_proba(X), atol=1e-9)
        assert set(loaded.predict(X)) == {0, 3}


@pytest.mark.parametrize(
    "y", [X["a"] > 0, pd.cut(X["a"], [-9, 0, 1.8, 9], labels=[2, 12, 7])], ids=["bool", "int"]
)
def test_predicted_labels_equal_a_frames_own(y, tmp_path, no_ladder):
    result = widthwise.compare(X.assign(y=y), target="y", out=tmp_path, **BRIEF)
    assert list(result.model().classes) == sorted(set(y))
    assert np.mean(widthwise.load(tmp_path).predict(X) == np.array(y)) > 0.9
    assert any("one or two rows" in note and ": 7." in note for note in result.cautions) == (y.dtype != bool)


def test_under_the_papers_prior_student_noise_is_the_second_step():
    result = widthwise.compare(
        X.assign(y=SPOILT), target="y", prior="gaussian", likelihood="student", **BRIEF
    )
    assert list(result.why["model"][:3]) == ["nngp plain", "nngp", "nngp relevance"]
    assert result.why["gain"][1] > 1 and abs(result.why["gain"][2]) < 0.5
    assert result.model("nngp student") is result.model("nngp (student)") is result.model("nngp")


@pytest.mark.parametrize("given", [{"likelihood": "gaussian"}, {"noise_sd": 0.3}])
def test_two_numbers_can_still_be_a_quantity(given):
    result = widthwise.compare(X[["a"]].assign(y=1 * (X["a"] > 0)), target="y", **BRIEF, **given)
    assert "mean" in result.predictions


def test_folds_share_rare_classes_and_keep_groups_whole():
    groups = np.repeat(np.arange(30), 2)
    for fold in divide(groups, 5, False, 0, classes := 1 * (groups < 5)):
        assert (classes[fold.test].sum(), len(fold.test)) == (2, 12)
        assert not set(groups[fold.test]) & set(groups[fold.train])


@pytest.mark.xdist_group("outliers")
class TestOutliers:
    @pytest.fixture
    def found(self, once):
        return compared(once, "outliers", SPOILT, "--folds=3")

    def test_auto_says_what_it_took_and_the_ladder_shows_the_gain(self, found):
        folder, printed, summary = found
        assert "so the noise is Student-t" in printed and "allowing for outliers lowers the NLL" in printed
        why = pd.read_csv(folder / "out" / "why.csv").set_index("step")
        assert list(why.index) == ["plain", "relevance", "student", "directions", "finite width"]
        assert why["gain"]["student"] > 1
        assert list(summary["model"][summary["degrees_of_freedom"].isna()]) == [
            "nngp plain",
            "nngp relevance",
        ]

    def test_the_page_lists_the_outliers(self, found):
        assert sorted(pd.read_csv(found[0] / "out" / "discounted.csv")["row"][:3]) == OUTLIERS
        assert all(f"<td>{row}</td>" in (found[0] / "out" / "report.html").read_text() for row in OUTLIERS)

    @pytest.mark.parametrize("name", ["width 8", "nngp"])
    def test_they_hardly_move_the_fit(self, found, name):
        model = widthwise.load(found[0] / "out", model=name)
        assert np.sqrt(np.mean((model.predict(X) - F) ** 2)) < 0.08
        low, high = model.quantiles(X, [0.1, 0.9], noise=True)
        assert 0.7 < np.mean((low < CLEAN) & (high > CLEAN)) < 0.97
        assert model.draws(X, 3, noise=True).shape == (3, 60)
        assert (
            sorted(np.argsort(model.to_arviz().log_likelihood["y"].mean(["chain", "draw"]).values)[:3])
            == OUTLIERS
        )


def test_auto_judges_each_fold_by_its_training_rows_alone(monkeypatch):
    assert has_heavy_tails(np.column_stack([X, SPOILT])) and not has_heavy_tails(np.column_stack([X, CLEAN]))
    seen = []
    monkeypatch.setattr(rows_module, "has_heavy_tails", lambda values: seen.append(values) or len(seen) == 1)
    result = widthwise.compare(X[["a"]].assign(y=CLEAN), target="y", **BRIEF)
    held_out = result.predictions.query("model == 'nngp'").groupby("fold")["row"]
    for values, (_, rows) in zip(seen, held_out, strict=False):
        assert sorted(values[:, -1]) == sorted(CLEAN.drop(rows))
    assert "in 1 of the 3 sets of training rows" in result.cautions[0]


def test_each_depth_is_set_against_its_own_limit(once):
    folder, printed, summary = compared(once, "depths", CLEAN, "--depths=2,1", "--prior=student")
    names = ["width 8", "nngp relevance", "nngp directions", "nngp"]
    assert list(summary["model"]) == [*names, *(f"{name} depth 2" for name in names)]
    assert list(summary["width"][[3, 7]]) == [np.inf] * 2 and "At depth 2 alone" in printed
    nll, answer = summary["nll"].to_numpy().reshape(2, 4), pd.read_csv(folder / "out" / "answer.csv")
    np.testing.assert_allclose(answer["delta_nll"], (nll - nll[:, -1:]).ravel(), atol=1e-9)
    assert json.loads((folder / "out" / "run.json").read_text())["options"]["sampler"] == "hmc"
    for row in summary.itertuples():
        model = widthwise.load(folder / "out", model=row.model)
        assert model.predictor.problem.model.network.depth == row.depth
        assert model.predictor.facts["noise_sd"] == pytest.approx(row.noise_sd)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_each_combination_is_taken_as_it_is_or_refused_with_a_way_that_works(sampler):
    x, taken = X[["a"]].to_numpy(), 0
    for prior, likelihood, depth in product(
        ["gaussian", "relevance", "student"], ["gaussian", "student", "categorical"], [1, 2]
    ):
        rows = Rows.of_arrays(x, 1 * (CLEAN > 1), are_classes=likelihood == "categorical")
        try:
            options = Options(sampler=sampler, prior=prior, likelihood=likelihood, depth=depth, widths=[2])
            assert networks_for(rows, options)[0].sampler.name == sampler
        except widthwise.WidthwiseError as error:
            assert "\n" not in str(error) and (
                "use sampler='hmc'" in str(error) or "only one of" in str(error)
            )
            continue
        model, taken = rows.model(options), taken + 1
        assert (model.prior.name, model.likelihood.name, model.network.depth) == (prior, likelihood, depth)
    assert taken == (18 if SAMPLERS[sampler].can_infer else 1)


@pytest.mark.parametrize(
    ("y", "given", "words"),
    [
        (SPECIES, {"noise_sd": 0.1}, "the target holds labels; leave it out"),
        (SPECIES, {"select_by": "nll"}, "is for Gaussian noise"),
        (SPECIES, {"baselines": ["ntk"]}, "takes no labels; use baselines=.*matern"),
        (SPECIES, {"baselines": {"ridge": Ridge()}}, "predict_proba"),
        (SPECIES, {"test": X.assign(y="other")}, "the class 'other', which no training row has"),
        (np.arange(60) % 21, {"likelihood": "categorical"}, "21 classes, and networks take 2 to 20"),
        (CLEAN, {"likelihood": "studnet"}, "student"),
        (CLEAN, {"depths": [1, 2], "depth": 3}, "leave one out"),
        (CLEAN, {"depths": [1, 1]}, "each once"),
    ],
)
def test_refusals(y, given, words):
    with pytest.raises(widthwise.WidthwiseError, match=words):
        widthwise.compare(X.assign(y=y), target="y", **given)


@pytest.mark.parametrize("outlier", [0, 1e6])
def test_student_noise_copes_with_a_target_that_has_no_other_noise(outlier):
    y = 2 * X["a"] - X["b"]
    model = widthwise.NNGPRegressor(likelihood="student").fit(X, y + outlier * (X.index == 7))
    assert np.abs(model.predict(X) - y).max() < 0.05 + 1e-5 * outlier


@pytest.mark.parametrize("lead", [1, -1])
def test_the_rung_with_directions_is_drawn_for_longer_only_where_a_network_wins(lead, monkeypatch):
    real, calls = Posterior.assess, []

    def assess(model, *given):
        rows, stability = real(model, *given)
        return Assessment(rows.assign(nll=rows["nll"] - lead * (model.width == 8)), stability)

    def drawn(model, *given, times):
        calls.append((model.prior.name, times))
        return draw_hyperparameters(model, *given)

    monkeypatch.setattr(Posterior, "assess", assess)
    monkeypatch.setattr("widthwise.models.limit.draw_hyperparameters", drawn)
    result = widthwise.compare(X.assign(y=CLEAN), target="y", likelihood="gaussian", **BRIEF)
    assert result.answer.network_wins == (lead > 0)
    assert [call for call in calls if call[1] > 1] == [("directions", 5)] * (3 if lead > 0 else 0)
