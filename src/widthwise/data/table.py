"""Reading a user's table, as text or as a workbook, into named columns of numbers."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from widthwise.data.header import find_header
from widthwise.data.numbers import AMBIGUOUS, is_missing, parse
from widthwise.data.odd_rows import TOTAL_LABEL
from widthwise.data.sheets import SAMPLE_ROWS, Row, Sheet, open_sheet
from widthwise.errors import WidthwiseError, suggest

MAX_ROWS = 5_000
MAX_COLUMNS = 1_000
MAX_CELLS = 5_000_000
_MARKS = {"point": ".", "comma": ","}


class BadCell(NamedTuple):
    line: int
    text: str


@dataclass(frozen=True)
class Table:
    path: Path
    names: list[str]  # a column with none is named by its number from 1
    values: np.ndarray  # NaN where a cell is not a number
    lines: list[int] = field(default_factory=list)  # of each row
    unnamed: frozenset[int] = frozenset()
    # The first of each kind in a column.
    missing: dict[int, BadCell] = field(default_factory=dict)
    text: dict[int, BadCell] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)  # the cells of the column that was asked for as text
    notes: list[str] = field(default_factory=list)  # on whatever was skipped or guessed
    totals: list[int] = field(default_factory=list)  # the lines with a cell that says so
    sheet_note: str = ""

    def column(self, wanted: str | int) -> int:
        """The index of a column given by name or, failing that, by its number from 1."""
        with _naming_the_sheet(self.sheet_note):
            return _find_column(self.path, self.names, wanted)

    def in_order_of(self, other: "Table") -> np.ndarray:
        return self.values[:, self.columns_named(other.names, other.path, exactly=True)]

    def columns_named(self, names: list[str], source: Path, exactly: bool = False) -> list[int]:
        different = set(self.names) ^ set(names) if exactly else set(names) - set(self.names)
        if different:
            raise WidthwiseError(
                f"only one of {source} and {self.path} has a column {min(different)!r}; "
                "give both the same header, with the target in each"
            )
        return [self.names.index(name) for name in names]

    def refuse_bad_cells(self, columns: Iterable[int], allow_missing: bool = False, target: int = -1) -> None:
        kinds = [self.text] if allow_missing else [self.text, self.missing]
        found = [(kind[column], column) for column in columns for kind in kinds if column in kind]
        if not found:
            return
        (line, cell), column = min(found)
        name = self.names[column]
        drop = "check the target" if column == target else f"leave the column out with {drop_flag(name)}"
        if is_missing(cell):
            problem = f"the value is missing; fill it in, leave such rows out with --drop-missing, or {drop}"
        elif np.isnan(self.values[:, column]).all():
            problem = f"{cell[:40]!r} is text, as is the whole column; code it as numbers, or {drop}"
        else:
            problem = f"{cell[:40]!r} is not a finite number; mend the cell, delete the row, or {drop}"
        raise WidthwiseError(f"{self.path}, line {line}, column {name!r}: {problem}")


@contextmanager
def _naming_the_sheet(note: str) -> Iterator[None]:
    """A workbook's first sheet is often a cover."""
    try:
        yield
    except WidthwiseError as error:
        raise WidthwiseError(f"{error}. {note}" if note else str(error)) from None


def drop_flag(name: str) -> str:
    """Quoted so that a shell takes any name as text."""
    return "--drop '" + "".join(filter(str.isprintable, name)).replace("'", "'\\''") + "'"


def _find_column(path: Path, names: list[str], wanted: str | int) -> int:
    text = str(wanted).strip()
    for name in (text, text.lstrip("#% ")):  # such a mark is taken for that of a commented header
        if isinstance(wanted, str) and name in names:
            return names.index(name)
    if text.isdecimal() and 1 <= int(text) <= len(names):
        return int(text) - 1
    by_number = text.isdecimal() or all(name.isdecimal() for name in names)
    remedy = f"give a number from 1 to {len(names)}" if by_number else suggest(text, names)
    if "," in text and all(part.strip() in names for part in text.split(",")):
        remedy = "name one column at a time, as in --drop a --drop b"
    raise WidthwiseError(f"{path} has no column {text!r}; {remedy}")


def read_table(path: Path) -> Table:
    """A table with a number in every cell."""
    table = read_columns(path)
    table.refuse_bad_cells(range(len(table.names)))
    return table


def read_columns(
    path: Path,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    labels: str | int | None = None,
    max_rows: int = MAX_ROWS,
) -> Table:
    """Any table. Cells that are not numbers are recorded, for the caller to refuse or to leave out."""
    if decimal not in (None, *_MARKS):
        raise WidthwiseError(f"decimal is {decimal!r}; choose from {', '.join(_MARKS)}")
    source = open_sheet(path, sheet)
    with _naming_the_sheet(source.note):
        return _read(path, source, decimal, labels, max_rows)


