"""Finding out in minutes whether a sweep will run here. Each check that fails names its remedy."""

import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from widthwise.errors import WidthwiseError
from widthwise.store import slurm
from widthwise.store.files import read_json, write_bytes
from widthwise.store.layout import Store
from widthwise.sweep.batches import SAMPLING
from widthwise.sweep.cluster import trial_jobs
from widthwise.sweep.cluster.trial_jobs import Place
from widthwise.sweep.monitor.plan import Plan
from widthwise.sweep.resources import pack_request, sampling_request
from widthwise.sweep.schema import Config
from widthwise.sweep.speed import Speed

_MAX_MEAN_ERROR, _MAX_SD_ERROR = 0.2, 0.15
_POLL_SECONDS, _REMINDER_SECONDS = 3, 60
_LATENCY_SECONDS = 60  # how long a file that a node wrote may take to show here


class Finding(NamedTuple):
    subject: str
    text: str
    remedy: str | None = None  # set only if the check failed


def examine(
    config: Config, store: Store, on_slurm: bool, minutes: float, say: Callable[[str], None]
) -> Iterator[Finding]:
    plan, folder = Plan.of(config, store), store.root.resolve() / "logs" / "doctor" / secrets.token_hex(4)
    try:
        write_bytes(folder / "writable", b"")
    except WidthwiseError as error:
        yield Finding("Results folder", str(error), "Set `results` to a folder of your own on a shared disk.")
        return
    yield _disk(plan, folder, store)
    if on_slurm:
        yield from _on_cluster(config, store, plan, folder, minutes, say)
    else:
        say("Fitting a reference case on this machine, and timing it.")
        report = folder / "here.json"
        with report.with_suffix(".log").open("w") as log:
            subprocess.run(trial_jobs.node_command(config, report, config.device), stdout=log, stderr=log)
        yield from _from_report("This machine", report, store)


def _disk(plan: Plan, folder: Path, store: Store) -> Finding:
    needed, free = Plan(plan.left, plan.left, []).disk_bytes, shutil.disk_usage(folder).free
    text = f"{store.results} has {free / 1e9:,.1f} GB free, and the sweep needs {needed / 1e9:,.1f} GB"
    remedy = None if needed <= free else "Point `results` at a larger disk, or lower keep_draws."
    return Finding("Results folder", text, remedy)


def _on_cluster(
    config: Config, store: Store, plan: Plan, folder: Path, minutes: float, say: Callable[[str], None]
) -> Iterator[Finding]:
    waiting: dict[str, tuple[Place, Path]] = {}
    try:
        for number, place in enumerate(Place.all_in(config)):
            report = folder / f"{number}.json"
            sizes = (min(trial_jobs.MINUTES, config.slurm.max_minutes), trial_jobs.MEGABYTES, 1)
            wrapped = ["--output=/dev/null", "--chdir=/", f"--wrap={trial_jobs.script(place, report)}"]
            answer = slurm.ask(*place.sbatch(*sizes), *wrapped)
            if refusal := _refusal(answer):
                yield Finding(place.label, f"Slurm refuses them: {refusal}", place.remedy_for(refusal))
            elif answer:
                waiting[job_id := answer.stdout.strip().split(";")[0]] = place, report
                yield Finding(
                    place.label, f"Slurm accepts the account and the other settings, as job {job_id}"
                )
                yield from _largest_job(place, store, plan)
        began = said = time.monotonic()
        while waiting:
            time.sleep(_POLL_SECONDS)
            is_late, is_reminder_due = (
                time.monotonic() - began > 60 * minutes,
                time.monotonic() - said > _REMINDER_SECONDS,
            )
            for job_id, (place, report) in list(waiting.items()):
                facts = trial_jobs.job_facts(job_id)
                state = facts.get("JobState", "") if facts is not None else "unknown to a silent Slurm"
                if facts is not None and state not in ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING"):
                    del waiting[job_id]
                    yield from _ended(place.label, facts, report, store)
                    continue
                reason = (facts or {}).get("Reason", "None")
                text = f"job {job_id} is {state.lower()}" + (
                    f" (reason: {reason})" if reason != "None" else ""
                )
                if is_late and state != "RUNNING":
                    slurm.ask("scancel", job_id)
                    del waiting[job_id]
                    yield Finding(
                        place.label, text, "Wait longer with --minutes, or choose a less busy partition."
                    )
                elif is_reminder_due:
                    said = time.monotonic()
                    say(f"Waiting: {text}.")
    finally:
        if waiting:
            slurm.ask("scancel", *waiting)


