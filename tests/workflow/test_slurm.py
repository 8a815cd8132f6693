"""The Slurm profile, unedited, on a real one-node Slurm."""

import json
import os
import subprocess

import pandas as pd
import pytest
import yaml
from harness import ON_SLURM, Project, attempts, wait_until

from widthwise.store import locks
from widthwise.store.files import read_json
from widthwise.store.locks import Lock
from widthwise.studies.registry import FIGURES

pytestmark = [pytest.mark.slurm, pytest.mark.xdist_group("slurm")]

ONE_MODEL = {"generators": {"rbf": [0.5]}, "activations": ["relu"], "widths": [1]}
# The fewest jobs that draw every figure of the preset, with every sampler.
SMALLEST = ONE_MODEL | {
    "datasets": 2,
    "quadrature_datasets": 1,
    "data": {"test_points": 20, "grid_points": 40},
    "nuts": {"chains": 2, "warmup": 30, "draws": 40},
    "collapsed": {"max_sweeps": 200},
    "keep_draws": 40,
    "data_likelihood": ONE_MODEL | {"draws": 1000},
    "spectra": ONE_MODEL | {"draws": 1000},
    "filtered_networks": ONE_MODEL | {"thresholds": [0.9]},
    "filtered_data": ONE_MODEL | {"thresholds": [0.9]},
    "wide": ONE_MODEL | {"keep_draws": None},
    "gp_correspondence": {"widths": [2], "draws": 1000},
    "controls": ONE_MODEL | {"keep_draws": None},
    "best_width": ONE_MODEL
    | {"weight_variances": ["infer"], "train_points": [20], "inputs": [1]}
    | {"noise_sds": None, "keep_draws": None},
    "hmc": {"max_iterations": 100},
}


def ask(project, *command):
    return subprocess.check_output(command, env=project.environment, cwd=project.root, text=True)


def test_the_quick_preset_from_the_wheel(slurm, installed, tmp_path):
    project = Project.laid_out(tmp_path, installed, slurm)
    (tmp_path / "smallest.yaml").write_text(yaml.safe_dump(SMALLEST))
    config = ["--configfile", "smallest.yaml", "--config", "preset=quick"]
    project.run("snakemake", *ON_SLURM, *config)
    assert (pd.read_csv(tmp_path / "results/quick/tables/fits.csv")["status"] == "ok").all()
    drawn = {path.stem for path in tmp_path.glob("results/quick/figures/*.png")}
    assert FIGURES.keys() - drawn == {"real_data", "heavy_tails"}
    assert {path.parent.name.split("_")[-2] for path in project.posteriors()} == {
        "nuts",
        "collapsed",
        "quadrature",
        "hmc",
    }
    assert attempts(project.posteriors()[0])[0]["commit"] is None  # so not from the checkout
    assert "Slurm jobs" in project.widthwise("audit", "results/quick/figures/width_curves.pdf")
    for path in project.posteriors():
        if "_nuts_" not in path.parent.name:  # too small to be worth a job
            assert attempts(path)[0]["slurm_job"] is None
            continue
        assert "gpu" not in ask(
            project, "squeue", "-tall", "-j", attempts(path)[0]["slurm_job"], "-O", "tres-alloc:99"
        )
    assert "Nothing to be done" in project.run("snakemake", "--cores", 1, *config)


@pytest.mark.slow
def test_each_pack_is_one_job(slurm, tmp_path):
    project = Project(tmp_path, slurm, widths=[6, 7], datasets=1)
    project.edit("src/widthwise/sweep/packs.py", "QUICK_BLOCKS = 16", "QUICK_BLOCKS = 2")
    project.edit("src/widthwise/sweep/resources.py", "_LOCAL_SECONDS = 300", "_LOCAL_SECONDS = 0")
    project.run("snakemake", "--configfile", "mine.yaml", *ON_SLURM, "--until", "tables")
    assert list(project.table()["status"]) == ["ok", "ok"]
    sampled = {attempts(path)[0]["slurm_job"] for path in project.posteriors()}
    scored = {read_json(path)[0]["provenance"]["slurm_job"] for path in project.written()["scored"].values()}
    assert len(sampled) == len(scored) == 1
    assert None not in sampled | scored


def test_what_a_gpu_job_asks_for(slurm, tmp_path):
    cluster = {"gpu_partition": "local", "max_minutes": 12}
    project = Project(
        tmp_path, slurm | {"JAX_PLATFORMS": "cpu"}, samplers=["nuts"], device="gpu", slurm=cluster
    )
    project.run("snakemake", "--configfile", "mine.yaml", *ON_SLURM, "--retries", 1, code=1)
    first, second = jobs_of(project)
    assert first["TresPerJob"].replace("/", ":") == "gres:gpu:1"
    assert first["Requeue"] == "1"
    assert (first["NumCPUs"], first["TimeLimit"], second["TimeLimit"]) == ("1", "00:10:00", "00:12:00")
    assert int(second["MinMemoryNode"].rstrip("M")) > int(first["MinMemoryNode"].rstrip("M"))
    assert "--config device=cpu" in project.status()["jobs"][0]["error"]


