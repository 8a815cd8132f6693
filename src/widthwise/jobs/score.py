"""The rule that scores a block."""

import logging
import math
from typing import Any

import numpy as np

from widthwise.analysis.scores import score_fit
from widthwise.data.synthetic import Dataset
from widthwise.errors import WidthwiseError
from widthwise.samplers.interface import Fit
from widthwise.store.datasets import read_datasets
from widthwise.store.files import write_json
from widthwise.store.layout import Span, Store
from widthwise.store.posteriors import PosteriorFile
from widthwise.store.provenance import begin_record, finished
from widthwise.sweep.cells import Cell
from widthwise.sweep.versions import scoring_version

log = logging.getLogger(__name__)


def score_block(store: Store, cell: Cell, span: Span) -> None:
    record, paths, rows = begin_record(), store.block(cell.name, span), []
    datasets, dataset_links = read_datasets(store, cell.source, span)
    with PosteriorFile(paths.posterior) as stored:
        stored.expect(cell.to_json(), span.datasets)
        for number, dataset in datasets.items():
            problem = stored.problem(number)
            # Allows for a lost dataset file that was drawn again with other rounding.
            if not np.allclose(problem.y, dataset.y_train, rtol=0, atol=1e-3 * cell.prior.noise_sd):
                raise WidthwiseError(
                    f"{paths.posterior} was sampled on other data than the store now holds; restore the "
                    "original dataset file, or delete this file and run `widthwise status --verify`"
                )
            rows.append({"dataset": number, "seed": problem.seed} | _row(cell, stored.fit(number), dataset))
        posterior_link = {"path": store.relative(paths.posterior), "sha256": stored.sha256}
    content = {
        "posterior": posterior_link,
        "datasets": dataset_links,
        "provenance": finished(record),
        "fits": rows,
    }
    write_json(paths.scores(scoring_version()), content)
    log.info("%s/%s: scored %d fits", cell.name, span, len(rows))


def _row(cell: Cell, fit: Fit, dataset: Dataset) -> dict[str, Any]:
    failure, scores = fit.failure, {}
    if not failure:
        try:
            scores = score_fit(cell.network, cell.prior, fit, dataset)
        except (np.linalg.LinAlgError, WidthwiseError) as error:
            failure = f"scoring failed: {error}"
        if not all(map(math.isfinite, scores.values())):
            failure = "scoring failed: a score is not finite"
    if failure:
        return {"status": "failed", "converged": False, "failure": failure}
    numbers = scores | {"rhat": fit.rhat, "ess": fit.ess} | fit.statistics
    # JSON has no NaN or infinity; as text they still parse as floats.
    portable = {name: value if math.isfinite(value) else str(value) for name, value in numbers.items()}
    return {"status": "ok", "converged": fit.converged} | portable
