"""The studies beyond the main sweep: their planning, tables, figures and downloads."""

import io
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import (
    DISTRIBUTED,
    ROOT,
    flip_byte,
    needs_data,
    read_hdf5,
    sample_block,
    tiny_config,
)
from scipy import fft
from scipy.stats import norm

import widthwise
from widthwise.audit import fits as audited
from widthwise.audit.chain import trace
from widthwise.data.benchmarks import BENCHMARKS, PAPERS_TABLES, Benchmark, TableFacts
from widthwise.errors import WidthwiseError
from widthwise.models.gp import gp_regression
from widthwise.models.kernels import limit_kernel
from widthwise.models.model import Hyperparameters
from widthwise.store.layout import Store
from widthwise.store.posteriors import PosteriorFile
from widthwise.studies.registry import FIGURES, STUDIES
from widthwise.sweep.blocks import plan_blocks
from widthwise.sweep.jobs.datasets import make_datasets
from widthwise.sweep.jobs.table import store_table
from widthwise.sweep.loading import load_config
from widthwise.sweep.monitor.partial import draw_partial
from widthwise.sweep.planning import (
    distinct_cells,
    expand_cells,
    plan_figures,
    plan_summaries,
    table_captions,
)

SMALL = {"generators": None, "weight_variances": None, "widths": None}
SECTIONS = {
    "data_likelihood": SMALL | {"draws": 1000},
    "spectra": SMALL | {"draws": 1000},
    "filtered_networks": SMALL | {"thresholds": [0.7]},
    "filtered_data": SMALL | {"thresholds": [0.7]},
    "wide": SMALL | {"widths": [6, 300], "datasets": 2, "keep_draws": None},
    "gp_correspondence": {"weight_variances": None, "widths": [2, 8], "draws": 1000},
    "controls": {"generators": None, "widths": None, "datasets": 2, "keep_draws": None},
    "best_width": {"generators": None, "widths": [6], "train_points": [10, 20], "inputs": [2]}
    | {"datasets": 4, "keep_draws": None},
    "hmc": {"max_iterations": 100},
}


def write_houses(path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.normal(100, 20, 30), "town": "a", "age": rng.uniform(0, 50, 30)})
    frame.assign(price=3 * frame["size"] - frame["age"] + rng.normal(0, 20, 30)).to_csv(
        path, sep=";", decimal=","
    )
    return {"name": "houses", "file": str(path), "target": "price", "drop": ["town"]}


@pytest.fixture(scope="module")
def every_study(tmp_path_factory):
    """Run in this process, which spares each job's start."""
    root = tmp_path_factory.mktemp("studies")
    entry = write_houses(root / "houses.csv")
    real = {"tables": [entry], "splits": 2, "select_by": "mse"}
    config = tiny_config(
        studies="all", datasets=4, samplers=["collapsed"], block_size=2, real_data=real, **SECTIONS
    )
    store = Store(root / "results")
    for block in plan_blocks(config, store):
        if (source := block.cell.source).generator == "houses":
            store_table(store, source.table, source.sha256, entry)
        for part in source.files(block.span):
            make_datasets(store, source, part)
        sample_block(store, block.cell, block.span)
    return config, store, draw_partial(config, store)[0]


grouped = pytest.mark.xdist_group("studies")


@grouped
def test_every_figure_has_numbers_a_caption_and_a_chain_that_verifies(every_study):
    config, _, run = every_study
    for name in FIGURES.keys() - {"sampler_check"}:
        assert trace(run.figure(name, "pdf")).verdict == "verified"
        assert len(pd.read_csv(run.figure(name, "csv")))
        assert FIGURES[name][1].caption.strip()
    assert all(caption.strip() for caption in table_captions(config).values())
    assert len(pd.read_csv(run.table("claims"))) == 14


