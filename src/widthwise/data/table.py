"""Reading a user's CSV file of numbers."""

import csv
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from widthwise.errors import WidthwiseError, suggest

MAX_ROWS = 5_000
MAX_COLUMNS = 1_000


@dataclass(frozen=True)
class Table:
    path: Path
    names: list[str]  # "1", "2", ... in a file with no header
    values: np.ndarray

    def column(self, wanted: str | int) -> int:
        """The index of a column given by name or, failing that, by its number from 1."""
        text = str(wanted).strip()
        if isinstance(wanted, str) and text in self.names:
            return self.names.index(text)
        if text.isdecimal() and 1 <= int(text) <= len(self.names):
            return int(text) - 1
        remedy = (
            f"give a number from 1 to {len(self.names)}" if text.isdecimal() else suggest(text, self.names)
        )
        raise WidthwiseError(f"{self.path} has no column {text!r}; {remedy}")

    def in_order_of(self, other: "Table") -> np.ndarray:
        if different := sorted(set(self.names) ^ set(other.names)):
            raise WidthwiseError(
                f"only one of {other.path} and {self.path} has a column {different[0]!r}; "
                "give both the same header, with the target in each"
            )
        return self.values[:, [self.names.index(name) for name in other.names]]


def read_table(path: Path) -> Table:
    lines = _lines(path)
    first_line, first = next(lines, (0, []))
    if len(first) < 2:
        raise WidthwiseError(
            f"{path} has {len(first)} comma-separated columns; save it as CSV with commas, "
            "with a column for each input and one for the target"
        )
    if len(first) > MAX_COLUMNS:
        raise WidthwiseError(
            f"{path} has {len(first):,} columns, over the limit of {MAX_COLUMNS:,}; drop some"
        )
    has_header = _is_header(first)
    names = first if has_header else [str(number + 1) for number in range(len(first))]
    _check_names(path, names)
    rows = [] if has_header else [_numbers(path, first_line, first, names)]
    for line, cells in lines:
        rows.append(_numbers(path, line, cells, names))
        if len(rows) > MAX_ROWS:
            raise WidthwiseError(
                f"{path} has more rows than the limit of {MAX_ROWS:,}; give a sample of them"
            )
    if not rows:
        raise WidthwiseError(f"{path} has a header and no rows; add the data below it")
    return Table(path, names, np.array(rows))


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, skipinitialspace=True)
            for cells in reader:
                if any(stripped := [cell.strip() for cell in cells]):
                    yield reader.line_num, stripped
    except OSError as error:
        raise WidthwiseError(f"{path}: {error.strerror}; check the path") from None
    except (UnicodeDecodeError, csv.Error):
        raise WidthwiseError(f"{path} is not CSV text in UTF-8; save it as CSV UTF-8") from None


def _number(cell: str) -> float:
    try:
        return math.nan if "_" in cell else float(cell)  # Python would read 1_0 as 10
    except ValueError:
        return math.nan


def _is_header(cells: list[str]) -> bool:
    counting = [str(number) for number in range(len(cells))]  # as pandas names unnamed columns
    words = [cell for cell in cells if math.isnan(_number(cell)) and cell.lower() not in _MISSING]
    return cells == counting or bool(words)


_MISSING = ("", "na", "n/a", "nan", "null", "?")


def _check_names(path: Path, names: list[str]) -> None:
    if "" in names:
        raise WidthwiseError(
            f"{path}: column {names.index('') + 1} has no name; name it, or remove it if it is an index"
        )
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise WidthwiseError(f"{path}: {count} columns are named {name!r}; give each its own name")


def _numbers(path: Path, line: int, cells: list[str], names: list[str]) -> np.ndarray:
    if len(cells) != len(names):
        raise WidthwiseError(
            f"{path}, line {line}: {len(cells)} cells, where the first row has {len(names)}; "
            "separate cells by commas and write decimals with a point"
        )
    numbers = np.array([_number(cell) for cell in cells])
    for column in np.flatnonzero(~np.isfinite(numbers))[:1]:
        raise WidthwiseError(
            f"{path}, line {line}, column {names[column]!r}: {cells[column]!r} is not a finite number; "
            "fill it in, or remove the row or the column"
        )
    return numbers
