"""How large a table may be. Each stage checks its limit as it reads, so a file past one is refused early."""

from pathlib import Path

from widthwise.errors import WidthwiseError

MAX_BYTES = 200_000_000  # A packed file counts its unpacked bytes.
MAX_ROWS = 50_000
MAX_LABELLED_ROWS = 5_000  # for an NNGP, which then needs several matrices of rows by rows
MAX_COLUMNS = 1_000
MAX_CELLS = 5_000_000
MAX_AREA = 4 * MAX_CELLS  # This counts the empty cells in the rectangle around a sheet's cells too.
MAX_LINE_LENGTH = 1_000_000
MAX_LINES = 1_100_000  # Excel can pad a CSV file with empty rows up to its own limit of 1,048,576.


def check_bytes(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise WidthwiseError(
            f"{path} holds more than {MAX_BYTES / 1e6:.0f} MB, over the limit; give a sample"
        )


def check_line(path: Path, number: int, line: str) -> None:
    if len(line) >= MAX_LINE_LENGTH:
        raise WidthwiseError(
            f"{path} has a line of over {MAX_LINE_LENGTH:,} characters; write one row per line"
        )
    if number > MAX_LINES:
        raise WidthwiseError(f"{path} has more lines than the limit of {MAX_LINES:,}; delete its empty lines")


def check_columns(path: Path, count: int) -> None:
    if count > MAX_COLUMNS:
        raise WidthwiseError(f"{path} has too many columns, over the limit of {MAX_COLUMNS:,}; delete some")


def check_area(path: Path, lines: int, columns: int) -> None:
    if lines * columns > MAX_AREA:
        raise WidthwiseError(
            f"{path} spans over {MAX_AREA:,} cells; delete any stray cell far from the table"
        )


def check_rows(path: Path, count: int, columns: int, max_rows: int) -> None:
    """Refuse more than `max_rows` rows, or fewer if the rows are so long that the limit on cells binds."""
    if count > (limit := min(max_rows, MAX_CELLS // max(columns, 1))):
        raise WidthwiseError(f"{path} has more rows than the limit of {limit:,}; give a sample of them")
