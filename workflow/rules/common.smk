# The checked config, its blocks, and the look-ups that rules share.

import atexit
import json
import os
import re
import shlex
import sys
from functools import cache
from pathlib import Path

from widthwise.cells.sources import TableSource
from widthwise.cells.span import Span
from widthwise.errors import WidthwiseError
from widthwise.layout import SNAKEFILE, caption_file, import_path
from widthwise.plugins.loading import PLUGINS_VARIABLE
from widthwise.samplers.registry import SAMPLERS
from widthwise.store.layout import RunPaths, Store, receipt_of
from widthwise.store.locks import Lock
from widthwise.studies.registry import FIGURES
from widthwise.sweep.batches import SAMPLING, SCORING, Batch
from widthwise.sweep.blocks import expects_gpu, plan_blocks
from widthwise.sweep.cluster.mends import mend_slurm, share_overrides
from widthwise.sweep.loading import as_typed, load_config, read_layer, refuse_repeated_flags
from widthwise.sweep.monitor.console import Console
from widthwise.sweep.packs import Pack, plan_packs
from widthwise.sweep.planning import plan_figures, plan_summaries, table_captions
from widthwise.sweep.preflight import preflight
from widthwise.sweep.project import note_project
from widthwise.sweep.resources import (
    cpu_sampling_is_small,
    pack_request,
    placement,
    sampling_request,
    scoring_is_small,
    scoring_request,
    splitting_is_small,
    splitting_request,
    summaries_are_small,
    summary_request,
)
from widthwise.sweep.versions import figure_version, page_version, scoring_version, tables_version

try:
    refuse_repeated_flags(sys.argv)
    # Read here, not from Snakemake's merge of them, so that an error can name its file.
    LAYERS = [read_layer(Path(os.path.relpath(path))) for path in workflow.overwrite_configfiles or []]
    LAYERS.append(
        ("--config", as_typed(workflow.config_settings.config, workflow.config_settings.config_args))
    )
    CONFIG = load_config(Path(workflow.basedir), LAYERS)
    STORE = Store(Path(CONFIG.results).expanduser())
    BLOCKS = plan_blocks(CONFIG, STORE)
except WidthwiseError as error:
    raise WorkflowError(str(error)) from None


class Planned(dict):
    """A Slurm job plans the sweep again, and finds other names if the config or a plugin was edited."""

    def __missing__(self, name):
        raise WorkflowError(
            f"{name} is not in the plan. If a config or plugin changed during the run, run the same command again."
        )


RUN = RunPaths(STORE.results / CONFIG.name)
CELLS = Planned({block.cell.name: block.cell for block in BLOCKS})
SOURCES = Planned({cell.source.name: cell.source for cell in CELLS.values()})
REAL_TABLES = {source.table: source for source in SOURCES.values() if isinstance(source, TableSource)}
SUMMARIES = Planned({summary.place: summary for summary in plan_summaries(CONFIG, BLOCKS)})
BLOCK = STORE.block("{cell}", "{span}")
TABLE_CAPTIONS = {RUN.table(name): caption for name, caption in table_captions(CONFIG).items()}
TABLES = list(TABLE_CAPTIONS)
DRAWN = plan_figures(CONFIG)
SCORING_VERSION = scoring_version()
FIGURE_STAMPS = {figure: RUN.stamp(figure, figure_version(CONFIG, figure)) for figure in DRAWN}
PAGE_VERSION = page_version(CONFIG)
SAMPLES_LOCALLY, SCORES_LOCALLY = cpu_sampling_is_small(BLOCKS), scoring_is_small(BLOCKS)
SCRATCH = Path(".snakemake", "widthwise")
# Only what decides the results, so that no change of device or resources reruns a rule.
SCIENCE = json.dumps(CONFIG.science())
CPU_ENV = os.path.join(workflow.basedir, "envs", "cpu.yaml")
# The package's own, since a folder that an earlier release laid out lacks libraries that some rules need.
PACKAGE_ENV = str((SNAKEFILE.parent / "envs" / "cpu.yaml").resolve())
SAMPLING_ENV = CPU_ENV if CONFIG.device == "cpu" else os.path.join(workflow.basedir, "envs", "cuda.yaml")

