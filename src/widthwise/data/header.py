"""Telling a table's titles, header and first row of data apart."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from widthwise.data.numbers import is_number, is_word, parse
from widthwise.data.odd_rows import ROWS_TO_JUDGE
from widthwise.data.sheets import SPACES, Row, split_line
from widthwise.errors import WidthwiseError

_YEAR = re.compile(r"(19|20)[0-9]{2}")
_UNIT = re.compile(r"[\[(].*[\])]|-?")


class Header(NamedTuple):
    names: list[str]  # "" for a column that has none
    last_line: int  # data come after it
    notes: list[str]


def find_header(path: Path, sample: list[Row], delimiter: str | None) -> Header:
    """From the file's first rows."""
    rows = [row for row in sample if not row.comment]
    if listed := _listed_names(rows):
        return listed
    body = rows[len(rows) // 2 :]
    length = _usual([len(_trimmed(row.cells)) for row in body])
    if length < 2:  # unless only the last column's values are missing
        length = min(
            max((len(_trimmed(row.cells)) for row in rows), default=0),
            _usual([len(row.cells) for row in body]),
        )
    if length < 2:
        raise WidthwiseError(
            f"{path} has {length} columns; it needs one for each input and one for the target, "
            "separated by commas, semicolons, tabs or spaces"
        )
    longest = max(len(row.cells) for row in (body if delimiter else rows))
    filled = _usual([sum(map(bool, row.cells)) for row in body])
    numeric = [c for c in range(length) if 2 * sum(is_number(_cell(row, c)) for row in body) >= len(body)]
    numeric = numeric or list(range(length))

    def has(test: Callable[[str], bool], row: Row) -> bool:
        return any(test(_cell(row, column)) for column in numeric)

    def spans(row: Row) -> bool:
        return length <= len(_trimmed(row.cells)) <= longest and sum(map(bool, row.cells)) >= max(
            filled - 1, 2
        )

    first_data = next(
        (r for r in rows if has(is_number, r) and not has(is_word, r) and sum(map(bool, r.cells)) > 1), None
    )
    above = [row for row in rows if first_data is None or row.line < first_data.line]
    candidates = [row for row in above if spans(row)]
    if wordy := [row for row in candidates if has(is_word, row) and not has(is_number, row)]:
        return _named_by(path, wordy, above)
    if mixed := [row for row in candidates if has(is_word, row)]:
        _refuse_if_like_data(path, mixed[0], rows, numeric)
        return _header(mixed[0].cells, mixed[0].line, above, "though some are numbers")
    if first_data is None:
        raise WidthwiseError(
            f"{path} has no rows of numbers; check the file, and that its rows do not start with #"
        )
    if _trimmed(first_data.cells) in (counting := [str(n) for n in range(length)], ["", *counting[:-1]]):
        return _header(
            first_data.cells, first_data.line, above, "since it counts from 0 as pandas writes them"
        )
    if above and (misfit := _short_header(path, above, rows, length, delimiter)):
        return misfit
    # Rows above the first sound one that hold numbers alone are data with gaps, not titles.
    start = next((row for row in above if not any(map(is_word, row.cells))), first_data).line
    comments = [row for row in sample if row.comment and row.line < start]
    for comment in comments[-1:]:
        for choice in (delimiter or ",", ",", SPACES):
            if len(names := _trimmed(split_line(comment.cells[0], choice))) == length and any(
                map(is_word, names)
            ):
                return _header(names, comment.line, above)._replace(last_line=start - 1)
    if start == first_data.line and _numbers_as_names(first_data, rows, numeric):
        return _header(first_data.cells, start, above, "since its numbers are unlike their columns")
    names, _, notes = _header([""] * length, start, above)
    notes.append(f"Found no header: line {start} is data, and the columns are named 1 to {length}.")
    return Header(names, start - 1, notes)


def _cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((place + 1 for place, cell in enumerate(cells) if cell), default=0)]


def _usual(counts: list[int]) -> int:
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count], count), default=0)


