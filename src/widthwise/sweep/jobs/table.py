"""The rule that brings a real table into the store, from a folder, a download or the user's own file."""

import logging
import os
import urllib.request
from http.client import HTTPException
from pathlib import Path
from typing import Any

from widthwise.data.benchmarks import BENCHMARKS, Benchmark, TableFacts
from widthwise.errors import WidthwiseError
from widthwise.reader.columns import Columns, Reading, read_training
from widthwise.store.files import atomically, write_json
from widthwise.store.layout import Store, receipt_of
from widthwise.store.provenance import begin_record, finished
from widthwise.store.tables import read_stored_table, write_stored_table
from widthwise.studies.real_data.own_tables import read_own_table
from widthwise.studies.real_data.section import OwnTable

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 30
_MAX_BYTES = 10_000_000  # the largest file is under 5 MB


def store_table(store: Store, name: str, sha256: str, entry: str | dict[str, Any]) -> None:
    """`entry` is a benchmark's name or the config's entry for a table. A stored table is only checked."""
    if not store.table(name).exists():
        record = begin_record()
        columns = _benchmark(store, BENCHMARKS[entry]) if isinstance(entry, str) else _own(entry, sha256)
        for note in columns.notes:
            log.warning("%s: %s", name, note)
        origin = {"file": columns.path.name, "file_sha256": columns.sha256, "notes": columns.notes}
        origin |= {key: getattr(columns, key) for key in ("categories", "target_column", "unused")}
        write_stored_table(store.table(name), columns.names, columns.values, finished(record | origin))
    write_json(receipt_of(store.table(name)), {"sha256": read_stored_table(store, name, sha256)[1]["sha256"]})


def _own(entry: dict[str, Any], sha256: str) -> Columns:
    columns = read_own_table(OwnTable(**entry))
    if TableFacts.of(columns.values).sha256 != sha256:
        raise WidthwiseError(f"{columns.path} changed after the run began; run the same command again")
    return columns


def _benchmark(store: Store, benchmark: Benchmark) -> Columns:
    folders = filter(None, os.environ.get("WIDTHWISE_DATA", "").split(os.pathsep))
    kept = store.download(benchmark.file)
    for path in [*(Path(folder).expanduser() / benchmark.file for folder in folders), kept]:
        if path.exists():
            if columns := _checked(path, benchmark):
                return columns
            raise WidthwiseError(
                f"{path} does not hold the published numbers; replace it with {benchmark.url}"
            )
    mirror = os.environ.get("WIDTHWISE_MIRROR")
    url = f"{mirror.rstrip('/')}/{benchmark.file}" if mirror else benchmark.url
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            content = response.read(_MAX_BYTES)
    except (OSError, HTTPException, ValueError) as error:
        raise _not_downloaded(benchmark, url, kept, str(getattr(error, "reason", error))) from None
    with atomically(kept) as temporary:
        temporary.write_bytes(content)
        if not _checked(temporary, benchmark):
            raise _not_downloaded(benchmark, url, kept, "it does not hold the published numbers")
    return _benchmark(store, benchmark)


def _checked(path: Path, benchmark: Benchmark) -> Columns | None:
    try:
        columns = read_training(path, Reading(benchmark.target, benchmark.drop))
    except WidthwiseError:
        return None
    return columns if TableFacts.of(columns.values) == benchmark.facts else None


def _not_downloaded(benchmark: Benchmark, url: str, kept: Path, reason: str) -> WidthwiseError:
    return WidthwiseError(
        f"could not download {benchmark.file} from {url} ({reason}). Put a copy at {kept}, or in a folder "
        "that WIDTHWISE_DATA names, and run the same command again."
    )
