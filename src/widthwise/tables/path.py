"""The middle of the path: dividing the rows, fitting each method, and scoring it on held-out rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from widthwise.data.scaling import check_target
from widthwise.data.splits import MIN_ROWS_TO_SPLIT, Fold, divide
from widthwise.errors import WidthwiseError
from widthwise.fitting.fitted import Fitted, Training, in_prose
from widthwise.fitting.stability import Standing
from widthwise.models.likelihoods import StudentNoise
from widthwise.models.threads import one_blas_thread
from widthwise.remedies import Setting
from widthwise.tables.methods.method import Method, Occasion
from widthwise.tables.options import FOLDS, Options
from widthwise.tables.progress import Progress
from widthwise.tables.rows import Rows, prepare
from widthwise.tables.sampling import TableFit, fit_all
from widthwise.tables.trust import Gap, Scored, standing, stays_ahead

_ALL_FOLDS_UP_TO, _ROWS_PER_FOLD = 5000, 3000


class Trial(NamedTuple):
    """Rows to learn from, and rows to be scored on."""

    training: Training
    values: np.ndarray  # the same rows, in their own units
    held_out: Rows | None
    split: int = 0
    fold: int | None = None  # None learns from every row


@dataclass(eq=False)
class Entry:
    """One method, and what the path has found of it so far."""

    method: Method
    held_out: Scored | None = None  # over the folds
    standing: Standing = field(default_factory=Standing)
    effort: int = 0  # with which the folds were sampled
    is_spent: bool = False  # whether its last fits all ran into their sampler's limit on work
    is_beaten: bool = False  # by a trusted network, so that no more is spent on it
    model: Fitted | None = None  # fitted to every row
    tested: Scored | None = None  # that model's score on the test file
    test_standing: Standing = field(default_factory=Standing)
    sampled: TableFit | None = None  # that model's draws
    failure: str = ""

    @property
    def scored(self) -> Scored:
        """The score that is reported: on the test file if there is one, and otherwise over the folds."""
        found = self.tested or self.held_out
        assert found
        return found


def best_limit(entries: Sequence[Entry]) -> Entry:
    """Returns the infinite-width model that is hardest to beat."""
    return min((entry for entry in entries if entry.method.is_limit), key=lambda entry: entry.scored.nll)


@dataclass(eq=False)
class Job:
    """Fits to one table. With `out`, draws are kept there and an interrupted job goes on from them."""

    rows: Rows
    options: Options
    test: Rows | None = None
    out: Path | None = None
    progress: Progress = field(default_factory=Progress)
    sampled: dict[str, TableFit] = field(default_factory=dict)  # every fit that was used, by its name
    robust: list[bool] = field(default_factory=list)  # whether each set of training rows got Student-t noise

    @property
    def tables(self) -> list[Rows]:
        return [self.rows, self.test] if self.test else [self.rows]

    @property
    def notes(self) -> list[str]:
        """What the reader skipped or assumed."""
        return [note for rows in self.tables for note in rows.notes]

    def enter(self, methods: Sequence[Method]) -> list[Entry]:
        """Refuses, before any work, if one of the methods cannot fit the rows."""
        self.rows.model(self.options)
        for method in methods:
            method.out = self.out
            if reason := method.why_not(self.rows):
                raise WidthwiseError(f"{in_prose(method.name)} cannot be fitted: {reason}")
        if (self.options.standardize or len(methods) > 1) and self.rows.source and not self.rows.are_classes:
            check_target(self.rows.values[:, -1])
        return [Entry(method) for method in methods]

    def trials(self, folds: int | None, only_one: bool = False) -> list[Trial]:
        """Divides the rows once for each split. Split k has the folds that seed + k alone would give.

        `only_one` keeps each split's last fold, which for rows in order learns from the most.
        """
        rows, options = self.rows, self.options
        if len(rows.values) < (least := MIN_ROWS_TO_SPLIT if options.to_select or not self.test else 2):
            remedy = "" if self.test else f", or give {Setting('test')}"
            raise WidthwiseError(
                f"too few distinct rows to split: {len(rows.values)}; give at least {least}{remedy}"
            )
        groups = np.arange(len(rows.values)) if rows.groups is None else rows.groups
        classes = rows.values[:, -1] if rows.are_classes else None
        return [
            self._trial(fold, split, number)
            for split in range(options.splits)
            for number, fold in enumerate(
                divide(groups, folds, options.in_order, options.seed + split, classes)[
                    -1 if only_one else 0 :
                ]
            )
        ]

    def usual_trials(self) -> list[Trial]:
        """Returns the folds that the options ask for. By default, a large table needs only one of them."""
        if self.options.folds or len(self.rows.values) <= _ALL_FOLDS_UP_TO:
            return self.trials(self.options.folds or FOLDS)
        return self.trials(max(FOLDS, len(self.rows.values) // _ROWS_PER_FOLD), only_one=True)

    @cached_property
    def every_row(self) -> Trial:
        return Trial(self._prepared(self.rows, self.options.seed), self.rows.values, self.test)

    @one_blas_thread()
    def cross_validate(self, entries: list[Entry], trials: list[Trial]) -> None:
        """Scores each entry on the trials, and samples for longer wherever that could change the verdict.

        Sampled entries are judged against the best limit among them.
        """
        # Those that need no sampling come first, since they show a fault in the data or the kernel sooner.
        pending = [entry for entry in entries if self._to_sample(entry, trials[0], 0)]
        self.score([entry for entry in entries if entry not in pending], trials)
        while pending:
            limit = best_limit(entries).scored
            self.score([entry for entry in pending if entry.effort or not entry.held_out], trials)
            sampled = {e: e.scored for e in entries if e.sampled and not e.failure}
            for entry, score in sampled.items():
                found = standing(score, limit)
                entry.standing = found._replace(doubt=entry.method.doubt or found.doubt)
            trusted = [score for entry, score in sampled.items() if not entry.standing.doubt]
            for entry, score in sampled.items():
                # Until a network wins, this one could change the verdict, so it first gets a longer run.
                entry.is_beaten = any(
                    Gap.of(each, score).wins
                    if Gap.of(each, limit).wins
                    else entry.effort and stays_ahead(each, score)
                    for each in trusted
                )
            pending = [
                e for e in sampled if e.standing.doubt and not e.is_beaten and self._can_go_on(e, trials[0])
            ]
            for entry in pending:
                self.progress.say(f"Sampling {entry.method.name} for longer, since {entry.standing.doubt}.")
                entry.effort += 1

    @one_blas_thread()
    def fit_every_row(self, entries: list[Entry], briefly: Sequence[Entry] = ()) -> None:
        """Those that are named `briefly` are sampled only for as long as their folds were."""
        trial = self.every_row
        efforts = {
            entry: entry.effort if entry in briefly else None for entry in entries if not entry.failure
        }
        for entry, (model,) in self.models(efforts, [trial], "Sampling with every row").items():
            entry.model, model.doubt = model, entry.standing.doubt or None
            if self.test:
                self.progress.stage = f"Scoring {model.label} on the test rows"
                entry.tested = self._scored([model], [trial])
        for entry in entries:
            if entry.tested and entry.sampled:
                entry.test_standing = standing(entry.tested, best_limit(entries).scored)

    def fit(self, method: Method) -> Fitted:
        """Returns one method's model of every row."""
        (entry,) = entries = self.enter([method])
        self.fit_every_row(entries)
        if not entry.model:
            raise WidthwiseError(f"the fit failed: {entry.failure}")
        return entry.model

    def score(self, entries: list[Entry], trials: list[Trial]) -> None:
        efforts = {entry: entry.effort for entry in entries}
        for entry, models in self.models(efforts, trials, "Sampling the folds").items():
            self.progress.stage = f"Scoring {in_prose(entry.method.name)}"
            entry.held_out = self._scored(models, trials)

    def _trial(self, fold: Fold, split: int, number: int) -> Trial:
        rows = self.rows.at(fold.train)
        return Trial(
            self._prepared(rows, self.options.seed + split),
            rows.values,
            self.rows.at(fold.test),
            split,
            number,
        )

    def _prepared(self, rows: Rows, seed: int) -> Training:
        self.progress.stage = "Preparing the rows"
        training = prepare(rows, self.options, seed)
        self.robust.append(isinstance(training.model.likelihood, StudentNoise))
        return training

    def _to_sample(self, entry: Entry, trial: Trial, effort: int | None) -> TableFit | None:
        training, held_out = trial.training, trial.held_out
        x = training.scaling.inputs(held_out.values[:, :-1]) if held_out else training.x
        return entry.method.to_sample(
            training, Occasion(self.options.seed + trial.split, x, trial.fold, effort)
        )

    def _can_go_on(self, entry: Entry, trial: Trial) -> bool:
        now, then = (self._to_sample(entry, trial, effort) for effort in (entry.effort, entry.effort + 1))
        return bool(now and then and now.cell != then.cell and not (entry.method.doubt or entry.is_spent))

    def models(
        self, efforts: Mapping[Entry, int | None], trials: list[Trial], stage: str = "Sampling"
    ) -> dict[Entry, list[Fitted]]:
        """Returns each entry's model on each trial, but for entries that failed on one."""
        wanted = {
            (entry, index): fit.as_stored_in(self.out)
            for entry, effort in efforts.items()
            for index, trial in enumerate(trials)
            if (fit := self._to_sample(entry, trial, effort))
        }
        self.progress.stage = stage
        fits = dict(
            zip(
                wanted,
                fit_all(list(wanted.values()), self.options.device, self.progress, self.out),
                strict=True,
            )
        )
        self.sampled |= {fit.cell.name: fit for fit in wanted.values()}
        models: dict[Entry, list[Fitted]] = {entry: [] for entry in efforts}
        for entry, own in models.items():
            method, entry.is_spent = entry.method, True
            for index, trial in enumerate(trials):
                self.progress.stage, sampled = f"Fitting {in_prose(method.name)}", None
                if asked := wanted.get((entry, index)):
                    sampled, entry.sampled = (asked.problem, fits[entry, index]), asked
                    entry.failure = entry.failure or fits[entry, index].failure
                    entry.is_spent &= asked.cell.method.is_spent(asked.cell.settings, fits[entry, index])
                training = method.settle(trial.training, trial.values)
                own.append(method.fitted(method.fit(training, sampled), training, self.rows))
        return {entry: own for entry, own in models.items() if not entry.failure}

    def _scored(self, models: list[Fitted], trials: list[Trial]) -> Scored:
        frames, stabilities = [], {}
        for index, (model, (*_, held_out, split, fold)) in enumerate(zip(models, trials, strict=True)):
            assert held_out
            self.progress.detail = f"fold {index + 1} of {len(trials)}" if len(trials) > 1 else ""
            found, stability = model.assess(held_out.values[:, :-1], held_out.values[:, -1])
            labels = {"row": held_out.numbers, "cluster": self._clusters(held_out)}
            frames.append(found.assign(split=split, fold=fold or 0, **labels))
            if stability:
                stabilities[split, fold or 0] = stability
        self.progress.detail = ""
        rows = pd.concat(frames).sort_values(["split", "row"], ignore_index=True)
        return Scored(rows, stabilities, max(model.predictor.error for model in models))

    def _clusters(self, held_out: Rows) -> np.ndarray:
        """The losses of one group go together, and so do those of neighbouring rows where order matters."""
        if held_out.groups is not None:
            return held_out.groups
        stretch = round((len(self.rows.values) / 2) ** 0.5) if self.options.in_order else 1
        return held_out.numbers // stretch
