"""The commands that workflow rules call."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from widthwise.errors import WidthwiseError
from widthwise.store.damage import setting_damage_aside
from widthwise.store.files import explaining_write_errors
from widthwise.store.layout import RunPaths, Span, Store
from widthwise.sweep.blocks import stored_blocks
from widthwise.sweep.cells import Cell
from widthwise.sweep.schema import Science
from widthwise.sweep.sources import source_from_json

app = typer.Typer(rich_markup_mode=None)
logger = logging.getLogger("widthwise")


@app.callback()
def start(
    context: typer.Context, results: Annotated[Path, typer.Option()], log: Annotated[Path, typer.Option()]
) -> None:
    with explaining_write_errors(log):
        log.parent.mkdir(parents=True, exist_ok=True)
        handlers: list[logging.Handler] = [logging.FileHandler(log), logging.StreamHandler(sys.stderr)]
    for handler in handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logging.raiseExceptions = False  # on a full disk the log fails too, and would bury the real error
    context.obj = Store(results)


@contextmanager
def _logging_errors(context: typer.Context) -> Iterator[Store]:
    """A failed job's last log line holds " error: " and the cause, which `status` shows."""
    try:
        with setting_damage_aside(context.obj):
            yield context.obj
    except Exception as error:
        if not isinstance(error, WidthwiseError):
            logger.exception("unexpected failure")
        logger.error("error: %s", error)
        raise typer.Exit(1) from None


@app.command()
def datasets(context: typer.Context, source: str, span: str) -> None:
    from widthwise.jobs.datasets import make_datasets

    with _logging_errors(context) as store:
        make_datasets(store, source_from_json(json.loads(source)), Span.parse(span))


@app.command()
def table(context: typer.Context, name: str, sha256: str, entry: str) -> None:
    from widthwise.jobs.table import store_table

    with _logging_errors(context) as store:
        store_table(store, name, sha256, json.loads(entry))


@app.command()
def sample(
    context: typer.Context,
    cell: str,
    span: str,
    device: str = "cpu",
    checkpoint_every: str = "300s",
    threads: int = 1,
) -> None:
    from widthwise.jobs.sample import SamplingJob

    with _logging_errors(context) as store:
        seconds = float(checkpoint_every.removesuffix("s"))
        SamplingJob(store, Cell.from_json(json.loads(cell)), Span.parse(span), device, seconds, threads).run()


@app.command()
def score(context: typer.Context, cell: str, span: str) -> None:
    from widthwise.jobs.score import score_block

    with _logging_errors(context) as store:
        score_block(store, Cell.from_json(json.loads(cell)), Span.parse(span))


@app.command()
def summary(context: typer.Context, path: Path, kind: str, settings: str) -> None:
    from widthwise.jobs.summary import make_summary

    with _logging_errors(context) as store:
        make_summary(store, path, kind, json.loads(settings))


@app.command()
def tables(context: typer.Context, name: str, science: str) -> None:
    from widthwise.jobs.tables import make_tables

    with _logging_errors(context) as store:
        config = Science.model_validate_json(science)
        make_tables(store, RunPaths(store.results / name), config, stored_blocks(config, store))


@app.command()
def figure(context: typer.Context, name: str, science: str, figure: str) -> None:
    from widthwise.jobs.figure import make_figure

    with _logging_errors(context) as store:
        make_figure(store, RunPaths(store.results / name), Science.model_validate_json(science), figure)
