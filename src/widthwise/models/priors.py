"""Priors over a network's weights. To add one, subclass `Prior` and list it in `_PRIORS`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from widthwise.errors import WidthwiseError
from widthwise.models.hyperparameters import INFER, LogNormal, ModelPart, Normal, namespace_of

_MOST_DIRECTIONS = 4


class Prior(ModelPart, ABC):
    """Given its hyperparameters and any `unit_sds`, the weights are independent and Gaussian with mean 0.

    So their variances are all that the network, its limit's kernel and the scorer need.
    """

    role = "prior"
    # The degrees of freedom of the output weights, if they are Student-t. Their variance stays the same.
    output_freedom: ClassVar[int | None] = None

    @abstractmethod
    def variances(self, layer: int, depth: int) -> tuple[Any, Any]:
        """Returns the variance of a layer's weights and that of its biases. Layer `depth` is the output.

        The first layer's weights may have a variance per input, as an array of shape (inputs, 1).
        """

    def why_not_sampled(self) -> str | None:
        """Returns the reason why no sampler can fit a network under these settings of it, if there is one."""
        return None

    def unit_sds(self, white: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draws the factor on each unit's output sd, given its output weights in units of that sd.

        The outputs are the last axis. With none, the factors come from the prior.
        """
        if not (freedom := self.output_freedom):
            return np.ones(white.shape[:-1])
        squares = freedom - 2 + np.sum(white**2, axis=-1)
        return np.sqrt(squares / rng.chisquare(freedom + white.shape[-1], squares.shape))

    def tail_energy(self, white: Any) -> Any:
        """Returns what heavy tails add to the -log density of such weights, beyond a Gaussian's."""
        if not (freedom := self.output_freedom):
            return 0.0
        squares, power = (white**2).sum(axis=-1), freedom + white.shape[-1]
        return (power * namespace_of(white).log1p(squares / (freedom - 2)) - squares).sum() / 2

    def slopes(self, by_covariance: np.ndarray, by_output: float, by_bias: float) -> dict[str, Any]:
        """Carries a function's derivatives back to each hyperparameter, or to its log if it is log-normal.

        They are given by the covariance matrix of a unit's input weights, and by the other two variances.
        """
        raise WidthwiseError(f"the NNGP cannot draw the hyperparameters of the {self.name} prior")

    def mapped(self, x: np.ndarray) -> np.ndarray:
        """Returns rows whose inner products are the first layer's covariances, without the bias."""
        return x * np.sqrt(np.transpose(self.variances(0, 1)[0]))


@dataclass(frozen=True)
class GaussianPrior(Prior):
    """The paper's prior: weights are N(0, weight_variance) and biases N(0, bias_variance), in every layer."""

    name = "gaussian"
    usual: ClassVar = {"weight_variance": LogNormal(2.0), "bias_variance": LogNormal(2.0)}

    weight_variance: Any
    bias_variance: Any

    def variances(self, layer: int, depth: int) -> tuple[Any, Any]:
        return self.weight_variance, self.bias_variance

    def slopes(self, by_covariance: np.ndarray, by_output: float, by_bias: float) -> dict[str, Any]:
        return {
            "weight_variance": (by_covariance.trace() + by_output) * self.weight_variance,
            "bias_variance": by_bias * self.bias_variance,
        }


@dataclass(frozen=True)
class StudentPrior(GaussianPrior):
    """The paper's prior with heavy tails on the output weights, so a few units can stand out at any width.

    The variances are the same, and so is the limit. It is only approached more slowly.
    """

    name = "student"
    output_freedom = 3


@dataclass(frozen=True)
class RelevancePrior(Prior):
    """The weights of input k have the variance weight_variance * exp(spread * input_offsets[k]).

    Those of the later layers have output_variance. With no spread, every input is treated alike.
    """

    name = "relevance"
    usual: ClassVar = {
        **GaussianPrior.usual,
        "output_variance": LogNormal(2.0),
        "spread": LogNormal(1.0),
        "input_offsets": Normal(1.0),
    }

    weight_variance: Any
    bias_variance: Any
    output_variance: Any
    spread: Any
    input_offsets: Any

    def shapes(self, inputs: int, width: int) -> dict[str, tuple[int, ...]]:
        return super().shapes(inputs, width) | {"input_offsets": (inputs,)}

    def variances(self, layer: int, depth: int) -> tuple[Any, Any]:
        if layer:
            return self.output_variance, self.bias_variance
        return self.input_variances[:, None], self.bias_variance

    def why_not_sampled(self) -> str | None:
        if self.inferred.keys() == self.usual.keys() and self.input_offsets == INFER:
            return None
        return "a network must infer all of the relevance prior's hyperparameters"

    @property
    def input_variances(self) -> np.ndarray:
        """With arrays of draws in the fields, the inputs are the last axis."""
        xp = namespace_of(self.input_offsets)
        centre, spread = xp.expand_dims(self.weight_variance, -1), xp.expand_dims(self.spread, -1)
        return centre * xp.exp(spread * self.input_offsets)

    def slopes(self, by_covariance: np.ndarray, by_output: float, by_bias: float) -> dict[str, Any]:
        root = self.mapped(np.eye(len(by_covariance)))
        by_logs = np.sum(by_covariance @ root * root, axis=1)  # of the inputs' variances
        return {
            "weight_variance": by_logs.sum(),
            "bias_variance": by_bias * self.bias_variance,
            "output_variance": by_output * self.output_variance,
            "spread": self.spread * by_logs @ self.input_offsets,
            "input_offsets": self.spread * by_logs,
        }


@dataclass(frozen=True)
class DirectionsPrior(RelevancePrior):
    """For the limit alone: it also sees a few learned mixtures of the inputs, as `relevance` scales them.

    Each column of `directions` is one mixture. As their variance falls to 0, this becomes `relevance`.
    """

    name = "directions"
    usual: ClassVar = RelevancePrior.usual | {"direction_variance": LogNormal(3.0), "directions": Normal(1.0)}

    direction_variance: Any
    directions: Any

    def shapes(self, inputs: int, width: int) -> dict[str, tuple[int, ...]]:
        return super().shapes(inputs, width) | {"directions": (inputs, min(inputs, _MOST_DIRECTIONS))}

    def mapped(self, x: np.ndarray) -> np.ndarray:
        scaled = super().mapped(x)
        return np.hstack([scaled, self.direction_variance**0.5 * scaled @ self.directions])

    def slopes(self, by_covariance: np.ndarray, by_output: float, by_bias: float) -> dict[str, Any]:
        sds = np.sqrt(self.variances(0, 1)[0])
        by_directions = 2 * self.direction_variance * sds * (by_covariance @ (sds * self.directions))
        return super().slopes(by_covariance, by_output, by_bias) | {
            "direction_variance": np.vdot(by_directions, self.directions) / 2,
            "directions": by_directions,
        }


_PRIORS: list[type[Prior]] = [GaussianPrior, RelevancePrior, StudentPrior, DirectionsPrior]
PRIORS = {prior.name: prior for prior in _PRIORS}
NETWORK_PRIORS = [name for name in PRIORS if name != DirectionsPrior.name]
# The infinite-width models that a network must beat. Each rung can learn all that the one below it can.
LADDER: dict[str, type[Prior]] = {
    "plain": GaussianPrior,
    "relevance": RelevancePrior,
    "directions": DirectionsPrior,
}


def rungs_for(inputs: int) -> list[str]:
    return [rung for rung in LADDER if inputs > 1 or rung != "directions"]
