"""What samplers, limits and scorers ask of a likelihood."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from widthwise.models.hyperparameters import ModelPart


class Likelihood(ModelPart, ABC):
    """The distribution of a target given the network's output f. NUTS needs only the first two methods."""

    role = "likelihood"

    @abstractmethod
    def misfit(self, f: Any, y: Any) -> Any:
        """Returns -2 log p(y | f), up to a term that does not depend on f. It takes JAX arrays too."""

    def log_normaliser(self, xp: Any = np) -> Any:
        """Returns what -log p of one row has besides its misfit, as far as hyperparameters change that."""
        return 0.0

    @abstractmethod
    def log_density(self, y: np.ndarray, f: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def draw(self, f: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draws a target for each f."""

    @property
    def outputs(self) -> int:
        """How many outputs the network needs. With more than one, they are the last axis of f."""
        return 1


class Noise(Likelihood):
    """The target is f plus noise. Where a method takes a mean and a variance, f is Gaussian with those."""

    @property
    @abstractmethod
    def variance(self) -> Any:
        """The variance of a target given f."""

    @abstractmethod
    def variance_at(self, levels: np.ndarray) -> Any:
        """The noise is Gaussian given a variance per row. This returns the one exceeded with each chance."""

    @abstractmethod
    def log_density(self, y: np.ndarray, f: np.ndarray, variance: Any = 0) -> np.ndarray: ...

    @abstractmethod
    def cdf(self, y: np.ndarray, mean: np.ndarray, variance: Any = 0) -> np.ndarray: ...

    @abstractmethod
    def reach(self, level: float, variance: Any = 0) -> np.ndarray:
        """Returns a distance from the mean within which this quantile of the target lies."""