@grouped
def test_spectra_merged_over_blocks_are_those_of_the_stored_draws(every_study):
    _, store, run = every_study
    chain = trace(run.figure("posterior_spectrum", "png"))
    behind, functions = audited.fits_behind(chain, "model=bnn,frequency=3"), []
    assert behind["posterior"].nunique() == 2
    for row in behind.itertuples():
        with PosteriorFile(store.results / row.posterior) as stored:
            weights = stored.fit(row.dataset).weights.astype(float)
            functions.append(
                stored.cell.network.output(weights, np.linspace(-3, 3, 10)[:, None]).reshape(-1, 10)
            )
    sizes = np.abs(fft.dct(np.concatenate(functions), norm="ortho"))
    shown = pd.read_csv(run.figure("posterior_spectrum", "csv")).query("model == 'bnn'")
    exact = np.percentile(sizes, [50, 90, 99], axis=0, method="inverted_cdf")
    np.testing.assert_allclose(shown[["p50", "p90", "p99"]].T, exact, rtol=0.06)
    with pytest.raises(WidthwiseError, match="no fit is behind"):
        audited.fits_behind(chain, "model=nngp,frequency=3")


@grouped
def test_filtered_networks_have_both_baselines_on_the_same_inputs(every_study):
    fits = pd.read_csv(every_study[2].table("fits")).query("study == 'filtered_networks'")
    control, filtered = (fits[fits["threshold"] == t] for t in (0, 0.7))
    assert list(control["nngp_mse"]) == list(filtered["nngp_mse"])
    assert (control["delta_mse"] == control["delta_mse_own"]).all()
    assert (filtered["delta_mse"] != filtered["delta_mse_own"]).all()
    shown = pd.read_csv(every_study[2].figure("filtered_networks", "csv"))
    assert list(shown["filter_cost"]) == pytest.approx([0, filtered["mse"].mean() - control["mse"].mean()])


@grouped
def test_a_users_table_is_scored_in_its_own_units_under_the_selected_prior(every_study):
    config, store, run = every_study
    frame = pd.read_csv(config.real_data.tables[0].file, sep=";", decimal=",")
    row = pd.read_csv(run.table("fits")).query("generator == 'houses' and dataset == 1").iloc[0]
    (path,) = store.root.glob("datasets/houses_*/1-1.h5")
    train, validation, test = (read_hdf5(path, f"{part}_rows")[0] for part in ("train", "validation", "test"))
    assert (len(train), len(validation), len({*train, *validation, *test})) == (24, 3, 30)
    inputs, y, scale = (
        frame[["size", "age"]].to_numpy(),
        frame["price"].to_numpy(),
        read_hdf5(path, "target_scale")[0],
    )
    x = (inputs - inputs[train].mean(0)) / inputs[train].std(0)
    prior = Hyperparameters(row.selected_weight_variance, row.selected_bias_variance, row.selected_noise_sd)
    gp = gp_regression(
        limit_kernel("relu", prior.prior),
        x[train],
        (y[train] - y[train].mean()) / scale,
        x[test],
        prior.noise_sd,
    )
    mean, sd = y[train].mean() + scale * gp.mean, scale * np.sqrt(gp.variance + prior.noise_sd**2)
    assert row.nngp_mse == pytest.approx(np.mean((mean - y[test]) ** 2))
    assert row.nngp_nll == pytest.approx(-norm.logpdf(y[test], mean, sd).mean())
    assert widthwise.to_arviz(store.results / row.posterior, 1).posterior["f"].shape[-1] == 3


@grouped
def test_a_flipped_byte_in_a_summary_or_a_stored_table_breaks_the_chain(every_study):
    _, store, run = every_study
    for pattern in ("summaries/prior_spectrum/*.h5", "summaries/rbf*/*.h5", "tables/*.h5"):
        flip_byte(path := next(store.root.glob(pattern)), -5)
        bad = [link.path for link in trace(run.figure("real_data", "png")).links() if link.status != "ok"]
        flip_byte(path, -5)
        assert bad == [store.relative(path)]


def studies_of(**values):
    return load_config(ROOT, [("mine", values)]).studies


def test_a_sweep_of_ones_own_runs_only_the_studies_that_it_asks_for():
    assert studies_of() == studies_of(device="cpu") == studies_of(seed=1, studies="all") == list(STUDIES)
    assert studies_of(widths=[3]) == ["widths"]
    assert studies_of(widths=[3], spectra={"draws": 1000}) == ["widths", "spectra"]
    assert studies_of(preset="quick", datasets=3) == [
        study for study in STUDIES if study not in ("real_data", "heavy_tails")
    ]
    assert (
        studies_of(studies="spectra") == studies_of(studies="spectra", wide={"datasets": 500}) == ["spectra"]
    )
    assert studies_of(preset="quick", real_data={"splits": 1})[-1] == "real_data"
    assert studies_of(preset="until_converged", studies="all", datasets=3) == list(STUDIES)
    assert studies_of(preset="until_converged") == studies_of()


