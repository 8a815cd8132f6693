"""Which edits to a plugin make new fits, and which do not."""

import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from harness import sample_block, tiny_cell, tiny_config
from plugins.plugin_support import sample_all, write_plugin

import widthwise
from widthwise.errors import WidthwiseError
from widthwise.models.activations import ACTIVATIONS
from widthwise.plugins.loading import load_plugins
from widthwise.store.layout import RunPaths
from widthwise.sweep.jobs.tables import make_tables
from widthwise.sweep.planning import expand_cells
from widthwise.sweep.versions import tables_version

# The branches beyond 900 lie past every fixed input, so only the code's hash can notice their edits.
PLUGIN = """
from pathlib import Path

import beside_it

LIMIT = 901
GAIN = float(Path(__file__).with_name("gain.txt").read_text())


@widthwise.activation
def wave(z, xp):
    '''Its docstring.'''
    return xp.where(z > 902, 0, shaped(z, xp))  # its comment


@widthwise.generator
def slope(x, scale, rng):
    return np.where(x[:, 0] > 905, 0, shaped(x[:, 0], np)) * scale * rng.normal()


def shaped(z, xp):
    return GAIN * beside_it.bend(xp.minimum(xp.minimum(z, 903), LIMIT), xp)


def unrelated():
    return 7
"""
BESIDE = "def bend(z, xp):  # its remark\n    return xp.tanh(xp.minimum(z, 904))\n"
USING = {"activations": ["wave"], "generators": {"slope": [1]}, "samplers": ["collapsed"]}


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "mine"
    write_plugin(folder / "mine.py", PLUGIN)
    (folder / "beside_it.py").write_text(BESIDE)
    (folder / "gain.txt").write_text("1.5")
    yield folder
    sys.modules.pop("beside_it", None)


def edit(path, old, new):
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


def names(path):
    """Returns the names of the datasets and of the fits, and the version of the tables."""
    config = tiny_config(plugins=[str(path)], **USING)
    cell = expand_cells(config)[0]
    return {"datasets": cell.source.name, "network": cell.network, "fits": cell.name} | {
        "tables": tables_version(config)
    }


BOTH = {"datasets", "network", "fits", "tables"}


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("mine.py", "902", "912", BOTH - {"datasets"}),
        ("mine.py", "905", "915", BOTH - {"network"}),
        ("mine.py", "903", "913", BOTH),
        ("mine.py", "901", "911", BOTH),
        ("beside_it.py", "904", "914", BOTH),
        ("gain.txt", "1.5", "1.6", BOTH),
        ("mine.py", "its comment", "another\n\n", set()),
        ("mine.py", "Its docstring", "Another", set()),
        ("mine.py", "return 7", "return 8", set()),
        ("beside_it.py", "its remark", "another", set()),
    ],
    ids=[
        "activation",
        "generator",
        "helper",
        "constant",
        "module",
        "data",
        "comment",
        "docstring",
        "unrelated",
        "remark",
    ],
)
def test_an_edit_renames_just_what_it_can_change(folder, file, old, new, changed):
    before = names(folder / "mine.py")
    edit(folder / file, old, new)
    after = names(folder / "mine.py")
    assert {key for key in before if before[key] != after[key]} == changed
    edit(folder / file, new, old)
    assert names(folder / "mine.py") == before


def test_moving_or_renaming_the_file_changes_nothing(folder, tmp_path):
    before = names(folder / "mine.py")
    moved = shutil.move(folder, tmp_path / "elsewhere")
    assert names((moved / "mine.py").rename(moved / "other.py")) == before


def value_at_one():
    return float(ACTIVATIONS["wave"].apply(np.ones(1))[0])


@pytest.mark.parametrize("inside_the_function", [False, True])
def test_a_second_load_runs_the_edited_module_beside_the_plugin(folder, inside_the_function):
    if inside_the_function:
        edit(folder / "mine.py", "import beside_it", "")
        edit(folder / "mine.py", "return GAIN", "import beside_it; return GAIN")
    load_plugins(folder / "mine.py")
    edit(folder / "beside_it.py", "tanh", "sinh")  # of the same size, and within the same second
    load_plugins(folder / "mine.py")
    assert value_at_one() == pytest.approx(1.5 * np.sinh(1))


