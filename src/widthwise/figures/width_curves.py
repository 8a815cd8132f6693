"""Delta NLL and delta MSE against width: the paper's Figures 1 and 6."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from widthwise.data.generators import GENERATORS
from widthwise.figures import parts, style
from widthwise.figures.parts import DELTAS, SOURCE

_DISAGREEMENT: dict[str, Any] = {"marker": "s", "markersize": 10, "fillstyle": "none", "linestyle": ""}


def draw(
    curves: pd.DataFrame,
    variances: tuple[float, float],
    activation: str | None = None,
    depth: int | None = None,
) -> parts.Drawing:
    """With `activation`, every generator; without, a mismatched and the matched one for each activation."""
    curves = parts.pick(curves, study="widths", weight_variance=variances[0], bias_variance=variances[1])
    if depth is not None:
        curves = parts.pick(curves, depth=depth)
    if activation is None:
        return draw_columns(
            [parts.split(rows, SOURCE)[0] for _, rows in curves.groupby(["matched", "activation"])]
        )
    return draw_columns(parts.split(parts.pick(curves, activation=activation), ["generator"]))


def draw_columns(columns: list[pd.DataFrame]) -> parts.Drawing:
    """Each holds one network's curves, on one kind of generator."""
    if not columns:
        return None
    figure, grid = style.panels(len(DELTAS), len(columns), sharex=True)
    shown = pd.concat(columns, ignore_index=True)
    for rows, stack in zip(columns, grid.T, strict=True):
        sources = parts.split(rows, SOURCE)
        for axes, score in zip(stack, DELTAS, strict=True):
            axes.axhline(0, **parts.NNGP)
            for index, source in enumerate(sources):
                _draw_source(
                    axes, source, score, style.PALETTE[index % len(style.PALETTE)], len(sources) == 1
                )
            parts.show_small_gaps(axes, rows[score])
            style.width_axis(axes, shown["width"])
        stack[0].set_title(_title(rows.iloc[0], len(sources) == 1))
        stack[-1].set_xlabel("Width")
        if len(sources) > 1:
            stack[0].legend()
    for axes, label in zip(grid[:, 0], DELTAS.values(), strict=True):
        axes.set_ylabel(label)
    samplers = [
        *(
            parts.line(name, "0.25", linestyle=style.sampler_line(name, shown["sampler"]))
            for name in ("nuts", "collapsed")
        ),
        parts.line("disagreement: prefer collapsed", "black", **_DISAGREEMENT),
    ]
    parts.add_key(figure, shown, samplers if shown["sampler"].nunique() > 1 else [])
    return figure, shown


def _title(row: Any, one_source: bool) -> str:
    if one_source:
        match = "matched" if row.matched else "mismatched"
        return f"{parts.network_label(row)}\n{parts.data_label(row)} ({match})"
    return f"{parts.network_label(row)}\n{GENERATORS[row.generator].label} data"


def _draw_source(axes: Axes, source: pd.DataFrame, score: str, colour: str, alone: bool) -> None:
    row = source.iloc[0]
    label: str | None = parts.parameter_label(row) + (" (matched)" if row.matched else "")
    for sampler, curve in source.groupby("sampler", sort=False):
        if alone and label is None:  # with one generator, colour is free to tell the samplers apart
            colour = style.PALETTE[1]
        size = 3 if sampler == "collapsed" and len(curve) < len(source) else 5
        parts.draw_curve(
            axes,
            curve,
            score,
            colour,
            size,
            linestyle=style.sampler_line(sampler, source["sampler"]),
            label=label,
        )
        label = None
        doubted = curve[curve["samplers_disagree"].eq(True) & (sampler == "nuts")]
        axes.plot(doubted["width"], doubted[score], color="black", **_DISAGREEMENT)
