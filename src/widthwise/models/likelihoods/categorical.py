"""The likelihood of labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from widthwise.models.hyperparameters import namespace_of
from widthwise.models.likelihoods.likelihood import Likelihood

MAX_CLASSES = 20


@dataclass(frozen=True)
class Categorical(Likelihood):
    """A label, given as its class's number, follows the softmax of one output per class.

    The outputs' sum changes nothing, so f holds only their orthonormal contrasts, of which there is one
    fewer. Those have the same prior as the outputs themselves, so this is the very same model.
    """

    name = "categorical"
    usual: ClassVar = {}

    classes: int

    @property
    def outputs(self) -> int:
        return self.classes - 1

    @cached_property
    def contrasts(self) -> np.ndarray:
        """Helmert's matrix, with a row per output and a column per class."""
        counts, places = np.arange(1, self.classes)[:, None], np.arange(self.classes)
        return (counts * (places == counts) - (places < counts)) / np.sqrt(counts * (counts + 1))

    def log_probabilities(self, f: Any) -> Any:
        """The classes are the last axis of the result."""
        xp = namespace_of(f)
        logits = (f[..., None] if self.outputs == 1 else f) @ self.contrasts
        logits = logits - logits.max(axis=-1, keepdims=True)
        return logits - xp.log(xp.exp(logits).sum(axis=-1, keepdims=True))

    def misfit(self, f: Any, y: Any) -> Any:
        return -2 * self.log_density(y, f).sum()

    def log_density(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return (self.log_probabilities(f) * self._indicators(y)).sum(axis=-1)

    def draw(self, f: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        logs = self.log_probabilities(f)
        return np.argmax(logs + rng.gumbel(size=logs.shape), axis=-1).astype(float)

    def force(self, f: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Returns the derivative of the log density by f."""
        return ((self._indicators(y) - np.exp(self.log_probabilities(f))) @ self.contrasts.T).reshape(f.shape)

    def curvature(self, f: np.ndarray) -> np.ndarray:
        """Returns minus the second derivative at each row, as a mean over the outputs."""
        return (1 - np.exp(2 * self.log_probabilities(f)).sum(axis=-1)) / self.outputs

    def _indicators(self, y: Any) -> Any:
        return y[..., None] == np.arange(self.classes)
