"""A comparison's figures for a target of labels. Their CSV files name a class by its number alone."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.stats import beta

from widthwise.comparison.fit_plots import by_input, varied_rows
from widthwise.comparison.plots import drawable, name_and_colour
from widthwise.fitting.labels import LabelPosterior
from widthwise.plotting import parts, style

_EDGES = [0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1]  # of the bins, which are narrow where most rows lie
_FEW_COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "0.3"]


def reliability(models: list[LabelPosterior], tested: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    """Draws how often a class is right against the probability that it was given, over all classes."""
    figure, grid = style.panels(
        1, len(models), panel_width=8.7 / max(len(models), 2), sharex=True, sharey=True
    )
    frames = []
    for axes, model in zip(grid[0], models, strict=True):
        rows, (name, colour) = tested[tested["model"] == model.name], name_and_colour(model)
        classes = model.classes[1:] if len(model.classes) == 2 else model.classes  # the first would mirror it
        given = rows[[f"p_{each}" for each in classes]].to_numpy().ravel().clip(0, 1)
        pairs = pd.DataFrame({"given": given, "right": (rows[["observed"]].to_numpy() == classes).ravel()})
        bins = pairs.groupby(pd.cut(given, _EDGES, include_lowest=True), observed=True).agg(
            probability=("given", "mean"), share=("right", "mean"), count=("right", "size")
        )
        count = bins["count"] / rows["split"].nunique()  # each row counts once
        low, high = (
            beta.ppf(level, count * bins["share"] + 0.5, count * (1 - bins["share"]) + 0.5)
            for level in (0.025, 0.975)
        )
        axes.axline((0, 0), slope=1, color="0.35", linewidth=0.8)
        axes.vlines(bins["probability"], low, high, color=colour, alpha=0.5)
        axes.plot(bins["probability"], bins["share"], "o-", color=colour, markersize=4)
        axes.set(title=name, xlabel="Probability given to a class", xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        frames.append(bins.assign(low=low, high=high, model=model.name))
    grid[0, 0].set_ylabel("How often it was the class")
    return figure, pd.concat(frames, ignore_index=True)


def confusion(models: list[LabelPosterior], tested: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    figure, grid = style.panels(1, len(models), panel_width=8.7 / max(len(models), 2), sharey=True)
    classes, frames = pd.Index(models[0].classes), []
    labels = _labels(models[0])
    for axes, model in zip(grid[0], models, strict=True):
        rows, counts = tested[tested["model"] == model.name], np.zeros((len(classes),) * 2, int)
        np.add.at(counts, tuple(classes.get_indexer(rows[name]) for name in ("observed", "predicted")), 1)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for (row, column), count in np.ndenumerate(counts):
            look: dict[str, Any] = {
                "color": "white" if shares[row, column] > 0.6 else "black",
                "size": min(9, 100 / len(classes)),
            }
            axes.text(column, row, str(count or ""), ha="center", va="center", **look)
            frames.append({"model": model.name, "class": row + 1, "predicted": column + 1, "rows": count})
        slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if len("".join(labels)) > 36 else {}
        axes.set_xticks(range(len(classes)), labels, parse_math=False, **slant)
        axes.set(
            title=f"{name_and_colour(model)[0]}\n{rows['is_right'].mean():.1%} right",
            xlabel="Predicted class",
        )
        axes.grid(False)
    grid[0, 0].set_yticks(range(len(classes)), labels, parse_math=False)
    grid[0, 0].set_ylabel("True class")
    return figure, pd.DataFrame(frames)


def effects(models: list[LabelPosterior]) -> tuple[Figure, pd.DataFrame]:
    """Draws each class's probability as each input varies, with the others held at a typical row."""
    (points, rows), count = varied_rows(models[0]), len(models[0].classes)
    colours: Any = _FEW_COLOURS if count <= len(_FEW_COLOURS) else colormaps["tab20"](range(count))
    numbers = pd.concat(
        points.assign(width=model.width, label=number, probability=np.exp(logs))
        for model in models
        for number, logs in enumerate(model.log_probabilities(rows).T, 1)
    )

    def draw(axes: Axes, own: pd.DataFrame, are_categories: bool) -> None:
        for (width, number), line in own.groupby(["width", "label"]):
            look: dict[str, Any] = {"linestyle": "--" if width == math.inf else "-"}
            if are_categories:
                look = {"linestyle": "", "marker": "x" if width == math.inf else "o"}
            x = range(len(line)) if are_categories else line["value"]
            axes.plot(x, line["probability"], color=colours[number - 1], **look)
        axes.set_ylim(-0.03, 1.03)

    key = [parts.line(label, colours[number]) for number, label in enumerate(_labels(models[0]))]
    for model in models:
        key.append(
            parts.line(name_and_colour(model)[0], "0.25", linestyle="--" if model.width == math.inf else "-")
        )
    sizes = numbers.groupby(["input", "width", "label"])["probability"].agg(np.ptp).groupby("input").max()
    return by_input(models[0], numbers, sizes, draw, "Probability", key)


def _labels(model: LabelPosterior) -> list[str]:
    """A legend would leave out a label that starts with an underscore."""
    return [
        drawable(str(name)[:16], f"Class {n}").lstrip("_") or f"Class {n}"
        for n, name in enumerate(model.classes, 1)
    ]
