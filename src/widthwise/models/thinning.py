"""Replacing a mixture of many components by a few, for predictions at many rows."""

import numpy as np
from scipy.optimize import nnls

from widthwise.models.mixture import Mixture

_PROBES = 128
_TOLERANCE = 0.004  # in sds, at the worst probe


def probes_near(x: np.ndarray) -> np.ndarray:
    """Returns rows among the training rows and beyond them, to stand for any new ones."""
    rng = np.random.default_rng(0)
    reaches = np.geomspace(0.03, 3, _PROBES)[:, None] * x.std(axis=0)
    return x[rng.integers(len(x), size=_PROBES)] + reaches * rng.standard_normal(reaches.shape)


def thinned(at_probes: Mixture) -> tuple[np.ndarray, np.ndarray]:
    """Returns new weights for the components' means and for their variances, of which most are 0.

    A variance costs more than a mean and differs less between components, so each has its own few.
    """
    weights, sd = np.exp(at_probes.log_weights), at_probes.sd + 1e-300
    offsets, noise = (at_probes.means - at_probes.mean) / sd, at_probes.hyperparameters["noise_sd"]
    of_means = np.column_stack([offsets, offsets**2 / 2, noise / (weights @ noise)])
    return _few(of_means, weights), _few(at_probes.variances / sd / sd / 2, weights)


def _few(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Adds components, each time the one that helps most, until they give the mean of each column."""
    errors = values - weights @ values
    system = np.column_stack([errors, np.full(len(errors), 1e3)])  # The last column makes the sum 1.
    wanted, chosen = weights @ system, [int(np.sum(errors**2, axis=1).argmin())]
    for _ in range(len(weights) // 2):
        shares = nnls(system[chosen].T, wanted, maxiter=100 * len(chosen))[0]
        shares /= shares.sum()
        if np.abs(left := shares @ errors[chosen]).max() <= _TOLERANCE:
            return np.bincount(chosen, shares, len(weights))
        steps = errors - left
        chosen = [each for each, share in zip(chosen, shares, strict=True) if share]
        chosen.append(int((steps @ left / (np.linalg.norm(steps, axis=1) + 1e-300)).argmin()))
    return weights
