"""Noise with heavy tails, under which a few outliers hardly move the fit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from widthwise.models.hyperparameters import ShiftedLogNormal, namespace_of
from widthwise.models.likelihoods.gaussian import GaussianNoise, normal_log_density
from widthwise.models.likelihoods.likelihood import Noise

_NODES = 64  # of the integral over a row's precision, which then errs by under 1e-4


@dataclass(frozen=True)
class StudentNoise(Noise):
    """y = f + noise_sd * t. That is Gaussian noise of variance noise_sd^2 / w, for a Gamma weight w per row.

    The degrees of freedom stay above 2, so that a new observation has a variance.
    """

    name = "student"
    usual: ClassVar = {"degrees_of_freedom": ShiftedLogNormal(1.5, 2.1, 4.0), **GaussianNoise.usual}

    degrees_of_freedom: Any
    noise_sd: Any

    def misfit(self, f: Any, y: Any) -> Any:
        squares = ((f - y) / self.noise_sd) ** 2 / self.degrees_of_freedom
        return (self.degrees_of_freedom + 1) * namespace_of(f).log1p(squares).sum()

    def log_normaliser(self, xp: Any = np) -> Any:
        if xp is np:
            from scipy.special import gammaln
        else:
            from jax.scipy.special import gammaln
        half = self.degrees_of_freedom / 2
        return xp.log(self.noise_sd) + xp.log(2 * math.pi * half) / 2 + gammaln(half) - gammaln(half + 0.5)

    def draw(self, f: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return f + self.noise_sd * rng.standard_t(self.degrees_of_freedom, f.shape)

    @property
    def variance(self) -> Any:
        return self.noise_sd**2 * self.degrees_of_freedom / (self.degrees_of_freedom - 2)

    def variance_at(self, levels: np.ndarray) -> Any:
        from scipy.special import gammaincinv

        half = self.degrees_of_freedom / 2
        return self.noise_sd**2 * half / gammaincinv(half, levels)

    def log_density(self, y: np.ndarray, f: np.ndarray, variance: Any = 0) -> np.ndarray:
        if not np.any(variance):
            squares = ((y - f) / self.noise_sd) ** 2 / self.degrees_of_freedom
            return -(self.degrees_of_freedom + 1) / 2 * np.log1p(squares) - self.log_normaliser()
        terms = (mass + normal_log_density(y, f, variance + noise) for mass, noise in self._nodes(y - f))
        return reduce(np.logaddexp, terms)

    def cdf(self, y: np.ndarray, mean: np.ndarray, variance: Any = 0) -> np.ndarray:
        from scipy.special import ndtr, stdtr

        if not np.any(variance):
            return stdtr(self.degrees_of_freedom, (y - mean) / self.noise_sd)
        # The nearer tail is summed, so that a far quantile keeps its digits.
        distance, nodes = np.abs(y - mean), self._nodes(y - mean)
        tail = sum(np.exp(mass) * ndtr(-distance / np.sqrt(variance + noise)) for mass, noise in nodes)
        return np.where(y < mean, tail, 1 - tail)

    def reach(self, level: float, variance: Any = 0) -> np.ndarray:
        """The sum is further out than this only if f or the noise is beyond half of the tail."""
        from scipy.special import ndtri, stdtrit

        half = min(level, 1 - level) / 2
        return -ndtri(half) * np.sqrt(variance) - self.noise_sd * stdtrit(self.degrees_of_freedom, half)

    def matching_weights(self, residuals: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """Returns the weights at which Gaussian noise would move f's mean as far as this noise does.

        It takes each row's residual and f's variance there, given the other rows.
        """
        masses, noises = np.array([*self._nodes(residuals)]).swapaxes(0, 1)
        logs = masses + normal_log_density(residuals, np.zeros(1), variances + noises)
        pulls = np.exp(logs - logs.max(axis=0)) / (variances + noises)
        return np.asarray(self.noise_sd**2 * pulls.sum(axis=0) / np.sum(pulls * noises, axis=0))

    def _nodes(self, residuals: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields log masses and noise variances, evenly spaced in the log of the weight.

        They span the weight's own distribution, and reach down to what would explain each residual.
        """
        from scipy.special import gammaln

        half = self.degrees_of_freedom / 2
        margin = np.maximum(14 / half, 7 / np.sqrt(half))
        low = -margin - np.log1p((residuals / self.noise_sd) ** 2 / (2 * half))
        step = (np.log1p(margin + 5 / half) - low) / _NODES
        constant = half * np.log(half) - gammaln(half) + np.log(step)
        for node in range(_NODES):
            weight = np.exp(logs := low + (node + 0.5) * step)
            yield constant + half * (logs - weight), self.noise_sd**2 / weight
