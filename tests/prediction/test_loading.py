"""`widthwise.load`, `widthwise predict`, and `compare` on DataFrames."""

import html
import json
import math
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from harness import ROOT, command, read_hdf5
from plugins.plugin_support import blank_pictures, forgetting_plugins, write_plugin
from scipy import integrate, stats

import widthwise
from widthwise.audit.chain import trace
from widthwise.errors import WidthwiseError
from widthwise.store.posteriors import PosteriorFile

pytestmark = [
    pytest.mark.filterwarnings("ignore:The fit of width"),
    pytest.mark.usefixtures("compiled_hmc"),
]
GIVEN = {"weight_variance": 1.0, "bias_variance": 0.5, "noise_sd": 0.3}
SHORT = {"widths": [6], "max_iterations": 200, "folds": 2}
NUTS = {"widths": [3], "chains": 2, "warmup": 20, "draws": 20}


def houses(rows=40):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(500, 20, rows), "<b>x</b>": rng.normal(size=rows)})
    frame["kind"] = rng.choice(["flat", "café"], rows)
    frame["price"] = 100 + frame["a"] / 4 + 9 * (frame["kind"] == "flat") + rng.normal(size=rows)
    return frame


@pytest.fixture(scope="module")
def out(once, compiled_hmc):
    def compare(folder):
        frame = houses().assign(note="text")
        frame.loc[3, "a"] = np.nan
        reading = {"categorical": ["kind"], "drop": ["note"], "drop_missing": True}
        widthwise.compare(frame[:32], frame[32:], target="price", out=folder, **reading, **SHORT)

    return once("compared", compare)


def assert_reproduces(folder, rows, **keywords):
    for name, own in pd.read_csv(folder / "predictions.csv").groupby("model"):
        found = widthwise.load(folder, model=name, **keywords).predict(rows, return_std=True)
        np.testing.assert_allclose(found, [own["mean"], own["sd"]], rtol=1e-7)


def test_a_moved_folder_reproduces_its_predictions_and_its_nll(out, tmp_path):
    moved, rows = shutil.copytree(out, tmp_path / "moved"), houses()[32:]
    assert_reproduces(moved, rows)
    for row in pd.read_csv(moved / "summary.csv").itertuples():
        model = widthwise.load(moved, model=row.model)
        assert -model.log_density(rows, rows["price"]).mean() == pytest.approx(row.nll)


@pytest.mark.parametrize(
    ("name", "options"),
    [("regress", "--target=price"), ("regress", "--target=price --solver=cg"), ("classify", "--target=kind")],
)
def test_predict_takes_the_folders_of_regress_and_classify(tmp_path, name, options):
    frame = houses().replace("flat", "=flat")
    frame[:32].to_csv(train := tmp_path / "train.csv", index=False)
    frame[32:].to_csv(test := tmp_path / "test.csv", index=False)
    given = [train, *options.split(), *(["--categorical=kind"] if name == "regress" else [])]
    command(name, *given, "--test", test, "--out", tmp_path / "tested")
    command(name, *given, "--out", tmp_path / "whole")  # whose model must have every row too
    train.unlink()
    command("predict", tmp_path / "whole", test, "--out", tmp_path / "found.csv")
    expected = pd.read_csv(tmp_path / "tested" / "predictions.csv").drop(columns="class", errors="ignore")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "found.csv"), expected)
    if name == "classify":
        model = widthwise.load(tmp_path / "whole")
        np.testing.assert_allclose(model.predict_proba(frame[32:]), expected[["p_=flat", "p_café"]])
        assert list(model.predict(frame[32:])) == [label.lstrip("'") for label in expected["predicted"]]


