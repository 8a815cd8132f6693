"""What a sweep shows while it runs. Snakemake's own account of each job goes only to its log file.

The Snakefile puts this in front of Snakemake's console handler, so it needs no flag and no profile.
"""

import logging
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

from widthwise.errors import WidthwiseError
from widthwise.store.layout import RunPaths, Store
from widthwise.store.logs import last_error
from widthwise.sweep.schema import Config

_PREAMBLE = (LogEvent.WORKFLOW_STARTED, LogEvent.RESOURCES_INFO, LogEvent.RUN_INFO)
_TERMINAL_SECONDS = 2
_FIRST_LINE_SECONDS, _LONGEST_PAUSE_SECONDS = 15, 600  # between the lines of a log
_IDLE_PER_LOOK = 30  # so that looking at a large store takes a thirtieth of a core at most


class Console(LogHandlerBase):
    """Passes warnings and errors on to `plain`, which is Snakemake's own handler, and shows progress."""

    writes_to_stream, has_filter, has_formatter = True, True, True
    writes_to_file, needs_rulegraph = False, False

    def __init__(self, settings: Any, plain: Any, config: Config, store: Store) -> None:
        super().__init__(settings, None)
        self._plain, self._config, self._store = plain, config, store
        self._bar: tqdm | None = None
        self._jobs = ""
        self._ended = threading.Event()
        self._follower: threading.Thread | None = None

    @classmethod
    def install(cls, workflow: Any, config: Config, store: Store) -> "Console | None":
        """Leaves the output alone in a dry run, and where the user has asked for any other."""
        manager = workflow.logger_manager
        settings = manager.settings
        plain = next((h for h in manager.logger.handlers if h.name == "DefaultStreamHandler"), None)
        is_chosen = settings.verbose or settings.printshellcmds or settings.quiet or settings.debug_dag
        if not (workflow.is_main_process and plain) or settings.dryrun or is_chosen:
            return None
        console = cls(settings, plain, config, store)
        manager.logger.removeHandler(plain)
        manager.logger.addHandler(console)
        return console

    def start(self, cores: int | None, logs: list[str]) -> None:
        """`cores` is None on a cluster."""
        self._say(f"Running {self._config.name}. Snakemake's own output goes to {', '.join(logs)}")
        shape = "{percentage:3.0f}%|{bar:10}| {desc}"
        self._bar = tqdm(
            total=1, bar_format=shape, file=self._plain.stream, leave=False, disable=None, dynamic_ncols=True
        )
        self._follower = threading.Thread(target=self._follow, args=[self._bar, cores], daemon=True)
        self._follower.start()

    def finish(self) -> None:
        """Says what was made, and what needs attention."""
        from widthwise.sweep.monitor.status import read_status
        from widthwise.sweep.monitor.telling import closing_lines

        self._stop_following()
        run = RunPaths(self._store.results / str(self._config.name))
        self._say("\n".join(closing_lines(read_status(self._config, self._store), run)))

    def emit(self, record: logging.LogRecord) -> None:
        event, facts = getattr(record, "event", None), vars(record)
        if event == LogEvent.PROGRESS:
            self._jobs = f" (job {facts['done']:,}/{facts['total']:,})"
        if record.levelno < logging.WARNING and (event in _PREAMBLE or self._follower):
            return
        with tqdm.external_write_mode(self._plain.stream):
            self._plain.handle(record)
        if event == LogEvent.JOB_ERROR:
            self._tell_cause([Path(log) for log in facts["log"]])

    def close(self) -> None:
        self._stop_following()
        super().close()

    def _tell_cause(self, logs: list[Path]) -> None:
        for log in logs[:1]:
            with suppress(OSError):
                cause = last_error(log) or "the job ended with no message, as one that is killed does"
                self._say(f"Cause: {cause}\nLog: {', '.join(map(str, logs))}")

    def _follow(self, bar: tqdm, cores: int | None) -> None:
        pause: float = _FIRST_LINE_SECONDS if bar.disable else 0
        while not self._ended.wait(pause):
            from widthwise.sweep.monitor.status import read_status
            from widthwise.sweep.monitor.telling import progress_line

            began = time.thread_time()
            pause = min(1.5 * pause, _LONGEST_PAUSE_SECONDS) if bar.disable else _TERMINAL_SECONDS
            with suppress(WidthwiseError, OSError):  # the jobs report such faults, with their causes
                found = read_status(self._config, self._store)
                line = progress_line(found, cores) + self._jobs
                if bar.disable:
                    self._say(f"{time.strftime('%H:%M:%S')} {line}")
                else:
                    bar.n = (found.done + found.failed) / found.total if found.total else 1
                    bar.set_description_str(line)
            pause = max(pause, _IDLE_PER_LOOK * (time.thread_time() - began))

    def _stop_following(self) -> None:
        self._ended.set()
        if self._follower and self._bar is not None:
            self._follower.join()
            self._bar.close()

    def _say(self, text: str) -> None:
        tqdm.write(text, file=self._plain.stream)
        self._plain.flush()
