"""A predictive distribution that is a mixture of Gaussians, and how well it is calibrated."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from widthwise.models.hyperparameters import Drawn
from widthwise.models.likelihoods import GaussianNoise, Noise

MAX_COMPONENTS = 1000  # calibration needs no more
_PAIRINGS = 16


class Mixture(NamedTuple):
    """Each component is the predictive given one draw of a network, or one point of an NNGP's integral."""

    log_weights: np.ndarray  # (components,), normalised
    means: np.ndarray  # of f: (components, test rows)
    variances: np.ndarray  # of f, without noise
    hyperparameters: Drawn  # all of the model's, at each component
    likelihood: Noise  # the model's, whose inferred hyperparameters those fill in

    @property
    def noise_variance(self) -> float:
        """What a new observation adds to the variance of f."""
        return float(np.exp(self.log_weights) @ self._likelihoods.variance[:, 0])

    @property
    def mean(self) -> np.ndarray:
        return np.exp(self.log_weights) @ self.means

    @property
    def sd(self) -> np.ndarray:
        squares = self.means - self.mean
        squares *= squares
        squares += self.variances
        return np.sqrt(np.exp(self.log_weights) @ squares)

    @property
    def posterior_means(self) -> dict[str, Any]:
        return means_of(self.hyperparameters, np.exp(self.log_weights))

    def at_rows(self, rows: slice) -> "Mixture":
        return self._replace(means=self.means[:, rows], variances=self.variances[:, rows])

    def log_densities(self, y: np.ndarray) -> np.ndarray:
        """Returns each component's log density of each target."""
        return self._likelihoods.log_density(y, self.means, self.variances)

    def log_density(self, y: np.ndarray) -> np.ndarray:
        return sum_logs(self.log_weights[:, None] + self.log_densities(y))

    def cdf(self, y: np.ndarray) -> np.ndarray:
        """Returns the probability of a target below each y. If the model is calibrated, these are uniform."""
        return np.exp(self.log_weights) @ self._likelihoods.cdf(y, self.means, self.variances)

    def quantile(self, level: float, noisy: bool) -> np.ndarray:
        """Returns each row's quantile of f, or of a noisy target."""
        from scipy.optimize.elementwise import find_root

        weights, variances = np.exp(self.log_weights), self.variances
        if not (noisy or variances.any()):  # the components are points, between which no root lies
            return np.quantile(self.means, level, axis=0, weights=weights, method="inverted_cdf")
        seen = self._likelihoods if noisy else GaussianNoise(1e-150)
        # The mixture's quantile lies among those of its components.
        reach = 1.001 * seen.reach(level, variances)
        low, high = (self.means - reach).min(axis=0), (self.means + reach).max(axis=0)

        def excess(value: np.ndarray, rows: np.ndarray) -> np.ndarray:
            rows = rows.astype(int)
            return weights @ seen.cdf(value, self.means[:, rows], variances[:, rows]) - level

        found = find_root(excess, (low, high), args=(np.arange(len(low)),), tolerances={"fatol": 1e-12})
        return np.where(found.success, found.x, low)  # it fails only where the components all agree

    def crps(self, y: np.ndarray) -> np.ndarray:
        """Returns E|Y - y| - E|Y - Y'| / 2 for each row, where Y and Y' are independent predictions.

        Both terms are averaged over a fixed sample of components, since the second would need every pair.
        """
        weights, rng = np.exp(self.log_weights), np.random.default_rng(0)
        count, pairings = (MAX_COMPONENTS, _PAIRINGS) if len(weights) > 1 else (1, 1)
        levels = (np.arange(count) + 0.5) / count
        chosen = np.searchsorted(np.cumsum(weights), levels)
        noise = self.likelihood.at({name: values[chosen] for name, values in self.hyperparameters.items()})
        # Given its variance the noise is Gaussian, so each chosen component gets one quantile of that.
        noise_variances = np.reshape(noise.variance_at(rng.permutation(levels)), (-1, 1))
        means, variances = self.means[chosen], self.variances[chosen] + noise_variances
        between = [
            _mean_size(means - means[other], variances + variances[other]).mean(axis=0)
            for other in (rng.permutation(count) for _ in range(pairings))
        ]
        return _mean_size(means - y, variances).mean(axis=0) - np.mean(between, axis=0) / 2

    @property
    def _likelihoods(self) -> Noise:
        """That of every component at once, to broadcast against `means`."""
        return self.likelihood.at({name: values[:, None] for name, values in self.hyperparameters.items()})


def means_of(hyperparameters: Drawn, weights: np.ndarray | None = None) -> dict[str, Any]:
    """Returns the mean of each hyperparameter. One that is fixed keeps its very value."""
    return {
        name: (np.average(values, 0, weights) if np.ptp(values) > 0 else values[0]).tolist()
        for name, values in hyperparameters.items()
    }


def sum_logs(logs: np.ndarray) -> np.ndarray:
    """Is SciPy's logsumexp over the first axis, but quicker. It clips terms, since underflow is slow."""
    peak = logs.max(axis=0)
    terms = logs - peak
    np.exp(np.fmax(terms, -700, out=terms), out=terms)
    return peak + np.log(np.ones(len(terms)) @ terms)


def _mean_size(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Returns E|Z| for a Gaussian Z."""
    z = mean / np.sqrt(variance)
    return np.sqrt(2 * variance / np.pi) * np.exp(-(z**2) / 2) + mean * (2 * ndtr(z) - 1)
