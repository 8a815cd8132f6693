"""Errors that are shown to the user as a line, without a traceback."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Integral
from typing import Any

from widthwise.remedies import Setting


class WidthwiseError(ValueError):
    """The error for bad input. Its message names the thing that is wrong, the cause and the remedy.

    Examples
    --------
    >>> try:
    ...     widthwise.nngp_kernel([[0.0]], [[1.0]], activation="rellu", weight_variance=1, bias_variance=1)
    ... except widthwise.WidthwiseError as error:
    ...     print(error)
    activation 'rellu' is unknown; did you mean 'relu'?
    """


class OptionError(WidthwiseError):
    """A setting's value is wrong. The message starts with its keyword, its flag or its key."""

    def __init__(self, keyword: str, complaint: str) -> None:
        super().__init__(f"{str(Setting(keyword)).strip('`')} {complaint}")
        self.keyword, self.complaint = keyword, complaint

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.keyword, self.complaint)


def check_whole(keyword: str, value: Any, low: int, high: int) -> None:
    if not (isinstance(value, Integral) and low <= int(value) <= high):
        raise OptionError(keyword, f"is {value!r}; give a whole number from {low:,} to {high:,}")


def check_number(keyword: str, value: Any, low: float, high: float) -> None:
    try:
        is_within = bool(low <= (value.item() if hasattr(value, "item") else value) <= high)
    except (TypeError, ValueError):
        is_within = False
    if not is_within:
        # Nine digits, so that a limit just under 1 is not shown as 1.
        raise OptionError(keyword, f"is {value}; give a number from {low:g} to {high:.9g}")


def check_choice(keyword: str, value: Any, known: Collection[str]) -> None:
    if not (isinstance(value, str) and value in known):
        raise OptionError(keyword, f"{value!r} is unknown; {suggest(str(value), known)}")


def suggest(given: str, known: Iterable[str]) -> str:
    """The remedy for a misspelt name: the nearest known one, or all of them."""
    names = list(known)
    by_lower = {name.lower(): name for name in names}
    nearest = get_close_matches(given.lower(), by_lower, n=1)
    return f"did you mean {by_lower[nearest[0]]!r}?" if nearest else f"choose from {', '.join(names)}"


def missing_plugin(kind: str, name: str, loaded: bool) -> WidthwiseError:
    """The error for a fit whose activation or generator is not among the plugins that are loaded."""
    problem = "has changed since this fit was planned" if loaded else "comes from a plugin that is not loaded"
    return WidthwiseError(
        f"the {kind} {name} {problem}. Give the file that the fit was made with, by "
        f"{Setting('plugins')} or by importing it; or, if you edited it during a run, run the same command "
        "again"
    )
