"""GP regression on more rows than a Cholesky factor has room for, at any number of test rows.

The kernel is approximated by what some landmark rows explain, plus all that they leave within each block of
neighbours (Snelson and Ghahramani 2007). That gives the variances. For the means it only preconditions
conjugate gradients, which use the exact kernel.
"""

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.sparse.linalg import LinearOperator, cg

from widthwise.errors import WidthwiseError
from widthwise.models.gp import NoiseSd, noisy_root
from widthwise.models.iterative import KernelMatrix, whitening_of
from widthwise.models.kernels import Kernel, kernel_diagonal
from widthwise.models.neighbourhoods import neighbourhoods
from widthwise.models.threads import in_turn, one_blas_thread

_LANDMARKS, _BLOCK_ROWS = 1500, 700
# Solving ends once the residuals are this share of the noise sd, or of f's sd if that allows more. The second
# is the error that 400 effective draws leave in a network's mean.
_SHARE_OF_NOISE, _SHARE_OF_F = 0.01, 0.05
_MOST_ITERATIONS = 200
_TEST_ROWS_AT_ONCE, _NEIGHBOURS = 32, 6


class Blockwise:
    """`places` are the training rows as the kernel sees them, by which neighbours are found."""

    @one_blas_thread()
    def __init__(self, kernel: Kernel, x: np.ndarray, noise_sd: NoiseSd, places: np.ndarray) -> None:
        self._kernel, self._x, self._noise_sds = kernel, x, np.broadcast_to(noise_sd, len(x))
        self._blocks, rng = neighbourhoods(places, _BLOCK_ROWS), np.random.default_rng(0)
        self._take_landmarks(x[first := rng.permutation(len(x))[: _LANDMARKS // 3]])
        # Random rows seldom lie in the outskirts, so the rest are drawn by what those leave unexplained.
        left = kernel_diagonal(kernel, x)
        for block in self._blocks:
            left[block] -= np.sum(self._features(x[block]) ** 2, axis=1)
        left[first] = np.inf
        self._take_landmarks(x[np.argsort(-left / rng.exponential(size=len(x)))[:_LANDMARKS]])
        self._factors = list(in_turn(self._factorised, self._blocks))
        shared = sum((own.T @ own for _, own in self._factors), np.eye(self._whitening.shape[1]))
        self._shared_root = cholesky(shared, lower=True)

    @one_blas_thread()
    def solved(self, y: np.ndarray) -> np.ndarray:
        """Returns the inverse of the targets' covariance times them."""
        matrix, sds, shape = KernelMatrix(self._kernel, self._x, 0), self._noise_sds, (len(y), len(y))
        sd_of_f = float(np.median(self.left_out(y)[1] / sds**2)) ** 0.5
        found, is_short = cg(
            LinearOperator(shape, lambda each: (matrix @ (each / sds)) / sds + each, dtype=float),
            y / sds,
            rtol=0,
            atol=max(_SHARE_OF_NOISE, _SHARE_OF_F * sd_of_f) * len(y) ** 0.5,
            maxiter=_MOST_ITERATIONS,
            M=LinearOperator(shape, lambda each: sds * self._roughly_solved(sds * each), dtype=float),
        )
        if is_short:
            raise WidthwiseError(
                f"the NNGP's equations did not converge on {len(y):,} rows at noise sd {np.median(sds):g}; "
                "give a sample of the rows, or fix a higher noise sd"
            )
        return np.asarray(found / sds)

    @one_blas_thread()
    def predict(self, solved: np.ndarray, x_test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the mean and variance of f. A row tries the blocks of its nearest training rows."""
        halves, count = kernel_diagonal(self._kernel, self._x) / 2, min(_NEIGHBOURS, len(self._x) - 1)

        def mean_and_nearest(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            cross = self._kernel(rows, self._x)
            return cross @ solved, np.argpartition(halves - cross, count, axis=1)[:, :count].copy()

        parts = np.array_split(x_test, -(-len(x_test) // _TEST_ROWS_AT_ONCE))
        means, nearest = map(np.concatenate, zip(*in_turn(mean_and_nearest, parts), strict=True))
        explained = np.zeros(len(x_test))
        for block, (root, own) in zip(self._blocks, self._factors, strict=True):
            joining = np.flatnonzero(np.isin(nearest, block).any(axis=1))
            for rows in np.array_split(joining, -(-len(joining) // _BLOCK_ROWS)) if len(joining) else []:
                features = self._features(x_test[rows]).T
                local = solve_triangular(root, self._kernel(self._x[block], x_test[rows]), lower=True)
                local -= own @ features
                unknown = solve_triangular(self._shared_root, features - own.T @ local, lower=True)
                found = np.sum(features**2 - unknown**2, axis=0) + np.sum(local**2, axis=0)
                explained[rows] = np.maximum(explained[rows], found)
        return means, np.maximum(kernel_diagonal(self._kernel, x_test) - explained, 0)

    @one_blas_thread()
    def left_out(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns each training row's residual and the variance of f there, given the other rows."""
        precisions = np.empty(len(y))
        for block, (root, own) in zip(self._blocks, self._factors, strict=True):
            inverse = solve_triangular(root, np.eye(len(root)), lower=True)
            shared = solve_triangular(self._shared_root, own.T @ inverse, lower=True)
            precisions[block] = np.sum(inverse**2, axis=0) - np.sum(shared**2, axis=0)
        return self._roughly_solved(y) / precisions, np.maximum(1 / precisions - self._noise_sds**2, 0)

    def _take_landmarks(self, rows: np.ndarray) -> None:
        self._landmarks, self._whitening = rows, whitening_of(self._kernel(rows, rows), 1e-13)

    def _features(self, x: np.ndarray) -> np.ndarray:
        """Their inner products are what the landmarks explain of the kernel."""
        return self._kernel(x, self._landmarks) @ self._whitening

    def _factorised(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the root of the covariance that the landmarks leave, and the features whitened by it."""
        x = self._x[block]
        features = self._features(x)
        root = noisy_root(self._kernel(x, x) - features @ features.T, self._noise_sds[block])
        return root, solve_triangular(root, features, lower=True)

    def _roughly_solved(self, right: np.ndarray) -> np.ndarray:
        parts = [
            (block, root, own, solve_triangular(root, right[block], lower=True))
            for block, (root, own) in zip(self._blocks, self._factors, strict=True)
        ]
        shared = cho_solve((self._shared_root, True), sum(white @ own for *_, own, white in parts))
        found = np.empty(len(right))
        for block, root, own, white in parts:
            found[block] = solve_triangular(root, white - own @ shared, lower=True, trans="T")
        return found