@pytest.fixture
def partitions(slurm):
    """Adds partitions to the cluster for one test, each by its name and its settings."""
    environment, names = os.environ | slurm, []

    def create(name, *settings):
        subprocess.run(
            ["scontrol", "create", f"Partition={name}", "Nodes=ALL", *settings], env=environment, check=True
        )
        names.append(name)

    yield create
    for name in names:
        subprocess.run(["scontrol", "delete", f"Partition={name}"], env=environment, check=False)


def jobs_of(project):
    listed = ask(project, "scontrol", "-o", "show", "job").splitlines()
    own = [line for line in listed if f"WorkDir={project.root} " in line]
    return [dict(field.split("=", 1) for field in job.split() if "=" in field) for job in own]


def test_a_job_fits_its_partitions_limit_and_no_variable_hides_it(
    slurm, partitions, tmp_path, cached_programs
):
    partitions("brief", "MaxTime=3")
    hiding = {"SQUEUE_PARTITION": "local", "SQUEUE_ACCOUNT": "other", "SQUEUE_USERS": "nobody"}
    # This Slurm keeps no accounts, so sacctmgr lists none, and sbatch takes any.
    cluster = {"partition": "brief", "account": "my lab"}
    project = Project(tmp_path, slurm | hiding, samplers=["nuts"], slurm=cluster)
    # A job that seemed gone for a second would be cancelled.
    project.snakemake(*ON_SLURM, "--until=sample", "--retries=0", "--latency-wait=1")
    (job,) = jobs_of(project)
    assert (job["Partition"], job["TimeLimit"], job["JobState"]) == ("brief", "00:03:00", "COMPLETED")
    assert "Account=my lab " in ask(project, "scontrol", "-o", "show", "job", job["JobId"])
    assert project.status()["done"] == 3


def test_a_job_that_can_never_start_is_withdrawn_with_its_remedy(slurm, partitions, tmp_path):
    partitions("shrinking", "State=DOWN")
    project = Project(tmp_path, slurm, samplers=["nuts"], slurm={"partition": "shrinking"})
    with project.snakemake_in_background(*ON_SLURM, "--until=sample", "--latency-wait=1") as snakemake:
        wait_until(lambda: "is pending (PartitionDown)" in (tmp_path / "snakemake.log").read_text())
        ask(project, "scontrol", "update", "Partition=shrinking", "MaxTime=1", "State=UP")
        assert snakemake.wait(120) == 1
    assert "never start: PartitionTimeLimit. Lower slurm.max_minutes" in project.status()["jobs"][0]["error"]
    assert [job["JobState"] for job in jobs_of(project)] == ["CANCELLED"]


def test_account_partition_and_gpu_type_reach_the_jobs(project):
    project.configure(
        samplers=["nuts"],
        device="gpu",
        slurm={"account": "a", "partition": "p", "gpu_partition": "g", "gpu_type": "h100"},
    )
    resources = [line for line in project.snakemake("--dry-run").splitlines() if "slurm_account=a" in line]
    assert {
        "gpu=1" in line and "gpu_model=h100" in line and "slurm_partition=g" in line for line in resources
    } == {
        True,
        False,
    }
    assert any("slurm_partition=p" in line and "gpu=0" in line for line in resources)


@pytest.mark.signals
def test_a_lock_from_another_node_lapses_with_its_job(slurm, tmp_path, monkeypatch):
    project = Project(tmp_path, slurm)
    job = ask(project, "sbatch", "--parsable", "--wrap", "sleep 300").strip()
    wait_until(lambda: "RUNNING" in ask(project, "squeue", "-j", job, "-o", "%T"))
    for name, value in (slurm | {"SLURM_JOB_ID": job}).items():
        monkeypatch.setenv(name, value)
    assert Lock(tmp_path / "lock").acquire()
    path = tmp_path / "lock.1"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"process_table": "another node"}))
    monkeypatch.setattr(locks, "_FRESH_SECONDS", -1)  # so that Slurm is asked
    assert f"Slurm job {job}" in Lock(tmp_path / "lock").holder()
    ask(project, "scancel", job)
    assert wait_until(Lock(tmp_path / "lock").acquire, 60)


@pytest.mark.slow
def test_a_job_longer_than_the_time_limit_finishes_with_no_retry(slurm, tmp_path):
    nuts = {"chains": 4, "warmup": 1000, "draws": 14_000, "thin": 5}
    project = Project(tmp_path, slurm, samplers=["nuts"], nuts=nuts, widths=[50], slurm={"max_minutes": 1})
    project.run("snakemake", "--configfile", "mine.yaml", *ON_SLURM, "--retries", 0)
    history = attempts(project.posteriors()[0])
    assert len(history) > 1
    assert len({attempt["slurm_job"] for attempt in history}) == 1
