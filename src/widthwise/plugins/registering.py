"""The decorators `widthwise.activation` and `widthwise.generator`.

A plugin's fingerprint names its fits. It hashes both the code and the values at fixed inputs, so it changes
with an edit and also with a data file that the code reads, but not with a comment.
"""

import inspect
import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from widthwise.data.benchmarks import BENCHMARKS
from widthwise.data.generators import GENERATORS, GeneratorKind
from widthwise.errors import WidthwiseError
from widthwise.hashing import digest
from widthwise.models.activations import ACTIVATIONS, Activation
from widthwise.models.any_activation import by_quadrature
from widthwise.models.expectations import Layer
from widthwise.models.interpolation import interpolated
from widthwise.plugins.checks import activation_values, blaming, checked, generator_values
from widthwise.plugins.source import Origin, origin_of

Function = TypeVar("Function", bound=Callable[..., Any])


class Plugin(NamedTuple):
    description: str  # names it and its file, for messages
    origin: Origin
    register: Callable[[], None]  # checks the function as it now behaves, and enters it under its name


PLUGINS: dict[tuple[str, str], Plugin] = {}  # by kind, "activation" or "generator", and name
# While files are being loaded, this holds the current one and the plugins that they have defined so far.
LOADING: ContextVar[tuple[Path, set[tuple[str, str]]] | None] = ContextVar("loading", default=None)


def activation(function: Function) -> Function:
    """Makes a function an activation, under the function's name, and returns it unchanged.

    Parameters
    ----------
    function : callable
        `function(z, xp)` acts on each element of the array `z`, using the array namespace `xp`, which is
        NumPy's or JAX's.

    Examples
    --------
    >>> @widthwise.activation
    ... def softsign(z, xp):
    ...     return z / (1 + xp.abs(z))
    >>> regressor = widthwise.BNNRegressor(activation="softsign")
    """
    description, origin = _admit("activation", function, ACTIVATIONS, "z, xp")
    name = function.__name__

    def apply(z: Any) -> Any:
        return function(z, z.__array_namespace__()) * 1.0  # a comparison alone would give booleans

    def register() -> None:
        fingerprint = digest([origin.code, activation_values(description, function)])[:12]
        exact = by_quadrature(apply, description)
        layer = Layer(exact, cost=6, quick_slopes=interpolated(exact))
        ACTIVATIONS[name] = Activation(apply, layer, fingerprint=fingerprint)

    _enter("activation", name, Plugin(description, origin, register))
    return function


def generator(function: Function) -> Function:
    """Makes a function a generator of datasets, under the function's name, and returns it unchanged.

    Parameters
    ----------
    function : callable
        `function(x, parameter, rng)` draws one random function with the NumPy generator `rng`, and returns
        its noiseless value at each of the n rows of `x`. `parameter` is each number that the config lists
        for it, as an int if it is whole.

    Examples
    --------
    A config names this one as `generators: {steps: [2]}`.

    >>> @widthwise.generator
    ... def steps(x, jumps, rng):
    ...     places, heights = rng.uniform(-3, 3, jumps), rng.normal(size=jumps)
    ...     return np.sign(x - places) @ heights / 2
    """
    description, origin = _admit("generator", function, {**GENERATORS, **BENCHMARKS}, "x, parameter, rng")
    name, parameter_name = function.__name__, list(inspect.signature(function).parameters)[1]

    def draw(x: np.ndarray, parameter: float, rng: np.random.Generator) -> np.ndarray:
        what = f"{description}, with {parameter_name} {parameter:g},"
        given = int(parameter) if float(parameter).is_integer() else parameter
        with blaming(what), np.errstate(all="ignore"):
            return checked(what, function(x.copy(), given, rng), (len(x),), x)

    @cache
    def fingerprint(parameter: float) -> str:
        values = generator_values(description, lambda x, rng: draw(x, parameter, rng))
        return digest([origin.code, values])[:12]

    def register() -> None:
        GENERATORS[name] = GeneratorKind(None, name, parameter_name, function=draw, fingerprint=fingerprint)

    _enter("generator", name, Plugin(description, origin, register))
    return function


def refresh_activation(name: str) -> None:
    """Takes a plugin's fingerprint again, since a notebook may have changed a variable that it uses."""
    if plugin := PLUGINS.get(("activation", name)):
        plugin.register()


def _enter(kind: str, name: str, plugin: Plugin) -> None:
    if LOADING.get() is None:  # otherwise the loader does it, once the rest of the file has run
        plugin.register()
    PLUGINS[kind, name] = plugin


def _admit(kind: str, function: Any, taken: dict[str, Any], arguments: str) -> tuple[str, Origin]:
    path, defined = LOADING.get() or (None, set())
    if not inspect.isfunction(function):
        where = f"{path.name}: " if path else ""
        raise WidthwiseError(f"{where}write @widthwise.{kind}, with no brackets, right above a `def`")
    name = function.__name__
    description = f"the {kind} {name} in {(path or Path(function.__code__.co_filename)).name}"
    if not re.fullmatch(r"[A-Za-z]\w{0,39}", name, re.ASCII):
        raise WidthwiseError(
            f"{description} names files, so call it by a letter and then letters, digits or _"
        )
    if name in taken and (kind, name) not in PLUGINS:
        raise WidthwiseError(f"{description} takes a built-in name; rename the function")
    if (kind, name) in defined:
        raise WidthwiseError(f"{description} has the name of {PLUGINS[kind, name].description}; rename one")
    try:
        inspect.signature(function).bind(*arguments.split(","))
    except TypeError:
        raise WidthwiseError(
            f"{description} has the wrong arguments; write `def {name}({arguments})`"
        ) from None
    defined.add((kind, name))
    return description, origin_of(function, path)
