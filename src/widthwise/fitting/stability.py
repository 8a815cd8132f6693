"""How much a sampled model's score at held-out rows depends on which of its draws are used."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from widthwise.models.mixture import sum_logs

SETTLED = 0.02  # in NLL; a score may always be this uncertain
_SHARE_OF_GAP = 0.2
MANY_TEST_ROWS = 500  # With these, one split of a table gives a gap an error by itself.


class Standing(NamedTuple):
    """How far a score can be trusted. An exact model has the default."""

    doubt: str = ""  # why it cannot be, as a clause about the model
    settled: bool = True
    improving: bool = False  # so that a win is a win by at least that much


class Stability(NamedTuple):
    rows: int
    freedom: int  # the degrees of freedom of the two errors
    # These two are the jackknife's standard errors, from leaving out each chain in turn.
    error: float  # of the NLL
    mse_error: float
    gain_from_chains: float  # the jackknife's estimate of how far endless further chains would lower the NLL
    drift: float  # the NLL of the later half of the run minus that of the earlier half

    @classmethod
    def of(cls, densities: np.ndarray, errors: np.ndarray, chains: int) -> "Stability":
        """Takes each draw's log density and error at each row, in the order of the run, chain after chain."""
        draws, rows = np.arange(len(densities)), densities.shape[1]
        chain, is_later = np.divmod(2 * chains * draws // len(draws), 2)

        def nll(chosen: np.ndarray) -> float:
            return math.log(chosen.sum()) - float(sum_logs(densities[chosen]).mean())

        without = [chain != each for each in range(chains)]
        nlls = np.array([nll(chosen) for chosen in without])
        mses = np.array([np.sum(errors[chosen].mean(axis=0) ** 2) / rows for chosen in without])
        return cls(
            rows,
            chains - 1,
            jackknife_error(nlls),
            jackknife_error(mses),
            (chains - 1) * (float(nlls.mean()) - nll(draws >= 0)),
            nll(is_later == 1) - nll(is_later == 0),
        )

    @classmethod
    def of_mean(cls, fits: Sequence["Stability"]) -> "Stability":
        """Returns that of the mean score over the rows of independent fits. With no fits, all is 0."""
        rows, freedom, *values = np.reshape(fits, (-1, len(cls._fields))).T
        error, mse_error, gain, drift = values * rows / max(rows.sum(), 1)
        errors = math.hypot(*error), math.hypot(*mse_error)
        return cls(int(rows.sum()), int(freedom.sum()), *errors, float(gain.sum()), float(drift.sum()))

    def standing(self, gap: float, wins: bool) -> Standing:
        """A score has settled once the chains agree, and the halves of the run do, to within a tolerance.

        More chains, or later draws, may also improve it by more than that. It is then a bound, which is
        enough for a model that wins already.
        """
        tolerance = max(SETTLED, _SHARE_OF_GAP * abs(gap))
        gain = max(self.gain_from_chains, -self.drift)
        doubt = ""
        if not self.error <= tolerance or (self.gain_from_chains > tolerance and not wins):
            doubt = f"its chains disagree on the NLL by {max(self.error, self.gain_from_chains):.3f}"
        elif self.drift > tolerance or (gain > tolerance and not wins):
            doubt = (
                f"its NLL still {'rose' if self.drift > 0 else 'fell'} by {abs(self.drift):.3f} in the run"
            )
        return Standing(doubt, not doubt and gain <= tolerance, gain > SETTLED)


def jackknife_error(without_each: np.ndarray) -> float:
    """Returns the standard error of a score, from its values with each independent part left out."""
    return float(np.sqrt((len(without_each) - 1) * without_each.var()))
