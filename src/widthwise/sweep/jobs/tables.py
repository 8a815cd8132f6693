"""The rule that merges stored scores and summaries into a run's tables. It reads no posterior."""

import math
from collections import Counter
from functools import partial
from pkgutil import resolve_name

import pandas as pd

from widthwise.cells.cell import Block
from widthwise.cells.factors import columns_of
from widthwise.errors import WidthwiseError
from widthwise.models.priors import GaussianPrior
from widthwise.store.files import DamagedFile, read_json, write_bytes
from widthwise.store.kept import Arrays
from widthwise.store.layout import RunPaths, Store
from widthwise.store.plugins import plugin_record
from widthwise.store.provenance import begin_record, finished
from widthwise.store.records import announce_outputs, keep_record, remove_outputs, write_stamp
from widthwise.store.summaries import SummaryFile
from widthwise.studies.outputs import Summary
from widthwise.studies.registry import CLAIMS, FIGURES
from widthwise.studies.shared.claim_tables import claim_tables
from widthwise.studies.shared.evidence import Evidence
from widthwise.sweep.jobs.columns import FIT_COLUMNS, FIT_TYPES
from widthwise.sweep.planning import blocks_by_study, expand_cells, plan_summaries, study_tables
from widthwise.sweep.preflight import plugin_versions
from widthwise.sweep.schema import Science
from widthwise.sweep.versions import scoring_version, tables_version

Links = dict[str, dict[str, str]]  # to each file that was read, by its path


def make_tables(store: Store, run: RunPaths, config: Science, blocks: list[Block]) -> None:
    """`blocks` are all of the config's, or for partial tables those that are finished."""
    if plugin_versions(config) != config.plugin_versions:  # the blocks would then be another version's
        raise WidthwiseError("a plugin changed after the run began; run the same command again")
    plugins = [(kind, name) for kind, names in config.plugin_versions.items() for name in names]
    record, cells = begin_record(**plugin_record(store.plugins, store.results, plugins)), expand_cells(config)
    scores: Links = {}
    summaries: Links = {}
    frames = [_read_scores(store, scores, block) for block in blocks_by_study(cells, blocks)]
    fits = pd.concat(frames or [pd.DataFrame(columns=FIT_COLUMNS)], ignore_index=True).astype(FIT_TYPES)
    for variance in GaussianPrior.usual:  # these columns may hold `infer` among their numbers
        fits[variance] = fits[variance].map(lambda value: math.nan if value is None else value)
    planned: Counter[str] = Counter()
    for cell in cells:
        planned[cell.study] += cell.datasets

    evidence = Evidence(
        config, fits, plan_summaries(config, blocks), partial(_read_summary, store, summaries)
    )
    tables = {"fits": fits, "width_curves": evidence.curves} | claim_tables(CLAIMS, evidence, planned)
    tables |= {name: resolve_name(table.make)(evidence) for name, table in study_tables(config).items()}

    for stage in ["page", *FIGURES, "tables"]:  # every figure is of the old tables
        remove_outputs(store, run, stage)
    announce_outputs(store, run, "tables", map(run.table, tables))
    outputs = {
        store.relative(run.table(name)): write_bytes(run.table(name), table.to_csv(index=False).encode())
        for name, table in tables.items()
    }
    content = {
        "kind": "tables",
        "outputs": outputs,
        "config": keep_record(store, run, {"kind": "config", "config": config.science()}),
        "scores": list(scores.values()),
        "summaries": list(summaries.values()),
        "fits": len(fits),
        "planned_fits": planned.total(),
        "fits_by_study": {
            study: [int((fits["study"] == study).sum()), count] for study, count in planned.items()
        },
        "provenance": finished(record),
    }
    write_stamp(run, "tables", tables_version(config), keep_record(store, run, content))


def _read_summary(store: Store, links: Links, summary: Summary) -> Arrays:
    with SummaryFile(store.summary(*summary.place)) as stored:
        receipt = summary.block and read_json(store.paths_of(summary.block).receipt)[0]
        if receipt and stored.inputs[0]["sha256"] != receipt["sha256"]:
            raise DamagedFile(stored.path, "out of date: its block has been sampled again")
        links[store.relative(stored.path)] = {"path": store.relative(stored.path), "sha256": stored.sha256}
        return stored.arrays(summary.settings)


def _read_scores(store: Store, links: Links, block: Block) -> pd.DataFrame:
    paths = store.paths_of(block)
    path = paths.scores(scoring_version())
    scores, sha256 = read_json(path)
    if scores["posterior"]["path"] != store.relative(paths.posterior):
        raise DamagedFile(path, "misplaced: it scores another block")
    if scores["posterior"]["sha256"] != read_json(paths.receipt)[0]["sha256"]:
        raise DamagedFile(path, "out of date: its block has been sampled again")
    shared = columns_of(block.cell) | {
        "matched": block.cell.matched,
        "posterior": scores["posterior"]["path"],
    }
    wanted = set(block.datasets)
    rows = [shared | row for row in scores["fits"] if row["dataset"] in wanted]
    if len(rows) != len(wanted):
        raise WidthwiseError(f"{path} lacks some of its block's fits; delete it and run again")
    links[store.relative(path)] = {"path": store.relative(path), "sha256": sha256}
    return pd.DataFrame(rows, columns=FIT_COLUMNS)