mend_slurm(workflow, SCRATCH)
CONSOLE = Console.install(workflow, CONFIG, STORE)


def manifest(rule_name):
    return SCRATCH / "packs" / f"{rule_name}.json"


def quick_cells(stage):
    """A command that picks jobs by this stage's rule, or that forces every job, gets no batches."""
    words = {word.rpartition("=")[2] for word in sys.argv}
    return set() if words & {stage.rule, "--forceall", "-F"} else stage.quick_cells(BLOCKS)


def unfinished_batches(stage, output_of):
    quick = [block for block in BLOCKS if block.cell.name in BATCHED[stage]]
    return stage.batch_up(block for block in quick if not output_of(STORE.paths_of(block)).exists())


def named_bundles(kind, pattern):
    """A job's command line names its rule."""
    paths = [manifest(word) for word in set(sys.argv) if re.fullmatch(pattern, word)]
    return [kind.read(path) for path in paths if path.exists()]


if workflow.is_main_process:
    PACKS = plan_packs(CONFIG, STORE, BLOCKS)
    BATCHED = {stage: quick_cells(stage) for stage in (SAMPLING, SCORING)}
    BATCHES = {
        SAMPLING: unfinished_batches(SAMPLING, lambda paths: paths.receipt),
        SCORING: unfinished_batches(SCORING, lambda paths: paths.scores(SCORING_VERSION)),
    }
else:
    PACKS = named_bundles(Pack, r"sample_\w+_w\d+_[0-9a-f]+")
    BATCHES = {stage: named_bundles(Batch, f"{stage.name}_batch_[0-9a-f]+") for stage in (SAMPLING, SCORING)}
    BATCHED = {
        stage: {cell.name for batch in own for cell, _ in batch.blocks} for stage, own in BATCHES.items()
    }
share_overrides(workflow, "sample", [pack.name for pack in PACKS])
for stage, batches in BATCHES.items():
    share_overrides(workflow, stage.rule, [batch.name(stage) for batch in batches])

# Jobs run the package that planned them: by Snakemake's own Python, or by a conda environment's.
if any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method):
    SET_UP = f"export PYTHONPATH={shlex.quote(str(import_path(SCRATCH)))}"
else:
    SET_UP = f"export PATH={shlex.quote(os.path.dirname(sys.executable))}:$PATH"
SET_UP += f" {PLUGINS_VARIABLE}={shlex.quote(json.dumps(CONFIG.plugins))}"
shell.prefix(f"set -euo pipefail; {SET_UP}; ".replace("{", "{{").replace("}", "}}"))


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
    return [STORE.paths_of(block).receipt, *dataset_receipts(block.cell, block.span)] if block else []


def summary_settings(wildcards):
    summary = SUMMARIES[wildcards.folder, wildcards.summary]
    return [summary.kind.name, json.dumps(summary.settings)]


def cells_of_samplers(can_use_gpu):
    """Returns a pattern for the names of these samplers' cells, apart from those that are left to packs."""
    names = [
        name
        for name, sampler in SAMPLERS.items()
        if sampler.can_use_gpu == can_use_gpu
        if not (workflow.is_main_process and sampler.packs(CONFIG.engine, expects_gpu(CONFIG)))
    ]
    return rf"[^/]+_({'|'.join(names)})_[0-9a-f]+"


def unbatched(stage, pattern):
    """Narrows a pattern for the names of cells, so that this stage's own rule leaves the batches alone."""
    names = "|".join(map(re.escape, sorted(BATCHED[stage])))
    return f"(?!(?:{names})/){pattern}" if names else pattern


