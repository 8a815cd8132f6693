"""Covariance functions, in float64."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from widthwise.errors import WidthwiseError, check_choice, check_number, check_whole
from widthwise.models.activations import activation_named
from widthwise.models.expectations import Layer
from widthwise.models.network import LARGEST_SCALE
from widthwise.models.priors import GaussianPrior, Prior
from widthwise.models.spectral import LowPass

Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]

MAX_KERNEL_DEPTH = 1000
_LARGEST_VARIANCE = 1e75


def nngp_kernel(
    x1: ArrayLike,
    x2: ArrayLike,
    *,
    activation: str,
    weight_variance: float,
    bias_variance: float,
    depth: int = 1,
    input_scaling: str = "none",
    kind: str = "nngp",
) -> np.ndarray:
    """Computes `widthwise.nngp_kernel` for inputs that have been checked."""
    check_choice("input_scaling", input_scaling, ("none", "fan_in"))
    check_choice("kind", kind, ("nngp", "ntk"))
    prior, layer = GaussianPrior(weight_variance, bias_variance), activation_named(activation).layer
    fan_in = np.shape(x1)[1] if input_scaling == "fan_in" else 1
    return layer_by_layer(x1, x2, layer, prior, depth, fan_in, kind == "ntk")


def layer_by_layer(
    x1: ArrayLike, x2: ArrayLike, layer: Layer, prior: Prior, depth: int, fan_in: int = 1, ntk: bool = False
) -> np.ndarray:
    """Returns the covariance of the output or, with `ntk`, the neural tangent kernel."""
    first, second = np.asarray(x1, np.float64), np.asarray(x2, np.float64)
    weight_variance, bias_variance = prior.variances(0, depth)
    if isinstance(weight_variance, np.ndarray) and weight_variance.ndim:  # one per input
        first, second, weight_variance = prior.mapped(first), prior.mapped(second), 1.0
    check_number("weight_variance", weight_variance, 0, LARGEST_SCALE)
    check_number("bias_variance", bias_variance, 0, LARGEST_SCALE)
    check_whole("depth", depth, 1, MAX_KERNEL_DEPTH)

    gain = weight_variance / fan_in
    with np.errstate(over="ignore", invalid="ignore"):
        cov = tangent = gain * first @ second.T
        cov += bias_variance
        var1 = gain * np.sum(first**2, axis=1)[:, None] + bias_variance
        var2 = gain * np.sum(second**2, axis=1)[None, :] + bias_variance
        for number in range(1, depth + 1):
            # An expectation multiplies up to four variances, and could overflow to a finite, wrong number.
            if not max(var1.max(initial=0), var2.max(initial=0)) < _LARGEST_VARIANCE:
                raise WidthwiseError(
                    f"the NNGP's variance overflows at hidden layer {number}; standardise the inputs, "
                    "or lower the weight variance or the depth"
                )
            weight_variance, bias_variance = prior.variances(number, depth)
            if ntk:
                value, by_cov, _ = layer.slopes(cov, var1, var2)
                tangent = weight_variance * (value + by_cov * tangent) + bias_variance
            cov = value if ntk else layer.value(cov, var1, var2)
            cov *= weight_variance
            cov += bias_variance
            if number < depth:
                var1, var2 = (weight_variance * layer.value(v, v, v) + bias_variance for v in (var1, var2))
    return tangent if ntk else cov


def limit_kernel(activation: str, prior: Prior, depth: int = 1, low_pass: LowPass | None = None) -> Kernel:
    """Returns the kernel K of the network at infinite width or, with a low-pass filter C, C K C'."""
    kernel = partial(layer_by_layer, layer=activation_named(activation).layer, prior=prior, depth=depth)
    if low_pass is None:
        return kernel
    on_grid = kernel(low_pass.grid, low_pass.grid)
    return lambda x1, x2: low_pass.rows_at(x1) @ on_grid @ low_pass.rows_at(x2).T


def kernel_diagonal(kernel: Kernel, x: np.ndarray) -> np.ndarray:
    parts = np.array_split(x, -(-len(x) // 128))
    return np.concatenate([np.diag(kernel(rows, rows)) for rows in parts])


def rbf_kernel(x1: np.ndarray, x2: np.ndarray, lengthscale: float) -> np.ndarray:
    """exp(-|x - x'|^2 / (2 lengthscale^2))."""
    return np.exp(-0.5 * np.sum((x1[:, None] - x2[None]) ** 2, axis=-1) / lengthscale**2)


def matern_kernel(x1: np.ndarray, x2: np.ndarray, lengthscale: float, smoothness: float) -> np.ndarray:
    """With s = sqrt(2 smoothness) |x - x'| / lengthscale, for smoothness 1/2, 3/2 or 5/2."""
    s = np.sqrt(2 * smoothness * np.sum((x1[:, None] - x2[None]) ** 2, axis=-1)) / lengthscale
    return {0.5: 1, 1.5: 1 + s, 2.5: 1 + s + s**2 / 3}[smoothness] * np.exp(-s)
