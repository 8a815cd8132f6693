"""The rule that makes one summary, of a prior or of a block's posteriors."""

from importlib import import_module
from pathlib import Path
from typing import Any

from widthwise.jobs.block import open_block
from widthwise.store.layout import Span, Store
from widthwise.store.provenance import begin_record, finished
from widthwise.store.summaries import write_summary
from widthwise.sweep.cells import Cell


def make_summary(store: Store, path: Path, kind: str, settings: dict[str, Any]) -> None:
    record, summarize = begin_record(), import_module(f"widthwise.summaries.{kind}").summarize
    if "cell" in settings:
        cell = Cell.from_json(settings["cell"])
        with open_block(store, cell, Span.parse(settings["span"])) as block:
            arrays = summarize(cell, block.fits(settings["datasets"]))
        inputs = [block.posterior_link, *block.dataset_links]
    else:
        arrays, inputs = summarize(**settings), []
    write_summary(path, settings, arrays, inputs, finished(record))
