"""Finds the rows that a model can use, and refuses all the cells that it cannot in one message."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from widthwise.errors import WidthwiseError
from widthwise.reader.codes import coded
from widthwise.reader.numbers import is_missing, is_number, matching
from widthwise.reader.options import Reading, said_of
from widthwise.reader.roles import Roles
from widthwise.reader.rows import UNSAVED, UNSAVED_CAUSE, UNSAVED_REMEDY
from widthwise.reader.table import Table
from widthwise.remedies import Setting

_SHARE_OF_TEXT = 0.1  # A column with more text than this may hold categories, such as 2, 4 and "more".
_MOST_PLACES = 10


class _Problem(NamedTuple):
    rows: np.ndarray
    column: int
    cause: str  # "{cell}" stands for the first of the cells.
    remedy: str  # Its fields are settings, which name all the columns or cells that share the remedy.
    is_gap: bool = False  # The rows may be left out as having a missing value.


def whole_rows(table: Table, roles: Roles, reading: Reading) -> tuple[np.ndarray, list[str]]:
    """Return the rows that have a value in each column with a role, and notes on those that are left out."""
    problems = [problem for column in roles.used for problem in _problems(table, column, roles, reading)]
    for column in set(roles.totals.values()):
        rows = np.array(sorted(row for row in roles.totals if roles.totals[row] == column))
        remedy = "delete such rows, leave them out with {drop_missing}, or give {literal} if they are data"
        problems.append(_Problem(rows, column, "{cell} marks a total of other rows", remedy, is_gap=True))
    if refused := [problem for problem in problems if not (problem.is_gap and reading.drop_missing)]:
        raise WidthwiseError(_message(table, refused))
    gaps = np.unique([row for problem in problems for row in problem.rows]).astype(int)
    if len(gaps) == len(table.lines):
        remedy = "fill some in" if roles.target is None else f"leave a column out with {Setting('drop')}"
        raise WidthwiseError(f"every row of {table.path} has a missing value; {remedy}")
    count = f"Left out {len(gaps)} of {len(table.lines)} rows for missing values, on {table.listed(gaps)}."
    guesses = [f"On {_cause(table, problem)}." for problem in problems if "{cell}" in problem.cause]
    return np.delete(np.arange(len(table.lines)), gaps), [count, *guesses[:_MOST_PLACES]] if len(gaps) else []


def _problems(table: Table, column: int, roles: Roles, reading: Reading) -> Iterator[_Problem]:
    rows = np.delete(np.arange(len(table.lines)), list(roles.totals))
    values, cells = table.values[rows, column], np.array(table.cells(column, rows), object)
    literal = said_of(table.names[column], reading.literal)
    are_gaps = np.isnan(values)
    are_gaps[are_gaps] = [is_missing(cell) for cell in cells[are_gaps]]
    leave = "leave such rows " + ("unpredicted" if roles.target is None else "out") + " with {drop_missing}"
    drop = (
        ", or leave the column out with {drop}" if roles.target is not None and column in roles.inputs else ""
    )
    if UNSAVED in cells:
        yield _Problem(rows[cells == UNSAVED], column, UNSAVED_CAUSE, UNSAVED_REMEDY)
    elif column in roles.as_text:
        are_gaps &= [cell not in literal for cell in cells]
        named, others = are_gaps & (cells == "NA"), set(cells[~are_gaps])
        if named.any():
            # Among codes such as EU and APAC, NA is as likely to be North America, so it is never dropped.
            is_code = all(len(cell) in range(2, 6) and cell.isalpha() and cell.isupper() for cell in others)
            settle = "{missing} and {drop_missing}" if is_code else "{drop_missing}"
            remedy = f"give {{literal}} if it is a category, or else {settle} to leave such rows out"
            cause = "{cell} may be a category or a missing value" if is_code else "the category is missing"
            yield _Problem(rows[named], column, cause, remedy, is_gap=not is_code)
        if (blank := are_gaps & ~named).any():
            cause = f"the {'class' if column == roles.target else 'category'} is missing"
            yield _Problem(rows[blank], column, cause, f"fill it in, or {leave}", is_gap=True)
    else:
        if (text := np.isnan(values) & ~are_gaps).any():
            is_all = np.isnan(values).all()
            is_much = is_all or text.sum() > max(1, _SHARE_OF_TEXT * len(rows))
            yield _Problem(rows[text], column, *_of_text(cells[text][0], is_all, is_much, drop))
        if are_gaps.any():
            yield _Problem(
                rows[are_gaps], column, "the value is missing", f"fill it in, or {leave}{drop}", True
            )
        codes = coded(values) & ~matching(literal, values)
        for code in np.unique(values[codes]):
            remedy = f"{leave}, or give {{literal}} if it is a real value"
            yield _Problem(rows[values == code], column, "{cell} is a code for a missing value", remedy, True)


def _of_text(cell: str, is_all: bool, is_much: bool, drop: str) -> tuple[str, str]:
    """Return the cause and the remedy for text among numbers. `drop` is empty if the column is needed."""
    if is_all and is_number(cell):
        return "{cell} has another decimal mark than the table is read with", f"check {Setting('decimal')}"
    code = "give {categorical} if it holds categories" if drop else "code it as numbers"
    if is_all:
        labels = "" if drop else ", or if it is a target of labels, use `compare` with its default likelihood"
        return "{cell} is text, as is the whole column", code + (drop or labels)
    remedy = code if is_much else "give {missing} if it stands for a missing value"
    return "{cell} is not a finite number", f"mend the cell, or {remedy}{drop}"


def _cause(table: Table, problem: _Problem) -> str:
    cause = problem.cause.format(cell=repr(table.cells(problem.column)[problem.rows[0]][:40]))
    return f"{table.place(problem.rows[0], problem.column)}: {cause}"


def _message(table: Table, problems: list[_Problem]) -> str:
    by_remedy = defaultdict(list)
    for problem in sorted(problems, key=lambda problem: (problem.rows[0], problem.column)):
        by_remedy[problem.remedy].append(problem)
    parts = []
    for remedy, alike in by_remedy.items():
        causes = [_cause(table, problem) for problem in alike[:_MOST_PLACES]]
        causes += [f"and so in {len(alike) - _MOST_PLACES} more columns"] if alike[_MOST_PLACES:] else []
        names = [table.handle(problem.column) for problem in alike]
        cells = list(dict.fromkeys(table.cells(each.column)[each.rows[0]][:40] for each in alike))
        settings = {
            "drop": names,
            "categorical": names,
            "literal": cells,
            "missing": cells,
            "drop_missing": True,
        }
        parts.append("; ".join([*causes, remedy.format(**{k: Setting(k, v) for k, v in settings.items()})]))
    return f"{table.path}, {'. Also '.join(parts)}"
