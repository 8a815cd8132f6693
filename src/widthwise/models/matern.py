"""The Matérn 5/2 Gaussian process with a lengthscale per input, which statisticians try first."""

from dataclasses import replace
from functools import partial

import numpy as np

from widthwise.models.expectations import Layer, Slopes
from widthwise.models.kernels import Kernel, layer_by_layer
from widthwise.models.model import Model
from widthwise.models.priors import RelevancePrior


class MaternModel(Model):
    """The kernel stands in for the hidden layer, so an input's variance is 1 / lengthscale^2."""

    @classmethod
    def beside(cls, model: Model) -> "MaternModel":
        """Takes the model's inputs and likelihood."""
        return cls(replace(model.network, depth=1), RelevancePrior.inferring_all(), model.likelihood)

    @property
    def layer(self) -> Layer:
        return Layer(_value, _slopes, 1.2, takes_distances=True)

    @property
    def limit_kernel(self) -> Kernel:
        return partial(layer_by_layer, layer=self.layer, prior=self.prior, depth=1)


def _distance(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> np.ndarray:
    squares = -10 * cov
    squares += 5 * var1
    squares += 5 * var2
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def _value(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> np.ndarray:
    distance = _distance(cov, var1, var2)
    return (1 + distance * (1 + distance * (1 / 3))) * np.exp(-distance)


def _slopes(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> Slopes:
    distance = _distance(cov, var1, var2)
    decay = np.exp(-distance)
    linear = (1 + distance) * decay
    return linear + distance**2 * (1 / 3) * decay, 5 / 3 * linear, -5 / 6 * linear
