"""The rule that merges stored scores and summaries into a run's tables. It reads no posterior."""

from collections import Counter
from typing import Any

import pandas as pd

from widthwise.analysis.claims import Evidence, claim_tables
from widthwise.analysis.curves import CELL_COLUMNS, width_curves
from widthwise.analysis.likelihood import likelihood_table
from widthwise.analysis.mismatch import mismatch_table
from widthwise.analysis.spectra import spectra_table
from widthwise.errors import WidthwiseError
from widthwise.figures.catalog import FIGURES, table_names
from widthwise.jobs.study_tables import Summaries
from widthwise.store.files import DamagedFile, read_json, write_bytes
from widthwise.store.layout import RunPaths, Store
from widthwise.store.provenance import begin_record, finished
from widthwise.store.records import keep_record, remove_outputs, write_stamp
from widthwise.sweep.blocks import Block, blocks_by_study
from widthwise.sweep.cells import expand_cells
from widthwise.sweep.schema import Science
from widthwise.sweep.summaries import plan_summaries
from widthwise.sweep.versions import scoring_version, tables_version

_SCORES = ["nll", "nll_draws", "mse", "delta_nll", "delta_mse", "rhat", "ess"]
_EXTRAS = [
    "nll_quarter",
    "nngp_nll",
    "nngp_mse",
    "nngp_log_evidence",
    "log_evidence",
    "log_evidence_se",
    "sweeps",
]
_OF_SOME_STUDIES = [
    "delta_nll_own",
    "delta_mse_own",
    "selected_weight_variance",
    "selected_bias_variance",
    "selected_noise_sd",
]
_FIT_COLUMNS = [
    *CELL_COLUMNS,
    *["dataset", "status", *_SCORES, "converged", "divergences", "max_depth_share"],
    *[*_EXTRAS, "matched", "seed", "failure", "posterior", *_OF_SOME_STUDIES],
]


def make_tables(store: Store, run: RunPaths, config: Science, blocks: list[Block]) -> None:
    """`blocks` are all of the config's, or for partial tables those that are finished."""
    record, frames, links = begin_record(), [pd.DataFrame(columns=_FIT_COLUMNS)] * (not blocks), {}
    for block in blocks_by_study(config, blocks):
        rows, link = _read_scores(store, block)
        frames.append(pd.DataFrame(rows, columns=_FIT_COLUMNS))
        links[link["path"]] = link
    fits = pd.concat(frames, ignore_index=True)
    numbers = [*_SCORES, *_EXTRAS, *_OF_SOME_STUDIES, *CELL_COLUMNS[2:4], "weight_variance", "bias_variance"]
    fits = fits.astype(dict.fromkeys(numbers, float) | {"converged": bool, "matched": bool})
    fits["divergences"] = fits["divergences"].astype(float).astype("Int64")
    summaries = Summaries(store, config, plan_summaries(config, blocks))
    planned: Counter[str] = Counter()
    for cell in expand_cells(config):
        planned[cell.study] += cell.datasets
    tables = _all_tables(config, fits, summaries, planned)

    for stage in ["tables", *(figure for figure, kind in FIGURES.items() if not kind.files(config))]:
        remove_outputs(store, run, stage)
    outputs = {
        store.relative(run.table(name)): write_bytes(run.table(name), table.to_csv(index=False).encode())
        for name, table in tables.items()
    }
    content = {
        "kind": "tables",
        "outputs": outputs,
        "config": keep_record(store, run, {"kind": "config", "config": config.science()}),
        "scores": list(links.values()),
        "summaries": list(summaries.links.values()),
        "fits": len(fits),
        "planned_fits": planned.total(),
        "fits_by_study": {
            study: [int((fits["study"] == study).sum()), count] for study, count in planned.items()
        },
        "provenance": finished(record),
    }
    write_stamp(run, "tables", tables_version(config), keep_record(store, run, content))


def _all_tables(
    config: Science, fits: pd.DataFrame, summaries: Summaries, planned: Counter[str]
) -> dict[str, pd.DataFrame]:
    curves, likelihoods, spectra = (
        width_curves(fits),
        list(summaries.likelihoods()),
        list(summaries.spectra()),
    )
    mismatch = mismatch_table(curves, config.data.grid_points, config.data.noise_sd)
    claims = claim_tables(Evidence(fits, mismatch, likelihoods, spectra), planned)
    makers = {
        "data_likelihood": lambda: likelihood_table(likelihoods),
        "spectra": lambda: spectra_table(spectra),
        "filtered_draws": summaries.function_draws,
        "gp_correspondence": summaries.layers,
    }
    made = {"fits": fits, "width_curves": curves, "mismatch": mismatch} | claims
    return {name: made[name] if name in made else makers[name]() for name in table_names(config)}


def _read_scores(store: Store, block: Block) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    paths = block.paths(store)
    path = paths.scores(scoring_version())
    scores, sha256 = read_json(path)
    if scores["posterior"]["path"] != store.relative(paths.posterior):
        raise DamagedFile(path, "misplaced: it scores another block")
    if scores["posterior"]["sha256"] != read_json(paths.receipt)[0]["sha256"]:
        raise DamagedFile(path, "out of date: its block has been sampled again")
    shared = block.cell.columns | {"matched": block.cell.matched, "posterior": scores["posterior"]["path"]}
    wanted = set(block.datasets)
    rows = [shared | row for row in scores["fits"] if row["dataset"] in wanted]
    if len(rows) != len(wanted):
        raise WidthwiseError(f"{path} lacks some of its block's fits; delete it and run again")
    return rows, {"path": store.relative(path), "sha256": sha256}
