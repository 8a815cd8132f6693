"""The NNGP as a classifier: regression on each class's indicator, made into probabilities.

A class's probability is in proportion to softplus(scale z)^power, where z is its predictive mean over its
predictive sd. At one extreme that is the mean itself, which suits classes that overlap; at the other it is a
softmax, which suits those that do not. Scale and power, and any hyperparameter that is not given, minimise
the leave-one-out log loss of the training rows.
"""

import math
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from widthwise.data.selection import NOISE_SDS, VARIANCES
from widthwise.errors import OptionError, WidthwiseError
from widthwise.fitting.fitted import Training
from widthwise.fitting.predictors import Classifier
from widthwise.models.eigen import EigenSolver
from widthwise.models.kernels import limit_kernel
from widthwise.models.model import Hyperparameters
from widthwise.models.priors import GaussianPrior
from widthwise.models.rounding import MAX_ERROR, too_rounded
from widthwise.models.threads import one_blas_thread
from widthwise.reader.limits import MAX_LABELLED_ROWS
from widthwise.samplers.interface import Fit, Problem
from widthwise.tables.methods.method import Method
from widthwise.tables.rows import Rows

MAX_CLASSES = 100
_SELECTION_ROWS = 1500
_BIAS_VARIANCES = (0.1, 1.0)
_STRIDE = 4  # the factor by which the search moves a variance
_WORTHWHILE = 0.5  # the fall in total log loss, in nats, for which it moves
_MAX_VARIANCE = 1e6  # beyond this, float64 loses the noise
_MARGIN = 10  # the search keeps this far from what rounding allows, since the final fit may have more rows
_LINK_LOG_SDS = np.array([2.0, 1.0])


class Link(NamedTuple):
    scale: float
    power: float

    def log_probabilities(self, z: np.ndarray) -> np.ndarray:
        softplus = np.logaddexp(0, np.maximum(self.scale * z, -500))
        return log_softmax(self.power * np.log(softplus), axis=1)


class _Fit(NamedTuple):
    loss: float
    prior: Hyperparameters
    link: Link
    accuracy: float