def _read(path: Path, source: Sheet, decimal: str | None, labels: str | int | None, max_rows: int) -> Table:
    header = find_header(path, _sample(path, source), source.delimiter)
    names = [name or str(place + 1) for place, name in enumerate(header.names)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise WidthwiseError(f"{path}: {count} columns are named {name!r}; give each its own name")
    label_column = None if labels is None else _find_column(path, names, labels)
    comments: set[int] = set()

    def rows() -> Iterator[Row]:
        limit, count = min(max_rows, MAX_CELLS // len(names)), 0
        for row in source.rows():
            if row.line > header.last_line and row.comment:
                comments.add(row.line)
            elif row.line > header.last_line:
                if (count := count + 1) > limit:
                    raise WidthwiseError(
                        f"{path} has more rows than the limit of {limit:,}; give a sample of them"
                    )
                yield _fitted(path, row, len(names), source.delimiter)

    mark, notes = (_MARKS[decimal], []) if decimal else _decimal_mark(path, rows(), source.delimiter)
    values, lines, texts, totals = array("d"), [], [], []
    missing: dict[int, BadCell] = {}
    text: dict[int, BadCell] = {}
    for line, cells, _ in rows():
        lines.append(line)
        texts += [] if label_column is None else [cells[label_column]]
        for column, cell in enumerate(cells):
            values.append(value := parse(cell, mark))
            if math.isnan(value):
                (missing if is_missing(cell) else text).setdefault(column, BadCell(line, cell))
                totals += [line] * bool(TOTAL_LABEL.fullmatch(cell))
    if not lines:
        raise WidthwiseError(f"{path} has a header and no rows; add the data below it")
    if comments:
        notes.append(f"Skipped {len(comments)} commented lines among the data, from line {min(comments)}.")
    unnamed = frozenset(place for place, name in enumerate(header.names) if not name)
    numbers = np.frombuffer(values).reshape(len(lines), len(names))
    notes = [source.note] * bool(source.note) + header.notes + notes
    return Table(path, names, numbers, lines, unnamed, missing, text, texts, notes, totals, source.note)


def _sample(path: Path, source: Sheet) -> list[Row]:
    """The first rows, with the comments among them."""
    sample: list[Row] = []
    rows = source.rows()
    while sum(not row.comment for row in sample) < SAMPLE_ROWS and (more := list(islice(rows, SAMPLE_ROWS))):
        sample = [row for row in sample if not row.comment or row is sample[-1]] + more
        if (count := max(sum(map(bool, row.cells)) for row in more)) > MAX_COLUMNS:
            raise WidthwiseError(
                f"{path} has {count:,} columns, over the limit of {MAX_COLUMNS:,}; drop some"
            )
    return sample


def _fitted(path: Path, row: Row, length: int, delimiter: str | None) -> Row:
    if any(row.cells[length:]) or (delimiter and len(row.cells) < length):
        raise WidthwiseError(
            f"{path}, line {row.line}: {len(row.cells)} cells, where the table has {length} columns; "
            "give every row a cell for each column, and delete any footer or start it with #"
        )
    return row._replace(cells=row.cells[:length] + [""] * (length - len(row.cells)))


def _decimal_mark(path: Path, rows: Iterable[Row], delimiter: str | None) -> tuple[str, list[str]]:
    """The one that most cells need. Cells that need the other are then not numbers, and are refused."""
    votes = dict.fromkeys(".,", 0)
    doubtful: dict[str, tuple[int, int, str]] = {}
    for line, cells, _ in rows:
        for column, cell in enumerate(cells):
            if "." not in cell and "," not in cell:
                continue
            if AMBIGUOUS.fullmatch(cell):
                doubtful.setdefault(cell[-4], (line, column, cell))
            else:
                last = "." if cell.rfind(".") > cell.rfind(",") else ","
                mark = last if cell.count(last) == 1 else ".,".replace(last, "")
                votes[mark] += not math.isnan(parse(cell, mark))
    mark = max(votes, key=votes.__getitem__)
    # With nothing else to go by, a point is a decimal point, except where semicolons suggest otherwise.
    doubt = doubtful.get("," if mark == "." else ".") or (doubtful.get(".") if delimiter == ";" else None)
    if doubt and not votes[mark]:
        raise WidthwiseError(
            f"{path}, line {doubt[0]}, column {doubt[1] + 1}: {doubt[2]!r} may have decimals or thousands; "
            "say which mark is the decimal one with --decimal point or --decimal comma"
        )
    if doubt and doubt[2][-4] != mark:
        return mark, [f"Read {doubt[2]!r} on line {doubt[0]}, and its like, as having a thousands separator."]
    return mark, []
