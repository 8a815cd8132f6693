"""The rule that scores a pack of blocks."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from widthwise.cells.cell import Cell
from widthwise.cells.sources import Source
from widthwise.cells.span import Span
from widthwise.data.benchmarks import BENCHMARKS
from widthwise.data.splits import SplitDataset
from widthwise.errors import WidthwiseError
from widthwise.fitting.baselines import Baselines, scores_against_limit
from widthwise.fitting.scoring import Task, score_network
from widthwise.fitting.stored import open_block
from widthwise.models.activations import activation_named
from widthwise.models.model import Model
from widthwise.models.predictive import Conditionals
from widthwise.samplers.interface import Fit
from widthwise.store.files import write_json
from widthwise.store.layout import Store
from widthwise.store.provenance import begin_record, finished
from widthwise.sweep.costs import predicting_seconds_per_fit

log = logging.getLogger(__name__)

_COMPILED_FROM_SECONDS = 3  # of scoring by NumPy; loading compiled code takes about one


def score_pack(store: Store, blocks: Sequence[tuple[Cell, Span]], version: str) -> None:
    """Scores blocks of one source, which share each dataset's baselines."""
    known: dict[int, Baselines] = {}
    for cell, span in blocks:
        score_block(store, cell, span, version, known if len(blocks) > 1 else None)


def score_block(
    store: Store, cell: Cell, span: Span, version: str, known: dict[int, Baselines] | None = None
) -> None:
    """`version` is this code's fingerprint, which names the file of scores."""
    record, rows = begin_record(), []
    activation_named(
        cell.network.activation, cell.network.plugin
    )  # a missing plugin fails the job, not a fit
    batches, is_synthetic = compiled_if_it_pays(cell, len(span.datasets)), isinstance(cell.source, Source)
    with open_block(store, cell, span) as block:
        for number, dataset, problem, fit in block.fits(span.datasets):
            task = _scored_part(cell, dataset)
            baselines = Baselines(
                task, is_synthetic, None if is_synthetic else store.limits(cell.source.name)
            )
            if known is not None:
                baselines = known.setdefault(number, baselines)
            row = _row(cell, problem.model, fit, baselines, batches)
            if (copies := len(dataset.y_test) - len(task.y_test)) and row["status"] == "ok":
                row["copied_share"] = copies / len(dataset.y_test)
                row["nll_with_copies"] = score_network(problem.model, fit, dataset, batches).nll
            rows.append({"dataset": number, "seed": problem.seed} | row)
    content = {
        "posterior": block.posterior_link,
        "datasets": block.dataset_links,
        "provenance": finished(record),
        "fits": rows,
    }
    write_json(store.block(cell.name, span).scores(version), content)
    log.info("%s/%s: scored %d fits", cell.name, span, len(rows))


def _scored_part(cell: Cell, dataset: Task) -> Task:
    """A benchmark keeps copies for the literature's splits. A user's table loses them when it is read."""
    is_benchmark = cell.source.generator in BENCHMARKS
    return dataset.without_copies() if is_benchmark and isinstance(dataset, SplitDataset) else dataset


def compiled_if_it_pays(cell: Cell, fits: int) -> Conditionals | None:
    if fits * predicting_seconds_per_fit(cell) < _COMPILED_FROM_SECONDS:
        return None
    from widthwise.samplers.conditionals import conditionals

    return conditionals


def _row(
    cell: Cell, model: Model, fit: Fit, baselines: Baselines, batches: Conditionals | None
) -> dict[str, Any]:
    failure, scores = fit.failure, {}
    if not failure:
        try:
            scores = scores_against_limit(model, fit, baselines, batches, cell.has_ladder)
        except (np.linalg.LinAlgError, WidthwiseError) as error:
            failure = f"scoring failed: {error}"
        if not all(map(math.isfinite, scores.values())):
            failure = "scoring failed: a score is not finite"
    if failure:
        return {"status": "failed", "converged": False, "failure": failure}
    numbers = fit.statistics | scores | {"rhat": fit.rhat, "ess": fit.ess}
    if cell.prior is None:
        numbers |= {f"selected_{name}": value for name, value in model.hyperparameters.items()}
    # JSON has no NaN or infinity; as text they still parse as floats.
    portable = {name: value if math.isfinite(value) else str(value) for name, value in numbers.items()}
    return {"status": "ok", "converged": fit.converged} | portable
