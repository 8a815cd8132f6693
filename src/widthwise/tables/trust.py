"""The gap between two models' held-out scores, and whether a sampled model's score can be trusted."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from widthwise.fitting.stability import Stability, Standing

FEW_ROWS = 20  # with fewer, losses are too skewed for Student's interval to show a win
# Each row helps to predict the rows of other folds, so rows' losses are not independent. That can double the
# variance of their mean, as it does where two models differ only by chance.
_SHARED_TRAINING = 2.0
# A model that gains from a table's chance patterns loses by them on fresh rows, which the rows' spread cannot
# show. This sd of the NLL summed over all rows was set on tables from the NNGP itself.
_CHANCE_NATS = 1.0
_NORMAL_MARGIN = 1.96


class Scored(NamedTuple):
    """One model's predictions at held-out rows, from one fit or from several."""

    # Beside the predictions and their losses it has each one's `row`, `split` and `fold`, and its `cluster`.
    # Rows of different clusters are taken to be independent.
    rows: pd.DataFrame
    stabilities: Mapping[tuple[int, int], Stability]  # of each fit by its split and fold, if it was sampled
    error: float = 0.0  # the sd of what approximations do to the NLL, which more folds would not lower

    @property
    def nll(self) -> float:
        return float(self.rows["nll"].mean())

    @property
    def stability(self) -> Stability:
        return Stability.of_mean(list(self.stabilities.values()))

    def of_split(self, split: int) -> "Scored":
        own = {key: each for key, each in self.stabilities.items() if key[0] == split}
        return Scored(self.rows[self.rows["split"] == split], own, self.error)


class Gap(NamedTuple):
    """One model's mean loss minus another's on the same rows, with its 95% interval."""

    mean: float
    low: float
    high: float
    rows: int

    @classmethod
    def of(cls, first: Scored, second: Scored, loss: str = "nll", among: int = 1) -> "Gap":
        """The interval allows for the choice of rows and for sampling error. Each row counts once.

        If these losses picked `first` from `among` models, Bonferroni's correction widens the interval.
        """

        def margin(error: float, freedom: int) -> float:
            return float(stdtrit(freedom, 1 - 0.025 / among) * error) if freedom else math.inf

        gaps = (
            (first.rows[loss] - second.rows[loss]).groupby([first.rows["cluster"], first.rows["row"]]).mean()
        )
        if first is second:
            return cls(0.0, 0.0, 0.0, len(gaps))
        mean = float(gaps.mean())
        sums = (gaps - mean).groupby(level="cluster").sum().to_numpy()
        variance = np.sum(sums**2) * len(sums) / max(len(sums) - 1, 1) / len(gaps) ** 2
        if len(first.rows[["split", "fold"]].drop_duplicates()) > 1:
            variance = _SHARED_TRAINING * variance + (_CHANCE_NATS / len(gaps) if loss == "nll" else 0) ** 2
        margins = [margin(math.sqrt(variance), len(sums) - 1)]
        if loss == "nll":
            margins.append(_NORMAL_MARGIN * max(first.error, second.error))
        for sampled in (each.stability for each in (first, second) if each.stabilities):
            margins.append(margin(sampled.error if loss == "nll" else sampled.mse_error, sampled.freedom))
        return cls(mean, mean - math.hypot(*margins), mean + math.hypot(*margins), len(gaps))

    @property
    def is_clear(self) -> bool:
        return self.rows >= FEW_ROWS and (self.low > 0 or self.high < 0)

    @property
    def wins(self) -> bool:
        return self.is_clear and self.mean < 0


def stays_ahead(score: Scored, rival: Scored, among: int = 1) -> bool:
    """Whether it wins by more than further chains and later draws would gain for a rival that was sampled."""
    gap, found = Gap.of(score, rival, among=among), rival.stability
    return gap.wins and gap.high + max(found.gain_from_chains, -found.drift) < 0


def standing(score: Scored, limit: Scored) -> Standing:
    gap = Gap.of(score, limit)
    return score.stability.standing(gap.mean, gap.wins)
