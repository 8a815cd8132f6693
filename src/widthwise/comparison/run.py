"""`widthwise.compare`: the path, with networks of each width and their limit as its methods."""

import inspect
import os
from dataclasses import MISSING, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from widthwise.comparison import learned, notes, page
from widthwise.comparison.answer import decide, own_limit
from widthwise.comparison.contest import Contest
from widthwise.comparison.result import Comparison
from widthwise.comparison.summary import predictions, summary
from widthwise.errors import WidthwiseError
from widthwise.models.likelihoods import Categorical
from widthwise.models.model import Hyperparameters
from widthwise.reader.numbers import as_text
from widthwise.reader.options import Reading
from widthwise.remedies import Setting
from widthwise.samplers.sampler import Sampler
from widthwise.store.provenance import begin_record
from widthwise.tables.docstrings import describing_options
from widthwise.tables.folder import publish, run_record, working
from widthwise.tables.notes import cautions
from widthwise.tables.options import AUTO, Options
from widthwise.tables.path import Entry, Job
from widthwise.tables.progress import Progress
from widthwise.tables.rows import Source, read

_TABLES = (
    "summary.csv",
    "predictions.csv",
    "answer.csv",
    "splits.csv",
    "why.csv",
    "relevance.csv",
    "discounted.csv",
)
_FILES = (*page.FILES, *_TABLES)
_OF_READING = [each for each in fields(Reading) if each.name not in ("target", "classes", "max_rows")]
_OF_THE_PATH = [each for each in fields(Options) if each.default is not MISSING]


@describing_options(Options, Reading)
def compare(
    train: Source,
    test: Source | None = None,
    *,
    target: str | int,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    **options: Any,
) -> Comparison:
    """Cross-validates a network of each width, and a ladder of NNGPs, on a table. Says which to use and why.

    Parameters
    ----------
    train : DataFrame or path
        The table. Every column but the target is an input, unless it is dropped. A frame's index is ignored,
        True and False count as 1 and 0, and a column of pandas' `category` type is categorical.
    test : DataFrame or path, optional
        Test rows with the same columns. They measure the win, and the folds still choose the model.
    target : str or int
        The column to predict, by its name or by its number from 1. A target of labels is classified.
    out : path, optional
        The folder to write the results to. An interrupted run that is found there is resumed.
    progress : bool, default False
        Whether to report progress as it goes.
    baselines : list, optional
        Other models to score on the same folds: "linear", "matern", "ntk", or a dict of scikit-learn
        estimators by name. A clone of each estimator is fitted to a DataFrame in the table's own units, with
        a column per category. If its `predict` takes `return_std`, that sd counts as a new observation's;
        otherwise it is scored on RMSE alone. For labels it needs `predict_proba`. A folder holds no code, so
        an estimator is never recommended or loaded, but `result.model(name)` returns it.
    {options}

    Returns
    -------
    Comparison
        It has the `answer`, the tables of scores, and the fitted models.

    Examples
    --------
    >>> baselines = ["matern", {"forest": RandomForestRegressor()}]
    >>> result = widthwise.compare(frame, target="price", widths=[20, 100], baselines=baselines)
    >>> print(result)
    >>> mean, sd = result.model().predict(new_rows, return_std=True)
    """
    inspect.signature(compare).bind(train, target=target, **options)  # refuses an unknown keyword
    reading = Reading(
        target, **{each.name: options.pop(each.name) for each in _OF_READING if each.name in options}
    )
    return run(train, test, reading, Options(**options), None if out is None else Path(out), progress)


compare.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [
        *list(inspect.signature(compare).parameters.values())[:-1],
        *(
            inspect.Parameter(
                each.name, inspect.Parameter.KEYWORD_ONLY, default=each.default, annotation=each.type
            )
            for each in (*_OF_READING, *_OF_THE_PATH)
        ),
    ],
    return_annotation=Comparison,
)


