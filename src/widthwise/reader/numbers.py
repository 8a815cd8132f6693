"""Parses numbers as people write them, with a decimal point or comma and perhaps thousands separators."""

import math
import re
from collections.abc import Iterable

import numpy as np

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?"}
_SEPARATORS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_TRUTHS = {"true": 1.0, "false": 0.0}
_SWAP_MARKS = str.maketrans(".,", ",.")
_GROUPED = {
    mark: re.compile(
        rf"[+-]?[1-9][0-9]{{0,2}}([{other}{_SEPARATORS}])[0-9]{{3}}(\1[0-9]{{3}})*([{mark}][0-9]*)?"
    )
    for mark, other in (".,", ",.")
}
_SIGN = "[+\\-\N{MINUS SIGN}]?"
# These two search lines that hold a cell each. 1,234 and 1.234 are numbers with either decimal mark.
AMBIGUOUS = {mark: re.compile(rf"(?m)^{_SIGN}[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}$") for mark in ".,"}
NEEDS_MARK = {
    mark: re.compile(
        rf"(?m)^{_SIGN}(?![1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}$|[{mark}]$)"
        rf"(?:[0-9]*(?:[{other}{_SEPARATORS}][0-9]{{3}})*[{mark}][0-9]*(?:[eE][+-]?[0-9]+)?"
        rf"|[1-9][0-9]{{0,2}}(?:[{other}][0-9]{{3}}){{2,}})$"
    )
    for mark, other in (".,", ",.")
}


def column_of_numbers(cells: list[str], decimal: str) -> np.ndarray:
    """Parse a column, in which true and false count as 1 and 0 if it holds no other numbers."""
    values = np.array([parse(cell, decimal) for cell in cells])
    return (
        np.array([_TRUTHS.get(cell.lower(), math.nan) for cell in cells])
        if np.isnan(values).all()
        else values
    )


def matching(cells: Iterable[str], values: np.ndarray) -> np.ndarray:
    """Return a mask of the values that one of these cells spells."""
    return np.isin(values, [parse(cell, "," if math.isnan(parse(cell, ".")) else ".") for cell in cells])


def parse(cell: str, decimal: str) -> float:
    """Return the cell's value, or NaN unless the cell is a finite number with this decimal mark."""
    if "_" in cell:  # Python would read 1_0 as 10.
        return math.nan
    try:
        # Most cells need nothing more than this, and a large table has millions of them.
        value = float(cell if decimal == "." else cell.translate(_SWAP_MARKS))
    except ValueError:
        value = _parse_typeset(cell, decimal)
    return value if math.isfinite(value) else math.nan


def _parse_typeset(cell: str, decimal: str) -> float:
    """Parse a cell that may have thousands separators or a typographic minus sign."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if grouped := _GROUPED[decimal].fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    try:
        return float(cell if decimal == "." else cell.translate(_SWAP_MARKS))
    except ValueError:
        return math.nan


def is_number(cell: str) -> bool:
    """Return whether the cell is a finite number with either decimal mark."""
    return not (math.isnan(parse(cell, ".")) and math.isnan(parse(cell, ",")))


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_word(cell: str) -> bool:
    return not (is_missing(cell) or is_number(cell))


def as_text(cell: object) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = str(cell)
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) and not is_number(text) else text
