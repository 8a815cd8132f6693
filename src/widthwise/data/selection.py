"""The paper's way to choose hyperparameters: by the NNGP's validation score, over a grid."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from widthwise.models.eigen import EigenSolver
from widthwise.models.kernels import limit_kernel
from widthwise.models.likelihoods import normal_log_density
from widthwise.models.model import Hyperparameters
from widthwise.models.priors import GaussianPrior
from widthwise.models.threads import one_blas_thread

VARIANCES = (0.1, 0.25, 0.5, 1.0, 1.5, 2.0)
NOISE_SDS = tuple(float(f"{sd:.3g}") for sd in np.geomspace(0.01, 1, 17))
MOST_ROWS_TO_SELECT = 5000  # by this grid or by the evidence, each of which factorises many kernels

Part = tuple[np.ndarray, np.ndarray]  # inputs and targets, as the models see them


@one_blas_thread()
def select(
    train: Part, validation: Part, activation: str, depth: int, by: str, **given: float
) -> tuple[Hyperparameters, float]:
    """Selects what is not given by "nll" or by the paper's "mse". Also returns what to divide the target by.

    MSE is the same if kernel and noise are scaled together, which leaves the NLL arbitrary. So "mse" then
    sets that scale by validation NLL. It rescales the target instead, which networks can inherit too.
    """
    y, grid = validation[1], _predictions(train[0], train[1], validation[0], activation, depth, **given)
    if by == "nll":
        return max(grid, key=lambda found: normal_log_density(y, *found[1:]).mean())[0], 1.0
    prior, mean, variance = min(grid, key=lambda found: np.mean((found[1] - y) ** 2))
    if "noise_sd" in given:  # which fixes the scale
        return prior, 1.0
    return prior, float(np.sqrt(np.mean((mean - y) ** 2 / variance))) or 1.0


def _predictions(
    x: np.ndarray,
    y: np.ndarray,
    x_validation: np.ndarray,
    activation: str,
    depth: int,
    weight_variance: float | None = None,
    bias_variance: float | None = None,
    noise_sd: float | None = None,
) -> Iterator[tuple[Hyperparameters, np.ndarray, np.ndarray]]:
    """Yields each point of the grid, with its mean and variance of the validation targets."""
    grids = [VARIANCES if given is None else (given,) for given in (weight_variance, bias_variance)]
    for weight, bias in product(*grids):
        kernel = limit_kernel(activation, GaussianPrior(weight, bias), depth)
        sds = NOISE_SDS if noise_sd is None else (noise_sd,)
        means, variances = EigenSolver(kernel, x, y).predict(np.square(sds), x_validation)
        for sd, mean, variance in zip(sds, means, variances, strict=True):
            yield Hyperparameters(weight, bias, sd), mean, variance + sd**2
