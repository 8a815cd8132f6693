"""Panels of delta NLL and delta MSE against width."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from widthwise.cells.sources import SOURCE_COLUMNS
from widthwise.data.generators import GENERATORS
from widthwise.plotting import parts, style
from widthwise.plotting.parts import DELTAS


def _of_source(row: Any) -> str:
    return parts.parameter_label(row) + (" (matched)" if row.matched else "")


def draw_columns(
    columns: list[pd.DataFrame], by: list[str] = SOURCE_COLUMNS, label_of: Callable[[Any], str] = _of_source
) -> parts.Drawing:
    """Draws a column of panels for each table, which holds one network's curves, on one kind of generator.

    There is a curve for each level of the columns `by`.
    """
    if not columns:
        return None
    figure, grid = style.panels(len(DELTAS), len(columns), sharex=True)
    shown = pd.concat(columns, ignore_index=True)
    for rows, stack in zip(columns, grid.T, strict=True):
        curves = parts.split(rows, by)
        for axes, score in zip(stack, DELTAS, strict=True):
            axes.axhline(0, **parts.NNGP)
            for index, curve in enumerate(curves):
                label = label_of(curve.iloc[0])
                parts.draw_curve(axes, curve, score, style.PALETTE[index % len(style.PALETTE)], label=label)
            parts.show_small_gaps(axes, rows[score])
            style.width_axis(axes, shown["width"])
        stack[0].set_title(_title(rows.iloc[0], len(parts.split(rows, SOURCE_COLUMNS)) == 1))
        stack[-1].set_xlabel("Width")
        if len(curves) > 1:
            stack[0].legend()
    for axes, label in zip(grid[:, 0], DELTAS.values(), strict=True):
        axes.set_ylabel(label)
    parts.add_key(figure, shown)
    return figure, shown


def _title(row: Any, one_source: bool) -> str:
    if one_source:
        match = "matched" if row.matched else "mismatched"
        return f"{parts.network_label(row)}\n{parts.data_label(row)} ({match})"
    return f"{parts.network_label(row)}\n{GENERATORS[row.generator].label} data"
