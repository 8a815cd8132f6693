"""A Bayesian model: a network, the prior over its weights, and the likelihood of the data."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from widthwise.errors import WidthwiseError
from widthwise.models.activations import activation_named
from widthwise.models.expectations import Layer
from widthwise.models.hyperparameters import INFER, Drawn, LogUniform, Normal
from widthwise.models.kernels import Kernel, limit_kernel
from widthwise.models.likelihoods import GaussianNoise, Likelihood, Noise, StudentNoise
from widthwise.models.network import Network
from widthwise.models.priors import GaussianPrior, Prior


class Hyperparameters(NamedTuple):
    """The three options by which users set the paper's Gaussian prior and noise."""

    weight_variance: Any
    bias_variance: Any
    noise_sd: Any

    @property
    def prior(self) -> GaussianPrior:
        return GaussianPrior(self.weight_variance, self.bias_variance)

    @property
    def likelihood(self) -> GaussianNoise:
        return GaussianNoise(self.noise_sd)


ALL_INFERRED = Hyperparameters(INFER, INFER, INFER)
# A table's noise can be far under the usual floor. Networks compute in float32, and this floor is a hundred
# times its rounding. The hyperprior names a fit, so a change to it makes new ones.
TABLE_NOISE = LogUniform(1e-5, 2.0, tapers_below=0.01)
ROBUST_NOISE = StudentNoise(INFER, TABLE_NOISE)


@dataclass(frozen=True)
class Model:
    """A network and its limit share the prior and its hyperpriors, so the NNGP stays the network's limit."""

    network: Network
    prior: Prior
    likelihood: Likelihood

    @classmethod
    def of(cls, network: Network, hyperparameters: Hyperparameters) -> "Model":
        return cls(network, hyperparameters.prior, hyperparameters.likelihood)

    @property
    def hyperparameters(self) -> dict[str, Any]:
        return self.prior.hyperparameters | self.likelihood.hyperparameters

    @property
    def inferred(self) -> dict[str, Any]:
        """The hyperprior of each hyperparameter that is not a number."""
        return self.prior.inferred | self.likelihood.inferred

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each hyperparameter."""
        size = self.network.inputs, self.network.width
        return self.prior.shapes(*size) | self.likelihood.shapes(*size)

    def at(self, **values: Any) -> Self:
        """Returns this model with some hyperparameters set to other values."""
        if unknown := values.keys() - self.hyperparameters.keys():
            raise TypeError(f"the model has no hyperparameter {unknown.pop()}")
        return replace(self, prior=self.prior.at(values), likelihood=self.likelihood.at(values))

    def with_inferred_at(self, value: float) -> "Model":
        """Offsets get the value's logarithm, so at 1 every weight has the variance 1."""
        at = {
            name: math.log(value) if isinstance(each, Normal) else value
            for name, each in self.inferred.items()
        }
        return self.at(**{name: np.full(self.shapes[name], each)[()] for name, each in at.items()})

    def with_fixed(self, inferred: Drawn, count: int) -> Drawn:
        """Returns every hyperparameter at `count` draws. One that is inferred, but not given, is NaN."""
        values = self.with_inferred_at(math.nan).hyperparameters
        return {
            name: np.reshape(inferred[name], (count, *shape)).astype(float)
            if name in inferred
            else np.full((count, *shape), values[name], float)
            for name, shape in self.shapes.items()
        }

    def pack(self, inferred: Drawn, leading: tuple[int, ...] = ()) -> np.ndarray:
        """Returns all hyperparameters side by side, after these leading axes, as files hold them."""
        values = self.with_fixed(inferred, math.prod(leading)).values()
        return np.concatenate([each.reshape(*leading, -1) for each in values], axis=-1)

    def unpack(self, packed: np.ndarray | None) -> Drawn:
        """Returns the inferred hyperparameters from what `pack` made, or none from nothing."""
        if packed is None:
            return {}
        ends = np.cumsum([math.prod(shape) for shape in self.shapes.values()])
        parts = dict(zip(self.shapes, np.split(packed, ends[:-1], axis=-1), strict=True))
        return {name: parts[name].reshape(packed.shape[:-1] + self.shapes[name]) for name in self.inferred}

    @property
    def noise_sd(self) -> Any:
        """Code that holds only for Gaussian noise reads it here, so that any other likelihood is refused."""
        self.likelihood.require("this closed form", GaussianNoise)
        return self.hyperparameters["noise_sd"]

    @property
    def noise(self) -> Noise:
        """The likelihood, for code that holds only where the target is a quantity."""
        if not isinstance(self.likelihood, Noise):
            raise WidthwiseError(f"a model of the {self.likelihood.name} likelihood has no noise")
        return self.likelihood

    def with_likelihood(self, likelihood: Likelihood) -> Self:
        return replace(self, network=replace(self.network, outputs=likelihood.outputs), likelihood=likelihood)

    @property
    def prior_sd(self) -> np.ndarray:
        return self.network.prior_sd(self.prior)

    @property
    def layer(self) -> Layer:
        return activation_named(self.network.activation).layer

    @property
    def limit_kernel(self) -> Kernel:
        """The covariance of this model's f at infinite width, which defines its NNGP."""
        return limit_kernel(self.network.activation, self.prior, self.network.depth, self.network.low_pass)
