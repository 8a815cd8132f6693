"""The fitted model that users predict with, where the target is a class."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from widthwise.errors import OptionError
from widthwise.fitting.fitted import Assessment, Fitted, Tick
from widthwise.fitting.predictors import Classifier, DrawnClassifier, log_mean
from widthwise.fitting.stability import Stability

_ROWS_TIMES_CLASSES = 4000  # at once, since each may be held for thousands of draws


@dataclass(eq=False, repr=False)
class LabelPosterior(Fitted[Classifier]):
    """A fitted model of labels. It has the sorted `classes`, and says what it is as a `Posterior` does.

    Examples
    --------
    >>> classifier = widthwise.load("classified")
    >>> pd.DataFrame(classifier.predict_proba(new_rows), columns=classifier.classes)
    """

    classes: np.ndarray = field(kw_only=True)  # sorted

    def predict(self, x: Any) -> np.ndarray:
        """Returns each row's most probable class.

        Parameters
        ----------
        x : DataFrame or array
            The rows to predict at. A DataFrame is matched by name, and an array has the order of `inputs`.

        Examples
        --------
        >>> labels = classifier.predict(new_rows)
        """
        return self.classes[self.log_probabilities(self._rows(x).values).argmax(axis=1)]

    def predict_proba(self, x: Any) -> np.ndarray:
        """Returns a row of probabilities for each row of `x`, in the order of `classes`.

        Parameters
        ----------
        x : DataFrame or array
            The rows to predict at. A DataFrame is matched by name, and an array has the order of `inputs`.

        Examples
        --------
        >>> confidence = classifier.predict_proba(new_rows).max(axis=1)
        """
        return np.exp(self.log_probabilities(self._rows(x).values))

    def log_probabilities(self, values: np.ndarray, tick: Tick = lambda _: None) -> np.ndarray:
        """A predictor that knows only the training rows' classes gives any other a probability of 0."""
        parts = []
        for x in self._parts(values):
            parts.append(self.predictor.log_probabilities(x))
            tick(len(x))
        if (found := np.concatenate(parts)).shape[1] == len(self.classes):
            return found
        logs = np.full((len(values), len(self.classes)), -np.inf)
        logs[:, np.unique(self.training.y).astype(int)] = found
        return logs

    def to_arviz(self) -> Any:
        """Returns ArviZ's inference data, with the outputs `f` at the probes.

        Examples
        --------
        >>> arviz.summary(classifier.to_arviz(), var_names="f")
        """
        return self.predictor.to_arviz(self.layout.names[:-1])

    def table(self, values: np.ndarray, noise: bool, levels: Sequence[float], tick: Tick) -> pd.DataFrame:
        if levels or noise:
            raise OptionError(
                "quantiles" if levels else "noise",
                "is for a quantity, and this model gives classes; leave it out",
            )
        return self._as_table(self.log_probabilities(values, tick))

    def assess(self, values: np.ndarray, y: np.ndarray) -> Assessment:
        """The squared error is Brier's score. The NLL is missing where it would be infinite."""
        is_class, stability = y[:, None] == np.arange(len(self.classes)), None
        if isinstance(self.predictor, DrawnClassifier):
            halves = np.hstack([self.predictor.by_half_chain(x) for x in self._parts(values)])
            stability = Stability.of(halves[:, is_class], np.exp(halves) - is_class, self.predictor.chains)
            logs = log_mean(halves)
        else:
            logs = self.log_probabilities(values)
        nll = -np.where(is_class, logs, -np.inf).max(axis=1)
        losses = {
            "observed": self.classes[y.astype(int)],
            "nll": np.where(nll < np.inf, nll, np.nan),
            "squared_error": np.sum((np.exp(logs) - is_class) ** 2, axis=1),
            "is_right": logs.argmax(axis=1) == y,
        }
        return Assessment(self._as_table(logs).assign(**losses), stability)

    def _parts(self, values: np.ndarray) -> list[np.ndarray]:
        step = _ROWS_TIMES_CLASSES // len(self.classes)
        return np.split(self.scaling.inputs(values), range(step, len(values), step))

    def _as_table(self, logs: np.ndarray) -> pd.DataFrame:
        columns = {f"p_{name}": np.exp(own) for name, own in zip(self.classes, logs.T, strict=True)}
        return pd.DataFrame({"predicted": self.classes[logs.argmax(axis=1)]} | columns)
