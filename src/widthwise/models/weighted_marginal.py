"""The limit under Student-t noise, which is Gaussian given a weight for each row.

The chain holds each weight as its quantile under the prior, so the degrees of freedom can move with the
other hyperparameters. Between trajectories, each weight is drawn given the others with f integrated out.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import gammainc, gammaln

from widthwise.models.marginal import Block, Marginal, Point
from widthwise.models.model import Model

_FREEDOM = "degrees_of_freedom"
_NUDGE = 1e-5
_PANEL = 64  # rows whose updates are applied to the later rows by one matrix product
_TRIES = 4


class WeightedMarginal(Marginal):
    has_latents = True

    def __init__(self, model: Model, x: np.ndarray, y: np.ndarray, sizes: Sequence[int] = ()) -> None:
        super().__init__(model, x, y, sizes)
        self._levels, self._weights = np.full(len(x), 0.5), np.ones(len(x))

    @property
    def latents(self) -> dict[str, np.ndarray]:
        return {"row_weights": self._weights}

    def noise_at(self, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        def at(nudged: np.ndarray) -> np.ndarray:
            return np.asarray(self.model.noise.at(self.values_at(nudged)).variance_at(self._levels))

        variances, slopes = at(position), []
        if own := self.places.get(_FREEDOM):
            slopes.append((at(position + _NUDGE * np.eye(self.size)[own.start]) - variances) / _NUDGE)
        return variances, np.reshape(slopes + [2 * variances] * bool(self.noise), (-1, len(variances)))

    def renew(self, point: Point, rng: np.random.Generator, may_adapt: bool) -> np.ndarray:
        values, position = self.model.hyperparameters | self.values_at(point.position), point.position.copy()
        freedom, scale = values[_FREEDOM], values["noise_sd"] ** 2
        self._weights = np.concatenate([_swept(block, freedom, scale, rng) for block in point.blocks])
        if own := self.places.get(_FREEDOM):
            position[own] = self._moved_freedom(position[own.start], rng)
        half = (values | self.values_at(position))[_FREEDOM] / 2
        self._levels = np.clip(gammainc(half, half * self._weights), 1e-300, 1 - 1e-15)
        return position

    def _moved_freedom(self, coordinate: float, rng: np.random.Generator) -> float:
        """Given the weights themselves, which suits heavy tails as their quantiles suit light ones."""
        hyperprior, rows = self.hyperpriors[_FREEDOM], len(self.x)
        summed = np.sum(np.log(self._weights) - self._weights)

        def log_density(at: float) -> float:
            half = hyperprior.value_at(hyperprior.sd * at) / 2
            return float(rows * (half * math.log(half) - gammaln(half)) + half * summed - at**2 / 2)

        for stride in np.geomspace(1, 2 / rows**0.5, _TRIES):
            tried = coordinate + stride * rng.standard_normal()
            if -rng.standard_exponential() < log_density(tried) - log_density(coordinate):
                coordinate = tried
        return coordinate


def _swept(block: Block, freedom: float, scale: float, rng: np.random.Generator) -> np.ndarray:
    """Returns new weights. `scale` is the noise variance at a weight of 1.

    A change to one row's noise changes the inverse covariance by rank one, which later rows then allow for.
    """
    rows, solved, variances = len(block.solved), block.solved[:, 0].copy(), block.noise_variances.copy()
    columns, factors = np.zeros((rows, rows)), np.zeros(rows)
    gammas = rng.standard_gamma([freedom / 2, (freedom + 1) / 2], (rows, 2))
    random = np.column_stack([gammas, -rng.standard_exponential((rows, 2))]).tolist()
    for start in range(0, rows, _PANEL):
        earlier = columns[:start, start:]
        panel = (
            block.inverse[start : start + _PANEL, start:]
            - (factors[:start] * earlier[:, :_PANEL].T) @ earlier
        )
        for i, column in enumerate(panel, start):
            column -= (factors[start:i] * columns[start:i, i]) @ columns[start:i, start:]
            precision, old = float(column[i - start]), float(variances[i])
            residual, of_f = float(solved[i]) / precision, max(1 / precision - old, 0.0)
            variances[i] = new = _drawn_variance(old, residual**2, of_f, freedom, scale, random[i])
            columns[i, start:], factors[i] = column, (new - old) / (precision * (of_f + new))
            solved[start:] -= factors[i] * solved[i] * column
    return np.asarray(scale / variances)


def _drawn_variance(
    variance: float, square: float, of_f: float, freedom: float, scale: float, random: list[float]
) -> float:
    """Takes a row's squared residual and f's variance, given the other rows.

    It proposes from the prior, which suits an uncertain f, and then from what a certain f would give.
    """

    def fit(total: float) -> float:
        return -(math.log(total) + square / total) / 2

    tried = scale * freedom / 2 / random[0]
    if random[2] < fit(of_f + tried) - fit(of_f + variance):
        variance = tried
    tried = (scale * freedom + square) / 2 / random[1]
    if random[3] < fit(of_f + tried) - fit(tried) - fit(of_f + variance) + fit(variance):
        variance = tried
    return variance
