"""Finite Bayesian neural networks against their infinite-width limit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from widthwise.comparison.run import compare
    from widthwise.errors import WidthwiseError
    from widthwise.models.kernels import nngp_kernel
    from widthwise.store.export import to_arviz

__version__ = "0.1.0"
__all__ = ["WidthwiseError", "compare", "nngp_kernel", "to_arviz"]

# Loaded on first use: the Snakefile imports this package in every job.
_HOMES = {
    "WidthwiseError": "errors",
    "compare": "comparison.run",
    "nngp_kernel": "models.kernels",
    "to_arviz": "store.export",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'widthwise' has no attribute {name!r}")
    return getattr(import_module(f"widthwise.{_HOMES[name]}"), name)
