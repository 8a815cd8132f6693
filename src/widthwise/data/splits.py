"""Dividing a table's rows into those that a model learns from and those that it is scored on."""

from typing import NamedTuple

import numpy as np

from widthwise.data.copies import copied_rows
from widthwise.errors import OptionError
from widthwise.hashing import seed_for
from widthwise.models.model import Hyperparameters
from widthwise.samplers.convergence import PROBE_COUNT

MIN_ROWS_TO_SPLIT = 10


class Fold(NamedTuple):
    """Each is a sorted array of places among the table's rows."""

    train: np.ndarray
    test: np.ndarray


class SplitDataset(NamedTuple):
    """A split as a dataset of the sweep, with the prior that was selected on it."""

    x_train: np.ndarray
    y_train: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray
    probes: np.ndarray
    prior: np.ndarray
    target_mean: float
    target_scale: float
    train_rows: np.ndarray
    validation_rows: np.ndarray
    test_rows: np.ndarray

    @property
    def f_test(self) -> np.ndarray:
        """Real data have no noiseless function to score against."""
        return self.y_test

    @property
    def hyperparameters(self) -> Hyperparameters:
        return Hyperparameters(*self.prior.tolist())

    def without_copies(self) -> "SplitDataset":
        """Leaves out the test rows that copy another row, which would reward a model for remembering."""
        rows = np.block([[self.x_train, self.y_train[:, None]], [self.x_test, self.y_test[:, None]]])
        own = ~copied_rows(rows)[len(self.y_train) :]
        return self._replace(x_test=self.x_test[own], y_test=self.y_test[own], test_rows=self.test_rows[own])


def random_order(rows: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed_for("split", seed)).permutation(rows)


def standard_order(rows: int, number: int) -> np.ndarray:
    """Returns the rows of a split of Hernandez-Lobato and Adams (2015), with its test rows first."""
    generator = np.random.RandomState(1)
    permutations = [generator.permutation(rows) for _ in range(number + 1)]
    return permutations[-1][::-1]


def probes_among(x: np.ndarray, seed: int) -> np.ndarray:
    """Returns those of these inputs at which a fit's convergence is judged."""
    return np.random.default_rng(seed_for("probes", seed)).permutation(x)[:PROBE_COUNT]


def divide(
    groups: np.ndarray, folds: int | None, in_order: bool, seed: int, classes: np.ndarray | None = None
) -> list[Fold]:
    """Returns that many folds or, for None, one that holds out a tenth. `groups` has a label for each row.

    A group's rows stay together. In order, the folds share the later half of the rows, and each learns only
    from the rows before it. A group then stands where its first row does. Random folds share each of the
    rows' `classes` as evenly as the groups allow.
    """
    _, firsts, members, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise OptionError("group", "has one value, so no group can be held out; choose another column")
    order = np.argsort(firsts)
    order = order if in_order else order[random_order(len(order), seed)]
    rows, fold_of = len(groups), np.empty(len(sizes), int)
    before = np.cumsum(sizes[order]) - sizes[order]  # the rows before each group, in that order
    if in_order:
        share = 0.5 if folds else 0.1
        start = before[1 + np.argmin(np.abs(before[1:] - (1 - share) * rows))]
        fold_of[order] = (before - start) * (folds or 1) // (rows - start)  # below 0 in the earlier rows
    elif folds:
        strata = np.zeros(rows, int) if classes is None else classes.astype(int)
        counts, filled = (
            np.zeros((len(sizes), strata.max() + 1), int),
            np.zeros((folds, strata.max() + 1), int),
        )
        np.add.at(counts, (members, strata), 1)
        for group in order[np.lexsort([strata[firsts][order], -sizes[order]])]:
            fold_of[group] = np.lexsort([filled.sum(axis=1), filled @ counts[group]])[0]
            filled[fold_of[group]] += counts[group]
    else:
        fold_of[order] = np.where(before < min(max(round(rows / 10), 1), before[-1]), 0, -1)
    own = fold_of[members]
    return [
        Fold(np.flatnonzero(own < fold if in_order else own != fold), np.flatnonzero(own == fold))
        for fold in np.unique(own[own >= 0])
    ]
