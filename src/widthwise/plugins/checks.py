"""Calling a plugin's function so that any fault in it becomes a clear error, and hashing what it returns."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from widthwise.errors import WidthwiseError
from widthwise.hashing import digest

# Irrational steps keep the values away from the ties at which machines could round differently.
_PROBES = np.sinh(np.arange(-160, 161) * np.sqrt(2) / 49 + 1e-3)  # from about -50 to 50
_PROBE_INPUTS = 3 * np.sin(np.arange(1, 25) * np.sqrt(2))[:, None]
_PROBE_SEEDS = (0, 1)


@contextmanager
def blaming(what: str, remedy: str = "mend it there") -> Iterator[None]:
    """Turns any exception from a user's code into one line that says where it was raised."""
    try:
        yield
    except WidthwiseError:
        raise
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.endswith(_file_in(what))]
        line = getattr(error, "lineno", None) or (frames[-1].lineno if frames else None)
        message = (getattr(error, "msg", None) or str(error)).strip().partition("\n")[0].rstrip(".")
        if "truth value of an array" in message:  # NumPy's own advice does not apply here
            message, remedy = (
                message.partition(". Use")[0],
                "write `where(test, a, b)` of NumPy or `xp` for `if`",
            )
        place = f" on line {line}" if line else ""
        raise WidthwiseError(f"{what} failed{place}: {type(error).__name__}: {message}; {remedy}") from None


def _file_in(what: str) -> str:
    return what.partition(".py")[0].rpartition(" ")[2].rpartition("/")[2] + ".py"


def checked(what: str, values: Any, shape: tuple[int, ...], inputs: np.ndarray) -> np.ndarray:
    """Returns the values as float64, if they are finite real numbers of this shape."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise WidthwiseError(f"{what} returned {type(values).__name__} of {array.dtype}; return real numbers")
    if array.shape != shape:
        raise WidthwiseError(
            f"{what} returned shape {array.shape} for an input of shape {inputs.shape}; return shape {shape}"
        )
    if not (finite := np.isfinite(array)).all():
        at = np.ravel(inputs[~finite][0])
        raise WidthwiseError(
            f"{what} gave NaN or infinity at {', '.join(f'{value:.3g}' for value in at)}; "
            "make it finite for every input"
        )
    return array.astype(np.float64)


def activation_values(what: str, function: Callable[..., Any]) -> str:
    """Checks an activation on NumPy arrays, and returns a hash of its values."""

    def at(z: np.ndarray) -> np.ndarray:
        given = z.copy()
        with blaming(what), np.errstate(all="ignore"):
            values = checked(what, function(given, np), z.shape, z)
        if not np.array_equal(given, z):
            raise WidthwiseError(f"{what} changes its argument; return a new array, as xp.where does")
        return values

    values = at(_PROBES)
    if not np.allclose(at(_PROBES[:24].reshape(2, 3, 4)).ravel(), values[:24], rtol=1e-9, atol=0):
        raise WidthwiseError(
            f"{what} is not elementwise; each value must depend on its own z and nothing else"
        )
    if not np.ptp(values):
        raise WidthwiseError(f"{what} is constant; make it depend on z")
    return _rounded_digest(np.arcsinh(values), 6)


def generator_values(what: str, draw: Callable[[np.ndarray, np.random.Generator], np.ndarray]) -> str:
    """Checks that a generator is a function of its seed, and returns a hash of its values."""
    first, again = ([draw(_PROBE_INPUTS, np.random.default_rng(s)) for s in _PROBE_SEEDS] for _ in range(2))
    if not np.array_equal(first, again):
        raise WidthwiseError(
            f"{what} gives different values for one seed; take all its randomness from its argument `rng`"
        )
    # Few digits, since a generator's linear algebra rounds differently from machine to machine.
    return _rounded_digest(np.arcsinh(first), 3)


def _rounded_digest(values: np.ndarray, digits: int) -> str:
    return digest(np.round(values * 10**digits).astype(np.int64).tolist())
