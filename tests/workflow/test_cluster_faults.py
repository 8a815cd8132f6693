"""The Slurm profile against stand-in commands that act out a cluster's faults."""

import os
import re
import subprocess

import pytest
from harness import Project, tiny_cell, wait_until
from slurm_stand_in import StandIn

QUICKLY = (
    "--profile=slurm",
    "--seconds-between-status-checks=1",
    "--slurm-init-seconds-before-status-checks=1",
)
LIMIT = (
    "sbatch: error: QOSMaxSubmitJobPerUserLimit\nsbatch: error: Batch job submission failed: Job violates "
    "accounting/QOS policy (job submit limit, user's size and/or time limits)"
)


class Cluster:
    """A project that wants one block sampled."""

    def __init__(self, root, settings=None, **script):
        self.target = f"results/store/posteriors/{tiny_cell().name}/0-2.receipt.json"
        self.slurm = StandIn(root / "slurm", output=str(root / "project" / self.target), **script)
        path = {"PATH": f"{self.slurm.folder}:{os.environ['PATH']}"}
        self.project = Project(root / "project", path, samplers=["nuts"], **settings or {})

    def run(self, *options, code=0):
        command = [self.project.python, "-m", "snakemake", self.target, "--configfile=mine.yaml", *QUICKLY]
        done = subprocess.run(
            [*command, "--latency-wait=1", *options],
            cwd=self.project.root,
            env=self.project.environment,
            capture_output=True,
            text=True,
            timeout=120,  # a hang is the fault that these tests look for
        )
        assert done.returncode == code, done.stderr
        return done.stderr

    def changes(self):
        return [call[0] for call in self.slurm.calls() if call[0] in ("sbatch", "scancel")]


def test_an_outage_of_squeue_drops_no_job(tmp_path):
    cluster = Cluster(tmp_path, outages=5, fates=[["FAILED"]])
    printed = cluster.run()
    assert printed.count("squeue failed (slurm_load_jobs error") == 1
    assert "squeue answers again" in printed
    assert cluster.changes() == ["sbatch", "sbatch"]


@pytest.mark.parametrize("state", ["PREEMPTED", "NODE_FAIL", None])
def test_a_lost_job_is_cancelled_and_then_retried(tmp_path, state):
    cluster = Cluster(tmp_path, fates=[[state]])
    assert f"Slurm job 100 is {state or 'gone from the queue'}" in cluster.run()
    assert cluster.changes() == ["sbatch", "scancel", "sbatch"]


@pytest.mark.parametrize("fate", [["PREEMPTED", "PENDING", "COMPLETED"], ["COMPLETED UNSEEN"]])
def test_a_job_that_slurm_requeues_or_forgets_after_its_end_runs_once(tmp_path, fate):
    cluster = Cluster(tmp_path, fates=[fate])
    cluster.run("--retries=0")
    assert cluster.changes() == ["sbatch"]


def test_a_submit_limit_only_delays_and_a_timed_out_submission_never_runs(tmp_path):
    timed_out = "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation"
    cluster = Cluster(tmp_path, refusals=[LIMIT, LIMIT, timed_out], fates=[["PENDING"]])
    assert "submitted later" in cluster.run("--retries=0")
    assert cluster.changes() == ["sbatch"] * 3 + ["scancel", "sbatch"]


def test_a_limit_that_no_wait_lifts_is_an_error(tmp_path):
    cluster = Cluster(tmp_path, refusals=[LIMIT.replace("SubmitJobPerUser", "WallDurationPerJob")])
    (cause,) = re.findall("Cause: .*", cluster.run("--retries=0", code=1))
    assert "QOSMaxWallDurationPerJobLimit" in cause and "widthwise doctor" in cause


@pytest.mark.signals
def test_the_job_of_a_killed_snakemake_is_waited_for(tmp_path):
    cluster = Cluster(tmp_path, fates=[["PENDING", "RUNNING", "COMPLETED"]])
    with cluster.project.snakemake_in_background("--profile=slurm", cluster.target):
        wait_until(lambda: list(cluster.project.root.glob(".snakemake/widthwise/submitted/*.json")))
    assert "Waiting for Slurm job 100, which an earlier run submitted" in cluster.run()
    assert cluster.changes() == ["sbatch"]


def test_each_setting_reaches_sbatch(tmp_path):
    slurm = {"account": "abc@cpu", "qos": "normal", "constraint": "intel", "gpu_type": "v100-32"}
    slurm |= {"gpu_account": "abc@v100", "gpu_constraint": "a100|v100", "gpu_partition": "g"}
    for device, wanted in [
        ("gpu", ["-A abc@v100", "-p g", "-C a100|v100", "--qos=normal", "--gpus=v100-32:1", "--mem 12345"]),
        ("cpu", ["-A abc@cpu", "-p main", "-C intel", "--qos=normal", "--mem 12345"]),
    ]:
        (tmp_path / device).mkdir()
        cluster = Cluster(tmp_path / device, {"device": device, "slurm": slurm})
        cluster.run("--set-resources", "sample:mem_mb=12345")
        (call,) = cluster.slurm.calls("sbatch")
        assert [option for option in wanted if option not in " ".join(call)] == []
        assert ("--gpus" in " ".join(call)) == (device == "gpu")
