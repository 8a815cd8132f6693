"""A user's scikit-learn estimator, as a baseline. It sees the rows in their own units."""

from typing import Any

import numpy as np
import pandas as pd

from widthwise.data.scaling import Scaling
from widthwise.fitting.fitted import Assessment, Fitted, Training
from widthwise.fitting.posterior import Posterior
from widthwise.fitting.predictors import Classifier, GaussianPredictor
from widthwise.models.likelihoods import Categorical
from widthwise.samplers.interface import Fit, Problem
from widthwise.tables.methods.method import Method
from widthwise.tables.options import Options
from widthwise.tables.rows import Rows

# With these, a false claim of certainty gets a large NLL and not an error. The sd is a share of the target's.
_LEAST_SD = _LEAST_PROBABILITY = 1e-9


class Estimator(Method):
    kind = "scikit-learn"
    may_be_recommended = False  # since a folder holds no code, and so cannot load it

    def __init__(self, options: Options, name: str, rows: Rows) -> None:
        super().__init__(options)
        self._name, self._columns = name, rows.layout.names[:-1]

    @property
    def name(self) -> str:
        return self._name

    def why_not(self, rows: Rows) -> str | None:
        if rows.are_classes and not hasattr(self.options.estimators[self.name], "predict_proba"):
            return "the target holds labels; give a classifier that has `predict_proba`"
        return None

    def settle(self, training: Training, values: np.ndarray) -> Training:
        return Training(values[:, :-1], values[:, -1], Scaling.none(len(self._columns)), training.model)

    def fit(self, training: Training, sampled: tuple[Problem, Fit] | None) -> Any:
        from sklearn.base import clone  # slow to import

        estimator = clone(self.options.estimators[self.name])
        if isinstance(training.model.likelihood, Categorical):
            return EstimatedClasses(estimator, training, self._columns)
        return _Predictor(estimator, self._columns, training)

    def fitted(self, predictor: Any, training: Training, rows: Rows) -> Fitted:
        if rows.are_classes or predictor.gives_sd:
            return super().fitted(predictor, training, rows)
        return _WithoutSd(predictor, training, rows.layout, self.name, self.width)


class EstimatedClasses(Classifier):
    """The estimator sees each class as its number."""

    def __init__(self, estimator: Any, training: Training, columns: list[str] | None = None) -> None:
        self._columns, self._count = columns, training.model.network.outputs + 1
        if np.ptp(training.y) == 0:  # which many estimators refuse, and a fold may have
            from sklearn.dummy import DummyClassifier  # slow to import

            estimator = DummyClassifier()
        self.estimator = estimator.fit(pd.DataFrame(training.x, columns=columns), training.y.astype(int))

    def log_probabilities(self, x: np.ndarray) -> np.ndarray:
        found = np.zeros((len(x), self._count))
        found[:, self.estimator.classes_] = self.estimator.predict_proba(
            pd.DataFrame(x, columns=self._columns)
        )
        return np.log(np.maximum(found, _LEAST_PROBABILITY))


class _Predictor(GaussianPredictor):
    """An estimator's sd is taken to be that of a new observation. Ours give the noise apart."""

    def __init__(self, estimator: Any, columns: list[str], training: Training) -> None:
        self._columns, self._least_sd = columns, _LEAST_SD * training.y.std()
        self.estimator = estimator.fit(self._frame(training.x), training.y)
        last = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
        ours = getattr(last, "posterior_", None)
        is_ours = isinstance(ours, Posterior)
        super().__init__(ours.scaling.target_scale * ours.predictor.noise_variance**0.5 if is_ours else 0.0)  # type: ignore[union-attr]
        try:
            estimator.predict(self._frame(training.x[:1]), return_std=True)
            self.gives_sd = True
        except TypeError:
            self.gives_sd = False

    @property
    def facts(self) -> dict[str, Any]:
        return {}

    def means(self, x: np.ndarray) -> np.ndarray:
        return np.ravel(self.estimator.predict(self._frame(x)))

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, sd = map(np.ravel, self.estimator.predict(self._frame(x), return_std=True))
        return mean, np.maximum(sd, self._least_sd) ** 2

    def _frame(self, x: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(x, columns=self._columns)


class _WithoutSd(Fitted[_Predictor]):
    def predict(self, x: Any) -> np.ndarray:
        return self.predictor.means(self._rows(x).values)

    def table(self, values: np.ndarray, *_: Any) -> pd.DataFrame:
        return pd.DataFrame({"mean": self.predictor.means(values), "sd": np.nan})

    def assess(self, values: np.ndarray, y: np.ndarray) -> Assessment:
        rows = self.table(values).assign(observed=y, **dict.fromkeys(["nll", "level", "crps"], np.nan))
        return Assessment(rows.assign(squared_error=(rows["mean"] - y) ** 2))
