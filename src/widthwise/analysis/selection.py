"""Choosing the prior by the NNGP's validation score. The finite networks inherit it."""

from functools import partial
from itertools import product

import numpy as np

from widthwise.data.splits import Part
from widthwise.models.kernels import nngp_kernel
from widthwise.models.network import Prior
from widthwise.models.predictive import normal_log_density

VARIANCES = (0.1, 0.25, 0.5, 1.0, 1.5, 2.0)
NOISE_SDS = tuple(float(f"{sd:.3g}") for sd in np.geomspace(0.01, 1, 17))


def select_prior(
    train: Part,
    validation: Part,
    activation: str,
    depth: int,
    weight_variance: float | None = None,
    bias_variance: float | None = None,
    noise_sd: float | None = None,
) -> Prior:
    """The lowest validation NLL over a grid of whichever hyperparameters are None."""
    losses = {}
    grids = [VARIANCES if given is None else (given,) for given in (weight_variance, bias_variance)]
    for weight, bias in product(*grids):
        kernel = partial(
            nngp_kernel, activation=activation, weight_variance=weight, bias_variance=bias, depth=depth
        )
        # One eigendecomposition serves every noise level.
        values, vectors = np.linalg.eigh(kernel(train.x, train.x))
        cross, targets = kernel(validation.x, train.x) @ vectors, vectors.T @ train.y
        prior_variance = np.diag(kernel(validation.x, validation.x))
        for sd in NOISE_SDS if noise_sd is None else (noise_sd,):
            gain = cross / (np.maximum(values, 0) + sd**2)
            variance = np.maximum(prior_variance - np.sum(gain * cross, axis=1), 0) + sd**2
            losses[Prior(weight, bias, sd)] = -normal_log_density(
                validation.y, gain @ targets, variance
            ).mean()
    return min(losses, key=losses.__getitem__)
