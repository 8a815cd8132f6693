"""widthwise as it is installed, away from the checkout. test_slurm.py runs a whole sweep that way."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from harness import ROOT, Project

from widthwise import __version__
from widthwise.errors import WidthwiseError
from widthwise.layout import import_path, lay_out


@pytest.mark.xdist_group("slurm")  # which builds the wheel
def test_compare_runs_from_the_wheel(installed, tmp_path):
    np.savetxt(tmp_path / "data.txt", np.random.default_rng(0).normal(size=(20, 2)))
    project = Project.laid_out(tmp_path, installed)
    project.run(
        "widthwise",
        "compare",
        "data.txt",
        "--target=2",
        "--out=out",
        "--widths=6",
        "--warmup=20",
        "--draws=20",
    )
    assert project.run("widthwise", "--version") == f"widthwise {__version__}\n"
    assert "Which width" in (tmp_path / "out" / "report.html").read_text()
    assert (tmp_path / "config.yaml").read_text() == (ROOT / "config.yaml").read_text()
    assert not (tmp_path / "workflow" / "rules").exists()


def test_a_laid_out_folder_plans_its_sweep_with_no_target_named(tmp_path):
    lay_out(tmp_path)
    assert re.search(r"^width_curves +1$", Project(tmp_path).snakemake("--dry-run"), re.MULTILINE)


def test_init_replaces_nothing(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(WidthwiseError, match="already exists"):
        lay_out(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_conda_jobs_are_given_this_package_and_no_other(tmp_path):
    folder = import_path(tmp_path)
    assert [path.name for path in import_path(tmp_path).iterdir()] == ["widthwise"]
    subprocess.run(
        [sys.executable, "-S", "-c", "import widthwise"], env={"PYTHONPATH": str(folder)}, check=True
    )


@pytest.mark.xdist_group("slurm")
def test_the_tutorial_leads_from_a_frame_to_a_figure_that_audits(installed, tmp_path):
    first_half = (ROOT / "docs" / "tutorial.md").read_text().partition("## A sweep")[0]
    project = Project.laid_out(tmp_path, installed)
    (tmp_path / "tutorial.py").write_text(
        "\n".join(re.findall(r"```python\n(.*?)```", first_half, re.DOTALL))
    )
    project.run("tutorial")
    lines = "".join(re.findall(r"```sh\n(.*?)```", first_half, re.DOTALL)).splitlines()
    printed = {line.split()[1]: project.run(*shlex.split(line)) for line in lines if " compare " not in line}
    assert "Verified" in printed["audit"] and "posteriors [12 ok]" in printed["audit"]
    new, predicted = (pd.read_csv(tmp_path / name) for name in ("new.csv", "predicted.csv"))
    truth = 100 + 4 * np.maximum(new["size"] - 120, 0) - new["age"] + 30 * (new["town"] == "Hill")
    assert (np.abs(predicted["mean"] - truth) < 4 * predicted["sd"]).all()
    # Rounding sends the chains of different processors apart, and may change which width leads.
    np.testing.assert_allclose(predicted["sd"], [3.95, 4.95, 5.45], rtol=0.15)


def test_compiled_code_runs_where_no_cache_can_be_written(tmp_path):
    shutil.copytree(
        ROOT / "src",
        tmp_path,
        symlinks=True,
        ignore=shutil.ignore_patterns("__pycache__"),
        dirs_exist_ok=True,
    )
    for module in tmp_path.rglob(
        "__init__.py"
    ):  # permissions would not stop root, but a file in the way does
        (module.parent / "__pycache__").touch()
    program = """
import numpy as np
from widthwise.samplers.collapsed import kernel
from widthwise.samplers import diagnostics as ranks
from widthwise.samplers.hmc import kernel

values, scores = np.array([[5.0, 1.0, 3.0]]), np.empty((2, 1, 3))
ranks._fill_scores(values, values.argsort(), np.arange(5.0), *scores)
print(scores[0, 0], ranks.__file__)
"""
    environment = {"PYTHONPATH": str(tmp_path), "HOME": os.devnull}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.startswith(f"[4. 0. 2.] {tmp_path}")


@pytest.mark.slow
def test_the_readmes_first_command_gives_the_answer_that_it_shows(installed, tmp_path):
    project, readme = Project.laid_out(tmp_path, installed), (ROOT / "README.md").read_text()
    shutil.copytree(ROOT / "tests" / "inputs", tmp_path / "tests" / "inputs")
    printed = project.run(*shlex.split(re.search(r"^widthwise compare .*", readme, re.M)[0], comments=True))
    shown, found = (
        re.findall(r"^(?:width \d+|nngp \S+) +\S+ +(\d\.\d+) ", text, re.M) for text in (readme, printed)
    )
    assert len(shown) == 5
    np.testing.assert_allclose(np.array(found, float), np.array(shown, float), atol=0.03)


def commands_in(text):
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


@pytest.mark.slow
def test_the_tutorials_sweep_and_the_readmes_other_commands_run(installed, tmp_path):
    """The README's sweeps take hours, so they are only planned, and the tutorial's stands in for them."""
    project, readme = Project.laid_out(tmp_path, installed), (ROOT / "README.md").read_text()
    second_half = (ROOT / "docs" / "tutorial.md").read_text().partition("## A sweep")[2]
    (tmp_path / "mine.yaml").write_text(re.search(r"```yaml\n(.*?)```", second_half, re.DOTALL)[1])
    printed = [project.run(*words) for words in commands_in(second_half)[2:]]  # after `init` and `cd`
    assert "Verified" in printed[-1]
    assert len(pd.read_csv(tmp_path / "results" / "mine" / "tables" / "width_curves.csv")) == 4

    houses = pd.DataFrame({"size": np.random.default_rng(0).normal(size=24), "town": ["Hill", "Vale"] * 12})
    houses.assign(price=np.sin(np.arange(24)) + houses["size"]).to_excel(
        tmp_path / "houses.xlsx", index=False
    )
    for words in commands_in(readme)[1:]:  # The first has a test of its own.
        if words[0] == "snakemake":
            project.run(*words, "--dry-run")
        elif words[1] == "doctor":  # which would refuse the paper's sweep without a GPU
            project.run(*words, "--preset", "demo")
        elif words[0] == "widthwise":
            project.run(*(word.replace("results/quick/", "results/mine/") for word in words))
    assert (tmp_path / "out" / "report.html").exists()
