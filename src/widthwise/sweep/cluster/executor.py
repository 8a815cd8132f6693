"""Snakemake's Slurm executor, changed so that it never drops a job, waits in silence or runs a job twice.

The Snakefile installs it, so any profile that names `executor: slurm` gets it. The plugin still builds and
submits every job.
"""

import asyncio
import os
import re
import shlex
import threading
import time
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as plugin
from snakemake_executor_plugin_slurm.utils import set_gres_string
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo

from widthwise.store import slurm
from widthwise.store.logs import append_line, error_text
from widthwise.sweep.cluster.ledger import Ledger

_LONGEST_PAUSE_SECONDS = 60
_REMINDER_SECONDS = 600
_FAILED = {"BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "OUT_OF_MEMORY", "REVOKED", "TIMEOUT"}
_GONE = "gone from the queue"
# Slurm may be about to requeue such a job itself, and a vanished job's files may be slow to show.
_LOST = {"NODE_FAIL", "PREEMPTED", _GONE}
_ENDED = {"COMPLETED", *_FAILED, *_LOST}
_PASSING_REFUSAL = re.compile(
    r"(Max|Grp)Submit|temporarily un|Unable to contact slurm controller|Socket timed out"
    # This general wording also follows the name of a limit that no wait would lift.
    r"|message was '(sbatch: error: )?Batch job submission failed: Job violates accounting/QOS policy"
)


def _gpu_option(job: Any) -> str:
    """The plugin refuses a hyphen in a GPU's type, as in v100-32, which Slurm takes."""
    if "-" in (model := str(job.resources.get("gpu_model") or "")):
        return f" --gpus={shlex.quote(model)}:{job.resources.get('gpu', 1)}"
    return set_gres_string(job)


def _queue_of(job: Any) -> tuple[Any, ...]:
    """Jobs that share these meet the same submit limit."""
    return tuple(job.resources.get(key) for key in ("slurm_partition", "slurm_account", "qos"))


def _log_refusal(job: Any, reason: str) -> None:
    """The console and `widthwise status` take a job's cause of failure from the last line of its log."""
    remedy = "Check the `slurm` section of the config, or run `widthwise doctor`."
    for log in map(Path, list(job.log)[:1]):
        append_line(log, error_text(" ".join([*reason.split(), remedy])))


class PatientExecutor(plugin.Executor):
    next_seconds_between_status_checks: float

    def __init__(self, workflow: Any, logger: Any) -> None:
        self._slurm_conf = os.environ.get("SLURM_CONF")
        self._ledger = Ledger(Path(".snakemake", "widthwise", "submitted"))
        self._guard = threading.Lock()  # the submitting threads and the polling thread share the next four
        self._delayed: list[Any] = []
        self._full_queues: set[tuple[Any, ...]] = set()
        self._submitting, self._submitted = 0, set[str]()
        self._lost_since: dict[str, float] = {}
        self._said: dict[str, float] = {"waiting": time.monotonic()}
        self._is_ready = False  # the polling thread starts before the plugin has set itself up
        plugin.set_gres_string = _gpu_option
        super().__init__(workflow, logger)

    def __post_init__(self, *arguments: Any) -> None:
        if self._slurm_conf:  # inside a Slurm job, the plugin has just deleted every SLURM_ variable
            os.environ["SLURM_CONF"] = self._slurm_conf
        super().__post_init__(*arguments)
        self._is_ready = True

    def get_job_exec_prefix(self, job: Any) -> str:
        return " && ".join(
            filter(None, [super().get_job_exec_prefix(job), f"export {slurm.SUBMITTED_VARIABLE}=1"])
        )

    def run_job(self, job: Any) -> None:
        with self._guard:
            if earlier := self._ledger.making(job.output):
                self._say(
                    f"job {earlier}", f"Waiting for Slurm job {earlier}, which an earlier run submitted."
                )
            if earlier or _queue_of(job) in self._full_queues:
                self._delayed.append(job)
                return
            self._submitting += 1
        try:
            super().run_job(job)
        finally:
            with self._guard:
                self._submitting -= 1

    def _report_job_submission_threadsafe(self, job_info: SubmittedJobInfo) -> None:
        self._submitted.add(job_info.external_jobid)
        self._ledger.add(job_info.external_jobid, self.run_uuid, job_info.job.output)
        super()._report_job_submission_threadsafe(job_info)

    def _report_job_error_threadsafe(self, job_info: SubmittedJobInfo, msg: str) -> None:
        reason = msg.partition("sbatch call:")[0]
        if not _PASSING_REFUSAL.search(reason):
            _log_refusal(job_info.job, reason)
            super()._report_job_error_threadsafe(job_info, reason)
            return
        with self._guard:
            self._delayed.append(job_info.job)
            self._full_queues.add(_queue_of(job_info.job))
        self._say(
            "refused", f"Slurm takes no more jobs for now, so they will be submitted later. {reason.strip()}"
        )

    async def check_active_jobs(self, active_jobs: list[SubmittedJobInfo]) -> AsyncIterator[SubmittedJobInfo]:
        states = await asyncio.to_thread(self._states) if active_jobs or self._delayed else None
        going = active_jobs if states is None else [job for job in active_jobs if self._goes_on(job, states)]
        if states is not None:
            self._submit_delayed(states)
            if going:
                counts = Counter(states.get(job.external_jobid, _GONE).lower() for job in going)
                listed = ", ".join(f"{count} {state}" for state, count in counts.items())
                self._say(
                    "waiting", f"Waiting for Slurm jobs: {listed}. `widthwise status` shows their progress."
                )
        first = self.workflow.executor_settings.init_seconds_before_status_checks
        is_quiet = (going or self._delayed) and len(going) == len(active_jobs)
        pause = 1.25 * self.next_seconds_between_status_checks if is_quiet else first
        self.next_seconds_between_status_checks = min(pause, _LONGEST_PAUSE_SECONDS)
        for job in going:
            yield job

    def _states(self) -> dict[str, str] | None:
        """Returns the state of each job of this run and of earlier ones, or None if Slurm does not say."""
        if not self._is_ready:
            return None
        names = ",".join([self.run_uuid, *self._ledger.runs()])
        query = ["squeue", "--all", "--format=%i|%T", "--states=all", "--noheader", "--name", names]
        answer = slurm.ask(*query, *self._clusters())
        if answer is None or answer.returncode:
            cause = answer.stderr.strip() if answer else "it does not answer"
            self._say("outage", f"squeue failed ({cause}). No job is dropped, and it will be asked again.")
            return None
        if self._said.pop("outage", None):
            self.logger.warning("squeue answers again.")
        rows = (line.split("|") for line in answer.stdout.splitlines() if "|" in line)
        return {job_id.strip(): state.split()[0] for job_id, state, *_ in rows}

    def _goes_on(self, info: SubmittedJobInfo, states: dict[str, str]) -> bool:
        """Tells Snakemake about a job that has ended."""
        job_id, log = info.external_jobid, info.aux["slurm_logfile"]
        state = states.get(job_id, _GONE)
        if state not in _ENDED:
            self._lost_since.pop(job_id, None)
            return True
        if state == "COMPLETED" or (state == _GONE and _outputs_exist(info.job)):
            self.report_job_success(info)
            if not self.workflow.executor_settings.keep_successful_logs:
                Path(log).unlink(missing_ok=True)
        else:
            if state in _LOST:
                self._say(
                    f"lost {job_id}", f"Slurm job {job_id} is {state}. Unless it comes back, it has failed."
                )
                since = self._lost_since.setdefault(job_id, time.monotonic())
                if time.monotonic() - since <= min(self.workflow.execution_settings.latency_wait, 60):
                    return True
                slurm.ask("scancel", job_id, *self._clusters())  # so that it cannot run beside its retry
            self.report_job_error(info, msg=f"Slurm job {job_id} is {state}. ", aux_logs=[str(log)])
        self._ledger.remove(job_id)
        return False

    def _submit_delayed(self, states: dict[str, str]) -> None:
        live = {job_id for job_id, state in states.items() if state not in _ENDED}
        with self._guard:
            if self._submitting or not (self._delayed and self.wait):
                return
            waited = [job for job in self._delayed if self._ledger.making(job.output)]
            earlier = self._ledger.keep_only(live)
            # An sbatch that timed out may have queued its job all the same.
            if self._full_queues and (strays := live - earlier - self._submitted):
                slurm.ask("scancel", *sorted(strays), *self._clusters())
            delayed, self._delayed, self._full_queues = self._delayed, [], set()
        for job in delayed:
            if job in waited and not self._ledger.making(job.output) and _outputs_exist(job):
                self.report_job_success(SubmittedJobInfo(job))
            else:
                self._job_submission_executor.submit(self.run_job, job)

    def _clusters(self) -> list[str]:
        named = ",".join(sorted(self._submitted_job_clusters))
        return [f"--clusters={named}"] if named else []

    def _say(self, topic: str, text: str) -> None:
        """Speaks when a wait begins, and again now and then while it lasts."""
        if topic not in self._said or time.monotonic() - self._said[topic] > _REMINDER_SECONDS:
            self._said[topic] = time.monotonic()
            self.logger.warning(text)

    async def sleep(self) -> None:
        """Wakes early at the run's end, which would otherwise wait out a whole pause."""
        until = time.monotonic() + self.next_seconds_between_status_checks
        while self.wait and time.monotonic() < until:
            await asyncio.sleep(0.2)


def _outputs_exist(job: Any) -> bool:
    return bool(job.output) and all(map(os.path.exists, job.output))
