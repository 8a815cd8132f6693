"""The lines of a job's log. A failed job's last line gives the cause, which the console and `status` show."""

import time
from contextlib import suppress
from pathlib import Path

TIME_FORMAT = "%Y-%m-%d %H:%M:%S"
_ERROR = "error: "


def error_text(cause: object) -> str:
    return f"{_ERROR}{cause}"


def append_line(log: Path, text: str) -> None:
    with suppress(OSError):  # on a full disk, this error would bury the real one
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("a") as file:
            print(time.strftime(TIME_FORMAT), text, file=file)


def last_error(log: Path) -> str | None:
    last_line = (log.read_text(errors="replace").splitlines() or [""])[-1] if log.exists() else ""
    return last_line.partition(f" {_ERROR}")[2] or None