def _refusal(answer: subprocess.CompletedProcess[str] | None) -> str | None:
    if answer is None:
        return "sbatch timed out"
    return " ".join(answer.stderr.split()) or "no reason given" if answer.returncode else None


def _largest_job(place: Place, store: Store, plan: Plan) -> Iterator[Finding]:
    """Asks whether the sweep's most demanding request could ever start, and submits nothing."""
    config = place.config
    requests = [(pack_request(config, store, pack, 1), pack.threads) for pack in plan.packs]
    requests += [(sampling_request(config, store, job.blocks, 1), 1) for job in plan.jobs(SAMPLING)]
    here = [
        (int(r["runtime"] or 0), int(r["mem_mb"] or 0), cores)
        for r, cores in requests
        if r["gpu"] == place.on_gpu
    ]
    if here:
        minutes, megabytes, cores = map(max, zip(*here, strict=True))
        text = f"the sweep asks for up to {minutes} min, {megabytes:,} MB and {cores} cores per job"
        if refusal := _refusal(
            slurm.ask(*place.sbatch(minutes, megabytes, cores), "--test-only", "--wrap=true")
        ):
            yield Finding(place.label, f"{text}, which Slurm refuses: {refusal}", place.remedy_for(refusal))
        else:
            yield Finding(place.label, f"{text}, which Slurm allows")


def _ended(label: str, facts: dict[str, str], report: Path, store: Store) -> Iterator[Finding]:
    log = report.with_suffix(".log")
    failures = {
        trial_jobs.NO_RESULTS: (
            f"the node cannot write to {store.results.resolve()}",
            "Set `results` to a folder on a file system that the nodes share.",
        ),
        trial_jobs.NO_PROJECT: (
            f"the node cannot read and write {Path.cwd()}",
            "Move this folder to a file system that the nodes share.",
        ),
        trial_jobs.NO_PYTHON: (
            f"the node cannot run widthwise with {sys.executable}; see {log}",
            "Install widthwise on a shared file system, with a Python that the nodes have too.",
        ),
        trial_jobs.NO_SRUN: (
            f"srun fails inside a job; see {log}",
            "Show that log to the cluster's support.",
        ),
    }
    if failure := failures.get(code := int(facts.get("ExitCode", "0").partition(":")[0])):
        yield Finding(label, *failure)
        return
    until = time.monotonic() + (_LATENCY_SECONDS if facts.get("JobState", "COMPLETED") == "COMPLETED" else 0)
    while not report.exists() and time.monotonic() < until:
        time.sleep(1)
    if report.exists():
        yield Finding(label, "the node shares this folder, the results folder and the environment")
        yield from _from_report(label, report, store)
    else:
        text = f"the job ended as {facts.get('JobState', 'unknown')}, with exit code {code} and no report"
        yield Finding(label, text, f"See {log}. If it is missing, check that the nodes share that folder.")


def _from_report(label: str, report: Path, store: Store) -> Iterator[Finding]:
    reinstall = "Install the versions in envs/cuda.lock.txt, or envs/cpu.lock.txt without a GPU."
    log = report.with_suffix(".log")
    if not report.exists():
        yield Finding(label, f"the test crashed; see {log}", reinstall)
        return
    found = read_json(report)[0]
    if failed := found.get("failed"):
        gpu = (
            "Install widthwise's `cuda` extra (or `cuda13`), and check that nvidia-smi shows a GPU there. "
            f"JAX's own messages are in {log}."
        )
        remedies = {
            "plugins": "Keep the plugins, and what they import, where the nodes can read them.",
            "device": gpu,
        }
        yield Finding(label, found["error"], remedies.get(failed, reinstall))
        return
    yield Finding(label, f"JAX runs on {found['hardware']}")
    mean_error, sd_error, slowdown = (float(found[key]) for key in ("mean_error", "sd_error", "slowdown"))
    text = f"the reference fit's mean is off by {mean_error:.2f} sd, and its sd by {sd_error:.0%}"
    if not (mean_error <= _MAX_MEAN_ERROR and sd_error <= _MAX_SD_ERROR):
        yield Finding(label, text, f"Trust no fit from there. {reinstall}")
        return
    yield Finding(label, f"{text}, which is within sampling error")
    Speed(found["hardware"], slowdown).save(store, found["device"])
    assumed = "modelled for an H100" if found["device"] == "gpu" else "assumed for a core"
    yield Finding(
        label,
        f"a step takes {slowdown:.2g} times the time {assumed}; `plan` and the jobs' requests now use this",
    )
