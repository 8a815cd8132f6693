"""Seeded kills at random moments of a sweep on Slurm, each followed by the same command."""

import itertools
import json
import os
import random
import signal
import subprocess
import time
from datetime import datetime

import pytest
from harness import ON_SLURM, Project, attempts, wait_until

pytestmark = [
    pytest.mark.slurm,
    pytest.mark.signals,
    pytest.mark.usefixtures("compiled_sampler", "cached_programs"),
    pytest.mark.xdist_group("slurm"),
]
INTERVAL = 2  # seconds between checkpoints
SLACK = 1.5  # a segment in progress, and its write, on a busy machine


def has_advanced(attempt):
    return attempt["to_progress"] > attempt["from_progress"]


class Sweep:
    """One sweep to interrupt. `floors` holds the progress that each block had saved at each kill."""

    def __init__(self, root, slurm, settings):
        self.project = Project(root, slurm, **settings)
        self.finished, self.floors, self.losses = {}, [], []

    def slurm(self, *command):
        return subprocess.run(command, env=self.project.environment, capture_output=True, text=True).stdout

    def sampling(self):
        """The owner and checkpoint of each block whose running job has saved some work."""
        found = []
        for lock in self.project.results.glob("store/posteriors/*/*.lock.*"):
            checkpoint = lock.with_name(lock.name.split(".")[0] + ".checkpoint")
            try:
                owner = json.loads(lock.read_text())
                os.kill(owner["pid"], 0)
            except (OSError, ValueError):
                continue
            saved = attempts(checkpoint)
            if saved and saved[-1]["slurm_job"] == owner["slurm_job"] and has_advanced(saved[-1]):
                found.append((owner, checkpoint))
        return found

    def strike(self, kind, snakemake, rng, spread):
        """Whether the kill landed; the sweep or the job may end first."""
        wait_until(lambda: self.sampling() or snakemake.poll() is not None)
        time.sleep(rng.uniform(0, spread))
        running = self.sampling()
        if snakemake.poll() is not None or not (running or kind == "snakemake"):
            return False
        self.finished |= self.project.written()["sampled"]
        if kind == "snakemake":
            snakemake.kill()
            snakemake.wait()
            return True

        owner, checkpoint = rng.choice(running)
        job = owner["slurm_job"]
        if kind == "job":
            os.kill(owner["pid"], signal.SIGKILL)
        elif kind == "scancel":
            self.slurm("scancel", job)
        else:  # Slurm looks at time limits every 30 seconds
            self.slurm("scontrol", "update", f"JobId={job}", "EndTime=now+1")
        wait_until(lambda: owner not in [other for other, _ in self.sampling()])
        died, saved = time.time(), attempts(checkpoint)
        if not saved or checkpoint.with_suffix(".h5").exists():
            return False
        last = [attempt for attempt in saved if attempt["slurm_job"] == job][-1]
        lost = died - datetime.fromisoformat(last["finished"]).timestamp()
        print(f"{kind}: lost at most {lost:.1f} s at {last['to_progress']:.0%}", flush=True)
        self.losses.append(lost)
        self.floors.append((checkpoint.with_suffix(".h5"), job, last["to_progress"]))
        return True

    def check(self, expected):
        assert self.project.table_bytes() == expected
        assert self.finished.keys() <= self.project.written()["sampled"].keys()
        for posterior, job, progress in self.floors:
            history = attempts(posterior)
            resumed = history[[attempt["slurm_job"] for attempt in history].index(job) + 1]
            assert resumed["from_progress"] == progress
        self.project.widthwise("audit", "results/paper/figures/width_curves.png")
        wait_until(lambda: not self.slurm("squeue", "--noheader"))


def survive(kinds, slurm, folder, draws, interval=INTERVAL, spread=5, **others):
    """Returns the most seconds of work that a kill cost. A kill comes within `spread` seconds of a save."""
    settings = {"samplers": ["nuts", "collapsed"], "widths": [6], "checkpoint_seconds": interval}
    settings["nuts"] = {"chains": 2, "warmup": draws, "draws": draws, "thin": 5, "max_tree_depth": 8}
    # With less work, the block would run on the submit host, out of Slurm's reach.
    settings |= {"datasets": 4, "collapsed": {"target_ess": 20_000, "max_sweeps": 3 * draws}}
    settings |= others
    calm = Project(folder / "calm", **settings)
    calm.snakemake()
    rng, left, losses = random.Random(len(kinds)), list(kinds), []
    rng.shuffle(left)
    for number in itertools.count():
        assert number < 2 * len(kinds), "the kills keep missing"
        sweep = Sweep(folder / f"run{number}", slurm, settings)
        for _ in range(len(kinds) + 1):
            with sweep.project.snakemake_in_background(*ON_SLURM) as snakemake:
                while left and snakemake.poll() is None:
                    if sweep.strike(left[0], snakemake, rng, spread):
                        print(f"run {number}: {left.pop(0)} landed", flush=True)
                if snakemake.wait() == 0:
                    break
        sweep.check(calm.table_bytes())
        losses += sweep.losses
        if not left:
            return max(losses)


def test_a_few_kills(slurm, tmp_path):
    survive(["job", "snakemake", "scancel"], slurm, tmp_path, draws=2000, interval=0.2, spread=0.3)


@pytest.mark.slow
def test_thirty_kills(slurm, tmp_path):
    kinds = ["job", "snakemake", "scancel"] * 8 + ["time limit"] * 6
    assert survive(kinds, slurm, tmp_path, draws=16_000) < INTERVAL + SLACK


@pytest.mark.slow
def test_ten_kills_of_a_packed_sweep(slurm, tmp_path):
    kinds = ["job", "snakemake", "scancel"] * 3 + ["job"]
    packed = {"samplers": ["nuts"], "engine": "packed", "weight_variances": [0.5, 1, 2]}
    assert survive(kinds, slurm, tmp_path, draws=6000, spread=3, **packed) < INTERVAL + SLACK
