"""The limit's posterior over its hyperparameters, with f integrated out, and its gradient."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack, solve_triangular

from widthwise.errors import WidthwiseError
from widthwise.models.model import Model
from widthwise.models.rounding import MAX_SIGNAL_TO_NOISE

_SIMULATED_TARGETS = 120  # from which the curvature is estimated
_SMALL_TRIANGLE = 64  # rows


def coarseness(model: Model) -> float:
    """An interpolated kernel resolves a noise variance only if it is this many times what float64 needs."""
    return 1e3 if model.layer.quick_slopes else 1.0


class Marginal:
    """A position lists the hyperparameters as standard normal coordinates, and then any log noise sd.

    This class is for Gaussian noise. Other likelihoods are Gaussian given some latent variables, which their
    subclasses hold and `renew`. The rows may come in blocks of these `sizes`, which are taken as independent.
    """

    has_latents = False
    nugget = 0.0  # the share of the mean prior variance that is added to each row's

    def __init__(self, model: Model, x: np.ndarray, y: np.ndarray, sizes: Sequence[int] = ()) -> None:
        self.model, self.x, self.y, self.targets = model, x, y, y[:, None]
        self.sizes = sizes or [len(x)]
        self.blocks = [slice(*ends) for ends in pairwise([0, *accumulate(self.sizes)])]
        self.hyperpriors = dict(model.inferred)
        self.noise = self.hyperpriors.pop("noise_sd", None)
        self._shapes, self.places, self.size = model.shapes, {}, 0
        for name in model.inferred:
            self.places[name] = slice(self.size, self.size + math.prod(self._shapes[name]))
            self.size = self.places[name].stop

    def values_at(self, position: np.ndarray) -> dict[str, Any]:
        values = {
            name: each.value_at(each.sd * position[self.places[name]].reshape(self._shapes[name])[()])
            for name, each in self.hyperpriors.items()
        }
        return values | ({"noise_sd": np.exp(position[-1])} if self.noise else {})

    def at(self, position: np.ndarray, roughly: bool = False) -> "Point | None":
        """Returns None where the prior has no mass, or where float64 cannot compute the evidence.

        `roughly` leaves out any `correction`.
        """
        if self.noise and not math.log(self.noise.lowest) <= position[-1] <= math.log(self.noise.highest):
            return None
        try:
            with np.errstate(all="ignore"):
                point = Point(self, position, roughly)
        except (np.linalg.LinAlgError, WidthwiseError):
            return None
        return point if math.isfinite(point.log_density + point.gradient.sum()) else None

    def noise_at(self, position: np.ndarray) -> tuple[Any, np.ndarray]:
        """Returns the rows' noise variances, and a row of their slopes by each likelihood's coordinate."""
        variance = self.model.noise.at(self.values_at(position)).variance
        return variance, np.full((1 if self.noise else 0, len(self.x)), 2 * variance)

    def correction(self, block: "Block") -> tuple[float, Any]:
        """Returns any further term of the log density, and twice its derivative by the kernel."""
        return 0.0, 0.0

    def renew(self, point: "Point", rng: np.random.Generator, may_adapt: bool) -> np.ndarray:
        """Draws the latent variables again. It returns the position, which it may move too."""
        return point.position

    @property
    def latents(self) -> dict[str, np.ndarray]:
        """What predictions need of the latent variables."""
        return {}


class Point:
    def __init__(self, marginal: Marginal, position: np.ndarray, roughly: bool) -> None:
        self._marginal, self.position = marginal, position
        self.blocks = [block.lightened() for block in self._each_block(roughly)]
        by_prior, log_prior = -position, 0.0
        if hyperprior := marginal.noise:
            log_prior = hyperprior.log_taper(position[-1])
            by_prior[-1] = position[-1] < math.log(hyperprior.flat_from)
        normal = position[:-1] if hyperprior else position
        self.log_density = float(sum(b.evidence for b in self.blocks) + log_prior - normal @ normal / 2)
        self.gradient = sum(block.gradient for block in self.blocks) + by_prior

    def _each_block(self, roughly: bool) -> Iterator["Block"]:
        marginal = self._marginal
        values, noise = marginal.values_at(self.position), marginal.noise_at(self.position)
        return (Block(marginal, values, noise, rows, roughly) for rows in marginal.blocks)

    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns each row's residual and the variance of f there, given the other rows of its block."""
        parts = [(each.solved[:, 0], each.inverse.diagonal(), each.noise_variances) for each in self.blocks]
        solved, precisions, noise_variances = np.hstack(parts)
        return solved / precisions, np.maximum(1 / precisions - noise_variances, 0)

    def curvature(self, rng: np.random.Generator) -> np.ndarray:
        """Returns the prior's precision plus Fisher's information, which is the covariance of the slope."""
        count = -(-_SIMULATED_TARGETS // len(self.blocks))
        slopes = np.concatenate([block.simulated_slopes(count, rng) for block in self._each_block(True)])
        information = self._marginal.targets.shape[1] * slopes.T @ slopes / count
        if own := self._marginal.places.get("directions"):
            # The directions can turn among themselves at no cost, so this averages over such turns.
            inputs, count = self._marginal.model.shapes["directions"]
            shared = np.einsum("ikjk->ij", information[own, own].reshape(inputs, count, inputs, count))
            information[own] = information[:, own] = 0
            information[own, own] = np.kron(shared / count, np.eye(count))
        return information + np.eye(len(information))


class Block:
    """The evidence of some rows by themselves."""

    def __init__(
        self,
        marginal: Marginal,
        values: dict[str, Any],
        noise: tuple[Any, np.ndarray],
        own: slice,
        roughly: bool,
    ) -> None:
        model, self._x, y = marginal.model, marginal.x[own], marginal.targets[own]
        prior, (rows, outputs) = model.prior.at(values), y.shape
        self._marginal, self._prior = marginal, prior
        self._gain, bias_variance = prior.variances(1, 1)
        self.noise_variances = np.broadcast_to(noise[0], len(marginal.x))[own]
        self._noise_slopes = noise[1][:, own]

        mapped = np.column_stack([prior.mapped(self._x), np.full(rows, bias_variance**0.5)])
        covariance, self._layers = mapped @ mapped.T.copy(), []
        slopes = model.layer.quick_slopes or model.layer.slopes
        for _ in range(model.network.depth):
            variances = covariance.diagonal()
            self._layers.append(slopes(covariance, variances[:, None], variances))
            np.multiply(self._layers[-1][0], self._gain, out=covariance)
            covariance += bias_variance
        signal = covariance.trace() / rows
        # This limit must not depend on latent variables, or drawing them could put the chain beyond it.
        noise_sd = (model.hyperparameters | values).get("noise_sd", 1.0)
        spoiling = max(np.vdot(mapped, mapped) / rows, 1) if model.layer.takes_distances else 1
        is_resolved = coarseness(model) * spoiling * signal < MAX_SIGNAL_TO_NOISE * noise_sd**2
        covariance.flat[:: rows + 1] += self.noise_variances + marginal.nugget * signal
        self._root, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
        if failed or not is_resolved:
            raise np.linalg.LinAlgError
        self.solved = lapack.dpotrs(self._root, y, lower=True)[0]
        triangle = lapack.dlauum(_inverted(self._root), lower=True, overwrite_c=True)[0]
        self.inverse = triangle + triangle.T
        self.inverse.flat[:: rows + 1] /= 2

        self.evidence = -np.vdot(y, self.solved) / 2 - outputs * np.log(self._root.diagonal()).sum()
        pull = _outer(self.solved)
        pull -= self.inverse if outputs == 1 else outputs * self.inverse
        if marginal.has_latents and not roughly:
            further, by_kernel = marginal.correction(self)
            self.evidence, pull = self.evidence + further, pull + by_kernel
        self.gradient = self._carried_back(pull)

    def lightened(self) -> "Block":
        """Frees the matrices that only further slopes need, since a chain holds three points at a time."""
        del self._root, self._layers
        return self

    def simulated_slopes(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Returns the evidence's gradient for each of so many targets that the model itself makes."""
        solved = solve_triangular(
            self._root, rng.standard_normal((len(self._x), count)), lower=True, trans="T"
        )
        slopes = np.array([self._carried_back(_outer(each[:, None])) for each in solved.T])
        return np.asarray(slopes - self._carried_back(self.inverse.copy()))

    def _carried_back(self, pull: np.ndarray) -> np.ndarray:
        """Takes twice the derivative by the noisy kernel, which it overwrites, back through the layers."""
        marginal, by_noise = self._marginal, self._noise_slopes @ pull.diagonal() / 2
        ones = np.ones(len(pull))  # A product with these is quicker than a sum.
        by_output, by_bias, factor = 0.0, ones @ pull @ ones, 1.0
        for value, by_cov, by_var1 in reversed(self._layers):
            by_output += factor * np.vdot(pull, value)
            through_variances = 2 * np.vecdot(pull, by_var1)
            pull *= by_cov
            pull.flat[:: len(pull) + 1] += through_variances
            factor *= self._gain
            by_bias += factor * (ones @ pull @ ones)
        slopes = self._prior.slopes(factor * self._x.T @ (pull @ self._x), by_output, by_bias)
        own = (
            np.ravel(slopes[name]) * each.sd / 2
            for name, each in marginal.hyperpriors.items()
            if name in slopes
        )
        return np.concatenate([*own, by_noise])


def _inverted(root: np.ndarray) -> np.ndarray:
    """Inverts a lower triangle by halves, since products are several times quicker than LAPACK's inverse."""
    if len(root) <= _SMALL_TRIANGLE:
        return np.asarray(lapack.dtrtri(root, lower=True)[0])
    half, inverse = len(root) // 2, np.zeros(root.shape, order="F")
    inverse[:half, :half] = first = _inverted(root[:half, :half])
    inverse[half:, half:] = second = _inverted(root[half:, half:])
    corner = blas.dtrmm(-1.0, first, root[half:, :half], side=1, lower=True)
    inverse[half:, :half] = blas.dtrmm(1.0, second, corner, lower=True, overwrite_b=True)
    return inverse


def _outer(columns: np.ndarray) -> np.ndarray:
    """BLAS's general product is several times quicker than NumPy's ways to make a symmetric one."""
    return np.asarray(blas.dgemm(1.0, columns, columns, trans_b=True).T)
