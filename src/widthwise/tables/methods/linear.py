"""A baseline: Bayesian linear regression, or logistic regression for labels."""

import numpy as np

from widthwise.fitting.fitted import Training
from widthwise.fitting.predictors import GaussianPredictor
from widthwise.models.likelihoods import Categorical
from widthwise.samplers.interface import Fit, Problem
from widthwise.tables.methods.estimator import EstimatedClasses
from widthwise.tables.methods.method import Method


class Linear(Method):
    kind = "linear"

    def fit(
        self, training: Training, sampled: tuple[Problem, Fit] | None
    ) -> GaussianPredictor | EstimatedClasses:
        if isinstance(training.model.likelihood, Categorical):
            from sklearn.linear_model import LogisticRegression  # slow to import

            return EstimatedClasses(LogisticRegression(max_iter=1000), training)
        return _LinearPredictor(training.x, training.y)


class _LinearPredictor(GaussianPredictor):
    """The variances of the slopes and of the noise are those with the highest evidence."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        from sklearn.linear_model import BayesianRidge  # slow to import

        self._fitted, self._centre, self._rows = BayesianRidge().fit(x, y), x.mean(axis=0), len(x)
        super().__init__(self._fitted.alpha_**-0.5)

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        offsets = x - self._centre
        of_slopes = np.sum(offsets @ self._fitted.sigma_ * offsets, axis=1)
        return self._fitted.predict(x), of_slopes + self.noise_variance / self._rows
