"""The gap against the degree of mismatch: the paper's Figures 7 and 8."""

from typing import Any

import pandas as pd

from widthwise.data.generators import GENERATORS
from widthwise.plotting import parts, style

_WIDTHS = (10, 50, 200)  # narrower networks lose for want of units, whatever the mismatch
_CROWD = 40  # more markers than this in one panel would hide each other at full size


def draw(table: pd.DataFrame, **choice: Any) -> parts.Drawing:
    table = parts.pick(table, **choice)
    if table.empty:
        return None
    widths = sorted(
        {min(table["width"].unique(), key=lambda width: max(width / aim, aim / width)) for aim in _WIDTHS}
    )
    shown = table[table["width"].isin(widths)]
    columns = parts.split(shown, ["activation"])
    figure, grid = style.panels(len(parts.DELTAS), len(columns), sharex=True)
    for rows, stack in zip(columns, grid.T, strict=True):
        size = 5 if len(rows) <= _CROWD else 3
        for axes, score in zip(stack, parts.DELTAS, strict=True):
            axes.axhline(0, **parts.NNGP)
            for (width, generator), cells in rows.groupby(["width", "generator"]):
                colour = style.width_colour(width)
                axes.errorbar(
                    cells["divergence"], cells[score], cells[f"{score}_se"], fmt="none", color=colour
                )
                parts.draw_markers(
                    axes, cells, "divergence", score, style.generator_marker(generator), colour, size
                )
            axes.set_xscale("symlog", linthresh=1, linscale=0.5)
            axes.xaxis.set_major_formatter(parts.plain_ticks())
            axes.set_xlim(-0.4, 2 * max(shown["divergence"].max(), 1))
            parts.show_small_gaps(axes, rows[score])
        stack[0].set_title(f"{style.activation_label(rows['activation'].iloc[0])} networks")
        stack[-1].set_xlabel("Mismatch: KL divergence, in nats\n(log scale beyond 1)")
    for axes, label in zip(grid[:, 0], parts.DELTAS.values(), strict=True):
        axes.set_ylabel(label)
    key = [parts.line(f"width {width}", style.width_colour(width)) for width in widths]
    key += [
        parts.line(
            f"{GENERATORS[kind].label} data", "0.25", marker=style.generator_marker(kind), linestyle=""
        )
        for kind in shown["generator"].unique()
    ]
    parts.add_key(figure, shown, key)
    return figure, shown
