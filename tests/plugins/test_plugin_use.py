"""Plugins in studies, audits, crates and the commands that fit a table."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from harness import flip_byte, tiny_config
from plugins.plugin_support import blocks_on_page, command, forgetting_plugins, sweep, write_plugin

from widthwise.errors import WidthwiseError
from widthwise.models.activations import ACTIVATIONS
from widthwise.plugins.registering import PLUGINS
from widthwise.studies.registry import STUDIES
from widthwise.sweep.planning import plan_figures, study_tables
from widthwise.sweep.preflight import preflight

CODE = blocks_on_page("python")[0]
USING = {"activations": ["softsign"], "generators": {"steps": [2]}, "samplers": ["collapsed"]}
NEED_COVARIANCE = ["data_likelihood", "spectra", "filtered_data", "mismatch"]


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "mine.py").write_text(CODE)
    return str(tmp_path / "mine.py")


def test_studies_that_need_a_covariance_skip_the_generator_with_a_reason(plugin):
    assert [name for name, study in STUDIES.items() if study.needs_covariance] == NEED_COVARIANCE
    studies = {"studies": ["widths", *NEED_COVARIANCE]}
    studies |= {study: {"generators": None} for study in NEED_COVARIANCE if STUDIES[study].section}
    alone = tiny_config(plugins=[plugin], **USING, **studies)
    assert preflight(alone) == [
        f"{study} skips the generator steps, since the study needs a covariance and steps has none."
        for study in NEED_COVARIANCE
    ]
    assert study_tables(alone).keys() == {"fitted_functions"}
    assert plan_figures(alone).keys() == {"width_curves", "controls", "fits", "convergence"}

    mixed = tiny_config(plugins=[plugin], **USING | {"generators": {"steps": [2], "rbf": [1]}}, **studies)
    assert study_tables(mixed).keys() == {"fitted_functions", "data_likelihood", "spectra", "mismatch"}
    assert all(list(STUDIES[study].design(mixed).generators) == ["rbf"] for study in NEED_COVARIANCE)


@pytest.fixture(scope="module")
def swept_once(tmp_path_factory):
    root = tmp_path_factory.mktemp("swept")
    (root / "beside_it_too.py").write_text("")
    # Each run of the file, or of a copy, leaves a mark in the working folder.
    write_plugin(root / "mine.py", f"import beside_it_too\nopen('ran', 'w').close()\n{CODE}")
    with forgetting_plugins(), pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        sweep(tiny_config(plugins=["mine.py"], datasets=2, **USING), root / "results")
    (root / "ran").unlink()
    return root


@pytest.fixture
def swept(swept_once, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(swept_once, tmp_path / "swept"))
    return tmp_path / "swept"


FIGURE = "results/paper/partial/figures/width_curves.png"


def first_fit():
    return json.loads(command("audit", FIGURE, "--point", "width=6", "--json"))["fits"][0]["fit"]


def test_an_audit_names_the_files_and_a_crate_carries_them(swept):
    (copy,) = swept.glob("results/store/plugins/*/mine.py")
    assert copy.read_bytes() == (swept / "mine.py").read_bytes()
    (swept / "mine.py").unlink()
    output = command("audit", FIGURE, "--crate", "crate")
    metadata = json.loads((swept / "crate" / "ro-crate-metadata.json").read_text())
    for file in (copy, copy.with_name("beside_it_too.py")):
        path = file.relative_to(swept / "results").as_posix()
        assert f"plugin {path}" in output
        assert (swept / "crate" / path).read_bytes() == file.read_bytes()
        assert path in [entity["@id"] for entity in metadata["@graph"]]
    shutil.rmtree(swept / "results")
    assert "Verified" in command("audit", "crate/width_curves.png")


def test_an_altered_or_missing_copy_breaks_the_chain(swept):
    (copy,) = swept.glob("results/store/plugins/*/mine.py")
    flip_byte(copy, 3)
    assert "altered: plugin store/plugins/" in command("audit", FIGURE, code=1)
    copy.unlink()
    assert "missing: plugin store/plugins/" in command("audit", FIGURE, code=1)


def test_an_audit_runs_only_the_file_that_the_user_names(swept):
    fit = first_fit()
    command("audit", FIGURE, "--crate", "crate")
    for figure in (FIGURE, "crate/width_curves.png"):
        command("audit", figure)
        with pytest.raises(WidthwiseError, match="softsign comes from a plugin that is not loaded"):
            command("audit", figure, "--resample", fit)
    assert not (swept / "ran").exists() and not PLUGINS and "softsign" not in ACTIVATIONS

    (copy,) = swept.glob("crate/store/plugins/*/mine.py")
    assert "identical" in command("audit", "crate/width_curves.png", "--resample", fit, "--plugin", copy)
    assert (swept / "ran").exists()


def test_resampling_refuses_another_version_of_the_plugin(swept):
    (swept / "mine.py").write_text(CODE.replace("1 + xp", "2 + xp"))
    with pytest.raises(WidthwiseError, match="softsign has changed"):
        command("audit", FIGURE, "--resample", first_fit(), "--plugin", "mine.py")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        (
            "compare",
            [
                "--target=y",
                "--drop=side",
                "--widths=12",
                "--sampler=collapsed",
                "--max-sweeps=200",
                "--folds=2",
            ],
        ),
        ("regress", ["--target=y", "--drop=side"]),
        ("classify", ["--target=side", "--drop=y"]),
    ],
)
def test_the_commands_on_a_table_take_a_plugin(tmp_path, plugin, name, options):
    x = np.random.default_rng(0).normal(size=20)
    table, out = tmp_path / "table.csv", tmp_path / "out"
    pd.DataFrame({"x": x, "y": np.sin(x), "side": np.where(x > 0, "a", "b")}).to_csv(table, index=False)
    arguments = [name, table, *options, "--activation=softsign", "--bias-variance=1", "--out", out]
    with pytest.raises(WidthwiseError, match="softsign"):
        command(*arguments)
    command(*arguments, "--plugin", plugin)
    assert pd.read_csv(out / "predictions.csv").notna().any(axis=None)
    assert json.loads((out / "run.json").read_text())["options"]["activation"] == "softsign"
    assert [copy.read_text() for copy in out.glob("plugins/*/mine.py")] == [CODE]
    if name == "compare":
        assert "mine.py" in command("audit", out / "figures" / "gaps.png")
