"""The one door for the arrays and DataFrames that a caller hands to a Python function."""

import warnings
from datetime import date, time, timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from widthwise.errors import WidthwiseError

_DATES = (date, time, timedelta, np.datetime64, np.timedelta64, pd.Period)


class Inputs(NamedTuple):
    argument: str  # the name of the parameter that it was given as
    values: np.ndarray  # (rows, columns), all finite
    names: list[Any] | None  # of the columns, if they have any
    index: Any  # a DataFrame's

    @property
    def column_numbers(self) -> list[int]:
        """A DataFrame's labels, if they are the 0, 1, 2 that pandas gives unnamed columns, in any order."""
        numbers = list(range(self.values.shape[1]))
        labels = self.names or numbers
        return labels if self.index is not None and set(labels) == set(numbers) else []

    def in_order_of(self, other: "Inputs") -> np.ndarray:
        """Returns the values with their columns matched to the other's: by name where both have names."""
        own, wanted = self.column_numbers, other.column_numbers
        if own and len(own) == len(wanted):
            return self.values[:, [own.index(label) for label in wanted]]
        if self.names is None or other.names is None or self.names == other.names:
            if self.values.shape[1] != other.values.shape[1]:
                raise WidthwiseError(
                    f"{other.argument} has {other.values.shape[1]} columns and {self.argument} "
                    f"{self.values.shape[1]}; give both as (n, d) arrays with one d"
                )
            return self.values
        for one, another in [(self, other), (other, self)]:
            names, others = one.names or [], another.names or []
            if repeated := [name for name in names if names.count(name) > 1]:
                raise WidthwiseError(f"{one.argument} has two columns named {repeated[0]!r}; rename one")
            if missing := [name for name in others if name not in names]:
                raise WidthwiseError(
                    f"{one.argument} has no column {missing[0]!r}, which {another.argument} has; give both "
                    "the same columns, or give arrays to match them by position"
                )
        return self.values[:, [self.names.index(name) for name in other.names]]


def read_inputs(argument: str, given: Any, may_be_empty: bool = False) -> Inputs:
    cells, names = read_cells(argument, given)
    if cells.ndim != 2 or not cells.shape[1] or not (len(cells) or may_be_empty):
        raise WidthwiseError(
            f"{argument} has shape {cells.shape}; give an (n, d) array, as x[:, None] for d = 1"
        )
    columns = [
        read_numbers(
            f"{argument}, column {names[number]!r}" if names else f"{argument}, column {number}", column
        )
        for number, column in enumerate(cells.T)
    ]
    return Inputs(argument, np.column_stack(columns), names, index_of(given))


def read_targets(argument: str, given: Any, inputs: Inputs) -> np.ndarray:
    return read_numbers(argument, _one_column(argument, given, len(inputs.values), inputs.index))


def read_labels(argument: str, given: Any, rows: int, index: Any = None) -> np.ndarray:
    """Returns labels that are all numbers or all text."""
    # As objects, since NumPy would turn a NaN in a list of text into the label "nan".
    cells = _one_column(
        argument, np.array(given, object) if isinstance(given, list | tuple) else given, rows, index
    )
    refuse_missing(argument, pd.isna(cells))
    labels = np.array(cells.tolist()) if isinstance(given, list | tuple | np.ma.MaskedArray) else cells
    try:
        np.unique(labels)
    except TypeError:
        raise WidthwiseError(f"{argument} mixes text with other values; make every label text") from None
    return labels


def index_of(given: Any) -> Any:
    return given.index if isinstance(given, pd.DataFrame | pd.Series) else None


def read_cells(argument: str, given: Any) -> tuple[np.ndarray, list[Any] | None]:
    """Returns a plain array in which a masked value is None, and the columns' names."""
    if isinstance(given, np.ndarray) and given.dtype.names:
        given = pd.DataFrame(given)
    if hasattr(given, "columns"):
        names = list(given.columns)
        # pandas numbers the columns that nobody has named.
        return np.asarray(given), None if names == list(range(len(names))) else names
    try:
        array = np.ma.array(given)
    except (ValueError, TypeError):
        raise WidthwiseError(f"{argument} has rows of different lengths; give a rectangular array") from None
    cells = np.asarray(array.data)
    return np.where(np.ma.getmaskarray(array), np.array(None), cells) if np.ma.is_masked(
        array
    ) else cells, None


def _one_column(argument: str, given: Any, rows: int, index: Any) -> np.ndarray:
    cells = read_cells(argument, given)[0]
    if cells.shape not in [(rows,), (rows, 1)]:
        raise WidthwiseError(
            f"there are {rows} rows of inputs and {argument} has shape {cells.shape}; give one for each row"
        )
    own = index_of(given)
    if index is not None and own is not None and not own.equals(index) and set(own) == set(index):
        warnings.warn(
            f"{argument} has the inputs' index in another order, and rows are paired by position. "
            f"To pair them by index, give {argument}.loc[x.index].",
            stacklevel=4,
        )
    return cells.reshape(rows)


def read_numbers(place: str, cells: np.ndarray) -> np.ndarray:
    refuse_missing(place, pd.isna(cells))
    if cells.dtype.kind not in "biuf":
        for row, cell in enumerate(cells):
            if problem := _why_no_number(cell):
                raise WidthwiseError(f"{place}, row {row}: {str(cell)[:40]!r} is {problem}")
    values = cells.astype(np.float64)
    refuse_missing(place, ~np.isfinite(values))
    return values


def _why_no_number(cell: Any) -> str | None:
    if isinstance(cell, _DATES):
        return "a date or a time; turn the column into a number, such as days from a start, or leave it out"
    if isinstance(cell, complex | np.complexfloating):
        return "complex; give its real and imaginary parts as two columns"
    try:
        float(cell)
    except (TypeError, ValueError, OverflowError):
        return "text; mend it, code the column's categories with pandas.get_dummies, or leave it out"
    return None


def refuse_missing(place: str, is_missing: np.ndarray) -> None:
    if is_missing.any():
        raise WidthwiseError(
            f"{place}, row {is_missing.argmax()}: the value is missing (NaN, masked or NA) or infinite; "
            "remove or fill in such rows"
        )
