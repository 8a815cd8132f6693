"""What a fit must offer to predict at any inputs, on the scale that the models see."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from widthwise.errors import WidthwiseError
from widthwise.models.hyperparameters import Drawn
from widthwise.models.likelihoods import GaussianNoise
from widthwise.models.mixture import Mixture
from widthwise.samplers.interface import Fit

NUMBERS_AT_ONCE = 2_000_000  # in one array, which bounds the memory of a prediction


class Prediction(NamedTuple):
    mean: np.ndarray
    sd: np.ndarray  # of f, without noise
    log_density: np.ndarray  # of the noisy targets that were given
    mixture: Mixture

    @classmethod
    def of(cls, mixture: Mixture, y: np.ndarray) -> "Prediction":
        return cls(mixture.mean, mixture.sd, mixture.log_density(y), mixture)


class Summary(NamedTuple):
    mean: np.ndarray
    sd: np.ndarray  # of f, without noise
    mixture: Mixture


class FunctionDraws(NamedTuple):
    f: np.ndarray  # (draws, rows)
    hyperparameters: Drawn


class Inference(ABC):  # noqa: B024
    """What a fit says of itself, whatever it predicts."""

    fit: Fit | None = None  # its draws, if it was sampled
    chains = 0  # that its draws come from, if it has any
    has_draws = False  # of its weights or its hyperparameters, even if too few to make up chains
    rows_at_once = 1_000_000

    @property
    def error(self) -> float:
        """The sd of what its approximations do to its NLL."""
        return 0.0

    @property
    def facts(self) -> dict[str, Any]:
        """What a summary shows of the fit, such as the hyperparameters' means and the log evidence."""
        return {}

    @property
    def hyperpriors(self) -> dict[str, Any]:
        """Those of the hyperparameters that it integrates over."""
        return {}

    @property
    def edges(self) -> dict[str, str]:
        """Which edge of its hyperprior, "lower" or "upper", each hyperparameter that presses on one is at."""
        found = {name: each.edge_reached(self.facts[name]) for name, each in self.hyperpriors.items()}
        return {name: edge for name, edge in found.items() if edge}

    def to_arviz(self, inputs: list[str]) -> Any:
        raise WidthwiseError("this model has no draws for ArviZ; use its predictions")


class Predictor(Inference):
    """A model of a quantity."""

    @property
    @abstractmethod
    def noise_variance(self) -> float:
        """What a new observation adds to the variance of f."""

    @abstractmethod
    def at(self, x: np.ndarray, y: np.ndarray) -> Prediction: ...

    def summary(self, x: np.ndarray) -> Summary:
        mean, sd, _, mixture = self.at(x, np.zeros(len(x)))
        return Summary(mean, sd, mixture)

    def at_many(self, parts: Sequence[np.ndarray]) -> Iterator[Summary]:
        """Yields the predictive at each part of many rows. It may trade a percent of an sd for speed."""
        return map(self.summary, parts)

    def draw(self, x: np.ndarray, count: int, rng: np.random.Generator) -> FunctionDraws:
        raise WidthwiseError("this model draws no functions; use its means, sds or quantiles")


class GaussianPredictor(Predictor):
    """A model that gives one mean and one variance at each row."""

    def __init__(self, noise_sd: float) -> None:
        self.noise_sd = noise_sd

    @abstractmethod
    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the mean and the variance of f."""

    @property
    def noise_variance(self) -> float:
        return self.noise_sd**2

    @property
    def facts(self) -> dict[str, Any]:
        return {"noise_sd": self.noise_sd}

    def at(self, x: np.ndarray, y: np.ndarray) -> Prediction:
        mean, variance = self.moments(x)
        noise = {"noise_sd": np.array([self.noise_sd])}
        return Prediction.of(
            Mixture(np.zeros(1), mean[None], variance[None], noise, GaussianNoise(self.noise_sd)), y
        )


class Classifier(Inference):
    @abstractmethod
    def log_probabilities(self, x: np.ndarray) -> np.ndarray:
        """Returns a row for each of `x`, and a column for each class."""


class DrawnClassifier(Classifier):
    @abstractmethod
    def log_probabilities_by_draw(self, x: np.ndarray) -> np.ndarray:
        """The first axis runs over the draws, chain after chain."""

    def log_probabilities(self, x: np.ndarray) -> np.ndarray:
        return log_mean(self.by_half_chain(x))

    def by_half_chain(self, x: np.ndarray) -> np.ndarray:
        """Returns the log probabilities that each half of each chain gives by itself."""
        return np.array([*map(log_mean, np.array_split(self.log_probabilities_by_draw(x), 2 * self.chains))])


def log_mean(logs: np.ndarray) -> np.ndarray:
    return np.asarray(logsumexp(logs, axis=0) - np.log(len(logs)))
