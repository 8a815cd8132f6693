"""What every command owes its user, whatever it computes."""

import hashlib
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from harness import ROOT, command

import widthwise
from widthwise.models.network import Network
from widthwise.reader import pipeline
from widthwise.samplers.registry import SAMPLERS
from widthwise.samplers.sampler import Workload
from widthwise.store.csv import read_csv

INPUTS = ROOT / "tests" / "inputs"
BRIEF = "--widths", "6", "--max-iterations", "100", "--folds", "2"
# Sends Ctrl-C to itself at the moment when the module that the first argument names is imported.
INTERRUPTED = """
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job inherits it ignored
module = sys.argv.pop(1)
sys.addaudithook(lambda event, what: (event, what[:1]) == ("import", (module,)) and signal.raise_signal(2))
runpy.run_module("widthwise", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("name", "file", "options"),
    [
        ("compare", "s40.csv", ("--target", "y", *BRIEF)),
        ("regress", "s40.csv", ("--target", "y")),
        ("classify", "kinds.csv", ("--target", "kind")),
    ],
)
def test_the_recorded_hash_is_of_the_bytes_that_were_read(
    name, file, options, tmp_path, monkeypatch, compiled_hmc
):
    path, real = shutil.copy(INPUTS / file, tmp_path / file), pipeline.build_table

    def read_and_then_replaced(*arguments):
        table = real(*arguments)
        path.write_text("another table")
        return table

    monkeypatch.setattr(pipeline, "build_table", read_and_then_replaced)
    command(name, path, *options, "--out", tmp_path / "out")
    recorded = json.loads((tmp_path / "out" / "run.json").read_text())["files"]
    assert path.read_text() == "another table"
    assert recorded == {str(path): hashlib.sha256((INPUTS / file).read_bytes()).hexdigest()}


def test_a_target_of_two_values_and_a_constant_test_target_get_notes(compiled_hmc):
    table = pd.DataFrame({"x": np.linspace(0, 1, 20), "y": np.arange(20) % 2})
    brief = {"widths": [6], "max_iterations": 100, "folds": 2, "likelihood": "gaussian"}
    notes = widthwise.compare(table, table[::2], target="y", **brief).notes
    assert any("only two values" in note and "widthwise classify" in note for note in notes)
    assert any("the same in every test row" in note for note in notes)


@pytest.mark.parametrize("module", ["typer", "pandas"])
def test_ctrl_c_while_importing_leaves_no_traceback(module, tmp_path):
    arguments = "compare", INPUTS / "s40.csv", "--target", "y", "--out", tmp_path
    done = subprocess.run(
        [sys.executable, "-c", INTERRUPTED, module, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 130
    assert "Traceback" not in done.stderr


def test_a_short_run_reserves_no_history_for_a_long_one():
    sampler, work = SAMPLERS["collapsed"], Workload(Network("relu", 10_000, 2), 36)
    settings, keep = sampler.for_table(work, {"max_sweeps": 200})
    assert sampler.working_bytes(settings, work._replace(keep=keep)) / 3 < 0.5e9


def test_a_table_may_be_named_na():
    assert read_csv(b"generator,width\nNA,\n").isna().to_numpy().tolist() == [[False, True]]


def test_dir_lists_the_public_names():
    assert set(widthwise.__all__) <= set(dir(widthwise))


def test_a_sweeps_command_outside_any_sweep_says_how_to_make_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "widthwise init DIR" in command("plan", "--preset", "demo", code=1)
