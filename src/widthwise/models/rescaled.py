"""The rescaled NNGP: what a finite width gains by rescaling its kernel alone, without learning features.

Given its output weights, a linear network of width H is a GP whose hidden units' kernel is the NNGP's times
Q, their mean square over its expectation. Q has the prior Gamma(H/2, rate H/2), and is integrated out here.
For other activations this is an approximation (Li and Sompolinsky 2021; Pacelli et al. 2023).
"""

import math

import numpy as np
from scipy.linalg import eigh
from scipy.special import gammaln

from widthwise.models.gp import gp_regression
from widthwise.models.kernels import kernel_diagonal
from widthwise.models.likelihoods import GaussianNoise
from widthwise.models.limit import Limit
from widthwise.models.mixture import Mixture
from widthwise.models.model import Model
from widthwise.models.priors import GaussianPrior
from widthwise.models.threads import one_blas_thread

_LOG_Q_LIMITS = (-70.0, 25.0)
_NODES, _NARROWINGS = 128, 2
_DEPTH = 30  # the integral ends where the log density is this far below its peak


def can_rescale(model: Model) -> bool:
    """Deeper networks have one factor per layer, and inferred variances already rescale the kernel."""
    is_papers = (type(model.prior), type(model.likelihood)) == (GaussianPrior, GaussianNoise)
    return model.network.depth == 1 and not model.network.low_pass and is_papers and not model.inferred


class Rescaling:
    """Holds the work that all widths share."""

    @one_blas_thread()
    def __init__(self, model: Model, x: np.ndarray, y: np.ndarray, x_test: np.ndarray) -> None:
        self._model, self._rows = model, (x, y, x_test)
        self._bias = model.prior.variances(1, 1)[1]  # the variance of the output bias
        # In this basis the targets' covariance is diagonal at every Q, with the entries 1 + Q * values.
        rest = self._bias + model.noise_sd**2 * np.eye(len(x))
        values, basis = eigh(self._hidden(x, x), rest)
        self._values, self._targets, self._ones = np.maximum(values, 0), y @ basis, basis.sum(axis=0)
        self._cross = basis.T @ self._hidden(x, x_test)
        self._test_variances = kernel_diagonal(self._hidden, x_test)
        self._log_normaliser = np.linalg.slogdet(2 * np.pi * rest)[1] / 2
        self._sound_at: set[float] = set()

    @one_blas_thread()
    def at(self, width: int) -> Limit:
        bias, half_width = self._bias, width / 2
        values, targets, ones, cross = self._values, self._targets, self._ones, self._cross

        def log_density(log_q: np.ndarray) -> np.ndarray:
            spread = 1 + np.exp(log_q)[:, None] * values
            misfit = np.sum(targets**2 / spread + np.log(spread), axis=1)
            return half_width * (log_q - np.exp(log_q)) - misfit / 2

        log_q = np.linspace(*_LOG_Q_LIMITS, _NODES)
        for _ in range(_NARROWINGS):
            densities, step = log_density(log_q), log_q[1] - log_q[0]
            plausible = log_q[densities > densities.max() - _DEPTH]
            log_q = np.linspace(plausible[0] - step, plausible[-1] + step, _NODES)
        densities, q = log_density(log_q), np.exp(log_q)[:, None]
        total = np.logaddexp.reduce(densities)
        self._check_rounding(q[densities.argmax(), 0])

        inverse = 1 / (1 + q * values)
        means = q * ((inverse * targets) @ cross) + bias * (inverse @ (targets * ones))[:, None]
        explained = (
            q**2 * (inverse @ cross**2)
            + 2 * q * bias * ((inverse * ones) @ cross)
            + bias**2 * (inverse @ ones**2)[:, None]
        )
        variances = np.maximum(q * self._test_variances + bias - explained, 0)
        constants = half_width * math.log(half_width) - gammaln(half_width) - self._log_normaliser
        hyperparameters = self._model.with_fixed({}, _NODES)
        predictive = Mixture(densities - total, means, variances, hyperparameters, self._model.noise)
        return Limit(predictive, float(total + math.log(log_q[1] - log_q[0]) + constants))

    def _hidden(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self._model.limit_kernel(first, second) - self._bias

    def _check_rounding(self, likeliest: float) -> None:
        """The most probable Q stands for all. It is rounded up to 2, 8, 32..., so widths share checks."""
        q = 2 * 4.0 ** math.ceil(math.log(max(likeliest, 2) / 2, 4))
        if q not in self._sound_at:
            gp_regression(lambda a, b: q * self._hidden(a, b) + self._bias, *self._rows, self._model.noise_sd)
            self._sound_at.add(q)
