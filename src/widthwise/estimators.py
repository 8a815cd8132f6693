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
from widthwise.tables.docstrings import describing_options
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
        """Fits the model, and returns the estimator.

        Parameters
        ----------
        X : array or DataFrame of shape (n, d)
            The inputs, as up to 50,000 rows of numbers. Rows that are copies of others are left out.
        y : array of shape (n,)
            The targets.

        Examples
        --------
        >>> x = np.linspace(-2, 2, 20)[:, None]
        >>> regressor = widthwise.NNGPRegressor(prior="gaussian").fit(x, np.sin(x[:, 0]))
        """
        x, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        self.posterior_ = self._fitted(self._rows(x, y))
        self.posterior_.warn_if_doubtful(ConvergenceWarning)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Returns the mean at each row or, with `return_std`, the means and the standard deviations.

        Parameters
        ----------
        X : array or DataFrame of shape (m, d)
            The rows to predict at, with the columns that `fit` was given.
        return_std : bool, default False
            Whether to return the function's sd too. It does not include the noise.

        Examples
        --------
        >>> mean, sd = regressor.predict(new_rows, return_std=True)
        """
        x = self._new_rows(X)
        mean, sd = self.posterior_.moments(x)
        return (mean, sd) if return_std else mean


class _Classifier(ClassifierMixin, _Estimator):
    def fit(self, X: Any, y: Any) -> Self:
        """Fits the model, and returns the estimator.

        Parameters
        ----------
        X : array or DataFrame of shape (n, d)
            The inputs, as up to 50,000 rows of numbers, or 5,000 for NNGPClassifier. Rows that are copies of
            others are left out.
        y : array of shape (n,)
            Each row's class.

        Examples
        --------
        >>> x = np.linspace(-2, 2, 20)[:, None]
        >>> classifier = widthwise.NNGPClassifier().fit(x, x[:, 0] > 0)
        """
        x, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        self.posterior_ = self._fitted(self._rows(x, labels, are_classes=True))
        self.posterior_.warn_if_doubtful(ConvergenceWarning)
        self.classes_ = self.posterior_.classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Returns each row's most probable class.

        Parameters
        ----------
        X : array or DataFrame of shape (m, d)
            The rows to predict at, with the columns that `fit` was given.

        Examples
        --------
        >>> labels = classifier.predict(new_rows)
        """
        places = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[places]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Returns a row of probabilities for each row of `X`, in the order of `classes_`.

        Parameters
        ----------
        X : array or DataFrame of shape (m, d)
            The rows to predict at, with the columns that `fit` was given.

        Examples
        --------
        >>> confidence = classifier.predict_proba(new_rows).max(axis=1)
        """
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Returns the logarithms of the probabilities that `predict_proba` gives.

        Parameters
        ----------
        X : array or DataFrame of shape (m, d)
            The rows to predict at, with the columns that `fit` was given.

        Examples
        --------
        >>> logs = classifier.predict_log_proba(new_rows)
        """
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
        limit = Limit(options)
        if doubt and not network.doubt and len(rows.values) >= MIN_ROWS_TO_SPLIT and not limit.why_not(rows):
            entries, trials = job.enter([network, limit]), job.trials(FOLDS, only_one=True)
            job.score([own := entries[0]], trials)
            # A gap to the limit only loosens the rule, so a score that passes without one needs no limit.
            if not own.failure and own.scored.stability.standing(0, False).doubt:
                job.cross_validate(entries, trials)
            doubt = own.failure or own.standing.doubt
        return replace(model, doubt=doubt or None)


@describing_options()
@dataclass(eq=False, repr=False)
class BNNRegressor(_Regressor, _Network):
    """A Bayesian neural network of finite width, as a scikit-learn regressor.

    If its function does not converge, its score on one fold is judged as `widthwise.compare` would judge it.
    It gives a ConvergenceWarning if that cannot be trusted either, or if it is too narrow for its sampler.

    Parameters
    ----------
    width : int, default 50
        The number of hidden units per layer.
    random_state : int or RandomState, optional
        The seed of the draws.
    {options}

    Attributes
    ----------
    posterior_ : Posterior
        The fitted model, which also gives quantiles, draws and densities.

    Examples
    --------
    >>> regressor = widthwise.BNNRegressor(width=50, random_state=0).fit(x, y)
    >>> mean, sd = regressor.predict(new_rows, return_std=True)
    """


@describing_options()
@dataclass(eq=False, repr=False)
class BNNClassifier(_Classifier, _Network):
    """The network of `BNNRegressor` for 2 to 20 classes, under the softmax of one output per class.

    Parameters
    ----------
    width : int, default 50
        The number of hidden units per layer.
    random_state : int or RandomState, optional
        The seed of the draws.
    noise_sd : None
        Labels have no noise, so leave it out.
    likelihood : {"auto", "categorical"}, default "auto"
        Both mean the softmax.
    {options}

    Attributes
    ----------
    classes_ : ndarray
        The sorted classes.
    posterior_ : LabelPosterior
        The fitted model, as `widthwise.load` would return it.

    Examples
    --------
    >>> widthwise.BNNClassifier(width=50, random_state=0).fit(x, labels).predict_proba(new_rows)
    """


@describing_options()
@dataclass(eq=False, repr=False)
class NNGPRegressor(_Regressor, RegressionOptions):
    """The infinite-width limit of `BNNRegressor`, as a scikit-learn regressor.

    Parameters
    ----------
    {options}

    Attributes
    ----------
    posterior_ : Posterior
        The fitted model, which also gives quantiles, draws and densities.

    Examples
    --------
    >>> x = np.linspace(-2, 2, 20)[:, None]
    >>> regressor = widthwise.NNGPRegressor(prior="gaussian").fit(x, np.sin(x[:, 0]))
    >>> regressor.predict([[-1.0], [1.0]]).round(1)
    array([-0.8,  0.8])
    """

    def _fitted(self, rows: Rows) -> Fitted:
        options = Options(**self.get_params())
        model = Job(rows, options).fit(Limit(options))
        model.predictor.drawn  # noqa: B018 (it is made now, since predicting must not change an estimator)
        return model


@describing_options()
@dataclass(eq=False, repr=False)
class NNGPClassifier(_Classifier):
    """The classifier of `widthwise.nngp_classify`, as a scikit-learn estimator.

    Parameters
    ----------
    {options}

    Attributes
    ----------
    classes_ : ndarray
        The sorted classes.
    posterior_ : LabelPosterior
        The fitted model, as `widthwise.load` would return it.
    prior_ : Hyperparameters
        The `weight_variance`, `bias_variance` and `noise_sd` that were given or chosen.

    Examples
    --------
    >>> x = np.linspace(-2, 2, 20)[:, None]
    >>> widthwise.NNGPClassifier().fit(x, x[:, 0] > 0).predict([[-1.0], [1.0]])
    array([False,  True])
    """

    def _fitted(self, rows: Rows) -> Fitted:
        options = Options(**self.get_params(), input_scaling="fan_in", prior="gaussian")
        model = Job(rows, options).fit(IndicatorRegression(options))
        self.prior_ = model.predictor.prior
        return model
