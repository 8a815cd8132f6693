"""The rule that samples a block: claim it, resume it, checkpoint it, store it."""

import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from widthwise.errors import WidthwiseError
from widthwise.jobs.datasets import problem_for
from widthwise.samplers.interface import Run
from widthwise.samplers.start import start_run
from widthwise.store import slurm
from widthwise.store.checkpoints import Checkpoint, read_checkpoint, write_checkpoint
from widthwise.store.claims import Claim
from widthwise.store.damage import set_aside
from widthwise.store.datasets import read_datasets
from widthwise.store.files import DamagedFile, remove_leftovers, write_json
from widthwise.store.layout import Span, Store
from widthwise.store.posteriors import PosteriorFile, write_posteriors
from widthwise.store.provenance import begin_record, finished
from widthwise.sweep.cells import Cell

log = logging.getLogger(__name__)

_REPORT_SECONDS = 15


@dataclass
class SamplingJob:
    store: Store
    cell: Cell
    span: Span
    device: str = "cpu"
    checkpoint_seconds: float = 300
    threads: int | None = None

    def __post_init__(self) -> None:
        self._paths = self.store.block(self.cell.name, self.span)
        self._claim = Claim(self._paths.claim)
        self._label = f"{self.cell.name}/{self.span}"

    def run(self) -> None:
        """Samples the block unless it is stored, and writes its receipt."""
        if not self._claim.acquire():
            log.info("%s: waiting for %s, which is sampling it", self._label, self._claim.holder())
            while not self._claim.acquire():
                time.sleep(2)
        try:
            for path in (self._paths.posterior, self._paths.checkpoint, self._paths.progress):
                remove_leftovers(path)
            if self._paths.posterior.exists():
                log.info("%s: already sampled; checking the file", self._label)
            else:
                self._sample()
            with PosteriorFile(self._paths.posterior) as stored:
                stored.expect(self.cell.to_json(), self.span.datasets)
                write_json(self._paths.receipt, {"sha256": stored.sha256, **stored.summary()})
            self._paths.checkpoint.unlink(missing_ok=True)
            self._paths.progress.unlink(missing_ok=True)
        finally:
            self._claim.release()

    def _sample(self) -> None:
        cell, self._began = self.cell, time.monotonic()
        datasets, self._inputs = read_datasets(self.store, cell.source, self.span)
        problems = [problem_for(cell, number, dataset) for number, dataset in datasets.items()]
        checkpoint = self._usable_checkpoint()
        self._earlier = checkpoint.attempts if checkpoint else []
        self._record = begin_record()
        layout = self._earlier[-1]["layout"] if checkpoint else None
        run, hardware = start_run(
            cell.network, problems, cell.settings, cell.keep, self.device, self.threads, layout
        )
        if checkpoint:
            self._restore(run, checkpoint)
        del checkpoint
        self._record |= {"device": hardware, "layout": run.layout, "from_progress": run.progress}

        with _noting_signals() as stop:
            self._advance_to_end(run, stop)
            fits = run.fits()
            self._claim.check()
            for stale in self._paths.derived():
                stale.unlink(missing_ok=True)
            provenance = {"attempts": self._attempts(run)}
            write_posteriors(self._paths.posterior, cell, self.span, problems, fits, self._inputs, provenance)
        for number, fit in zip(self.span.datasets, fits, strict=True):
            if fit.failure:
                log.warning("%s: dataset %d failed: %s", self._label, number, fit.failure)
        converged = sum(fit.converged for fit in fits)
        log.info("%s: sampled %d fits, of which %d converged", self._label, len(fits), converged)

    def _usable_checkpoint(self) -> Checkpoint | None:
        if not self._paths.checkpoint.exists():
            return None
        try:
            return read_checkpoint(self._paths.checkpoint, self.cell, self.span)
        except DamagedFile as damage:
            log.warning("%s; starting the block again", set_aside(self.store, damage))
            return None

    def _restore(self, run: Run, checkpoint: Checkpoint) -> None:
        try:
            run.restore(checkpoint.state)
        except KeyError:
            raise WidthwiseError(
                f"{self._paths.checkpoint} was written by other versions of the sampler's libraries; "
                "go back to those, or delete it to start this block again"
            ) from None
        log.info("%s: resuming at %s", self._label, run.stage)

    def _advance_to_end(self, run: Run, stop: threading.Event) -> None:
        deadline = slurm.last_safe_moment()
        # The first checkpoint fixes the block's range, whatever the config says later.
        saved = reported = self._save(run)
        while run.progress < 1:
            run.advance(min(1, self.checkpoint_seconds / 4))
            out_of_time = time.time() > deadline and run.progress < 1
            if stop.is_set() or out_of_time or time.monotonic() - saved >= self.checkpoint_seconds:
                saved = self._save(run)
            if out_of_time and not stop.is_set():
                log.info("%s: near the time limit at %s; requeueing", self._label, run.stage)
                deadline = float("inf")  # where requeueing is refused, use the time that is left
                if slurm.requeue_self():
                    stop.wait(60)
            if stop.is_set() and run.progress < 1:
                self._save(run)
                raise WidthwiseError(f"{self._label}: stopped at {run.stage}; the same command resumes there")
            if time.monotonic() - reported >= _REPORT_SECONDS:
                reported = time.monotonic()
                log.info("%s: %.0f%%, %s", self._label, 100 * run.progress, run.stage)
                self._write_progress(run)

    def _attempts(self, run: Run) -> list[dict[str, Any]]:
        seconds = round(time.monotonic() - self._began, 3)
        return [*self._earlier, finished(self._record) | {"seconds": seconds, "to_progress": run.progress}]

    def _save(self, run: Run) -> float:
        self._claim.check()
        checkpoint = Checkpoint(run.snapshot(), self._inputs, self._attempts(run))
        write_checkpoint(self._paths.checkpoint, self.cell, self.span, checkpoint)
        self._write_progress(run)
        return time.monotonic()

    def _write_progress(self, run: Run) -> None:
        seconds = sum(attempt["seconds"] for attempt in self._attempts(run))
        write_json(self._paths.progress, {"progress": run.progress, "stage": run.stage, "seconds": seconds})


@contextmanager
def _noting_signals() -> Iterator[threading.Event]:
    """Turns TERM and INT into a flag, so that the job stops between segments with its work saved."""
    stop = threading.Event()
    numbers = (signal.SIGTERM, signal.SIGINT)
    previous = [signal.signal(number, lambda *_: stop.set()) for number in numbers]
    try:
        yield stop
    finally:
        for number, handler in zip(numbers, previous, strict=True):
            signal.signal(number, handler)
