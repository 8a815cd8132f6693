"""Sampling every width of a comparison, side by side, with a progress bar and a checkpoint each."""

import hashlib
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

from widthwise.comparison.options import Options
from widthwise.data.splits import Split
from widthwise.hashing import seed_for
from widthwise.models.network import Network, Prior
from widthwise.samplers.device import start_jax
from widthwise.samplers.interface import Fit, Problem, Run
from widthwise.samplers.start import start_run
from widthwise.store.checkpoints import Checkpoint, read_checkpoint, write_checkpoint
from widthwise.store.files import DamagedFile
from widthwise.store.layout import Span
from widthwise.store.posteriors import PosteriorFile, write_posteriors
from widthwise.store.provenance import begin_record, finished
from widthwise.sweep.cells import METHOD_VERSIONS, Cell
from widthwise.sweep.sources import TableSource

_LOG_SECONDS = 30  # between lines of progress, where there is no terminal for a bar
_CHECKPOINT_SECONDS = 20
_ONE_FIT = Span(0, 0)
_FILES = threading.Lock()  # HDF5 calls back into Python to write, which two threads must not do at once


class _Width:
    """One width's fit. Its files are named by all that decides it, so no other run's can pass for it."""

    def __init__(
        self, network: Network, split: Split, prior: Prior, options: Options, out: Path | None
    ) -> None:
        seed = seed_for("compare", options.seed, network.activation, network.width, network.depth)
        self.problem = Problem(split.train.x, split.train.y, split.probes(options.seed), prior, seed)
        data = hashlib.sha256(b"".join(array.tobytes() for array in self.problem[:3])).hexdigest()
        source = TableSource(
            generator="table",
            sha256=data,
            rows=len(split.train.x),
            inputs=network.inputs,
            activation=network.activation,
            depth=network.depth,
            select_by=options.select_by,
            input_scaling=options.input_scaling,
            seed=int(options.seed),
            method_version=METHOD_VERSIONS["splits"],
        )
        settings, keep = options.run_length(network, len(split.train.x))
        self.cell = Cell(
            source, network, prior, options.sampler, settings, keep, METHOD_VERSIONS[options.sampler]
        )
        self.path = out and out / "fits" / f"{self.cell.name}.h5"
        self._device, self._label = options.device, f"width {network.width}"

    def fit(self, stop: threading.Event, progress: bool) -> Fit:
        def say(text: str) -> None:
            if progress:
                tqdm.write(f"{self._label}: {text}", file=sys.stderr)

        if stored := self._stored():
            say("already sampled")
            return stored
        run = self._start()
        if run.progress:
            say(f"resuming at {run.stage}")
        logged = saved = time.monotonic()
        shape = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        with tqdm(
            total=1,
            initial=run.progress,
            desc=self._label,
            bar_format=shape,
            leave=False,
            disable=None if progress else True,
        ) as bar:
            while run.progress < 1:
                if time.monotonic() - saved > _CHECKPOINT_SECONDS:
                    self._save(run)
                    saved = time.monotonic()
                if stop.is_set():
                    self._save(run)
                    raise KeyboardInterrupt
                run.advance(0.5)
                bar.n = run.progress
                bar.set_postfix_str(run.stage)
                if bar.disable and time.monotonic() - logged > _LOG_SECONDS:
                    logged = time.monotonic()
                    say(f"{run.progress:.0%}, {run.stage}")
        (fit,) = run.fits()
        if self.path:
            with _FILES:
                write_posteriors(
                    self.path, self.cell, _ONE_FIT, [self.problem], [fit], [], {"attempts": self._attempts()}
                )
            self.path.with_suffix(".checkpoint").unlink(missing_ok=True)
        say("sampled")
        return fit

    def _stored(self) -> Fit | None:
        """A missing or damaged file is sampled again."""
        if self.path:
            with _FILES, suppress(DamagedFile), PosteriorFile(self.path) as stored:
                stored.expect(self.cell.to_json(), _ONE_FIT.datasets)
                return stored.fit(0)
        return None

    def _start(self) -> Run:
        checkpoint, cell = None, self.cell
        if self.path:
            with _FILES, suppress(DamagedFile):
                checkpoint = read_checkpoint(self.path.with_suffix(".checkpoint"), cell, _ONE_FIT)
        self._earlier = checkpoint.attempts if checkpoint else []
        layout, self._began = self._earlier[-1]["layout"] if checkpoint else None, time.monotonic()
        run, hardware = start_run(
            cell.network, [self.problem], cell.settings, cell.keep, self._device, layout=layout
        )
        if checkpoint:
            run.restore(checkpoint.state)
        self._record = begin_record(device=hardware, layout=run.layout, from_progress=run.progress)
        self._save(run)
        return run

    def _attempts(self) -> list[dict[str, Any]]:
        return [
            *self._earlier,
            finished(self._record) | {"seconds": round(time.monotonic() - self._began, 3)},
        ]

    def _save(self, run: Run) -> None:
        if self.path:
            with _FILES:
                checkpoint = Checkpoint(run.snapshot(), [], self._attempts())
                write_checkpoint(self.path.with_suffix(".checkpoint"), self.cell, _ONE_FIT, checkpoint)


def posterior_paths(
    networks: list[Network], split: Split, prior: Prior, options: Options, out: Path
) -> list[Path]:
    return list(filter(None, (_Width(network, split, prior, options, out).path for network in networks)))


def fit_networks(
    networks: list[Network],
    split: Split,
    prior: Prior,
    options: Options,
    progress: bool,
    out: Path | None = None,
) -> list[Fit]:
    """With `out`, finished fits are kept there, and interrupted ones go on from where they stopped."""
    if options.sampler == "nuts":
        start_jax(options.device)  # once, before threads race to do it
    stop = threading.Event()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with ThreadPoolExecutor(cores) as pool:
        try:
            # The widest takes longest, so it starts first.
            futures = {
                network: pool.submit(_Width(network, split, prior, options, out).fit, stop, progress)
                for network in sorted(networks, key=lambda network: -network.width)
            }
            return [futures[network].result() for network in networks]
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