def test_each_plugin_gets_the_module_in_its_own_folder(folder, tmp_path):
    other = shutil.copytree(folder, tmp_path / "other")
    edit(other / "beside_it.py", "tanh", "sinh")
    for place, bend in [(folder, np.tanh), (other, np.sinh), (folder, np.tanh)]:
        load_plugins(place / "mine.py")
        assert value_at_one() == pytest.approx(1.5 * bend(1))


def test_a_function_that_is_defined_in_an_imported_module_is_hashed(folder):
    write_plugin(folder / "mine.py", "import beside_it")
    (folder / "beside_it.py").write_text(f"import widthwise\n@widthwise.activation\n{BESIDE}")
    before = tiny_cell(plugins=[str(folder / "mine.py")], activations=["bend"]).name
    edit(folder / "beside_it.py", "904", "914")
    assert tiny_cell(plugins=[str(folder / "mine.py")], activations=["bend"]).name != before


def test_a_function_from_a_factory_is_hashed(tmp_path):
    code = """
    def make(limit):
        def capped(z, xp):
            return xp.minimum(z, limit)
        return capped

    made = widthwise.activation(make({}))
    """
    cells = [
        tiny_cell(plugins=[write_plugin(tmp_path / "mine.py", code.format(limit))], activations=["capped"])
        for limit in (900, 901)
    ]
    assert cells[0].name != cells[1].name


def test_a_plugins_limit_keeps_to_a_noise_that_it_can_resolve():
    @widthwise.activation
    def steep(z, xp):
        return xp.tanh(3 * z)

    x = np.linspace(-2, 2, 16)[:, None]
    model = widthwise.NNGPRegressor(activation="steep").fit(x, np.sin(x[:, 0]))
    np.testing.assert_allclose(model.predict(x[1:] - 0.1), np.sin(x[1:, 0] - 0.1), atol=0.01)


def test_compare_notices_a_variable_that_changed_after_the_decorator(tmp_path, monkeypatch, no_ladder):
    gain = 1

    @widthwise.activation
    def scaled(z, xp):
        return xp.tanh(gain * z)

    x = np.linspace(-2, 2, 20)
    pd.DataFrame({"x": x, "y": np.sin(x)}).to_csv(tmp_path / "table.csv", index=False)
    prior = {"weight_variance": 1, "bias_variance": 1, "noise_sd": 0.3}
    options = {"activation": "scaled", "widths": [12], "sampler": "collapsed", "max_sweeps": 200, **prior}

    def name_of_fit():
        with pytest.raises(StopIteration) as stopped:
            widthwise.compare(tmp_path / "table.csv", target="y", **options)
        return stopped.value.value

    def stop_before_sampling(wanted, *_):
        if wanted:
            raise StopIteration(wanted[0].cell.name)
        return []

    monkeypatch.setattr("widthwise.tables.path.fit_all", stop_before_sampling)
    monkeypatch.setattr("widthwise.tables.methods.limit.RUNGS", ())  # which take minutes with a plugin
    first = name_of_fit()
    assert name_of_fit() == first
    gain = 3
    assert name_of_fit() != first


def test_jobs_refuse_a_plugin_that_was_edited_after_they_were_planned(folder, tmp_path):
    config = tiny_config(plugins=[str(folder / "mine.py")], datasets=1, **USING)
    cell, store = expand_cells(config)[0], sample_all(config, tmp_path / "results")
    edit(folder / "mine.py", "902", "912")
    load_plugins(folder / "mine.py")
    with pytest.raises(WidthwiseError, match="wave has changed since this fit was planned"):
        sample_block(store, cell, store.spans(cell.name)[0]._replace(last=1))
    with pytest.raises(WidthwiseError, match="a plugin changed after the run began"):
        make_tables(store, RunPaths(store.results / "run"), config, [])
