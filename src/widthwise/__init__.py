"""Finite Bayesian neural networks against their infinite-width limit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from widthwise.audit.own_figures import save_figure
    from widthwise.comparison.run import compare
    from widthwise.errors import WidthwiseError
    from widthwise.estimators import BNNClassifier, BNNRegressor, NNGPClassifier, NNGPRegressor
    from widthwise.fitting.posterior import Posterior
    from widthwise.plugins.registering import activation, generator
    from widthwise.prediction.functions import nngp_classify, nngp_kernel, nngp_regress
    from widthwise.prediction.loading import load
    from widthwise.store.export import to_arviz

__version__ = "0.1.0"
__all__ = [
    "BNNClassifier",
    "BNNRegressor",
    "NNGPClassifier",
    "NNGPRegressor",
    "Posterior",
    "WidthwiseError",
    "activation",
    "compare",
    "generator",
    "load",
    "nngp_classify",
    "nngp_kernel",
    "nngp_regress",
    "save_figure",
    "to_arviz",
]

# Loaded on first use: the Snakefile imports this package in every job.
_HOMES = {
    "WidthwiseError": "errors",
    "activation": "plugins.registering",
    "generator": "plugins.registering",
    "compare": "comparison.run",
    "nngp_kernel": "prediction.functions",
    "nngp_classify": "prediction.functions",
    "nngp_regress": "prediction.functions",
    "to_arviz": "store.export",
    "save_figure": "audit.own_figures",
    "load": "prediction.loading",
    "Posterior": "fitting.posterior",
    "NNGPRegressor": "estimators",
    "NNGPClassifier": "estimators",
    "BNNClassifier": "estimators",
    "BNNRegressor": "estimators",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'widthwise' has no attribute {name!r}")
    return getattr(import_module(f"widthwise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
