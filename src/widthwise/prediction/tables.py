"""`widthwise regress` and `widthwise classify`: the path, with the NNGP as its one method."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from widthwise.errors import WidthwiseError
from widthwise.models.likelihoods import GaussianNoise
from widthwise.reader.numbers import as_text
from widthwise.reader.options import Reading
from widthwise.store.provenance import begin_record
from widthwise.tables.folder import publish, run_record, working
from widthwise.tables.methods.classifier import IndicatorRegression
from widthwise.tables.methods.limit import Limit
from widthwise.tables.methods.method import Method
from widthwise.tables.methods.solved import MAX_ROWS, SELECTION_ROWS, SolvedLimit
from widthwise.tables.notes import cautions
from widthwise.tables.options import AUTO, Options
from widthwise.tables.path import Entry, Job
from widthwise.tables.progress import Progress
from widthwise.tables.rows import read

_PREDICTIONS = "predictions.csv"


def regress(train: Path, test: Path | None, reading: Reading, options: Options, out: Path) -> dict[str, Any]:
    """Returns what it writes to run.json."""
    job = _job(train, test, replace(reading, max_rows=MAX_ROWS), options, out)
    solved = SolvedLimit(options, job.progress)
    is_small = len(job.rows.values) <= SELECTION_ROWS and options.solving.solver == "auto"

    def conclude(entry: Entry) -> tuple[pd.DataFrame, dict[str, Any]]:
        assert entry.model
        rows, facts, solutions = entry.scored.rows, entry.model.predictor.facts, solved.solutions
        return rows[["row", "mean", "sd"]], {
            "nll": entry.scored.nll,
            "mse": float(rows["squared_error"].mean()),
            "prior": {name: facts[name] for name in entry.model.training.model.hyperparameters},
            "solver": solutions[0].solver if solutions else "integration",
            "converged": all(each.converged for each in solutions),
            "iterations": max((each.iterations for each in solutions), default=0),
            "error_bound": max((each.error_bound for each in solutions), default=0.0),
        }

    # The hyperprior that the integral needs is meant for standardised data.
    integrates = is_small and options.to_infer and options.standardize
    if options.likelihood == AUTO and not integrates:
        options.likelihood = GaussianNoise.name
    return _run(job, Limit(options) if integrates else solved, reading, conclude)


def classify(train: Path, test: Path | None, reading: Reading, options: Options, out: Path) -> dict[str, Any]:
    """Returns what it writes to run.json."""
    job = _job(train, test, replace(reading, classes=True), options, out)

    def conclude(entry: Entry) -> tuple[pd.DataFrame, dict[str, Any]]:
        table = job.tables[-1].source
        assert entry.model and table
        rows, fitted, notes = entry.scored.rows, entry.model.predictor, []
        truth = rows["row"].map(dict(zip(table.rows, table.labels, strict=True)))
        if (unseen := rows["nll"].isna()).all():
            raise WidthwiseError(
                "no test row has a class that a training row has; check the labels' spelling"
            )
        if unseen.any():
            notes.append(
                f"No training row has the class {truth[unseen].iloc[0]!r}. The {unseen.sum():,} test rows "
                "of such classes count as errors in the accuracy, and are left out of the log loss, which "
                "they would make infinite."
            )
        labels = {
            "row": rows["row"],
            "class": truth.map(as_text),
            "predicted": rows["predicted"].map(as_text),
        }
        return pd.DataFrame(labels).join(rows.filter(regex="^p_")), {
            "accuracy": float(rows["is_right"].mean()),
            "log_loss": entry.scored.nll,
            "prior": fitted.prior._asdict(),
            "link": fitted.link._asdict(),
            "cautions": notes,
        }

    return _run(job, IndicatorRegression(options), reading, conclude)


def _job(train: Path, test: Path | None, reading: Reading, options: Options, out: Path) -> Job:
    rows, test_rows = read(train, test, reading, options)
    return Job(rows, options, test_rows, out, Progress(True))


def _run(
    job: Job,
    method: Method,
    reading: Reading,
    conclude: Callable[[Entry], tuple[pd.DataFrame, dict[str, Any]]],
) -> dict[str, Any]:
    began = begin_record()
    (entry,) = entries = job.enter([method])
    with working(job, [_PREDICTIONS], job.notes):
        trials = [] if job.test else job.trials(job.options.folds)
        if trials:
            job.cross_validate(entries, trials)
        job.fit_every_row(entries)
        assert entry.model
        predictions, found = conclude(entry)
        found["cautions"] = cautions(job, entry.model) + found.get("cautions", [])
        seen = min((len(trial.training.y) for trial in trials), default=len(job.rows.values))
        found |= {"rows": {"train": seen, "test": len(predictions)}, "notes": job.notes + found["cautions"]}
        run = found | run_record(job, entries, reading, began)
        publish(job, entries, [_PREDICTIONS], {_PREDICTIONS: predictions}, run)
    return run
