"""A model that a comparison may recommend, and the interval of the difference between two of them."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

SETTLED = 0.02  # scores have settled once the sampling error of the test NLL is at most this


@dataclass(frozen=True)
class Candidate:
    """A network or the NNGP. Losses are in the target's units, with one value per row."""

    width: float  # inf for the NNGP
    choosing_nll: np.ndarray  # on validation rows, or on training rows left out in turn
    test_nll: np.ndarray  # split after split
    test_squared_error: np.ndarray
    doubt: str = ""  # why its scores may not be the posterior's
    sampling_errors: dict[str, float] = field(default_factory=dict)  # of the mean of each loss, by its name
    chains: int = 0  # from whose spread those come
    unreliable_rows: int = 0  # for which leaving one out cannot be trusted
    splits: int = 1
    train_rows: int = 0  # of each split
    folds: int = 0  # if `choosing_nll` comes from refitting without each fold of the training rows

    @property
    def name(self) -> str:
        return "the NNGP" if self.width == math.inf else f"width {self.width:g}"


class Difference(NamedTuple):
    """The mean of a paired difference in a loss, with its 95% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, first: Candidate, second: Candidate, loss: str, among: int = 1) -> "Difference":
        """The interval allows for the choice of rows, and for each network's sampling error.

        If these losses helped to pick `first` from `among` networks, Bonferroni's correction widens it.
        """
        gaps, overlap = getattr(first, loss) - getattr(second, loss), 0.0
        if first.splits > 1 and loss != "choosing_nll":
            # Splits share rows, so their differences are not independent (Nadeau and Bengio 2003).
            by_split = gaps.reshape(first.splits, -1)
            gaps, overlap = by_split.mean(axis=1), by_split.shape[1] / first.train_rows
        margins = (
            [_margin(gaps.std(ddof=1) * math.sqrt(1 / len(gaps) + overlap), len(gaps), among)]
            if len(gaps) > 1
            else [math.inf]
        )
        margins += [
            _margin(c.sampling_errors[loss], c.chains, among) for c in (first, second) if c.sampling_errors
        ]
        mean, margin = float(gaps.mean()), math.hypot(*margins)
        return cls(mean, mean - margin, mean + margin)

    @property
    def clear(self) -> bool:
        return self.low > 0 or self.high < 0

    def __str__(self) -> str:
        return f"{self.mean:+.3f} ({self.low:+.3f} to {self.high:+.3f})"


def _margin(error: float, count: int, among: int) -> float:
    """Returns the half-width of Student's interval, for an error that was estimated from `count` values."""
    return float(stdtrit(count - 1, 1 - 0.025 / among) * error)
