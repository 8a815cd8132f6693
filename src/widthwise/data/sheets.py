"""From a text file or a workbook to rows of cells, streamed. Nothing here knows what a cell means."""

import codecs
import csv
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from widthwise.data.numbers import AMBIGUOUS, is_number
from widthwise.errors import WidthwiseError, suggest

MAX_BYTES = 200_000_000  # of text, or of a workbook once unpacked
SAMPLE_ROWS = 200
SPACES = " "
_MAX_LINE = 1_000_000
_DELIMITERS = ("\t", ";", ",", "|", SPACES)  # the first wins a tie
_COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|%|//)")  # but not Excel's #N/A or #DIV/0!
_HINT = re.compile(r'"?sep=(.)"?[;,\t]*\s*', re.IGNORECASE)
_WORD = re.compile(r'"[^"]*"|\S+')


def _as_windows(error: Any) -> tuple[str, int]:
    """Bytes that are not UTF-8 are read as Windows writes them. Only names and text can be affected."""
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows", _as_windows)


class Row(NamedTuple):
    line: int  # from 1
    cells: list[str]  # stripped
    comment: bool = False


@dataclass
class Sheet:
    rows: Callable[[], Iterator[Row]]  # those with anything in them, from the top
    delimiter: str | None  # None in a workbook
    note: str = ""  # on which of a workbook's sheets this is


def open_sheet(path: Path, sheet: str | None = None) -> Sheet:
    try:
        with path.open("rb") as file:
            start = file.read(4096)
        _check_size(path, path.stat().st_size)
    except OSError as error:
        raise WidthwiseError(f"{path}: {error.strerror}; check the path") from None
    if start.startswith(b"PK\x03\x04"):
        return _open_workbook(path, sheet)
    if sheet is not None:
        raise WidthwiseError(f"{path} is not a workbook, so it has no sheet {sheet!r}; leave that out")
    return _open_text(path, _encoding(path, start))


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise WidthwiseError(
            f"{path} holds {size / 1e6:,.0f} MB, over the limit of {MAX_BYTES / 1e6:.0f}; give a sample"
        )


def _encoding(path: Path, start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" not in start:
        return "utf-8-sig"
    for encoding, high_bytes in [("utf-16-le", start[1::2]), ("utf-16-be", start[::2])]:
        if high_bytes.count(0) > 0.9 * len(high_bytes) and b"\0\0\0" not in start:
            return encoding
    raise WidthwiseError(f"{path} is neither text nor an .xlsx workbook; save it as CSV or as .xlsx")


def _lines(path: Path, encoding: str) -> Iterator[str]:
    with path.open(encoding=encoding, errors="windows") as file:
        while line := file.readline(_MAX_LINE):
            if len(line) == _MAX_LINE:
                raise WidthwiseError(
                    f"{path} has a line of over {_MAX_LINE:,} characters; write a row a line"
                )
            yield line.strip("\ufeff\x1a")  # marks of joined files, and DOS's end of file


def _open_text(path: Path, encoding: str) -> Sheet:
    sample = list(islice(filter(str.strip, _lines(path, encoding)), SAMPLE_ROWS))
    hint = _HINT.fullmatch(sample[0]) if sample else None
    delimiter = hint[1] if hint else max(_DELIMITERS, key=lambda choice: _fitness(sample, choice))

    def rows() -> Iterator[Row]:
        return islice(_split(path, _lines(path, encoding), delimiter), bool(hint), None)

    return Sheet(rows, delimiter)


def _fitness(sample: list[str], delimiter: str) -> float:
    """How far the delimiter gives rows of one length that are full of numbers."""
    try:
        rows = [split_line(line, delimiter) for line in sample if not _COMMENT.match(line)]
    except csv.Error:
        return 0
    rows = list(filter(any, rows))
    rows = rows[len(rows) // 2 :]  # past any title
    lengths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not lengths:
        return 0
    filled = [cell for cells in rows for cell in cells if cell]
    numbers = sum(is_number(cell) and " " not in cell for cell in filled)  # "1,5 200,5" is not three
    return max(lengths.values()) / len(rows) * (0.01 + numbers / len(filled))


def split_line(line: str, delimiter: str) -> list[str]:
    if delimiter == SPACES:
        return [word.strip('"').strip() for word in _WORD.findall(line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _split(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if mark := _COMMENT.match(line):
            yield Row(number, [line[mark.end() :].lstrip("#").strip(" \n")], comment=True)
            continue
        try:
            # A quoted cell may hold line ends, but not what looks like further rows.
            while delimiter != SPACES and '"' in line and _ends_inside_quotes(line, delimiter):
                more = next(numbered, (0, None))[1]
                if more is None or sum(map(is_number, more.partition('"')[0].split(delimiter))) > 1:
                    raise csv.Error("a quotation mark is never closed")
                line = f"{line.rstrip()} {more}"
            cells = split_line(line, delimiter)
        except csv.Error as error:
            raise WidthwiseError(f"{path}, line {number}: {error}; mend that line") from None
        if any(cells):
            yield Row(number, cells)


def _ends_inside_quotes(line: str, delimiter: str) -> bool:
    return split_line(f"{line.rstrip()}{delimiter}end", delimiter)[-1] != "end"


def _open_workbook(path: Path, wanted: str | None) -> Sheet:
    def visible_first(book: Any) -> list[str]:
        return sorted(book.sheetnames, key=lambda name: book[name].sheet_state != "visible")

    filled = [name for name in _from_workbook(path, visible_first) if any(_cells(path, name))]
    if not filled:
        raise WidthwiseError(f"{path} has no sheet with anything in it; check the file")
    if wanted is not None and wanted not in filled:
        raise WidthwiseError(f"{path} has no sheet {wanted!r} with anything in it; {suggest(wanted, filled)}")
    name = wanted or filled[0]
    others = ", ".join(repr(other) for other in filled[1:]) if wanted is None else ""
    note = f"Read sheet {name!r}, and not {others}; choose with --sheet." if others else ""
    return Sheet(lambda: _cells(path, name), None, note)


def _cells(path: Path, name: str) -> Iterator[Row]:
    def rows(book: Any) -> Iterator[Row]:
        if not hasattr(sheet := book[name], "reset_dimensions"):  # a chart
            return
        sheet.reset_dimensions()  # some programs record the wrong ones
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            if any(cells := [_as_text(value) for value in values]):
                yield Row(number, cells)

    return _from_workbook(path, rows)


def _as_text(value: Any) -> str:
    text = "" if value is None else str(value).strip()
    # A stored number such as 1.234 must never be taken for one with a thousands separator.
    return f"{text}0" if isinstance(value, float) and AMBIGUOUS.fullmatch(text) else text


def _from_workbook(path: Path, read: Callable[[Any], Iterable[Any]]) -> Iterator[Any]:
    import openpyxl

    try:
        with path.open("rb") as file:
            _check_size(path, sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
            with warnings.catch_warnings(action="ignore"):  # about styles
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            yield from read(book)
    except WidthwiseError:
        raise
    except Exception:  # openpyxl has no error class of its own for a broken file
        raise WidthwiseError(f"{path} is not a whole .xlsx workbook; save it again, or as CSV") from None