def test_predict_writes_the_format_that_the_name_asks_for(out, tmp_path):
    houses(5).to_csv(new := tmp_path / "new.csv", index=False)
    readers = {
        "csv": pd.read_csv,
        "CSV.GZ": pd.read_csv,
        "tsv": pd.read_table,
        "xlsx": pd.read_excel,
        "parquet": pd.read_parquet,
    }
    for ending, read in readers.items():
        command("predict", out, new, "--out", tmp_path / f"p.{ending}", "--width=6")
        pd.testing.assert_frame_equal(read(tmp_path / f"p.{ending}"), pd.read_csv(tmp_path / "p.csv"))
    assert (tmp_path / "p.CSV.GZ").read_bytes()[:2] == b"\x1f\x8b"
    assert "a name that ends in .csv" in command("predict", out, new, "--out", tmp_path / "p.xls", code=1)
    assert "give the model first" in command("predict", new, out, "--out", tmp_path / "p.csv", code=1)
    assert "is no fitted model" in command("predict", new, new, "--out", tmp_path / "p.csv", code=1)


@pytest.mark.parametrize(
    "options",
    [
        pytest.param(NUTS | {"depth": 2, "input_scaling": "fan_in"}, marks=pytest.mark.xdist_group("nuts")),
        {"widths": [6], "max_sweeps": 200, "select_by": "mse"},
        {"widths": [1], "sampler": "quadrature", "standardize": False, "drop": ["a"], **GIVEN},
    ],
    ids=["nuts", "collapsed", "quadrature"],
)
def test_each_samplers_predictions_are_reproduced(tmp_path, compiled_sampler, options):
    frame = houses(20).drop(columns="kind").assign(price=lambda frame: np.sin(frame["<b>x</b>"]))
    with blank_pictures():
        widthwise.compare(frame[3:], frame[:3], target="price", out=tmp_path, folds=2, **options)
    assert_reproduces(tmp_path, frame[:3])


def test_a_plugins_model_loads_only_with_its_file(tmp_path, compiled_sampler, no_ladder):
    code = "@widthwise.activation\ndef soft(z, xp):\n    return z / xp.sqrt(1 + z**2)\n"
    plugin, frame = write_plugin(tmp_path / "mine.py", code), houses(20).drop(columns="kind")
    with forgetting_plugins(), blank_pictures():
        options = {"activation": "soft", "plugins": [plugin], "widths": [6], "max_sweeps": 200}
        widthwise.compare(frame, frame, target="price", out=tmp_path / "out", folds=2, **options, **GIVEN)
    with pytest.raises(WidthwiseError, match="plugin that is not loaded"):
        widthwise.load(tmp_path / "out")
    with forgetting_plugins():
        assert_reproduces(tmp_path / "out", frame, plugins=[plugin])


def test_columns_go_by_name(out):
    model, frame = widthwise.load(out, width=6), houses()
    expected = model.predict(frame)
    assert (model.inputs, model.target) == (["a", "<b>x</b>", "kind"], "price")
    assert np.array_equal(model.predict(frame[["kind", "<b>x</b>", "a"]].assign(more="text")), expected)
    assert np.array_equal(model.predict(frame[model.inputs].to_numpy()), expected)
    assert model.predict(frame.iloc[5]) == pytest.approx(expected[5:6])
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(frame), expected)
    for rows, message in [
        (frame.drop(columns="a"), "has no column 'a'"),
        (frame.assign(kind="villa"), "row 0: 'villa' is not among the training rows' categories"),
        (frame.assign(a=np.nan), "column 'a', row 0: the value is missing"),
        (frame.to_numpy(), "has 4 columns, and the model has 3 inputs"),
    ]:
        with pytest.raises(WidthwiseError, match=message):
            model.predict(rows)


@pytest.mark.parametrize("width", [6, math.inf])
def test_quantiles_draws_and_densities_agree(out, width):
    model, row = widthwise.load(out, width=width), houses()[:1]
    (mean,), (sd,) = model.predict(row, return_std=True, noise=True)
    grid = np.linspace(mean - 12 * sd, mean + 12 * sd, 401)
    density = np.exp(model.log_density(row.iloc[[0] * len(grid)].reset_index(), grid))
    cdf = integrate.cumulative_simpson(density, x=grid, initial=0)
    assert cdf[-1] == pytest.approx(1, abs=1e-3)
    assert integrate.simpson(density * (grid - mean) ** 2, x=grid) == pytest.approx(sd**2, rel=0.01)
    levels = [0.025, 0.5, 0.9]
    assert np.interp(model.quantiles(row, levels, noise=True)[:, 0], grid, cdf) == pytest.approx(
        levels, abs=2e-3
    )
    drawn = model.draws(row, 400, noise=True)[:, 0]
    assert stats.kstest(drawn, lambda y: np.interp(y, grid, cdf)).pvalue > 1e-3
    assert np.mean(model.draws(row, 400) < model.quantiles(row, 0.9)) == pytest.approx(0.9, abs=0.06)


