"""From every model's scores on every split to the comparison's tables, record and answer."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from widthwise.comparison.answer import decide
from widthwise.comparison.candidate import Candidate
from widthwise.comparison.notes import notes_on
from widthwise.comparison.options import Options
from widthwise.comparison.result import Comparison
from widthwise.comparison.scoring import SUMMARY_COLUMNS, Scored, candidate_of, pooled_summary, score_nngp
from widthwise.comparison.trial import Trial, origins
from widthwise.models.model import Hyperparameters
from widthwise.reader.columns import Columns
from widthwise.samplers.sampler import Sampler


def conclude(
    tables: list[Columns],
    trials: list[Trial],
    scored: dict[float, list[Scored]],
    candidates: list[Candidate],
    failures: dict[int, str],
    options: Options,
    sampler: Sampler[Any],
) -> tuple[Comparison, pd.DataFrame]:
    """Also returns every model's test rows, with all that the plots need."""
    first, train_rows = trials[0].split, len(trials[0].split.train.y)
    # Hyperparameters from the user or from the grid can handicap the NNGP, and so inflate a win.
    best_nngp = None
    if options.given or options.to_select:
        best_nngp = candidate_of([score_nngp(trial.split, trial.best_nngp) for trial in trials], train_rows)
    answer = decide(candidates, not len(first.validation.y), best_nngp)

    failed = {"converged": False, "settled": False}
    summary = pd.DataFrame(
        [
            pooled_summary(scored[w]) if w in scored else failed | {"width": w}
            for w in (*options.widths, np.inf)
        ],
        columns=SUMMARY_COLUMNS,
    )
    by_split = [(number, one) for each in scored.values() for number, one in enumerate(each)]
    numbers = tables[1].rows if len(tables) > 1 else range(len(first.test.y))
    rows = pd.concat(
        [one.rows.assign(row=numbers, split=number) for number, one in by_split], ignore_index=True
    )
    files = {"train": tables[0], "validation": tables[0], "test": tables[-1]}
    parts = [
        {name: table.rows[getattr(t.split, name).rows].tolist() for name, table in files.items()}
        for t in trials
    ]
    run = {
        "files": {str(table.path): table.sha256 for table in tables},
        "target": tables[0].names[-1],
        "target_column": tables[0].target_column,
        "inputs": tables[0].names[:-1],
        "options": as_plain(asdict(options) | {"sampler": sampler.name}),
        "unused": tables[0].unused,
        "categories": tables[0].categories,
        "prior": {name: scored[np.inf][0].summary[name] for name in Hyperparameters._fields},
        "prior_origins": origins(options, sampler),
        "sampler_was_chosen": options.named_sampler is None,
        "target_mean": first.target_mean,
        "target_scale": first.target_scale,
        "run_lengths": {fit.cell.network.width: fit.cell.settings.model_dump() for fit in trials[0].fits},
        "answer": answer.to_json(),
        "rows": parts[0],
        **({"rows_by_split": parts} if len(trials) > 1 else {}),
    }
    notes = [note for table in tables for note in table.notes]
    comparison = Comparison(
        summary,
        rows[["width", "row", "mean", "sd", *(["split"] if len(trials) > 1 else [])]],
        run,
        failures,
        notes + notes_on(tables[0].names[:-1], trials[0], summary, options, sampler),
        answer,
        pd.DataFrame(
            [one.summary | {"split": number} for number, one in by_split], columns=["split", *SUMMARY_COLUMNS]
        ),
    )
    return comparison, rows


def as_plain(values: dict[str, Any]) -> dict[str, Any]:
    """Returns the values as JSON holds them, though a caller may have given NumPy's numbers."""
    return json.loads(json.dumps(values, default=lambda number: number.item()))
