"""The finite network, f(x) = w1 . phi(W0 x + b0) / sqrt(H) + b1, on flat vectors of weights."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from widthwise.models.activations import Activation, activation_named
from widthwise.models.priors import Prior
from widthwise.models.spectral import LowPass

MAX_WIDTH = 10_000
MAX_DEPTH = 10
MAX_WEIGHTS = 250_000
# A variance or a noise sd beyond these would overflow or vanish once it is squared and summed.
SMALLEST_SCALE, LARGEST_SCALE = 1e-100, 1e100
MAX_SEED = 2**32


@dataclass(frozen=True)
class Network:
    """Methods take NumPy or JAX weights of shape (..., size) and inputs of shape (n, inputs)."""

    activation: str
    width: int
    inputs: int = 1
    depth: int = 1
    low_pass: LowPass | None = None  # applied to f, inside the model
    plugin: str | None = None  # the fingerprint of the activation's code, if a user wrote it
    outputs: int = 1  # With more than one, they are the last axis of f.

    @classmethod
    def of(cls, activation: str, width: int, inputs: int = 1, depth: int = 1) -> "Network":
        """Returns the network with the activation that now has this name."""
        return cls(activation, width, inputs, depth, plugin=activation_named(activation).fingerprint)

    @property
    def phi(self) -> Activation:
        return activation_named(self.activation, self.plugin)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The parameters, in the order of the flat vector. Matrices are (fan in, fan out)."""
        shapes: dict[str, tuple[int, ...]] = {}
        for layer in range(self.depth):
            shapes[f"w{layer}"] = (self.width if layer else self.inputs, self.width)
            shapes[f"b{layer}"] = (self.width,)
        outputs = (self.outputs,) if self.outputs > 1 else ()
        return shapes | {f"w{self.depth}": (self.width, *outputs), f"b{self.depth}": outputs}

    @property
    def size(self) -> int:
        return sum(math.prod(shape) for shape in self.shapes.values())

    def unpack(self, weights: Any) -> dict[str, Any]:
        named, start = {}, 0
        for name, shape in self.shapes.items():
            stop = start + math.prod(shape)
            named[name] = weights[..., start:stop].reshape(weights.shape[:-1] + shape)
            start = stop
        return named

    def pack(self, named: dict[str, np.ndarray]) -> np.ndarray:
        leading = named["b0"].shape[:-1]
        return np.concatenate([named[name].reshape(*leading, -1) for name in self.shapes], axis=-1)

    def prior_sd(self, prior: Prior, xp: Any = np) -> np.ndarray:
        variances = [each for layer in range(self.depth + 1) for each in prior.variances(layer, self.depth)]
        groups = zip(self.shapes.values(), variances, strict=True)
        return xp.sqrt(xp.concatenate([xp.full(shape, variance).ravel() for shape, variance in groups]))

    def draw_prior(self, prior: Prior, count: int, rng: np.random.Generator) -> np.ndarray:
        weights = self.prior_sd(prior) * rng.standard_normal((count, self.size))
        self.output_weights(weights)[...] *= prior.unit_sds(np.empty((count, self.width, 0)), rng)[..., None]
        return weights

    def output_weights(self, weights: Any) -> Any:
        """Returns a view of shape (..., width, outputs)."""
        own = weights[..., -(self.width + 1) * self.outputs : -self.outputs]
        return own.reshape(*weights.shape[:-1], self.width, self.outputs)

    def features(self, weights: Any, x: Any) -> Any:
        """Returns the last hidden layer, of shape (..., n, width), not yet divided by sqrt(width).

        The filter is linear and passes constants, so filtering each unit filters f.
        """
        if self.low_pass:
            return self.low_pass.rows_at(x) @ self.hidden(weights, self.low_pass.grid)
        return self.hidden(weights, x)

    def hidden(self, weights: Any, x: Any, phi: Any = None) -> Any:
        """Returns the last hidden layer with no filter, and perhaps with a stand-in for the activation."""
        named, phi = self.unpack(weights), phi or self.phi.apply
        # A broadcast product is several times faster than a batched matmul over one column.
        first = x * named["w0"] if self.inputs == 1 and weights.ndim > 1 else x @ named["w0"]
        hidden = phi(first + named["b0"][..., None, :])
        for layer in range(1, self.depth):
            hidden = phi(hidden @ named[f"w{layer}"] / self.width**0.5 + named[f"b{layer}"][..., None, :])
        return hidden

    def output(self, weights: Any, x: Any) -> Any:
        """Returns f, of shape (..., n) or (..., n, outputs)."""
        if self.outputs > 1:
            scaled = self.output_weights(weights) / self.width**0.5
            return self.features(weights, x) @ scaled + weights[..., None, -self.outputs :]
        scaled = weights[..., -self.width - 1 : -1] / self.width**0.5
        hidden = self.hidden(weights, self.low_pass.grid if self.low_pass else x)
        summed = hidden @ scaled if weights.ndim == 1 else (hidden @ scaled[..., None])[..., 0]
        if self.low_pass:
            summed = summed @ self.low_pass.rows_at(x).T
        return summed + weights[..., -1:]

    def watched(self, weights: Any, probes: Any) -> Any:
        """Returns one number per probe, by which convergence is judged. Several outputs take turns."""
        f, places = self.output(weights, probes), np.arange(len(probes))
        return f if self.outputs == 1 else f[..., places, places % self.outputs]
