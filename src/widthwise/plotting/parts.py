"""What several figures have in common: picking rows, naming them, and curves against width."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from widthwise.data.generators import GENERATORS
from widthwise.plotting import style
from widthwise.samplers.registry import sampler_named

Drawing = tuple[Figure, pd.DataFrame] | None
DELTAS = {"delta_nll": "ΔNLL (BNN - NNGP)", "delta_mse": "ΔMSE (BNN - NNGP)"}
NNGP: dict[str, Any] = {"color": "0.35", "linestyle": "--", "linewidth": 1}
UNTRUSTED: dict[str, Any] = {"markerfacecolor": "white"}
_HALF: dict[str, Any] = {"fillstyle": "left", "markerfacecoloralt": "white"}


def pick(table: pd.DataFrame, **values: Any) -> pd.DataFrame:
    """Returns the rows that hold these values in these columns. None stands for an empty cell."""
    for column, value in values.items():
        if isinstance(value, float):  # as it comes back from a CSV file
            table = table[
                np.isclose(pd.to_numeric(table[column], errors="coerce"), value, rtol=1e-12, atol=0)
            ]
        else:
            table = table[table[column].isna() if value is None else table[column] == value]
    return table


def split(table: pd.DataFrame, columns: list[str]) -> list[pd.DataFrame]:
    return [rows for _, rows in table.groupby(columns, dropna=False, sort=False)]


def parameter_label(row: Any) -> str:
    if GENERATORS[row.generator].limit_of:
        return style.variance_label(row.generator_param, row.generator_bias_variance)
    return f"{GENERATORS[row.generator].parameter} {row.generator_param:g}"


def data_label(row: Any) -> str:
    return f"{GENERATORS[row.generator].label} data, {parameter_label(row)}"


def network_label(row: Any) -> str:
    layers = f", {row.depth:g} layers" if getattr(row, "depth", 1) > 1 else ""
    prior = style.variance_label(row.weight_variance, row.bias_variance)
    return f"{style.activation_label(row.activation)} network, {prior}{layers}"


def doubt_label(sampler: str, width: int, converged: bool) -> str:
    """Returns what a panel that shows one fit must say against it, if anything."""
    if sampler_named(sampler).doubt(width):
        return f"{sampler} can miss modes"
    return "" if converged else "not converged"


def draw_curve(
    axes: Axes, curve: pd.DataFrame, score: str, colour: str, size: float = 5, **line: Any
) -> None:
    """Draws a score against width with one standard error. The line and band join trusted cells only."""
    curve = curve.sort_values("width")
    width, error, trusted = curve["width"], curve[f"{score}_se"], curve["trusted"]
    mean = curve[score].where(trusted)
    axes.plot(width, mean, color=colour, **line)
    axes.fill_between(width, mean - error, mean + error, color=colour, alpha=0.18, linewidth=0)
    in_band = trusted & (trusted.shift(1, fill_value=False) | trusted.shift(-1, fill_value=False))
    for alone, alpha in [(trusted & ~in_band, 1), (~trusted, 0.4)]:
        if alone.any():
            axes.errorbar(
                width[alone],
                curve[score][alone],
                error[alone],
                fmt="none",
                color=colour,
                alpha=alpha,
                capsize=3,
            )
    draw_markers(axes, curve, "width", score, "o", colour, size)


def draw_markers(
    axes: Axes, cells: pd.DataFrame, x: str, y: str, shape: str, colour: str, size: float
) -> None:
    """A marker is full if every fit converged, empty if its cell is not trusted, and otherwise half full."""
    trusted, whole = cells["trusted"], cells["unconverged"] + cells["failed"] == 0
    for chosen, look in [(trusted & whole, {}), (trusted & ~whole, _HALF), (~trusted, UNTRUSTED)]:
        axes.plot(cells[x][chosen], cells[y][chosen], shape, color=colour, markersize=size, **look)
    for _, cell in cells[cells["failed"] > 0].fillna({y: 0}).iterrows():
        axes.annotate(
            f"{cell['failed']} failed", (cell[x], cell[y]), (3, 5), textcoords="offset points", fontsize=7
        )


def plain_ticks() -> FuncFormatter:
    return FuncFormatter(lambda value, _: f"{value:g}".replace("-", "\N{MINUS SIGN}"))


def show_small_gaps(axes: Axes, means: pd.Series) -> None:
    """Compresses the axis if need be, since narrow networks can lose a hundred times what others win."""
    sizes = means.abs().dropna()
    if len(sizes) and sizes.max() > 20 * sizes.median() > 0:
        log_beyond(axes, sizes.median())


def log_beyond(axes: Axes, size: float) -> None:
    """Makes the vertical axis linear up to the power of ten above `size`, and says so beside it."""
    limit = 10 ** np.ceil(np.log10(size))
    axes.set_yscale("symlog", linthresh=limit, linscale=1.2)
    axes.yaxis.set_major_formatter(plain_ticks())
    axes.autoscale_view()
    look: dict[str, Any] = {"rotation": 90, "va": "center", "fontsize": 6.5, "color": "0.4"}
    axes.text(1.01, 0.5, f"log scale beyond ±{limit:g}", transform=axes.transAxes, **look)


def line(label: str, colour: str, **look: Any) -> Line2D:
    return Line2D([], [], color=colour, label=label, **look)


def add_key(
    figure: Figure,
    cells: pd.DataFrame,
    more: Sequence[Line2D] = (),
    reading: str | None = None,
    unit: str = "datasets",
    dashes: str = "NNGP",
) -> None:
    def marker(label: str, **look: Any) -> Line2D:
        return line(label, "0.25", marker="o", linestyle="", **look)

    fewest, most = cells["datasets"].min(), cells["datasets"].max()
    count = f"{most}" if fewest == most else f"{fewest} to {most}"
    unit = unit if most > 1 else re.sub(r"s\b", "", unit, count=1)
    handles = [
        Line2D([], [], label=dashes, **NNGP),
        marker("all fits converged"),
        marker("trusted, some unconverged", **_HALF),
        marker("not trusted", **UNTRUSTED),
        *more,
    ]
    title = (
        f"{reading or 'Below zero the finite network wins'}. Errors: ±1 standard error over {count} {unit}."
    )
    title = "\n".join(filter(None, [title, samplers_label(cells)]))
    figure.legend(handles=handles, loc="outside lower center", ncols=4, title=title, title_fontsize=8)


def samplers_label(cells: pd.DataFrame) -> str:
    """Says which widths each sampler speaks for, if the figure shows more than one sampler."""
    if "sampler" not in cells or cells["sampler"].nunique() < 2:
        return ""
    widths = cells.sort_values("width").groupby("sampler", sort=False)["width"].unique()
    each = [f"{name} at {', '.join(f'{width:g}' for width in own)}" for name, own in widths.items()]
    return f"Samplers by width: {'; '.join(each)}."
