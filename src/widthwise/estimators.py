"""scikit-learn estimators, as thin layers over the code behind `compare` and `classify`."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from widthwise.comparison.fitting import fit_all
from widthwise.comparison.options import AUTO, Options
from widthwise.comparison.trial import Trial
from widthwise.data.splits import Part, Scaling, Split, centres_and_scales, standardised
from widthwise.errors import WidthwiseError, check_whole
from widthwise.fitting.posterior import Posterior
from widthwise.fitting.predictors import LimitPredictor, NetworkPredictor, Predictor
from widthwise.models.limit import fit_limit
from widthwise.models.model import Hyperparameters
from widthwise.models.network import MAX_SEED, MAX_WIDTH
from widthwise.plugins.loading import FilePaths, check_under, load_plugins
from widthwise.prediction.classification import Classification, fit_classifier
from widthwise.reader.limits import MAX_ROWS
from widthwise.reader.new_rows import Layout

_Value = float | str | None  # a hyperparameter: a number, or None or "infer" to infer it


class _Estimator(BaseEstimator):
    plugins: FilePaths

    def _new_rows(self, x: Any) -> np.ndarray:
        check_is_fitted(self)
        load_plugins(self.plugins)  # since this may be another process than the one that fitted
        return validate_data(self, x, reset=False, dtype=np.float64)


class _Regressor(RegressorMixin, _Estimator):
    """After `fit`, `posterior_` is the kind of model that `widthwise.load` returns."""

    def fit(self, X: Any, y: Any) -> Self:
        x, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        if len(x) > MAX_ROWS:
            raise WidthwiseError(
                f"X has {len(x):,} rows, over the limit of {MAX_ROWS:,}; give a sample, or use nngp_regress"
            )
        load_plugins(self.plugins)
        options = self._options()
        scaling, split = _all_for_training(np.column_stack([x, y]), options)
        networks = options.networks(x.shape[1])
        sampler = options.sampler_for(networks, len(x))
        predictor = self._predictor(Trial.of(split, networks, options, sampler), options)
        names = getattr(self, "feature_names_in_", [f"x{number}" for number in range(x.shape[1])])
        self.posterior_ = Posterior(predictor, scaling, Layout([*names, "y"]), sampler.name)
        self.posterior_.warn_if_doubtful(ConvergenceWarning)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Returns the mean at each row and, with `return_std`, the sd of the function there, without
        noise."""
        x = self._new_rows(X)
        mean, sd = self.posterior_.moments(x)
        return (mean, sd) if return_std else mean

    def _options(self) -> Options:
        shared = {name: value for name, value in self.get_params().items() if name in Options.__annotations__}
        unset: dict[str, Any] = dict.fromkeys(("chains", "warmup", "draws", "max_sweeps"))
        unset |= {"widths": (1,), "seed": 0, "sampler": AUTO, "device": "auto"}
        return Options(**unset | shared)

    def _predictor(self, trial: Trial, options: Options) -> Predictor:
        raise NotImplementedError