@pytest.mark.parametrize("study", STUDIES)
def test_each_study_can_be_asked_for_alone(store, study):
    config = load_config(ROOT, [("mine", {"studies": [study]})])
    blocks = plan_blocks(config, store)
    work = {block.cell.study for block in blocks} | {
        summary.study for summary in plan_summaries(config, blocks)
    }
    main = {"widths", "sampler_check"}
    assert work == {"widths": main, "mismatch": main, "controls": {study, *main}}.get(study, {study})
    assert len(plan_figures(config)) in ([5] if study == "widths" else [1, 2])


def test_a_cell_that_two_studies_share_is_sampled_once_for_the_most_datasets():
    config = tiny_config(studies=["spectra", "wide"], samplers=["collapsed"], **SECTIONS)
    assert [(cell.network.width, cell.datasets) for cell in distinct_cells(config)] == [(6, 3), (300, 2)]


def test_depth_is_a_factor_that_only_some_samplers_take():
    cells = expand_cells(tiny_config(depths=[1, 2], widths=[2], generators={"arccos": [1]}))
    found = {(cell.network.depth, cell.sampler, cell.matched) for cell in cells}
    assert found == {(1, "nuts", True), (1, "collapsed", True), (1, "quadrature", True), (2, "nuts", False)}
    with pytest.raises(
        WidthwiseError, match=r"collapsed handles one hidden layer, and depth is 2; set samplers to \[hmc\]"
    ):
        expand_cells(tiny_config(depths=[1, 2], samplers=["collapsed"]))
    inferred = expand_cells(tiny_config(depths=[1, 2], samplers=["collapsed"], weight_variances=["infer"]))
    assert [cell.sampler for cell in inferred] == ["hmc", "nuts"]  # under which stores hold them


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"studies": ["spectrum"]}, "did you mean 'spectra'?"),
        ({"filtered_data": {"thresholds": [1]}}, "filtered_data.thresholds[0] is 1; give a list of shares"),
        ({"spectra": {"widths": [0]}}, "spectra.widths[0] is 0; give a list of widths"),
        ({"spectra": {"width": [3]}}, "did you mean 'widths'?"),
        ({"real_data": {"tables": ["bostn"]}}, "did you mean 'boston'?"),
        ({"real_data": {"tables": [{"name": "a", "file": "a.csv"}]}}, "mend its target"),
        ({"real_data": {"tables": [{"name": "../a", "file": "a.csv", "target": 1}]}}, "mend its name"),
        ({"real_data": {"tables": [{"name": "rbf", "file": "a.csv", "target": 1}]}}, "the name rbf is taken"),
        (
            {"real_data": {"tables": [{"name": "a", "file": "a.csv", "target": 1}]}},
            "table a: a.csv: No such file",
        ),
        ({"real_data": {"minutes_a_fit": 0.01}}, "training rows of boston; raise it"),
        ({"spectra": False}, "to switch the study off, list the others in `studies`"),
        ({"preset": "quick", "wide": {"datasets": 9}}, "wide.datasets is 9, over the main sweep's 6"),
        ({"depths": [3], "widths": [1000]}, "over the limit of 250,000"),
    ],
)
def test_a_bad_study_is_refused_in_one_line(values, message):
    with pytest.raises(WidthwiseError, match=re.escape(message)) as caught:
        expand_cells(load_config(ROOT, [("mine", values)]))
    assert "\n" not in str(caught.value)


def test_a_tables_fits_are_named_by_its_numbers_and_not_by_its_file(tmp_path):
    def name(entry):
        return expand_cells(tiny_config(studies=["real_data"], real_data={"tables": [entry]}))[0].name

    entry = write_houses(tmp_path / "houses.csv")
    frame = pd.read_csv(entry["file"], sep=";", decimal=",", index_col=0)
    frame.to_csv(tmp_path / "same.tsv", sep="\t", index=False)
    frame.assign(age=frame["age"] + 1).to_csv(tmp_path / "other.csv")
    assert (
        name(entry)
        == name(entry | {"file": str(tmp_path / "same.tsv")})
        != name(entry | {"file": str(tmp_path / "other.csv")})
    )
    with pytest.raises(WidthwiseError, match=re.escape("take it out of `drop`")):
        name(entry | {"drop": ["price"]})


