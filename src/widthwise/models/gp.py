"""Exact Gaussian-process regression and sampling, in float64."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular

from widthwise.errors import WidthwiseError
from widthwise.models.kernels import nngp_kernel
from widthwise.models.network import Prior

_TEST_ROWS_AT_ONCE = 256


class GpPosterior(NamedTuple):
    mean: np.ndarray
    variance: np.ndarray  # of f, without noise
    log_evidence: float


def nngp_regression(
    x: np.ndarray, y: np.ndarray, x_test: np.ndarray, activation: str, prior: Prior, depth: int = 1
) -> GpPosterior:
    kernel = partial(
        nngp_kernel,
        activation=activation,
        weight_variance=prior.weight_variance,
        bias_variance=prior.bias_variance,
        depth=depth,
    )
    try:
        root = cholesky(kernel(x, x) + prior.noise_sd**2 * np.eye(len(x)), lower=True)
    except (LinAlgError, ValueError):
        raise WidthwiseError(
            f"the NNGP's covariance is singular at noise sd {prior.noise_sd:g}; "
            "raise the noise sd or standardise the data"
        ) from None
    whitened = solve_triangular(root, y, lower=True)
    means, variances = [], []
    for start in range(0, len(x_test), _TEST_ROWS_AT_ONCE):
        rows = x_test[start : start + _TEST_ROWS_AT_ONCE]
        cross = solve_triangular(root, kernel(x, rows), lower=True)
        means.append(cross.T @ whitened)
        variances.append(np.maximum(np.diag(kernel(rows, rows)) - np.sum(cross**2, axis=0), 0))
    log_evidence = -0.5 * (whitened @ whitened + len(x) * np.log(2 * np.pi)) - np.log(np.diag(root)).sum()
    return GpPosterior(np.concatenate(means), np.concatenate(variances), float(log_evidence))


def symmetric_root(covariance: np.ndarray) -> np.ndarray:
    """Unlike a Cholesky factor this tolerates a singular matrix, and unlike eigenvectors it is unique."""
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