def run(
    train: Source, test: Source | None, reading: Reading, options: Options, out: Path | None, progress: bool
) -> Comparison:
    began, are_classes = begin_record(), {AUTO: None, Categorical.name: True}.get(options.likelihood, False)
    rows, test_rows = read(train, test, replace(reading, classes=are_classes), options)
    options.suit(rows.are_classes)
    if test_rows and rows.are_classes and (unknown := test_rows.values[:, -1] < 0).any():
        table = test_rows.source
        assert table
        label = (table.labels or table.values[:, -1].tolist())[unknown.argmax()]
        raise WidthwiseError(
            f"{table.path} has the class {label!r}, which no training row has; check its spelling, or leave "
            "those rows out"
        )
    job = Job(rows, options, test_rows, out, Progress(progress))
    contest, early = Contest(job), job.notes
    if options.must_tune and options.to_infer:
        early.append(
            f"{contest.sampler.name} cannot infer hyperparameters, so the models get those that maximise the "
            f"NNGP's evidence. That favours the NNGP; with {Setting('sampler', 'auto')}, each model infers "
            "its own."
        )
    with working(job, _FILES, early):
        entries = contest.cross_validate()
        contest.fit_every_row()
        tested = predictions(entries)
        result = _concluded(job, entries, contest.sampler, tested, early)
        record = run_record(job, entries, reading, began)
        record["options"]["sampler"] = contest.sampler.name
        result.run.update(record)
        tables = result.summary, result.predictions, result.answer.table, result.splits
        as_written = map(_as_written, [*tables, result.why, result.relevance, result.discounted])
        publish(
            job,
            entries,
            _FILES,
            dict(zip(_TABLES, as_written, strict=True)),
            result.run,
            partial(page.write, result, tested),
        )
    return replace(result, render=partial(page.in_a_frame, result, tested))


def _as_written(table: pd.DataFrame) -> pd.DataFrame:
    ways = {"width": "{:g}".format} | dict.fromkeys(["input", "class", "predicted"], as_text)
    return table.assign(
        **{name: table[name].map(way, "ignore") for name, way in ways.items() if name in table}
    )


def _concluded(
    job: Job, entries: list[Entry], sampler: Sampler[Any], tested: pd.DataFrame, early: list[str]
) -> Comparison:
    options, nngp = job.options, own_limit(entries)
    assert nngp.model and nngp.held_out
    job.progress.stage = "Fitting the NNGPs to every row"
    scores, training, facts = summary(entries), nngp.model.training, nngp.model.predictor.facts
    models = {entry.method.name: entry.model for entry in entries if entry.model}
    relevance = learned.relevance(models.values())
    answer = decide(entries, " and ".join(str(Setting(name)) for name in sampler.longer), relevance)
    origins = dict.fromkeys(options.given, "given") | dict.fromkeys(options.to_select, "selected")
    origins |= dict.fromkeys(options.to_infer, "tuned" if options.must_tune else "inferred")
    held_out = nngp.scored.rows["row"].drop_duplicates().tolist()
    run = {
        "answer": answer.to_json(),
        "scored_on": "test file" if job.test else "folds",
        "folds": nngp.held_out.rows["fold"].nunique(),
        "rows": {"train": job.rows.numbers.tolist(), "test": held_out},
        "prior": {name: float(facts[name]) for name in Hyperparameters._fields if name in facts},
        "prior_origins": {name: origin for name, origin in origins.items() if name in facts},
        "likelihood": training.model.likelihood.name,
        "run_lengths": {
            e.method.name.removeprefix("width "): e.sampled.cell.settings.model_dump()
            for e in entries
            if e.sampled
        },
    }
    warned = cautions(job, nngp.model)
    by_split = pd.concat({n: summary(entries, n) for n in range(options.splits)}, names=["split"])
    of_classes = ["class", "predicted", *tested.filter(regex="^p_")] if job.rows.are_classes else []
    return Comparison(
        scores,
        tested.rename(columns={"observed": "class"})[
            [
                "width",
                "row",
                *(of_classes or ["mean", "sd"]),
                *(["split"] if options.splits > 1 else []),
                "fold",
                "model",
            ]
        ],
        by_split.reset_index("split").reset_index(drop=True),
        run,
        {int(entry.method.width): entry.failure for entry in entries if entry.failure},
        [
            *warned,
            *early,
            *notes.on_edges(
                [models[e.method.name] for e in entries if e.model and e.method.width > 0], options
            ),
            *notes.on_selection(training, options),
        ],
        warned,
        answer,
        relevance,
        learned.discounted(nngp.model, job.rows),
        models,
    )