def test_spectra_read_only_new_posteriors(project):
    project.configure(studies=["spectra"], spectra=SECTIONS["spectra"])
    assert project.work() == (3, 3, {"prior_spectrum", "posterior_spectrum"})
    flip_byte(project.posteriors()[0], 1000)  # so that reading it would fail the run
    project.configure(datasets=5)
    assert project.work()[:2] == (2, 2)
    assert project.table("spectra")["fits"].max() == 5


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A folder that a server on loopback serves in place of the datasets' homes."""
    (folder := tmp_path / "served").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("WIDTHWISE_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("WIDTHWISE_DATA", raising=False)
        yield folder
        server.shutdown()


def test_a_download_is_checked_by_its_numbers_and_a_bad_one_is_not_kept(store, mirror, monkeypatch):
    text = "1 2.5\n3 4\n5 7\n"
    facts = TableFacts.of(np.loadtxt(io.StringIO(text)))
    monkeypatch.setitem(BENCHMARKS, "tiny", Benchmark("http://127.0.0.1/tiny.data", 2, (), facts))
    for served, reason in [
        (None, "File not found"),
        ("<html>", "published numbers"),
        (text.replace("7", "8"), "published numbers"),
    ]:
        if served:
            (mirror / "tiny.data").write_text(served)
        with pytest.raises(
            WidthwiseError, match=f"tiny.data .*{reason}.* Put a copy at {store.download('tiny.data')}"
        ):
            store_table(store, "tiny", facts.sha256, "tiny")
        assert not [path for path in store.results.rglob("*") if path.is_file()]
    (mirror / "tiny.data").write_text(text.replace(" ", "    "))
    store_table(store, "tiny", facts.sha256, "tiny")
    assert read_hdf5(store.table("tiny"), "values")[0].tolist() == [1, 2.5]


@needs_data
@pytest.mark.parametrize("name", [*PAPERS_TABLES, "concrete", "yacht"])  # those with exact CSV copies
def test_the_published_files_are_taken_from_a_folder(store, mirror, monkeypatch, name):
    monkeypatch.setenv("WIDTHWISE_DATA", f"{DISTRIBUTED}:{DISTRIBUTED.parent}")
    store_table(store, name, BENCHMARKS[name].facts.sha256, name)
    clean = pd.read_csv(DISTRIBUTED.parent / f"{name.partition('_')[0]}.csv")
    other = {"energy_heating": "cooling_load", "energy_cooling": "heating_load"}.get(name, [])
    np.testing.assert_array_equal(read_hdf5(store.table(name), "values"), clean.drop(columns=other))


def test_a_failed_download_names_its_file_and_holds_up_no_other_study(mirror, project):
    real = {"tables": ["sic97", write_houses(project.root / "houses.csv")], "splits": 1}
    real["select_by"] = "mse"  # which the project's sampler can fit, so that no other is compiled
    project.configure(studies=["widths", "real_data"], real_data=real)
    printed = project.snakemake(code=1)
    assert re.search(
        r"Put a copy at results/store/downloads/sic_full.dat.*\nThe other studies are finished", printed
    )
    assert "table houses: Left out column '1', which looks like an index" in printed
    assert set(project.table()["generator"]) == {"rbf", "houses"}
    project.widthwise("audit", "results/paper/figures/width_curves.png")
    assert "could not download" in project.status()["jobs"][0]["error"]
    reasons = project.table("claims").set_index("claim")["reason"]
    assert reasons["wins_on_real_data"].endswith("PARTIAL: 1 of the 2 fits of real_data")
    project.configure(real_data=real | {"tables": real["tables"][1:]})
    assert project.work()[:2] == (0, 0)

    kept = shutil.copy(project.results / "paper" / "figures" / "real_data.png", project.root)
    project.configure(studies=["widths"])
    project.snakemake()
    assert not list(project.results.glob("paper/figures/real_data*"))
    assert trace(Path(kept), project.results).verdict == "superseded"
