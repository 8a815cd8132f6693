"""Activations, each with the expectation that defines its NNGP kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from widthwise.errors import WidthwiseError, suggest
from widthwise.models import expectations


@dataclass(frozen=True)
class Activation:
    # Takes and returns NumPy or JAX arrays.
    apply: Callable[[Any], Any]
    product_mean: expectations.Expectation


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


def _tanh(z: Any) -> Any:
    return z.__array_namespace__().tanh(z)


def _gelu(z: Any) -> Any:
    return z * (1 + _erf(z * 0.5**0.5)) / 2


def _leaky_relu(z: Any) -> Any:
    return (1 - expectations.LEAK) * _relu(z) + expectations.LEAK * z


ACTIVATIONS = {
    "erf": Activation(_erf, expectations.erf),
    "relu": Activation(_relu, expectations.relu),
    "tanh": Activation(_tanh, expectations.tanh),
    "gelu": Activation(_gelu, expectations.gelu),
    "leaky_relu": Activation(_leaky_relu, expectations.leaky_relu),
}


def activation_named(name: str) -> Activation:
    if name not in ACTIVATIONS:
        raise WidthwiseError(f"activation {name!r} is unknown; {suggest(str(name), ACTIVATIONS)}")
    return ACTIVATIONS[name]