def _header(cells: list[str], line: int, above: list[Row], doubt: str = "") -> Header:
    notes = [
        f"Skipped line {row.line} as a title: {' '.join(filter(None, row.cells))[:60]!r}."
        for row in above
        if row.line < line
    ]
    notes += [f"Read line {line} as the names, {doubt}."] * bool(doubt)
    return Header(_trimmed(cells) or cells, line, notes)


def _listed_names(rows: list[Row]) -> Header | None:
    """Geostatistics' Geo-EAS format: a title, the number of columns, and a line naming each."""
    if len(rows) < 5 or len(count := _trimmed(rows[1].cells)) != 1 or not count[0].isdecimal():
        return None
    named, rest = rows[2 : 2 + int(count[0])], rows[2 + int(count[0]) :]
    if len(named) < 2 or not rest or len(rest[0].cells) != len(named):
        return None
    if not all(is_word(row.cells[0]) for row in named):
        return None
    return Header([row.cells[0].partition("\t")[0] for row in named], named[-1].line, [])


def _named_by(path: Path, wordy: list[Row], above: list[Row]) -> Header:
    *earlier, last = wordy
    if not earlier or earlier[-1].line + 1 < last.line:
        return _header(last.cells, last.line, above)
    if all(_UNIT.fullmatch(cell) for cell in last.cells):
        header = _header(earlier[-1].cells, earlier[-1].line, above)
        return Header(header.names, last.line, [*header.notes, f"Skipped line {last.line} as units."])
    raise WidthwiseError(
        f"{path}: lines {earlier[-1].line} and {last.line} both look like the columns' names; "
        "delete one, or start it with #"
    )


def _stands_out(row: Row, rows: list[Row], column: int) -> bool:
    """Whether the cell is a number far outside those below it."""
    cells = [_cell(other, column) for other in rows if other.line >= row.line]
    if not is_number(cells[0]):
        return False
    mark = "," if any("," in cell for cell in cells) else "."
    below = [value for cell in cells[1:] if (value := parse(cell, mark)) == value] or [0]
    spread = max(below) - min(below)
    return not min(below) - spread <= parse(cells[0], mark) <= max(below) + spread


def _numbers_as_names(row: Row, rows: list[Row], numeric: list[int]) -> bool:
    """Years or wavelengths can head columns."""
    cells = [_cell(row, column) for column in numeric]
    if (
        len(rows) < ROWS_TO_JUDGE
        or not all(map(str.isdecimal, cells))
        or not 1 < len(set(cells)) == len(cells)
    ):
        return False

    def all_years(other: Row) -> bool:
        return all(_YEAR.fullmatch(_cell(other, column)) for column in numeric)

    only_years = len(cells) > 2 and cells == sorted(cells) and list(filter(all_years, rows)) == [row]
    return only_years or all(_stands_out(row, rows, column) for column in numeric)


def _refuse_if_like_data(path: Path, row: Row, rows: list[Row], numeric: list[int]) -> None:
    """A row of words and numbers is a header, unless it has fractions that could be their columns'."""
    if all(cell.isdecimal() or not is_number(cell) for cell in row.cells):
        return
    words = [column for column in numeric if is_word(_cell(row, column))]
    if any(_stands_out(row, rows, column) for column in numeric):
        return
    raise WidthwiseError(
        f"{path}, line {row.line}, column {words[0] + 1}: {row.cells[words[0]]!r} stands among numbers, so "
        "the line may be names or data; mend that cell, or give every column a name that is not a number"
    )


def _short_header(
    path: Path, above: list[Row], rows: list[Row], length: int, delimiter: str | None
) -> Header | None:
    """For a line of words right above the data that has another number of cells."""
    row, below = above[-1], rows[len(above) :]
    names = _trimmed(row.cells)
    if len(names) < 2 or not any(map(is_word, names)):
        return None
    counts_up = len(below) > 2 and [r.cells[0] for r in below] == [str(n + 1) for n in range(len(below))]
    if len(names) == length - 1 and counts_up:  # R gives its row names no heading
        return _header(["", *names], row.line, above)
    if delimiter == SPACES:  # a title's words, which spaces split too
        return None
    raise WidthwiseError(
        f"{path}, line {below[0].line}: {length} cells, where line {row.line} names {len(names)}; "
        "name every column, and if commas both separate cells and mark decimals, save it with semicolons"
    )