class BNNRegressor(_Regressor):
    """A Bayesian neural network of finite width. Its parameters are the options of `widthwise.compare`.

    It warns, with a ConvergenceWarning, if its fit is doubtful.
    """

    def __init__(
        self,
        width: int = 50,
        *,
        activation: str = "relu",
        depth: int = 1,
        weight_variance: _Value = None,
        bias_variance: _Value = None,
        noise_sd: _Value = None,
        standardize: bool = True,
        input_scaling: str = "none",
        sampler: str = AUTO,
        chains: int | None = None,
        warmup: int | None = None,
        draws: int | None = None,
        max_sweeps: int | None = None,
        max_iterations: int | None = None,
        device: str = "auto",
        plugins: FilePaths = (),
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.width, self.activation, self.depth, self.plugins = width, activation, depth, plugins
        self.weight_variance, self.bias_variance, self.noise_sd = weight_variance, bias_variance, noise_sd
        self.standardize, self.input_scaling = standardize, input_scaling
        self.sampler, self.device, self.random_state = sampler, device, random_state
        self.chains, self.warmup, self.draws = chains, warmup, draws
        self.max_sweeps, self.max_iterations = max_sweeps, max_iterations

    def _options(self) -> Options:
        check_whole("width", self.width, 1, MAX_WIDTH)
        seed = int(check_random_state(self.random_state).randint(MAX_SEED, dtype=np.int64))
        return replace(super()._options(), widths=(self.width,), seed=seed)

    def _predictor(self, trial: Trial, options: Options) -> Predictor:
        (wanted,) = trial.fits
        wanted.cell.method.prepare(options.device)
        check_under(wanted.cell.method, options.activation)
        (fit,) = fit_all(trial.fits, options.device, progress=False)
        if fit.failure:
            raise WidthwiseError(f"the fit failed: {fit.failure}")
        return NetworkPredictor(wanted.problem, fit)


class NNGPRegressor(_Regressor):
    """The infinite-width limit of `BNNRegressor`. It needs no sampling."""

    def __init__(
        self,
        *,
        activation: str = "relu",
        depth: int = 1,
        weight_variance: _Value = None,
        bias_variance: _Value = None,
        noise_sd: _Value = None,
        standardize: bool = True,
        input_scaling: str = "none",
        plugins: FilePaths = (),
    ) -> None:
        self.activation, self.depth, self.plugins = activation, depth, plugins
        self.weight_variance, self.bias_variance, self.noise_sd = weight_variance, bias_variance, noise_sd
        self.standardize, self.input_scaling = standardize, input_scaling

    def _predictor(self, trial: Trial, options: Options) -> Predictor:
        problem = trial.fits[0].problem
        return LimitPredictor(
            problem, fit_limit(problem.model, problem.x, problem.y, problem.x[:1]).predictive
        )


class NNGPClassifier(ClassifierMixin, _Estimator):
    """The classifier of `widthwise.nngp_classify`. After `fit`, `prior_` holds its hyperparameters."""

    def __init__(
        self,
        *,
        activation: str = "relu",
        depth: int = 1,
        weight_variance: float | None = None,
        bias_variance: float | None = None,
        noise_sd: float | None = None,
        standardize: bool = True,
        plugins: FilePaths = (),
    ) -> None:
        self.activation, self.depth, self.standardize, self.plugins = activation, depth, standardize, plugins
        self.weight_variance, self.bias_variance, self.noise_sd = weight_variance, bias_variance, noise_sd

    def fit(self, X: Any, y: Any) -> Self:
        x, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        load_plugins(self.plugins)
        values = Hyperparameters(self.weight_variance, self.bias_variance, self.noise_sd)
        self.classifier_ = fit_classifier(x, labels, self.activation, self.depth, values, self.standardize)
        self.classes_, self.prior_ = self.classifier_.classes, self.classifier_.fit.prior
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._classify(X).labels

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._classify(X).probabilities

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return self._classify(X).log_probabilities

    def _classify(self, given: Any) -> Classification:
        x = self._new_rows(given)
        return self.classifier_.classify(x)


def _all_for_training(values: np.ndarray, options: Options) -> tuple[Scaling, Split]:
    """With no test rows, convergence is judged at training rows."""
    inputs = values.shape[1] - 1
    centres, scales = centres_and_scales(values) if options.standardize else Scaling.none(inputs + 1)[:2]
    y = standardised(values[:, -1], centres[-1], scales[-1])
    scaling = Scaling.between(values, y, options.standardize, options.input_scaling)
    train = Part(scaling.inputs(values[:, :-1]), y, np.arange(len(y)))
    nothing = Part(train.x[:0], y[:0], train.rows[:0])
    return scaling, Split(train, nothing, train, scaling.target_mean, scaling.target_scale)
