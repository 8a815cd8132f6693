"""A cell's gap to the best rung of the ladder, and its error where the datasets are a table's splits."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from widthwise.cells.factors import CELL_COLUMNS
from widthwise.fitting.stability import MANY_TEST_ROWS, Stability, Standing
from widthwise.models.drawn_limit import BLOCKS_ERROR, ONE_BLOCK_ROWS
from widthwise.models.model import INFER
from widthwise.models.priors import LADDER
from widthwise.studies.shared.verdicts import MIN_SPLITS, standard_errors


def with_best_rung(fits: pd.DataFrame) -> pd.DataFrame:
    """Adds each fit's gaps to the rung with the best mean score in its cell, and names that of the NLL."""
    added = {}
    for score in ("mse", "nll"):
        gaps = fits.reindex(columns=[f"delta_{score}_{rung}" for rung in LADDER]).astype(float)
        means = gaps.groupby([fits[column] for column in CELL_COLUMNS], dropna=False, sort=False).transform(
            "mean"
        )
        best = np.nan_to_num(means.to_numpy(), nan=-np.inf).argmax(axis=1)
        added[f"delta_{score}_best_rung"] = gaps.to_numpy()[np.arange(len(gaps)), best]
    names = pd.Series(np.array(list(LADDER))[best], fits.index, object).where(means.notna().any(axis=1))
    return fits.assign(**added, best_rung=names)


def overlap_factor(splits: int, inferred: bool) -> float:
    """Splits share rows, so Nadeau and Bengio's correction adds the ratio of test to training rows.

    A tenth of the rows test, and the paper's procedure holds out another tenth for validation.
    """
    return math.sqrt(1 + splits / (9 if inferred else 8))


class SplitGap(NamedTuple):
    mean: float
    error: float
    freedom: int
    is_enough: bool  # whether it rests on enough splits, or on enough test rows

    @classmethod
    def of(cls, cell: pd.DataFrame, score: str, ending: str = "_best_rung") -> "SplitGap":
        """One split's error is the spread between splits or, with few of them, that between its many rows."""
        gaps, of_rows = (
            cell[f"delta_{score}{ending}"],
            cell.reindex(columns=[f"delta_{score}_row_se"]).iloc[:, 0],
        )
        splits, inferred = int(gaps.count()), bool((cell["weight_variance"] == INFER).all())
        factor = overlap_factor(splits, inferred)
        of_limit = BLOCKS_ERROR * bool(
            score == "nll" and inferred and cell["train_points"].max() > ONE_BLOCK_ROWS
        )
        if splits < MIN_SPLITS and inferred and of_rows.notna().any():
            error = math.hypot(factor * of_rows.mean() / splits**0.5, of_limit)
            return cls(gaps.mean(), error, MANY_TEST_ROWS - 1, True)
        return cls(gaps.mean(), math.hypot(factor * gaps.sem(), of_limit), splits - 1, splits >= MIN_SPLITS)


def standing_of(cell: pd.DataFrame) -> Standing:
    """Judges the mean score over a table's splits, as `compare` judges the mean over its folds."""
    if cell.reindex(columns=["nll_drift"]).isna().any(axis=None):
        return Standing("some of its fits have no record of how their score settled", False)
    gap, error = SplitGap.of(cell, "nll"), math.hypot(*cell["nll_mc_se"]) / len(cell)
    stability = Stability(0, 0, error, 0.0, cell["nll_chain_gain"].mean(), cell["nll_drift"].mean())
    wins = gap.is_enough and gap.mean + gap.error * standard_errors(gap.freedom, 1) < 0
    return stability.standing(gap.mean, wins)
