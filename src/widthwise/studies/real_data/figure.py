"""Test scores against width on the real datasets: the paper's Figure 9."""

import math
from typing import Any

import numpy as np
import pandas as pd

from widthwise.models.model import INFER
from widthwise.plotting import parts, style
from widthwise.studies.shared.rungs import overlap_factor

_SCORES = {"nll": "Test NLL", "mse": "Test MSE, in the target's units"}
_MOST_ACROSS = 5  # tables
_FAIR = "Each network and its NNGP infer their own priors"
_PAPERS = "The paper's procedure: each network inherits the prior that its NNGP chose"


def draw(curves: pd.DataFrame, **choice: Any) -> parts.Drawing:
    shown = parts.pick(curves, study="real_data", **choice)
    if shown.empty:
        return None
    for score in _SCORES:
        shown = shown.assign(
            **{
                score: shown[f"nngp_{score}"] + shown[f"delta_{score}"],
                f"{score}_se": shown[f"network_{score}_se"],
            }
        )
    colours = {
        name: style.PALETTE[index % len(style.PALETTE)]
        for index, name in enumerate(shown["activation"].unique())
    }
    inferred = bool((shown["weight_variance"] == INFER).all())
    columns = parts.split(shown, ["generator"])
    bands = math.ceil(len(columns) / _MOST_ACROSS)
    across = math.ceil(len(columns) / bands)
    # Even one table's figure must be as wide as its legend.
    figure, grid = style.panels(len(_SCORES) * bands, across, max(2.9, 7.8 / across))
    stacks = np.hstack(np.split(grid, bands)).T
    for axes in stacks[len(columns) :].flat:
        axes.set_visible(False)
    for rows, stack in zip(columns, stacks, strict=False):
        for axes, score in zip(stack, _SCORES, strict=True):
            for activation, curve in rows.groupby("activation"):
                axes.axhline(curve[f"nngp_{score}"].mean(), **parts.NNGP | {"color": colours[activation]})
                best_rung = (curve[score] - curve[f"delta_{score}_best_rung"]).mean()
                axes.axhline(best_rung, color=colours[activation], linestyle=":", linewidth=1.5)
                # The band is the paired difference's error, which is what a comparison needs.
                overlap = [overlap_factor(splits, inferred) for splits in curve["datasets"]]
                paired = curve.assign(**{f"{score}_se": curve[f"delta_{score}_se"] * overlap})
                parts.draw_curve(axes, paired, score, colours[activation])
            if rows[score].max() > 20 * rows[score].min() > 0:
                axes.set_yscale("log")
            style.width_axis(axes, shown["width"])
        stack[0].set_title(rows["generator"].iloc[0])
        stack[-1].set_xlabel("Width")
    for axes, label in zip(grid[:, 0], [*_SCORES.values()] * bands, strict=True):
        axes.set_ylabel(label)
    key = [parts.line(style.activation_label(name), colour) for name, colour in colours.items()]
    key.append(parts.line("best rung of NNGPs", "0.25", linestyle=":"))
    parts.add_key(
        figure,
        shown,
        key,
        f"{_FAIR if inferred else _PAPERS}.\nOnly below both lines does finite width win",
        "splits, paired with the NNGP",
        "NNGP, in its network's colour",
    )
    return figure, shown
