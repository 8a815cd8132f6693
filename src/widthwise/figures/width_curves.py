"""Delta NLL and delta MSE against width: the paper's Figures 1 and 6."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from widthwise.data.generators import GENERATORS
from widthwise.figures import style

_SOURCE = ["generator", "generator_param", "generator_bias_variance"]
_SCORES = {"delta_nll": "ΔNLL (BNN - NNGP)", "delta_mse": "ΔMSE (BNN - NNGP)"}
_DISAGREEMENT: dict[str, Any] = {
    "marker": "s",
    "markersize": 10,
    "fillstyle": "none",
    "linestyle": "",
    "color": "black",
}


def draw(
    curves: pd.DataFrame, variances: tuple[float, float], activation: str | None = None
) -> tuple[Figure, pd.DataFrame] | None:
    """With `activation`, every generator; without, a mismatched and the matched one for each activation."""
    curves = curves[(curves["weight_variance"] == variances[0]) & (curves["bias_variance"] == variances[1])]
    curves = curves[curves["study"] == "widths"]
    if activation is None:
        columns = _headline_columns(curves)
    else:
        by_kind = curves[curves["activation"] == activation].groupby("generator", sort=False)
        columns = [rows for _, rows in by_kind]
    if not columns:
        return None

    figure, grid = style.panels(len(_SCORES), len(columns), sharex=True)
    shown = pd.concat(columns, ignore_index=True)
    for rows, stack in zip(columns, grid.T, strict=True):
        sources = [source for _, source in rows.groupby(_SOURCE, dropna=False, sort=False)]
        for axes, score in zip(stack, _SCORES, strict=True):
            axes.axhline(0, color="0.35", linestyle="--", linewidth=1)
            for index, source in enumerate(sources):
                _draw_source(
                    axes, source, score, style.PALETTE[index % len(style.PALETTE)], len(sources) == 1
                )
            _scale_to_show_small_gaps(axes, rows[score])
            style.width_axis(axes, shown["width"])
        stack[0].set_title(_title(rows, len(sources) == 1))
        stack[-1].set_xlabel("Width")
        if len(sources) > 1:
            stack[0].legend()
    for axes, label in zip(grid[:, 0], _SCORES.values(), strict=True):
        axes.set_ylabel(label)
    _add_key(figure, shown)
    return figure, shown


def _headline_columns(curves: pd.DataFrame) -> list[pd.DataFrame]:
    columns = []
    for _, rows in curves.groupby(["matched", "activation"]):
        first_source, *_ = (source for _, source in rows.groupby(_SOURCE, dropna=False, sort=False))
        columns.append(first_source)
    return columns


def _source_label(row: Any) -> str:
    if GENERATORS[row.generator].limit_of:
        return style.variance_label(row.generator_param, row.generator_bias_variance)
    return f"{GENERATORS[row.generator].parameter} {row.generator_param:g}"


def _title(rows: pd.DataFrame, one_source: bool) -> str:
    row = rows.iloc[0]
    prior = style.variance_label(row.weight_variance, row.bias_variance)
    title = f"{style.activation_label(row.activation)} network, {prior}"
    data = f"{GENERATORS[row.generator].label} data"
    if one_source:
        return f"{title}\n{data}, {_source_label(row)} ({'matched' if row.matched else 'mismatched'})"
    return f"{title}\n{data}"


def _draw_source(axes: Axes, source: pd.DataFrame, score: str, colour: str, alone: bool) -> None:
    row = source.iloc[0]
    label: str | None = _source_label(row) + (" (matched)" if row.matched else "")
    for sampler, curve in source.groupby("sampler", sort=False):
        if alone and label is None:  # with one generator, colour is free to tell the samplers apart
            colour = style.PALETTE[1]
        width, mean, error = curve["width"], curve[score], curve[f"{score}_se"]
        axes.plot(
            width, mean, color=colour, linestyle=style.sampler_line(sampler, source["sampler"]), label=label
        )
        axes.fill_between(width, mean - error, mean + error, color=colour, alpha=0.18, linewidth=0)
        if len(curve) == 1:  # a band needs two points
            axes.errorbar(width, mean, error, color=colour, capsize=3)
        label = None
        # The more of a point's fits missed convergence, the emptier its marker.
        missed = curve["unconverged"] / curve["datasets"].clip(lower=1)
        for chosen, fill in [
            (missed == 0, "full"),
            (missed.between(0, 0.5, "right"), "left"),
            (missed > 0.5, "none"),
        ]:
            marker: dict[str, Any] = {"fillstyle": fill} if fill != "none" else {"markerfacecolor": "white"}
            marker["markersize"] = 3 if sampler == "collapsed" and len(curve) < len(source) else 5
            axes.plot(width[chosen], mean[chosen], "o", color=colour, markerfacecoloralt="white", **marker)
        doubted = curve["samplers_disagree"].eq(True) & (sampler == "nuts")
        axes.plot(width[doubted], mean[doubted], **_DISAGREEMENT)
        failed = curve["failed"] > 0
        for x, y, count in zip(width[failed], mean[failed].fillna(0), curve["failed"][failed], strict=True):
            axes.annotate(f"{count} failed", (x, y), (3, 5), textcoords="offset points", fontsize=7)


def _scale_to_show_small_gaps(axes: Axes, means: pd.Series) -> None:
    """The narrowest networks can lose by a hundred times what the others win."""
    sizes = means.abs().dropna()
    if len(sizes) and sizes.max() > 20 * sizes.median() > 0:
        axes.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(sizes.median())), linscale=1.2)
        axes.yaxis.set_major_formatter(
            FuncFormatter(lambda value, _: f"{value:g}".replace("-", "\N{MINUS SIGN}"))
        )
        axes.autoscale_view()


def _add_key(figure: Figure, shown: pd.DataFrame) -> None:
    def marker(label: str, **look: Any) -> Line2D:
        return Line2D([], [], color="0.25", marker="o", linestyle="", label=label, **look)

    fewest, most = shown["datasets"].min(), shown["datasets"].max()
    count = f"{most}" if fewest == most else f"{fewest} to {most}"
    handles = [
        Line2D([], [], color="0.35", linestyle="--", linewidth=1, label="NNGP"),
        marker("all fits converged"),
        marker("at least half converged", fillstyle="left", markerfacecoloralt="white"),
        marker("under half converged", markerfacecolor="white"),
    ]
    if shown["sampler"].nunique() > 1:
        for sampler in ("nuts", "collapsed"):
            line = style.sampler_line(sampler, shown["sampler"])
            handles.append(Line2D([], [], color="0.25", linestyle=line, label=sampler))
        handles.append(Line2D([], [], label="disagreement: prefer collapsed", **_DISAGREEMENT))
    title = f"Below zero the finite network wins. Bands: ±1 standard error over {count} datasets."
    figure.legend(handles=handles, loc="outside lower center", ncols=4, title=title, title_fontsize=8)
