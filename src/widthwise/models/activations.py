"""Activations, each with the expectation that defines its NNGP kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from widthwise.errors import WidthwiseError, suggest


@dataclass(frozen=True)
class Activation:
    # Takes and returns NumPy or JAX arrays.
    apply: Callable[[Any], Any]
    # E[phi(u) phi(v)] from cov(u, v), var(u) and var(v) of centred Gaussians.
    product_mean: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _erf(z: Any) -> Any:
    if isinstance(z, np.ndarray):
        import scipy.special

        return scipy.special.erf(z)
    import jax

    return jax.lax.erf(z)


def _relu(z: Any) -> Any:
    if isinstance(z, np.ndarray):
        return np.maximum(z, 0)
    import jax

    return jax.nn.relu(z)


def _arcsin(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> np.ndarray:
    """(2 / pi) asin(2 cov / sqrt((1 + 2 var1) (1 + 2 var2)))."""
    cosine = np.sqrt(1 + 2 * (var1 + var2) + 4 * np.maximum(var1 * var2 - cov**2, 0))
    return 2 / np.pi * np.arctan2(2 * cov, cosine)


def _arccos(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> np.ndarray:
    """sqrt(var1 var2) (sin t + (pi - t) cos t) / (2 pi), where t is the angle between u and v."""
    # Rounding can push the correlation of equal inputs past 1, where arccos is NaN.
    sine = np.sqrt(np.maximum(var1 * var2 - cov**2, 0))
    return (sine + (np.pi - np.arctan2(sine, cov)) * cov) / (2 * np.pi)


ACTIVATIONS = {"erf": Activation(_erf, _arcsin), "relu": Activation(_relu, _arccos)}


def activation_named(name: str) -> Activation:
    if name not in ACTIVATIONS:
        raise WidthwiseError(f"activation {name!r} is unknown; {suggest(str(name), ACTIVATIONS)}")
    return ACTIVATIONS[name]