def test_every_model_goes_to_arviz(out):
    network = widthwise.load(out, width=6)
    for model in (network, widthwise.load(out, width=math.inf)):
        assert {"f", "noise_sd"} <= set(model.to_arviz().posterior.data_vars)
    assert widthwise.load(out).name == json.loads((out / "run.json").read_text())["answer"]["model"]


def test_what_cannot_be_loaded_is_explained(out, tmp_path):
    with pytest.raises(WidthwiseError, match="choose from 6, inf"):
        widthwise.load(out, width=7)
    with pytest.raises(WidthwiseError, match="holds no finished results"):
        widthwise.load(tmp_path)
    copy = shutil.copytree(out, tmp_path / "out")
    shutil.copy(next(copy.glob("folds/*.h5")), next(copy.glob("fits/*.h5")))
    with pytest.raises(WidthwiseError, match="not the file that these results"):
        widthwise.load(copy, width=6)


@pytest.mark.parametrize(
    "path",
    sorted((ROOT / "tests" / "formats").glob("[12]/store/posteriors/*/*.h5")),
    ids=lambda p: p.parent.name,
)
def test_a_fit_of_each_released_format_loads(path):
    with PosteriorFile(path) as stored:
        problem, fit = stored.problem(0), stored.fit(0)
    model = widthwise.load(path, dataset=0)
    x = model.scaling.centres + model.scaling.scales * problem.probes
    drawn = problem.model.network.output(fit.weights.astype(float), problem.probes).reshape(-1, len(x))
    expected = model.scaling.target_mean + model.scaling.target_scale * drawn
    np.testing.assert_allclose(
        np.sort(model.draws(x, len(drawn)), axis=0), np.sort(expected, axis=0), atol=1e-8
    )
    assert np.isfinite(widthwise.load(path, dataset=0, width=math.inf).predict(x)).all()


