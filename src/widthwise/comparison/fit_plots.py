"""A comparison's figures of the fitted function. Their CSV files name an input by its number alone."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from widthwise.comparison.plots import colour_of, drawable, name_and_colour
from widthwise.fitting.fitted import Fitted
from widthwise.fitting.posterior import Posterior
from widthwise.plotting import parts, style

_BAND_SDS = 1.96
_CURVE_POINTS, _EFFECT_POINTS = 200, 21
_MOST_PANELS, _MOST_CATEGORIES, _PANELS_PER_ROW = 16, 12, 4


def curve(models: list[Posterior]) -> tuple[Figure, pd.DataFrame]:
    """Draws each model of one input over the training rows, and a little beyond them."""
    x, y = _training_rows(models[0])
    margin = 0.05 * np.ptp(x)
    grid = np.linspace(x.min() - margin, x.max() + margin, _CURVE_POINTS)
    figure, panels = style.panels(1, len(models), panel_width=4.35, sharex=True, sharey=True)
    frames = []
    for axes, model in zip(panels[0], models, strict=True):
        (mean, sd), (name, colour) = model.moments(grid[:, None]), name_and_colour(model)
        noisy_sd = np.sqrt(sd**2 + model.scaling.target_scale**2 * model.predictor.noise_variance)
        for spread, alpha in [(noisy_sd, 0.12), (sd, 0.3)]:
            _band(axes, grid, mean, spread, colour, alpha)
        axes.plot(x[:, 0], y, "o", color="black", markersize=2, alpha=0.6)
        axes.plot(grid, mean, color=colour)
        axes.set_title(name + (" (doubtful fit)" if model.doubt else ""))
        axes.set_xlabel(drawable(model.inputs[0], "Input"), parse_math=False)
        frames.append(
            pd.DataFrame({"width": model.width, "x": grid, "mean": mean, "sd": sd, "noisy_sd": noisy_sd})
        )
    panels[0, 0].set_ylabel(drawable(models[0].target, "Target"), parse_math=False)
    figure.supxlabel(
        "Dots: training rows. Bands: 95% for the function (dark) and for a new target (light).", size=8
    )
    return figure, pd.concat(frames)


def effects(models: list[Posterior]) -> tuple[Figure, pd.DataFrame]:
    """Draws the prediction as each input varies, with the others held at a typical row."""
    points, rows = varied_rows(models[0])
    frames = []
    for model in models:
        mean, sd = model.moments(rows)
        frames.append(points.assign(width=model.width, mean=mean, sd=sd))
    key = [parts.line(*name_and_colour(model), **_line(model.width)) for model in models]
    sizes, label = frames[0].groupby("input")["mean"].agg(np.ptp), drawable(models[0].target, "Target")
    return by_input(models[0], pd.concat(frames), sizes, _draw_effect, label, key)


def by_input(
    model: Fitted,
    numbers: pd.DataFrame,
    sizes: pd.Series,
    draw: Callable[[Axes, pd.DataFrame, bool], None],
    label: str,
    key: list[Any],
) -> tuple[Figure, pd.DataFrame]:
    """Has `draw` fill a panel for each input, with the largest effects first. It is told of categories."""
    shown = sizes.sort_values(ascending=False, kind="stable").index[:_MOST_PANELS]
    columns = min(len(shown), _PANELS_PER_ROW)
    figure, grid = style.panels(
        math.ceil(len(shown) / columns), columns, panel_width=2.2 if columns > 1 else 4.35, sharey=True
    )
    for axes, number in zip(grid.flat, shown, strict=False):
        name, rows = model.inputs[number - 1], numbers[numbers["input"] == number]
        draw(axes, rows, name in model.categories)
        if categories := model.categories.get(name):
            labels = [
                drawable(categories[int(value)][:12], f"No. {value + 1:g}")
                for value in rows["value"].unique()
            ]
            slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if len("".join(labels)) > 20 else {}
            axes.set_xticks(range(len(labels)), labels, parse_math=False, **slant)
        else:
            axes.locator_params(axis="x", nbins=4)
        axes.set_xlabel(drawable(f"{number}. {name}", f"Input {number}"), parse_math=False)
    for axes in grid.flat[len(shown) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel(label, parse_math=False)
    title = f"The {len(shown)} largest of {len(sizes)} effects" if len(shown) < len(sizes) else None
    legend = figure.legend(
        handles=key,
        loc="outside lower center",
        ncols=min(len(key), 2 * columns),
        title=title,
        title_fontsize=8,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure, numbers[numbers["input"].isin(shown)]


def _draw_effect(axes: Axes, rows: pd.DataFrame, are_categories: bool) -> None:
    for place, (width, own) in enumerate(rows.groupby("width")):
        colour = colour_of("nngp" if width == math.inf else f"width {width:g}")
        if are_categories:
            x = np.arange(len(own)) + 0.2 * place - 0.1
            axes.errorbar(x, own["mean"], _BAND_SDS * own["sd"], fmt="o", color=colour, capsize=2)
        else:
            _band(axes, own["value"], own["mean"], own["sd"], colour, 0.18)
            axes.plot(own["value"], own["mean"], color=colour, **_line(width))


def varied_rows(model: Fitted) -> tuple[pd.DataFrame, np.ndarray]:
    """Returns each point's input and value, and the model's row for it. A category's value is its place."""
    x = _training_rows(model)[0]
    typical, varied = np.median(x, axis=0), []
    for name in model.inputs:
        columns = model.layout.columns_of(name)
        if name in model.categories:
            commonest = np.argsort(-x[:, columns].sum(axis=0), kind="stable")
            values: np.ndarray = np.sort(commonest[:_MOST_CATEGORIES])
            settings = np.eye(len(columns))[values]
            typical[columns] = np.eye(len(columns))[commonest[0]]
        else:
            values = np.linspace(x[:, columns].min(), x[:, columns].max(), _EFFECT_POINTS)
            settings = values[:, None]
        varied.append((columns, values, settings))
    points, rows = [], []
    for number, (columns, values, settings) in enumerate(varied, 1):
        rows.append(np.tile(typical, (len(values), 1)))
        rows[-1][:, columns] = settings
        points.append(pd.DataFrame({"input": number, "value": values}))
    return pd.concat(points), np.concatenate(rows)


def _training_rows(model: Fitted) -> tuple[np.ndarray, np.ndarray]:
    x, y, scaling, _ = model.training
    scales = np.where(np.isinf(scaling.scales), 0, scaling.scales)
    return scaling.centres + scales * x, scaling.target_mean + scaling.target_scale * y


def _band(axes: Axes, x: Any, mean: Any, sd: Any, colour: str, alpha: float) -> None:
    axes.fill_between(x, mean - _BAND_SDS * sd, mean + _BAND_SDS * sd, color=colour, alpha=alpha, linewidth=0)


def _line(width: float) -> dict[str, Any]:
    return {"linestyle": "--" if width == math.inf else "-"}
