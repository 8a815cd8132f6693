"""The Gaussian processes that synthetic datasets are drawn from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from widthwise.models.kernels import matern_kernel, nngp_kernel, rbf_kernel


@dataclass(frozen=True)
class GeneratorKind:
    # From inputs, the generator's parameter, and its bias variance if it has one.
    covariance: Callable[[np.ndarray, float, float | None], np.ndarray]
    label: str
    parameter: str
    # The activation whose NNGP this is. Only such generators have a bias variance.
    limit_of: str | None = None


def _limit_of(activation: str, label: str) -> GeneratorKind:
    def covariance(x: np.ndarray, variance: float, bias_variance: float | None) -> np.ndarray:
        assert bias_variance is not None
        return nngp_kernel(x, x, activation=activation, weight_variance=variance, bias_variance=bias_variance)

    return GeneratorKind(covariance, label, "variance", activation)


def _matern(smoothness: float) -> GeneratorKind:
    return GeneratorKind(
        lambda x, lengthscale, _: matern_kernel(x, x, lengthscale, smoothness),
        f"Matérn {2 * smoothness:g}/2",
        "lengthscale",
    )


GENERATORS = {
    "rbf": GeneratorKind(lambda x, lengthscale, _: rbf_kernel(x, x, lengthscale), "RBF", "lengthscale"),
    "arcsin": _limit_of("erf", "arcsin"),
    "arccos": _limit_of("relu", "arccos"),
    "matern12": _matern(0.5),
    "matern32": _matern(1.5),
    "matern52": _matern(2.5),
}
