"""GP regression by SciPy's conjugate gradients, for more rows than a kernel matrix has room for.

With A = K + noise I and a Nystrom approximation Q of K, the preconditioner is S = (Q + noise I)^-1/2. Since
K - Q is positive semidefinite, SAS has no eigenvalue below 1. So the residuals bound the errors outright: a
variance is off by at most |r_k|^2, and a mean by |r_k| |r_y|. What rounding can do is added to those.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from widthwise.models.kernels import Kernel, kernel_diagonal
from widthwise.models.rounding import errors_of, relative_rounding, too_rounded
from widthwise.models.threads import one_blas_thread, side_by_side

_TILE = 500
_TEST_ROWS_AT_ONCE = 255
_VECTORS = 10  # how many vectors an iteration holds for each right-hand side
_MAX_RANK = 2500
_MOST_THREADS = 8  # each holds a few tiles of its own


class IterativePosterior(NamedTuple):
    mean: np.ndarray
    variance: np.ndarray  # of f, without noise
    error: float  # bounds a mean's error in noise sds, and a variance's in noise variances
    iterations: int  # of the slowest batch of test rows
    rounding_error: float  # the part of `error` that no further iteration would remove


class KernelMatrix:
    """The lower triangle in tiles. Those past `room` bytes are computed anew for each product."""

    def __init__(self, kernel: Kernel, x: np.ndarray, room: float) -> None:
        self._kernel, self._x = kernel, x
        self._parts = [slice(start, start + _TILE) for start in range(0, len(x), _TILE)]
        self._kept: dict[tuple[int, int], np.ndarray] = {}
        self._most = int(room / (8 * _TILE**2))

    def __matmul__(self, vectors: np.ndarray) -> np.ndarray:
        def shares(i: int, j: int) -> tuple[np.ndarray, np.ndarray | float]:
            tile, rows, columns = self._tile(i, j), self._parts[i], self._parts[j]
            return tile @ vectors[columns], tile.T @ vectors[rows] if i != j else 0.0

        product = np.zeros(vectors.shape)
        with side_by_side(_MOST_THREADS) as pool:
            for i, rows in enumerate(self._parts):
                for j, (to_rows, to_columns) in enumerate(pool.map(partial(shares, i), range(i + 1))):
                    product[rows] += to_rows
                    product[self._parts[j]] += to_columns
        return product

    def _tile(self, i: int, j: int) -> np.ndarray:
        if (i, j) in self._kept:
            return self._kept[i, j]
        tile = self._kernel(self._x[self._parts[i]], self._x[self._parts[j]])
        if i * (i + 1) // 2 + j < self._most:
            self._kept[i, j] = tile
        return tile


def whitening_of(covariance: np.ndarray, least_share: float) -> np.ndarray:
    """Returns the inverse root, less the directions whose variance is under that share of the largest."""
    values, vectors = np.linalg.eigh(covariance)
    sound = values > least_share * abs(values[-1])
    return np.asarray(vectors[:, sound] / np.sqrt(values[sound]))


def _preconditioner(
    kernel: Kernel, x: np.ndarray, noise_sd: float, rank: int
) -> Callable[[np.ndarray], np.ndarray]:
    landmarks = x[np.random.default_rng(0).choice(len(x), rank, replace=False)]
    whitening = whitening_of(kernel(landmarks, landmarks), 1e-12)
    factor = np.empty((len(x), whitening.shape[1]))  # Q is this times its transpose
    parts = np.array_split(np.arange(len(x)), -(-len(x) // 100))
    for rows in parts:
        factor[rows] = kernel(x[rows], landmarks) @ whitening
    values, vectors = np.linalg.eigh(factor.T @ factor)
    for rows in parts:
        factor[rows] = factor[rows] @ vectors
    # (1 - noise_sd / root) / values, in a form that holds at values of 0.
    root = np.sqrt(np.maximum(values, 0) + noise_sd**2)
    shrink = (1 / (root * (root + noise_sd)))[:, None]
    return lambda right: (right - factor @ (shrink * (factor.T @ right))) / noise_sd


@one_blas_thread()
def iterative_regression(
    kernel: Kernel,
    x: np.ndarray,
    y: np.ndarray,
    x_test: np.ndarray,
    noise_sd: float,
    *,
    tolerance: float,
    max_iterations: int,
    memory_bytes: float,
    tick: Callable[[int, int], object] = lambda *_: None,
) -> IterativePosterior:
    """After each iteration, `tick` is told how many test rows are done, and the iteration's number."""
    rows, batch = len(x), min(len(x_test), _TEST_ROWS_AT_ONCE)
    rank = max(min(rows // 4, _MAX_RANK, int(0.3 * memory_bytes / (8 * rows))), 1)
    precondition = _preconditioner(kernel, x, noise_sd, rank)
    matrix = KernelMatrix(kernel, x, memory_bytes - 8 * rows * (rank + _VECTORS * (batch + 1)))

    def apply(flat: np.ndarray) -> np.ndarray:
        inner = precondition(flat.reshape(rows, -1))
        return precondition(matrix @ inner + noise_sd**2 * inner).ravel()

    train_variances = kernel_diagonal(kernel, x)
    rounding, noise = relative_rounding(kernel, x, train_variances), noise_sd**2
    means, variances, iterations = [], [], 0
    residual_errors, rounding_errors = [], []
    for start in range(0, len(x_test), batch):
        test = x_test[start : start + batch]
        # All right sides as one long vector, so that each pass over the kernel serves them all.
        targets = np.column_stack([y, kernel(x, test) / noise_sd])
        right = precondition(targets)
        steps: list[object] = []
        flat, _ = cg(
            LinearOperator((right.size, right.size), apply, dtype=float),
            right.ravel(),
            rtol=0,
            atol=tolerance**0.5,
            maxiter=max_iterations,
            callback=lambda _, steps=steps, done=start: steps.append(tick(done, len(steps) + 1)),
        )
        # The preconditioner cancels most of a large kernel, and rounds badly. So it only proposes solutions,
        # whose residuals come from the kernel itself.
        solutions = precondition(flat.reshape(right.shape))
        residual = targets - matrix @ solutions - noise * solutions
        # Adding the residual's term makes each error the product of two residuals.
        means.append(noise_sd * (solutions[:, 0] @ targets[:, 1:] + residual[:, 0] @ solutions[:, 1:]))
        explained = noise * np.sum(solutions * (targets + residual), axis=0)[1:]
        test_variances = kernel_diagonal(kernel, test)
        variances.append(test_variances - explained)
        sizes, iterations = np.linalg.norm(precondition(residual), axis=0), max(iterations, len(steps))
        residual_errors.append(sizes[1:].max() * sizes.max())
        noisy = train_variances + noise
        errors = errors_of(
            rounding, noisy, test_variances, solutions[:, 0], noise * noisy @ solutions[:, 1:] ** 2
        )
        # The residuals' own error only ever raises a variance, so a negative one is rounding's.
        rounding_errors += [errors.in_units_of(noise), -variances[-1].min() / noise]
    mean, rounding_error = np.concatenate(means), float(np.max(rounding_errors))
    error = float(np.max(residual_errors)) + rounding_error
    if not (np.isfinite(error) and np.isfinite(mean).all()):
        raise too_rounded(noise_sd)
    return IterativePosterior(
        mean, np.maximum(np.concatenate(variances), 0), error, iterations, rounding_error
    )