def test_a_sweeps_fit_gives_its_score(finished_once):
    row = finished_once.table().iloc[4]
    (path,) = finished_once.results.glob("store/datasets/*/*.h5")
    x, y = (read_hdf5(path, name)[row.dataset] for name in ("x_test", "y_test"))
    for width, nll in [(None, row.nll), (math.inf, row.nngp_nll)]:
        model = widthwise.load(finished_once.results / row.posterior, dataset=row.dataset, width=width)
        assert -model.log_density(x[:, 0], y).mean() == pytest.approx(nll)
    with pytest.raises(WidthwiseError, match="dataset is needed"):
        widthwise.load(finished_once.results / row.posterior)


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_predict_writes_a_row_for_each_of_the_files(out, tmp_path, ending):
    frame, new = houses(12)[["kind", "<b>x</b>", "a"]].assign(note="to do"), tmp_path / f"new.{ending}"
    frame.loc[2, "a"], frame.loc[5] = np.nan, np.nan
    {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[ending](new, index=False)
    arguments = ["predict", out, new, "--out", tmp_path / "found.csv", "--width", 6]
    assert "column 'a': the value is missing" in command(*arguments, code=1)
    assert "empty for 2 rows" in command(*arguments, "--drop-missing")
    found = pd.read_csv(tmp_path / "found.csv")
    assert list(found) == ["row", "mean", "sd"] and list(found["row"]) == list(range(12))
    expected = widthwise.load(out, width=6).predict(frame.dropna(), return_std=True)
    np.testing.assert_allclose(found.drop(index=[2, 5])[["mean", "sd"]].T, expected)
    for kept in (new, out / "predictions.csv"):
        assert "choose another --out" in command("predict", out, new, "--out", kept, code=1)


@pytest.mark.parametrize("text", ["x\n0,5\n-1\n", "0.5\n-1\n", "size\n0.5\n-1\n", "y;x\n7;0,5\n8;-1\n"])
def test_predict_reads_a_single_input(tmp_path, text):
    (path,) = ROOT.glob("tests/formats/1/store/posteriors/*nuts*/*.h5")
    (tmp_path / "new.csv").write_text(text)
    command("predict", path, tmp_path / "new.csv", "--dataset", 1, "--out", tmp_path / "found.csv")
    expected = widthwise.load(path, dataset=1).predict([0.5, -1])
    np.testing.assert_allclose(pd.read_csv(tmp_path / "found.csv")["mean"], expected)


def test_columns_without_names_are_never_shifted(tmp_path):
    values = np.random.default_rng(0).normal(size=(20, 4))
    np.savetxt(tmp_path / "table.txt", values)
    model = widthwise.compare(tmp_path / "table.txt", target=1, drop=[4], **SHORT, **GIVEN).model(6)
    expected = model.predict(values[:, 1:3])
    assert np.array_equal(model.predict(values), expected)
    assert np.array_equal(model.predict(pd.DataFrame(values)), expected)
    with pytest.raises(WidthwiseError, match="give its 2 inputs alone"):
        model.predict(values[:, 1:])


def test_a_frame_gives_its_files_result_and_resumes(tmp_path, capsys):
    frame = houses().astype({"kind": "category"}).assign(is_new=lambda frame: frame["a"] > 500)
    frame.astype({"is_new": int}).to_csv(tmp_path / "houses.csv", index=False)
    options = {"target": "price", "out": tmp_path / "out", "progress": True, **SHORT, **GIVEN}
    with blank_pictures():
        from_file = widthwise.compare(tmp_path / "houses.csv", categorical=["kind"], **options)
        from_frame = widthwise.compare(frame.set_index(frame.index[::-1]), **options)
        shown = from_frame._repr_html_()
    assert "already sampled" in capsys.readouterr().err
    pd.testing.assert_frame_equal(from_frame.summary, from_file.summary)
    assert trace(tmp_path / "out" / "figures" / "effects.png").verdict == "verified"
    assert np.array_equal(from_frame.model().predict(frame), widthwise.load(tmp_path / "out").predict(frame))
    with pytest.warns(UserWarning, match="'a' is far outside the training rows' range in 1 row"):
        from_frame.model().predict(frame[:1].assign(a=1e9))
    with pytest.raises(WidthwiseError, match="x is a path"):
        from_frame.model().predict(tmp_path / "houses.csv")
    with pytest.raises(WidthwiseError, match=r"categorical=\['kind'\].*drop=\['kind'\]"):
        widthwise.compare(frame.assign(kind=frame["a"].map("{} m".format)), target="price")
    page = html.unescape(shown)
    assert "Which width" in page and "&lt;b&gt;x&lt;/b&gt;" in page and "<b>" not in page
    frame.loc[7, "a"] = None
    with pytest.raises(WidthwiseError, match="the train DataFrame, row 7, column 'a': the value is missing"):
        widthwise.compare(frame, target="price")


def test_the_effects_are_the_models_predictions(out):
    effects = pd.read_csv(out / "figures" / "effects.csv").query("width == 6")
    rows = houses().iloc[json.loads((out / "run.json").read_text())["rows"]["train"]]
    varied = effects[effects["input"] == 1]
    typical = {"<b>x</b>": rows["<b>x</b>"].median(), "kind": rows["kind"].mode()[0]}
    expected = widthwise.load(out, width=6).predict(pd.DataFrame({"a": varied["value"], **typical}))
    np.testing.assert_allclose(varied["mean"], expected)
    assert np.diff(effects[effects["input"] == 3]["mean"])[0] == pytest.approx(9, abs=2)