class IndicatorRegression(Method):
    kind = "nngp classifier"
    name = "nngp"
    width = math.inf
    is_limit = True

    def why_not(self, rows: Rows) -> str | None:
        count, classes = len(rows.values), len(np.unique(rows.values[:, -1]))
        if count > MAX_LABELLED_ROWS:
            return f"there are {count:,} rows, over the limit of {MAX_LABELLED_ROWS:,}; give a sample of them"
        if not 2 <= classes <= min(MAX_CLASSES, count // 2):
            return (
                f"the target has {classes:,} classes in {count:,} rows; give 2 to {MAX_CLASSES}, with two "
                "rows per class on average. For a target that is a quantity, use regression"
            )
        return None

    @one_blas_thread()
    def settle(self, training: Training, values: np.ndarray) -> Training:
        x, y, _, model = training
        some = np.random.default_rng(0).permutation(len(x))[:_SELECTION_ROWS]
        grids = {"weight_variance": VARIANCES, "bias_variance": _BIAS_VARIANCES, "noise_sd": NOISE_SDS[::2]}
        weights, biases, noise_sds = (
            grid if name in model.inferred else (model.hyperparameters[name],) for name, grid in grids.items()
        )
        rows = x[some], _indicators(y)[some], model.network.activation, model.network.depth

        @cache
        def fit_at(pair: tuple[float, float]) -> _Fit:
            try:
                return _Spectral(*rows, pair).best_of(noise_sds, _MARGIN)
            except OptionError:
                raise
            except WidthwiseError:  # the search turns back, and if it cannot, the final fit gives the reason
                return _Fit(math.inf, Hyperparameters(*pair, max(noise_sds)), Link(1, 1), 0)

        best = _climb(fit_at, min(map(fit_at, product(weights, biases))), (len(weights) > 1, len(biases) > 1))
        return training._replace(model=model.at(**best.prior._asdict()))

    def fit(self, training: Training, sampled: tuple[Problem, Fit] | None) -> "ClassPredictor":
        return ClassPredictor(training)


class ClassPredictor(Classifier):
    @one_blas_thread()
    def __init__(self, training: Training) -> None:
        x, y, _, model = training
        prior, network = Hyperparameters(**model.hyperparameters), model.network
        self._spectral = _Spectral(x, _indicators(y), network.activation, network.depth, prior[:2])
        _, self.prior, self.link, self.leave_one_out_accuracy = self._spectral.best_of((prior.noise_sd,))

    @one_blas_thread()
    def log_probabilities(self, x: np.ndarray) -> np.ndarray:
        parts = np.array_split(x, -(-len(x) // 256))
        z = np.concatenate([self._spectral.standardised_means(rows, self.prior.noise_sd) for rows in parts])
        return self.link.log_probabilities(z)


def _indicators(y: np.ndarray) -> np.ndarray:
    return (y[:, None] == np.unique(y)).astype(float)


def _climb(fit_at: Callable[[tuple[float, float]], _Fit], best: _Fit, free: tuple[bool, bool]) -> _Fit:
    """Moves the free variances on from the grid's best, together or apart, for as long as that pays."""
    while True:
        factors = product(*((1 / _STRIDE, 1, _STRIDE) if is_free else (1,) for is_free in free))
        pairs = [(best.prior.weight_variance * a, best.prior.bias_variance * b) for a, b in factors]
        moved = [
            pair
            for pair in pairs
            if all(value < _MAX_VARIANCE or not is_free for value, is_free in zip(pair, free, strict=True))
        ]
        if not (found := min(map(fit_at, moved))).loss < best.loss - _WORTHWHILE:
            return best
        best = found


class _Spectral:
    """Regression on the classes' indicators, at one pair of variances and any noise level."""

    def __init__(
        self, x: np.ndarray, indicators: np.ndarray, activation: str, depth: int, variances: Any
    ) -> None:
        self._indicators, self._variances, self._prior_mean = indicators, variances, 1 / indicators.shape[1]
        kernel = limit_kernel(activation, GaussianPrior(*variances), depth)
        self._solver = EigenSolver(kernel, x, indicators - self._prior_mean)

    def best_of(self, noise_sds: tuple[float, ...], margin: float = 1) -> _Fit:
        sound = [sd for sd in noise_sds if margin * self._solver.rounding <= MAX_ERROR * sd**2]
        if not sound:
            raise too_rounded(max(noise_sds))
        return min(map(self._leave_one_out, sound))

    def _leave_one_out(self, noise_sd: float) -> _Fit:
        (residuals,), (variance,) = self._solver.left_out(np.square([noise_sd]))
        z = (self._indicators - residuals) / np.sqrt(variance)[:, None]

        def loss(logs: np.ndarray) -> float:
            # With a weak prior, or classes that the rows separate would be given certainty.
            log_likelihood = np.sum(self._indicators * Link(*np.exp(logs)).log_probabilities(z))
            return float(np.sum((logs / _LINK_LOG_SDS) ** 2) / 2 - log_likelihood)

        found = minimize(loss, np.zeros(2), bounds=[(-6, 6)] * 2, tol=1e-5)
        accuracy = float(np.mean(z.argmax(axis=1) == self._indicators.argmax(axis=1)))
        prior = Hyperparameters(self._variances[0], self._variances[1], noise_sd)
        return _Fit(found.fun, prior, Link(*np.exp(found.x).tolist()), accuracy)

    def standardised_means(self, x_test: np.ndarray, noise_sd: float) -> np.ndarray:
        (mean,), (variance,) = self._solver.predict(np.square([noise_sd]), x_test)
        return (self._prior_mean + mean) / np.sqrt(variance + noise_sd**2)[:, None]
