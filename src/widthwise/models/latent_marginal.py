"""The limit under a likelihood for which f cannot be integrated out, such as that of labels.

Each row gets a Gaussian stand-in for its likelihood. The chain holds f as its whitened distance from the
posterior that those would give, so f follows the hyperparameters as they move. The density is corrected by
the true likelihood over the stand-ins, so they decide only how well the chain mixes.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas, cholesky, solve_triangular

from widthwise.models.kernels import Kernel, kernel_diagonal
from widthwise.models.likelihoods import Categorical
from widthwise.models.marginal import Block, Marginal, Point
from widthwise.models.model import Model

_LEAST_CURVATURE = 2e-3
_ADAPTATION = 0.5  # the share of the way that the stand-ins move toward the latest draws
_ROWS_PER_DRAW, _FEWEST_DRAWS, _MOST_DRAWS = 16, 8, 64  # Fewer draws of the hyperparameters need more of f.
_ACCEPTANCE, _MOST_STEPS = 0.8, 30


class LatentMarginal(Marginal):
    """Its rows are always one block, since a prediction needs one draw of f at them all."""

    has_latents = True
    nugget = 1e-7  # so that rows which are alike still have a Cholesky factor

    def __init__(self, model: Model, x: np.ndarray, y: np.ndarray, sizes: Sequence[int] = ()) -> None:
        super().__init__(model, x, y)
        assert isinstance(model.likelihood, Categorical)
        self._likelihood = model.likelihood
        self._white, self._step = np.zeros((len(x), model.network.outputs)), 0.3
        self._drawn = self._white[None]
        self._precisions, self._pulls = self._stand_ins()
        self.targets = self._pulls / self._precisions

    @property
    def latents(self) -> dict[str, np.ndarray]:
        return {"f": self._drawn.astype(np.float32)}

    def noise_at(self, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return 1 / self._precisions[:, 0], np.empty((0, len(self.x)))

    def correction(self, block: Block) -> tuple[float, np.ndarray]:
        mean, root = self._posterior(block)
        f = mean + root @ self._white
        force, scaled = self._force(f), block.inverse / self._precisions.T
        # The derivative of a Cholesky factor is that of Murray (2016).
        products = blas.dgemm(1.0, root.T @ force, self._white, trans_b=True)
        products.flat[:: len(products) + 1] /= 2
        half = blas.dgemm(1.0, scaled @ force, block.solved, trans_b=True)
        left = blas.dtrsm(1.0, root, scaled.T, lower=True, overwrite_b=True)
        right = blas.dtrmm(1.0, products, left, lower=True)
        half = blas.dgemm(1.0, left, right, 1.0, half, trans_a=True, overwrite_c=True)
        return self._excess(f), half + half.T

    def renew(self, point: Point, rng: np.random.Generator, may_adapt: bool) -> np.ndarray:
        (mean, root), drawn = self._posterior(*point.blocks), []
        for _ in range(int(np.clip(len(mean) // _ROWS_PER_DRAW, _FEWEST_DRAWS, _MOST_DRAWS))):
            acceptance = self._trajectory(mean, root, rng)
            self._step = min(self._step * math.exp(0.3 * may_adapt * (acceptance - _ACCEPTANCE)), 1.0)
            drawn.append(mean + root @ self._white)
        self._drawn = np.array(drawn)
        if may_adapt:
            for old, new in zip((self._precisions, self._pulls), self._stand_ins(), strict=True):
                old += _ADAPTATION * (new - old)
            self.targets = self._pulls / self._precisions
            if moved := self.at(point.position, roughly=True):
                mean, root = self._posterior(*moved.blocks)
                self._white = solve_triangular(root, drawn[-1] - mean, lower=True)
        return point.position

    def _stand_ins(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the precisions, and those times the means, that match the drawn slopes and curvatures."""
        f = as_outputs(self._drawn)
        precisions = np.maximum(self._likelihood.curvature(f).mean(axis=0), _LEAST_CURVATURE)[:, None]
        force = self._likelihood.force(f, self.y).reshape(self._drawn.shape)
        return precisions, np.mean(precisions * self._drawn + force, axis=0)

    def _posterior(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """Returns the mean of f under the stand-ins, and the Cholesky factor of its covariance."""
        variances = 1 / self._precisions
        covariance = block.inverse * -variances
        covariance *= variances.T
        covariance.flat[:: len(covariance) + 1] += variances[:, 0]
        root = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
        return self.targets - variances * block.solved, root

    def _trajectory(self, mean: np.ndarray, root: np.ndarray, rng: np.random.Generator) -> float:
        """Hamiltonian Monte Carlo on f, which follows the Gaussian part exactly. Returns the acceptance."""
        white, momentum = self._white, rng.standard_normal(self._white.shape)
        step = self._step * rng.uniform(0.6, 1.2)
        f, cosine, sine = mean + root @ white, math.cos(step), math.sin(step)
        error = self._excess(f) - (np.sum(white**2) + np.sum(momentum**2)) / 2
        kick = step / 2 * (root.T @ self._force(f))
        for _ in range(min(math.ceil(rng.uniform(1, 2.5) / step), _MOST_STEPS)):
            momentum = momentum + kick
            white, momentum = cosine * white + sine * momentum, cosine * momentum - sine * white
            f = mean + root @ white
            kick = step / 2 * (root.T @ self._force(f))
            momentum += kick
        error -= self._excess(f) - (np.sum(white**2) + np.sum(momentum**2)) / 2
        if rng.standard_exponential() > error:
            self._white = white
        return math.exp(-max(error, 0)) if math.isfinite(error) else 0.0

    def _excess(self, f: np.ndarray) -> float:
        """Returns the log of the likelihood over its stand-ins."""
        misfit = self._likelihood.misfit(as_outputs(f), self.y)
        return float(np.sum(self._precisions * (f - self.targets) ** 2) - misfit) / 2

    def _force(self, f: np.ndarray) -> np.ndarray:
        force = self._likelihood.force(as_outputs(f), self.y).reshape(f.shape)
        return np.asarray(force + self._precisions * f - self._pulls)


def as_outputs(f: np.ndarray) -> np.ndarray:
    """A network with one output has no axis for it, where f here always has one."""
    return f[..., 0] if f.shape[-1] == 1 else f


class Continuation:
    """f at new rows, given draws of it at the training rows, of shape (draws, rows, outputs)."""

    def __init__(self, kernel: Kernel, x: np.ndarray, f: np.ndarray) -> None:
        covariance = kernel(x, x)
        covariance.flat[:: len(x) + 1] += LatentMarginal.nugget * covariance.trace() / len(x)
        self._kernel, self._x, self._shape = kernel, x, (len(f), f.shape[-1])
        self._root = cholesky(covariance, lower=True)
        self._white = solve_triangular(self._root, np.hstack(list(f)), lower=True)

    @property
    def solved_mean(self) -> np.ndarray:
        """The inverse of the kernel times the mean of the draws."""
        white = self._white.reshape(len(self._x), *self._shape).mean(axis=1)
        return np.asarray(solve_triangular(self._root, white, lower=True, trans="T"))

    def at(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the means, shaped like the draws, and a column of the sds that they all share."""
        cross = solve_triangular(self._root, self._kernel(self._x, x), lower=True)
        variances = np.maximum(kernel_diagonal(self._kernel, x) - np.sum(cross**2, axis=0), 0)
        return (cross.T @ self._white).reshape(len(x), *self._shape).swapaxes(0, 1), np.sqrt(variances)[
            :, None
        ]