def dataset_receipts_of(bundle):
    return sorted({path for cell, span in bundle.blocks for path in dataset_receipts(cell, span)})


def figure_files(figure):
    return [RUN.figure(name, ending) for name in DRAWN[figure] for ending in ("png", "pdf", "csv")]


RECEIPTS = sorted({receipt for block in BLOCKS for receipt in dataset_receipts(block.cell, block.span)})
RECEIPTS += [receipt_of(STORE.table(name)) for name in REAL_TABLES]
RECEIPTS += [STORE.paths_of(block).receipt for block in BLOCKS]
SCORES = [STORE.paths_of(block).scores(SCORING_VERSION) for block in BLOCKS]
SCORES += [STORE.summary(*place) for place in SUMMARIES]


def requested(request, *more):
    """Makes Snakemake's function for each resource from one function that gives all of a job's."""
    once = cache(lambda attempt, *wildcards: request(attempt, **dict(wildcards)))

    def for_key(key):
        return lambda wildcards, attempt: once(attempt, *wildcards.items())[key]

    return {key: for_key(key) for key in ["runtime", "mem_mb", *placement(CONFIG), *more]}


def sampling_resources(request):
    # Snakemake reruns a rule whose params change, but not one whose resources do.
    return requested(request, "gpu", "gpu_model") | {
        "device": CONFIG.device,
        "engine": CONFIG.engine,
        "checkpoint_seconds": f"{CONFIG.checkpoint_seconds:g}s",
    }


def for_sampling(attempt, cell, span):
    return sampling_request(CONFIG, STORE, ((CELLS[cell], Span.parse(span)),), attempt)


def for_pack(pack):
    return lambda attempt: pack_request(CONFIG, STORE, pack, attempt)


def for_sampling_batch(batch):
    return lambda attempt: sampling_request(CONFIG, STORE, batch.blocks, attempt)


def for_scoring_batch(batch):
    return lambda attempt: scoring_request(CONFIG, batch.blocks, attempt)


def for_scoring(attempt, cell, span):
    return scoring_request(CONFIG, ((CELLS[cell], Span.parse(span)),), attempt)


def for_splitting(attempt, source, span):
    return splitting_request(CONFIG, SOURCES[source], attempt)


def for_summary(attempt, folder, summary):
    return summary_request(CONFIG, SUMMARIES[folder, summary], attempt)


def lock_run():
    """Stands in for Snakemake's lock, which outlives a killed run; this one lapses with it."""
    lock = Lock(RUN.lock)
    try:
        if not lock.acquire():
            raise WidthwiseError(f"{lock.holder()} is already running {CONFIG.name}; wait for it or stop it")
    except WidthwiseError as error:
        raise WorkflowError(str(error)) from None
    atexit.register(lock.release)
    note_project(Path(workflow.basedir))


def drop_default_rate_limit():
    """Snakemake's limiter adds a repeating timer with every job, and a few hundred of those take a core.

    Its default of 100 jobs a second is never reached, so only a user's own limit is kept.
    """
    limiter = getattr(workflow.scheduler, "job_rate_limiter", None)
    if limiter and (limiter.max_jobs, limiter.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def check_before_any_job():
    try:
        for note in preflight(CONFIG):
            logger.warning(note)
    except WidthwiseError as error:
        raise WorkflowError(str(error)) from None


def start_console(logs):
    if CONSOLE:
        CONSOLE.start(workflow.cores if workflow.local_exec else None, logs)


def finish_console():
    if CONSOLE:
        CONSOLE.finish()


def finish_other_studies():
    """The tables wait for every fit, so Snakemake alone would let one failed download hold up all figures."""
    if all(STORE.table(name).exists() for name in REAL_TABLES):
        return
    from widthwise.sweep.monitor.partial import draw_without_missing_tables

    if errors := draw_without_missing_tables(CONFIG, STORE):
        print(*errors, f"The other studies are finished, in {RUN.root}.", sep="\n", file=sys.stderr)
