"""Which columns and rows of a table a model gets, and a note on each that it does not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from widthwise.data.numbers import is_missing
from widthwise.data.odd_rows import check_rows, far_out, listed
from widthwise.data.table import MAX_ROWS, Table, drop_flag, read_columns
from widthwise.errors import WidthwiseError

_INDEX_NAME = re.compile(r"#|id|idx|index|no\.?|nr\.?|row|rownames|row[ _]?id|unnamed: 0", re.IGNORECASE)
_NEAR_COPY = 0.95  # correlation with the target


@dataclass(frozen=True)
class Reading:
    """How to read a table."""

    target: str | int
    drop: Sequence[str | int] = ()
    drop_missing: bool = False
    sheet: str | None = None
    decimal: str | None = None
    classes: bool = False  # the target is text
    max_rows: int = MAX_ROWS


@dataclass(frozen=True)
class Columns:
    path: Path
    names: list[str]  # the inputs in the file's order, then the target
    values: np.ndarray  # likewise; a target of classes is 0 here
    labels: list[str]  # of such a target
    rows: np.ndarray  # among the file's rows of data, from 0
    target_column: int  # in the file, from 1
    unused: list[str]
    notes: list[str]


def read_training(path: Path, reading: Reading) -> Columns:
    table = _read(path, reading, reading.target)
    target, dropped = table.column(reading.target), {table.column(name) for name in reading.drop}
    if target in dropped:
        raise WidthwiseError(f"{table.names[target]!r} is both the target and dropped; take it out of --drop")
    inputs, notes = [], list(table.notes)
    for column, name in enumerate(table.names):
        if column == target or column in dropped:
            continue
        if reason := _why_no_input(table, column):
            notes.append(f"Left out column {name!r}, {reason}.")
        else:
            inputs.append(column)
    if not inputs:
        raise WidthwiseError(f"{path} has no column left as an input; it needs one besides the target")
    columns = _take(table, [*inputs, target], reading, notes)
    notes += _doubts(columns, reading.classes)
    return columns


def read_test(path: Path, reading: Reading, training: Columns) -> Columns:
    """The training table's columns, in whatever order this one has them."""
    table = _read(path, reading, training.names[-1])
    others = [name for column, name in enumerate(table.names) if not _why_no_input(table, column)]
    expected = training.names + [name for name in training.unused if name in table.names]
    table.columns_named(training.names, training.path)
    if extra := [name for name in others if name not in expected]:
        raise WidthwiseError(
            f"only one of {training.path} and {path} has a column {extra[0]!r}; give both the same header"
        )
    test = _take(table, table.columns_named(training.names, training.path), reading, list(table.notes))
    test.notes[:] = [f"In {path.name}: {note}" for note in test.notes]
    return test


def _read(path: Path, reading: Reading, target: str | int) -> Table:
    labels = target if reading.classes else None
    return read_columns(
        path, sheet=reading.sheet, decimal=reading.decimal, labels=labels, max_rows=reading.max_rows
    )


def _counts_rows(values: np.ndarray) -> bool:
    return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _why_no_input(table: Table, column: int) -> str | None:
    values, unnamed = table.values[:, column], column in table.unnamed
    no_numbers = bool(np.isnan(values).all())
    if no_numbers and column not in table.text:
        return "which is empty"
    # Where no column has a name, the first being without one says nothing.
    heading_left_blank = unnamed and column == 0 and len(table.unnamed) < len(table.names)
    identifies = no_numbers or (len(set(values)) == len(values) and bool((values == np.round(values)).all()))
    if identifies and (heading_left_blank or _INDEX_NAME.fullmatch(table.names[column])):
        return "which looks like an index; to use it as an input, give it another name"
    return None


def _take(table: Table, columns: list[int], reading: Reading, notes: list[str]) -> Columns:
    numeric = columns[:-1] if reading.classes else columns
    table.refuse_bad_cells(numeric, reading.drop_missing, target=columns[-1])
    values = table.values[:, columns]
    if reading.classes:
        values[:, -1] = [np.nan if is_missing(label) else 0 for label in table.labels]
        if not reading.drop_missing and columns[-1] in table.missing:
            line, name = table.missing[columns[-1]].line, table.names[columns[-1]]
            raise WidthwiseError(
                f"{table.path}, line {line}, column {name!r}: the class is missing; fill it in, "
                "or leave such rows out with --drop-missing"
            )
    whole = ~np.isnan(values).any(axis=1)
    if not whole.any():
        raise WidthwiseError(f"every row of {table.path} has a missing value; leave a column out with --drop")
    lines = np.array(table.lines)
    if gaps := lines[~whole].tolist():
        notes.append(f"Left out {len(gaps)} of {len(whole)} rows for missing values, on {listed(gaps)}.")
    if not reading.classes:
        notes += check_rows(table.path, lines[whole], values[whole])
    if totals := np.intersect1d(table.totals, lines[whole]).tolist():
        notes.append(f"A cell says 'total' or 'sum' on {listed(totals)}. Delete any row that is no data.")
    rows = np.flatnonzero(whole)
    return Columns(
        table.path,
        [table.names[column] for column in columns],
        values[rows],
        [table.labels[row] for row in rows] if reading.classes else [],
        rows,
        columns[-1] + 1,
        [name for column, name in enumerate(table.names) if column not in columns],
        notes,
    )


def _doubts(columns: Columns, classes: bool) -> list[str]:
    usual = ~far_out(columns.values[:, -1])  # one such row would make every input a near copy
    notes, target = [], columns.values[usual, -1]
    for name, values in zip(columns.names[:-1], columns.values.T, strict=False):
        if _counts_rows(values):
            notes.append(f"Column {name!r} counts the rows. If it is an index, add {drop_flag(name)}.")
        elif (
            not classes
            and len(columns.names) > 2
            and len(values) >= 20
            and np.ptp(values[usual])
            and np.ptp(target)
        ):
            correlation = np.corrcoef(values[usual], target)[0, 1]
            if abs(correlation) > _NEAR_COPY:
                notes.append(
                    f"Input {name!r} is nearly the target (correlation {correlation:.2f}). "
                    f"If it is another outcome, add {drop_flag(name)}."
                )
    return notes
