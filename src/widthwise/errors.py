"""Errors that are shown to the user as a line, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class WidthwiseError(ValueError):
    """Names the thing, the cause and the remedy."""


def suggest(given: str, known: Iterable[str]) -> str:
    """The remedy for a misspelt name: the nearest known one, or all of them."""
    names = list(known)
    by_lower = {name.lower(): name for name in names}
    nearest = get_close_matches(given.lower(), by_lower, n=1)
    return f"did you mean {by_lower[nearest[0]]!r}?" if nearest else f"choose from {', '.join(names)}"
