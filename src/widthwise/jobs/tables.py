"""The rule that merges stored scores into a run's tables. It reads no posterior."""

from typing import Any

import pandas as pd

from widthwise.analysis.curves import CELL_COLUMNS, width_curves
from widthwise.errors import WidthwiseError
from widthwise.store.files import DamagedFile, read_json, write_bytes
from widthwise.store.layout import RunPaths, Store
from widthwise.store.provenance import begin_record, finished
from widthwise.store.records import clear_stamps, keep_record, write_stamp
from widthwise.sweep.blocks import Block
from widthwise.sweep.cells import expand_cells
from widthwise.sweep.schema import Science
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
_FIT_COLUMNS = [
    *CELL_COLUMNS,
    *["dataset", "status", *_SCORES, "converged", "divergences", "max_depth_share"],
    *[*_EXTRAS, "matched", "seed", "failure", "posterior"],
]


def make_tables(store: Store, run: RunPaths, config: Science, blocks: list[Block]) -> None:
    """`blocks` are all of the config's, or for partial tables those that are finished."""
    record, frames, links = begin_record(), [], []
    for block in blocks:
        frame, link = _read_scores(store, block)
        frames.append(frame)
        links.append(link)
    fits = pd.concat(frames, ignore_index=True)
    fits = fits.astype(dict.fromkeys([*_SCORES, *_EXTRAS, "generator_bias_variance"], float))
    fits["divergences"] = fits["divergences"].astype(float).astype("Int64")

    planned = sum(cell.datasets for cell in expand_cells(config))
    outputs = {}
    clear_stamps(run, "tables")
    for name, table in {"fits": fits, "width_curves": width_curves(fits)}.items():
        outputs[store.relative(run.table(name))] = write_bytes(
            run.table(name), table.to_csv(index=False).encode()
        )
    content = {
        "kind": "tables",
        "outputs": outputs,
        "config": keep_record(store, run, {"kind": "config", "config": config.science()}),
        "scores": links,
        "fits": len(fits),
        "planned_fits": planned,
        "provenance": finished(record),
    }
    write_stamp(run, "tables", tables_version(config), keep_record(store, run, content))


def _read_scores(store: Store, block: Block) -> tuple[pd.DataFrame, dict[str, Any]]:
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
    return pd.DataFrame(rows, columns=_FIT_COLUMNS), {"path": store.relative(path), "sha256": sha256}
