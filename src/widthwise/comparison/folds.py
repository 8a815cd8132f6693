"""Choosing among the models by refitting them without each fold, where leaving one out cannot be trusted.

Leaving one out only reweights a network's draws. If its hidden units have bent to fit single rows, no draw
looks like one made without them, and the estimate can flatter the network by a nat a row.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from widthwise.comparison.candidate import Candidate
from widthwise.comparison.fitting import TableFit
from widthwise.comparison.options import Options
from widthwise.comparison.scoring import HeldOut
from widthwise.comparison.trial import Trial
from widthwise.data.splits import MIN_ROWS_TO_SPLIT, Part, Split, check_finite
from widthwise.fitting.scoring import score_limit, score_network
from widthwise.hashing import seed_for
from widthwise.samplers.interface import Fit
from widthwise.samplers.sampler import Sampler

FOLDS = 5
_UNRELIABLE_SHARE = 0.02  # of the rows; so few move a mean by about its sampling error


def leader_is_flattered(candidates: list[Candidate]) -> bool:
    """Flattery only helps a network, so a choice that a reliable estimate wins needs no second look."""
    leader = min(candidates, key=lambda candidate: candidate.choosing_nll.mean())
    rows = leader.train_rows
    return rows >= MIN_ROWS_TO_SPLIT and leader.unreliable_rows > _UNRELIABLE_SHARE * rows


class Folds(NamedTuple):
    """A trial's training rows, split so that each is a test row once, and the fits to what is left."""

    splits: list[Split]
    fits: list[TableFit]  # fold after fold, for each width in turn

    @classmethod
    def of(cls, trial: Trial, widths: list[float], options: Options, sampler: Sampler[Any]) -> "Folds":
        train = trial.split.train
        fold_of_row = np.random.default_rng(seed_for("folds", options.seed)).permutation(len(train.y)) % FOLDS
        splits = [
            replace(
                trial.split, train=_rows(train, fold_of_row != fold), test=_rows(train, fold_of_row == fold)
            )
            for fold in range(FOLDS)
        ]
        fits = [
            TableFit.of(whole.problem.model, split, options, sampler, fold)
            for whole in trial.fits
            if whole.cell.network.width in widths
            for fold, split in enumerate(splits, 1)
        ]
        return cls(splits, fits)

    def rescored(self, candidates: list[Candidate], fits: list[Fit]) -> list[Candidate]:
        """Returns the candidates with the folds' scores as those that choose among them."""
        tasks = [HeldOut.of(split, split.test) for split in self.splits]
        scores = {math.inf: [score_limit(self.fits[0].problem.model, task) for task in tasks]}
        for index, (wanted, fit) in enumerate(zip(self.fits, fits, strict=True)):
            if not fit.failure:
                found = score_network(wanted.problem.model, fit, tasks[index % FOLDS])
                scores.setdefault(wanted.cell.network.width, []).append(found)
        rescored = []
        for candidate in candidates:
            losses = np.concatenate([fold.row_nll for fold in scores[candidate.width]])
            check_finite(float(losses.sum()))
            error = math.hypot(*(fold.nll_mc_se * len(fold.row_nll) for fold in scores[candidate.width]))
            errors = candidate.sampling_errors and candidate.sampling_errors | {
                "choosing_nll": error / len(losses)
            }
            rescored.append(
                replace(
                    candidate, choosing_nll=losses, sampling_errors=errors, unreliable_rows=0, folds=FOLDS
                )
            )
        return rescored


def _rows(part: Part, chosen: np.ndarray) -> Part:
    return Part(*(values[chosen] for values in part))
