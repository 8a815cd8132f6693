"""The best width against the number of training points, and the size of its win."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from widthwise.cells.sources import SOURCE_COLUMNS
from widthwise.models.model import INFER
from widthwise.plotting import parts, style


def draw(table: pd.DataFrame, activation: str) -> parts.Drawing:
    shown = parts.pick(table, activation=activation, score="nll")
    if shown.empty:
        return None
    widths = sorted({float(width) for listed in shown["widths"] for width in listed.split()})
    labels = [_prior_label(row) for row in shown.itertuples()]
    colours = {label: style.PALETTE[i % len(style.PALETTE)] for i, label in enumerate(dict.fromkeys(labels))}
    columns = parts.split(shown.assign(label=labels), [*SOURCE_COLUMNS, "inputs"])
    figure, grid = style.panels(2, len(columns), max(2.7, 7.8 / len(columns)), sharex=True)
    for rows, (above, below) in zip(columns, grid.T, strict=True):
        below.axhline(0, **parts.NNGP)
        above.axhline(len(widths) - 1, **parts.NNGP)
        for label, curve in rows.groupby("label", sort=False):
            # Each prior's points stand a little apart, so that their bars do not hide each other.
            nudge = 1.1 ** (list(colours).index(label) - (len(colours) - 1) / 2)
            _draw_prior(above, below, curve.assign(x=nudge * curve["train_points"]), widths, colours[label])
        above.set_yticks(range(len(widths)), ["NNGP" if w == math.inf else f"{w:g}" for w in widths])
        above.set_ylim(-0.4, len(widths) - 0.6)
        first = next(rows.itertuples())
        above.set_title(f"{parts.data_label(first)}\n{first.inputs} input{'s' if first.inputs > 1 else ''}")
        style.width_axis(below, shown["train_points"])
        below.set_xlabel("Training points")
        parts.show_small_gaps(below, rows["delta"][rows["delta"] != 0])
    grid[0, 0].set_ylabel(f"Best width, {style.activation_label(activation)}")
    grid[1, 0].set_ylabel("ΔNLL (best - NNGP)")
    key = [parts.line(label, colour) for label, colour in colours.items()]
    key.append(parts.line("widths that tie with the best", "0.6", linewidth=5, alpha=0.5))
    if (shown["weight_variance"] != INFER).any():
        key.append(parts.line("against the tuned NNGP", "0.25", marker="x", linestyle=""))
    reading = "Below zero the finite network wins"
    if shown["doubtful_sampler"].any():
        reading = "The sampler can miss modes at the narrowest widths"
    parts.add_key(figure, shown.assign(datasets=shown["measuring_datasets"]), key, reading)
    return figure, shown


def _prior_label(row: Any) -> str:
    weight, bias = row.weight_variance, row.bias_variance
    return style.variance_label(*(value if value == INFER else float(value) for value in (weight, bias)))


def _draw_prior(above: Axes, below: Axes, curve: pd.DataFrame, widths: list[float], colour: str) -> None:
    places = {name: np.searchsorted(widths, curve[name]) for name in ("narrowest_tied", "widest_tied")}
    # A marker's fill counts the fits of every width, since all of them bear on the choice.
    curve = curve.assign(place=np.searchsorted(widths, curve["best_width"]), datasets=curve["fits"])
    curve, x = curve.assign(**places).sort_values("x"), curve["x"].sort_values()
    above.vlines(
        x, curve["narrowest_tied"] - 0.2, curve["widest_tied"] + 0.2, colour, linewidth=5, alpha=0.25
    )
    above.plot(x, curve["place"], color=colour)
    parts.draw_markers(above, curve, "x", "place", "o", colour, 5)
    below.errorbar(x, curve["delta"], curve["delta_se"], color=colour, capsize=2)
    # The win rests on the best width's fits alone.
    own = curve.assign(failed=0, datasets=curve["fits_of_best"], unconverged=curve["unconverged_of_best"])
    parts.draw_markers(below, own, "x", "delta", "o", colour, 5)
    if (curve["weight_variance"] != INFER).all():
        below.errorbar(x, curve["delta_tuned"], curve["delta_tuned_se"], fmt="x", color=colour, alpha=0.6)
