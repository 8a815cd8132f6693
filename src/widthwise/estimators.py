"""scikit-learn estimators, each of which is the path for tables with one method."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from widthwise.data.splits import MIN_ROWS_TO_SPLIT
from widthwise.errors import WidthwiseError, check_whole
from widthwise.fitting.fitted import Fitted, unconverged
from widthwise.models.network import MAX_SEED, MAX_WIDTH
from widthwise.plugins.loading import load_plugins
from widthwise.reader.limits import MAX_ROWS
from widthwise.tables.methods.classifier import IndicatorRegression
from widthwise.tables.methods.limit import Limit
from widthwise.tables.methods.network import networks_for
from widthwise.tables.options import FOLDS, ModelOptions, Options, RegressionOptions, SamplerOptions
from widthwise.tables.path import Job
from widthwise.tables.rows import Rows


class _Estimator(ModelOptions, BaseEstimator):
    """After `fit`, `posterior_` is the kind of model that `widthwise.load` returns."""

    posterior_: Any

    def _rows(self, x: np.ndarray, y: np.ndarray, are_classes: bool = False) -> Rows:
        if len(x) > MAX_ROWS:
            raise WidthwiseError(
                f"X has {len(x):,} rows, over the limit of {MAX_ROWS:,}; give a sample of them"
            )
        return Rows.of_arrays(x, y, getattr(self, "feature_names_in_", None), are_classes)

    def _new_rows(self, given: Any) -> np.ndarray:
        check_is_fitted(self)
        load_plugins(self.plugins)  # since this may be another process than the one that fitted
        x = validate_data(self, given, reset=False, dtype=np.float64)
        self.posterior_.warn_if_beyond_training(x)
        return x

    def _fitted(self, rows: Rows) -> Fitted:
        raise NotImplementedError


class _Regressor(RegressorMixin, _Estimator):
    def fit(self, X: Any, y: Any) -> Self:
        x, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        self.posterior_ = self._fitted(self._rows(x, y))
        self.posterior_.warn_if_doubtful(ConvergenceWarning)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Returns the mean at each row and, with `return_std`, the function's sd there, without noise."""
        x = self._new_rows(X)
        mean, sd = self.posterior_.moments(x)
        return (mean, sd) if return_std else mean


class _Classifier(ClassifierMixin, _Estimator):
    def fit(self, X: Any, y: Any) -> Self:
        x, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        self.posterior_ = self._fitted(self._rows(x, labels, are_classes=True))
        self.posterior_.warn_if_doubtful(ConvergenceWarning)
        self.classes_ = self.posterior_.classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        places = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[places]

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        x = self._new_rows(X)
        return self.posterior_.log_probabilities(x)


@dataclass(eq=False, repr=False)
class _Network(_Estimator, SamplerOptions, RegressionOptions):
    """If its function does not converge, its score is judged on one fold, by the rule that `compare` uses."""

    width: int = 50
    random_state: int | np.random.RandomState | None = field(default=None, kw_only=True)

    def _fitted(self, rows: Rows) -> Fitted:
        given = self.get_params()
        check_whole("width", given.pop("width"), 1, MAX_WIDTH)
        seed = int(check_random_state(given.pop("random_state")).randint(MAX_SEED, dtype=np.int64))
        options = Options(**given, widths=[self.width], seed=seed)
        options.suit(rows.are_classes)
        (network,) = networks_for(rows, options)
        job = Job(rows, options)
        model = job.fit(network)
        doubt = network.doubt or unconverged(model.predictor.fit)
        if doubt and not network.doubt and len(rows.values) >= MIN_ROWS_TO_SPLIT:
            entries = job.enter([network, Limit(options)])
            job.cross_validate(entries, job.trials(FOLDS)[:1])
            doubt = entries[0].failure or entries[0].standing.doubt
        return replace(model, doubt=doubt or None)


@dataclass(eq=False, repr=False)
class BNNRegressor(_Regressor, _Network):
    """A Bayesian neural network of finite width. Its parameters are the options of `widthwise.compare`.

    It gives a ConvergenceWarning if neither its function nor its held-out score can be trusted.
    """


@dataclass(eq=False, repr=False)
class BNNClassifier(_Classifier, _Network):
    """The network of `BNNRegressor` for 2 to 20 classes, under the softmax of one output per class.

    It takes the same parameters, but has no noise to set:

        BNNClassifier(width=50, random_state=0).fit(x, labels).predict_proba(new_x)
    """


@dataclass(eq=False, repr=False)
class NNGPRegressor(_Regressor, RegressionOptions):
    """The infinite-width limit of `BNNRegressor`."""

    def _fitted(self, rows: Rows) -> Fitted:
        options = Options(**self.get_params())
        model = Job(rows, options).fit(Limit(options))
        model.predictor.drawn  # noqa: B018 (it is made now, since predicting must not change an estimator)
        return model


@dataclass(eq=False, repr=False)
class NNGPClassifier(_Classifier):
    """The classifier of `widthwise.nngp_classify`. After `fit`, `prior_` holds its hyperparameters."""

    def _fitted(self, rows: Rows) -> Fitted:
        options = Options(**self.get_params(), input_scaling="fan_in", prior="gaussian")
        model = Job(rows, options).fit(IndicatorRegression(options))
        self.prior_ = model.predictor.prior
        return model
