"""Exact Gaussian-process regression and sampling, in float64."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cho_solve, cholesky, solve_triangular

from widthwise.errors import WidthwiseError
from widthwise.models.kernels import Kernel, kernel_diagonal
from widthwise.models.rounding import MAX_ERROR, errors_of, relative_rounding, too_rounded
from widthwise.models.threads import one_blas_thread

CHOLESKY_UP_TO = 11_000  # rows, at which the factor takes 1 GB
_ROWS_AT_ONCE = 256
_HARMLESS = 1e-4  # an error, in noise sds

NoiseSd = float | np.ndarray  # one for all training rows, or one for each


class GpPosterior(NamedTuple):
    mean: np.ndarray
    variance: np.ndarray  # of f, without noise
    log_evidence: float
    error: float = 0.0  # bounds a mean's error in noise sds, and a variance's in noise variances


@one_blas_thread()
def noisy_root(covariance: np.ndarray, noise_sd: NoiseSd) -> np.ndarray:
    """The lower Cholesky factor of the noisy targets' covariance."""
    return _root_in_place(covariance.copy(), noise_sd)


@one_blas_thread()
def root_of(kernel: Kernel, x: np.ndarray, noise_sd: NoiseSd) -> np.ndarray:
    """Is `noisy_root` of the kernel at these rows, in the memory of one matrix."""
    upper = np.zeros((len(x), len(x)))
    for start in range(0, len(x), _ROWS_AT_ONCE):
        upper[start : start + _ROWS_AT_ONCE, start:] = kernel(x[start : start + _ROWS_AT_ONCE], x[start:])
    return _root_in_place(upper, noise_sd)


def _root_in_place(noisy: np.ndarray, noise_sd: NoiseSd) -> np.ndarray:
    noisy.flat[:: len(noisy) + 1] += noise_sd**2
    try:
        return cholesky(noisy.T, lower=True, overwrite_a=True)
    except (LinAlgError, ValueError):
        raise WidthwiseError(
            f"the NNGP's covariance is singular at noise sd {np.median(noise_sd):g}; "
            "raise the noise sd or standardise the data"
        ) from None


@one_blas_thread()
def gaussian_log_density(root: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Returns the log density of each row of `y`, or of one vector, under N(0, root root')."""
    squares = np.sum(solve_triangular(root, y.T, lower=True) ** 2, axis=0)
    return -0.5 * (squares + len(root) * np.log(2 * np.pi)) - np.log(np.diag(root)).sum()


@one_blas_thread()
def gp_regression(
    kernel: Kernel, x: np.ndarray, y: np.ndarray, x_test: np.ndarray, noise_sd: NoiseSd
) -> GpPosterior:
    """Refuses to answer where rounding could matter."""
    root, train_variances = root_of(kernel, x, noise_sd), kernel_diagonal(kernel, x)
    whitened = solve_triangular(root, y, lower=True)
    a = solve_triangular(root, whitened, lower=True, trans="T")
    rounding, noise = relative_rounding(kernel, x, train_variances), float(np.median(noise_sd)) ** 2
    noisy, means, variances, worst = train_variances + noise_sd**2, [], [], 0.0
    for start in range(0, len(x_test), _ROWS_AT_ONCE):
        rows = x_test[start : start + _ROWS_AT_ONCE]
        cross = solve_triangular(root, kernel(rows, x).T, lower=True, overwrite_b=True, check_finite=False)
        test_variances, explained = kernel_diagonal(kernel, rows), np.einsum("ij,ij->j", cross, cross)
        variance = test_variances - explained
        # A row's weights are bounded by what it explains. That is loose, but it often saves a solve.
        errors = errors_of(
            rounding, noisy, test_variances, a, explained * np.max(noisy) / np.min(noise_sd) ** 2
        )
        if not errors.in_units_of(noise) < _HARMLESS:
            w = solve_triangular(root, cross, lower=True, trans="T", check_finite=False)
            errors = errors_of(rounding, noisy, test_variances, a, noisy @ w**2)
        # A variance can be clipped at 0 only by as much as the bound then admits to.
        errors = errors._replace(variance=np.maximum(errors.variance, -variance))
        means.append(cross.T @ whitened)
        variances.append(np.maximum(variance, 0))
        if not errors.in_units_of(variances[-1] + noise) <= MAX_ERROR:
            raise too_rounded(noise**0.5)
        worst = max(worst, errors.in_units_of(noise))
    evidence = float(gaussian_log_density(root, y))
    return GpPosterior(np.concatenate(means), np.concatenate(variances), evidence, worst)


@one_blas_thread()
def joint_posterior(
    kernel: Kernel, x: np.ndarray, y: np.ndarray, x_test: np.ndarray, noise_sd: NoiseSd
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the full covariance of f at `x_test`."""
    root = root_of(kernel, x, noise_sd)
    cross = solve_triangular(root, kernel(x, x_test), lower=True)
    return cross.T @ solve_triangular(root, y, lower=True), kernel(x_test, x_test) - cross.T @ cross


@one_blas_thread()
def leave_one_out(
    kernel: Kernel, x: np.ndarray, y: np.ndarray, noise_sd: NoiseSd
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of f at each row, given the others (Rasmussen and Williams 2006, 5.4.2)."""
    precision = cho_solve((root_of(kernel, x, noise_sd), True), np.eye(len(x)))
    own = precision.diagonal()
    return y - precision @ y / own, np.maximum(1 / own - noise_sd**2, 0)


@one_blas_thread()
def symmetric_root(covariance: np.ndarray) -> np.ndarray:
    """Unlike a Cholesky factor this tolerates a singular matrix, and unlike eigenvectors it is unique."""
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
