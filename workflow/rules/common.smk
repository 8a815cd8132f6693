# The checked config, its blocks, and the look-ups that rules share.

import atexit
import json
import os
import shlex
import sys
from functools import cache
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from widthwise.errors import WidthwiseError
from widthwise.figures.catalog import FIGURES, table_names
from widthwise.layout import import_path
from widthwise.store.claims import Claim
from widthwise.store.layout import RunPaths, Span, Store, receipt_of
from widthwise.sweep.blocks import plan_blocks
from widthwise.sweep.loading import load_config, own_tables, read_layer, refuse_repeated_flags
from widthwise.sweep.resources import (
    cpu_sampling_is_small,
    sampling_request,
    scoring_is_small,
    scoring_request,
    splitting_is_small,
    splitting_request,
    summaries_are_small,
    summary_request,
)
from widthwise.sweep.sources import TableSource
from widthwise.sweep.summaries import plan_summaries
from widthwise.sweep.versions import figure_version, scoring_version, tables_version

try:
    refuse_repeated_flags(sys.argv)
    # Read here, not from Snakemake's merge of them, so that an error can name its file.
    LAYERS = [read_layer(Path(os.path.relpath(path))) for path in workflow.overwrite_configfiles or []]
    LAYERS.append(("--config", workflow.config_settings.config))
    CONFIG = load_config(Path(workflow.basedir), LAYERS)
    STORE = Store(Path(CONFIG.results).expanduser())
    BLOCKS = plan_blocks(CONFIG, STORE)
except WidthwiseError as error:
    raise WorkflowError(str(error)) from None

RUN = RunPaths(STORE.results / CONFIG.name)
CELLS = {block.cell.name: block.cell for block in BLOCKS}
SOURCES = {cell.source.name: cell.source for cell in CELLS.values()}
REAL_TABLES = {source.table: source for source in SOURCES.values() if isinstance(source, TableSource)}
SUMMARIES = {summary.place: summary for summary in plan_summaries(CONFIG, BLOCKS)}
BLOCK = STORE.block("{cell}", "{span}")
TABLES = [RUN.table(name) for name in table_names(CONFIG)]
# Only what decides the results, so that no change of device or resources reruns a rule.
SCIENCE = json.dumps(CONFIG.science())
CPU_ENV = os.path.join(workflow.basedir, "envs", "cpu.yaml")
SAMPLING_ENV = CPU_ENV if CONFIG.device == "cpu" else os.path.join(workflow.basedir, "envs", "cuda.yaml")

# Jobs run the package that planned them: by Snakemake's own Python, or by a conda environment's.
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    SET_UP = f"export PYTHONPATH={shlex.quote(str(import_path(Path('.snakemake', 'widthwise'))))}"
else:
    SET_UP = f"export PATH={shlex.quote(os.path.dirname(sys.executable))}:$PATH"
shell.prefix(f"set -euo pipefail; {SET_UP}; ")


wildcard_constraints:
    cell=r"[^/]+",
    source=r"[^/]+",
    span=r"\d+-\d+",
    table=r"[^/]+",
    folder=r"[^/]+",
    summary=r"[^/]+",


def results_folder(wildcards):
    return str(STORE.results)


def run_name(wildcards):
    return CONFIG.name


def science(wildcards):
    return SCIENCE


def source_settings(wildcards):
    return json.dumps(SOURCES[wildcards.source].to_json())


def cell_settings(wildcards):
    return json.dumps(CELLS[wildcards.cell].to_json())


def dataset_receipts(cell, span):
    return [receipt_of(STORE.datasets(cell.source.name, part)) for part in cell.source.files(span)]


def block_datasets(wildcards):
    return dataset_receipts(CELLS[wildcards.cell], Span.parse(wildcards.span))


def table_receipt(wildcards):
    return receipt_of(STORE.table(SOURCES[wildcards.source].table))


def table_settings(wildcards):
    source = REAL_TABLES[wildcards.table]
    entry = CONFIG.real_data.by_name[source.generator]
    return [source.sha256, json.dumps(entry if isinstance(entry, str) else entry.model_dump())]


def summary_inputs(wildcards):
    block = SUMMARIES[wildcards.folder, wildcards.summary].block
    return [block.paths(STORE).receipt, *dataset_receipts(block.cell, block.span)] if block else []


def summary_settings(wildcards):
    summary = SUMMARIES[wildcards.folder, wildcards.summary]
    return [summary.kind, json.dumps(summary.settings)]


def figure_files(figure):
    names = FIGURES[figure].files(CONFIG)
    return [RUN.figure(name, ending) for name in names for ending in ("png", "pdf", "csv")]


DRAWN = [figure for figure in FIGURES if figure_files(figure)]
RECEIPTS = sorted({receipt for block in BLOCKS for receipt in dataset_receipts(block.cell, block.span)})
RECEIPTS += [receipt_of(STORE.table(name)) for name in REAL_TABLES]
RECEIPTS += [block.paths(STORE).receipt for block in BLOCKS]
SCORES = [block.paths(STORE).scores(scoring_version()) for block in BLOCKS]
SCORES += [summary.path(STORE) for summary in SUMMARIES.values()]


def requested(request):
    """Makes Snakemake's function for each resource from one that gives all of a job's."""
    once = cache(lambda attempt, *wildcards: request(attempt, **dict(wildcards)))
    return lambda key: lambda wildcards, attempt: once(attempt, *wildcards.items())[key]


@requested
def for_sampling(attempt, cell, span):
    return sampling_request(CONFIG, STORE, CELLS[cell], Span.parse(span), attempt)


@requested
def for_scoring(attempt, cell, span):
    return scoring_request(CONFIG, CELLS[cell], Span.parse(span), attempt)


@requested
def for_splitting(attempt, source, span):
    return splitting_request(CONFIG, SOURCES[source], attempt)


@requested
def for_summary(attempt, folder, summary):
    return summary_request(CONFIG, SUMMARIES[folder, summary], attempt)


def claim_run():
    """Stands in for Snakemake's lock, which outlives a killed run; this claim lapses with it."""
    claim = Claim(RUN.claim)
    try:
        if not claim.acquire():
            raise WidthwiseError(f"{claim.holder()} is already running {CONFIG.name}; wait for it or stop it")
    except WidthwiseError as error:
        raise WorkflowError(str(error)) from None
    atexit.register(claim.release)


def drop_default_rate_limit():
    """Snakemake's limiter adds a repeating timer with every job, and a few hundred of those take a core.

    Its default of 100 jobs a second is never reached, so only a user's own limit is kept.
    """
    limiter = getattr(workflow.scheduler, "job_rate_limiter", None)
    if limiter and (limiter.max_jobs, limiter.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def report_own_tables():
    for name, columns in own_tables(CONFIG).items():
        for note in columns.notes:
            logger.warning(f"table {name}: {note}")


def finish_other_studies():
    """The tables wait for every fit, so Snakemake alone would let one failed download hold up all figures."""
    if all(STORE.table(name).exists() for name in REAL_TABLES):
        return
    from widthwise.monitor.partial import draw_without_missing_tables

    if errors := draw_without_missing_tables(CONFIG, STORE):
        print(*errors, f"The other studies are finished, in {RUN.root}.", sep="\n", file=sys.stderr)
