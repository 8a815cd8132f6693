"""Noticing rows that are no observations, such as a spreadsheet's totals, which would spoil every score."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from widthwise.errors import WidthwiseError

TOTAL_LABEL = re.compile(r"((grand|sub)[ -]?)?totals?:?|sum", re.IGNORECASE)
ROWS_TO_JUDGE = 8
_FAR = 10  # times the distance from the median that nine rows in ten keep within
_ROUNDING = 1e-3


def listed(lines: Sequence[int]) -> str:
    more = ", ..." if len(lines) > 10 else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:10]))}{more}"


def far_out(target: np.ndarray) -> np.ndarray:
    distances = np.abs(target - np.median(target))
    usual = np.quantile(distances, 0.9, method="lower")
    return (distances > _FAR * usual) & (usual > 0) & (len(target) >= ROWS_TO_JUDGE)


def check_rows(path: Path, lines: np.ndarray, values: np.ndarray) -> list[str]:
    """Refuses a row of totals, and returns notes on doubtful ones. The target is the last column."""
    if len(values) < ROWS_TO_JUDGE:
        return []
    target, notes = values[:, -1], []
    sizes = np.abs(target)
    top = int(sizes.argmax())
    above, below = target[:top].sum(), target[top + 1 :].sum()
    # Half, since subtotals count every row again.
    sums = np.array([above, below, (above + below) / 2])
    dominant = sizes[top] > max(5 * np.median(sizes), 1.5 * np.sort(sizes)[-2]) and np.median(sizes) > 0
    if dominant and np.isclose(target[top], sums, rtol=_ROUNDING, atol=0).any():
        raise WidthwiseError(f"{path}, line {lines[top]} holds the total of the other rows; delete that row")
    if (far := far_out(target)).any():
        notes.append(
            f"The target is far beyond the rest on {listed(lines[far].tolist())} ({target[far][0]:g}), "
            "which can decide every score. Delete any row that is a total, or a code for a missing value."
        )
    means = values[:-1].mean(axis=0)
    matches = (
        np.isclose(values[-1], means, rtol=2 * _ROUNDING, atol=0)
        & (means != 0)
        & (np.ptp(values, axis=0) > 0)
    )
    if matches.sum() > max(len(means) / 2, 1):
        notes.append(
            f"Line {lines[-1]} holds about the means of the rows above it. If it is no data, delete it."
        )
    return notes
