"""A comparison's figures of scores and of errors on the held-out rows."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ticker import PercentFormatter
from scipy.stats import binom

from widthwise.comparison.result import Comparison
from widthwise.fitting.fitted import Fitted
from widthwise.fitting.posterior import Posterior
from widthwise.plotting import parts, style

_LONGEST_LABEL = 28
_MOST_INSIDE = 7  # lines, for a legend inside the panel
_MARKERS = "os^Dv<>PX*"  # one for each depth
_COLOURS = {"nngp": "0.25", "nngp plain": "0.65", "nngp relevance": "0.45", "nngp directions": "#0072B2"}
_COLOURS |= {"nngp student": "#CC79A7", "matern": "#009E73", "ntk": "#D55E00"}


def gaps(result: Comparison) -> tuple[Figure, pd.DataFrame]:
    rows = result.answer.table[result.answer.table["width"] < math.inf].astype({"width": int})
    where = "Test" if result.has_test_file else "Cross-validated"
    titles = {"choosing_delta_nll": ("The choice: cross-validated NLL", parts.DELTAS["delta_nll"])}
    titles = (titles if result.has_test_file else {}) | {
        f"delta_{score}": (f"{where} {score.upper()}", parts.DELTAS[f"delta_{score}"])
        for score in ("nll", "mse")
    }
    if result.are_classes:
        titles["delta_mse"] = f"{where} Brier score", "ΔBrier (BNN - NNGP)"
    depths = rows["depth"].unique().tolist()
    figure, grid = style.panels(1, len(titles), panel_width=8.7 / len(titles))
    for axes, (score, (title, label)) in zip(grid[0], titles.items(), strict=True):
        axes.axhline(0, **parts.NNGP)
        for _, row in rows.iterrows():
            colour, margin = style.width_colour(row["width"]), row[f"{score}_high"] - row[score]
            look = {"color": colour, "markerfacecolor": colour if row["trusted"] else "white"}
            place = depths.index(row["depth"])
            axes.errorbar(
                row["width"] * 1.06 ** (place - (len(depths) - 1) / 2),
                row[score],
                margin if margin < math.inf else None,
                fmt=_MARKERS[place],
                markersize=6,
                capsize=3,
                **look,
            )
        # A narrow network can lose by far more than the others win.
        sizes = rows[[f"{score}_low", f"{score}_high"]].abs().max(axis=1)
        if math.inf > sizes.max() > 10 * sizes.min() > 0:
            parts.log_beyond(axes, sizes.min())
        style.width_axis(axes, rows["width"])
        axes.set(title=title, xlabel="Width", ylabel=label)
    key = [
        parts.line("NNGP", "0.35", linestyle="--", linewidth=1),
        parts.line("trusted fit", "0.25", marker="o", linestyle=""),
        parts.line("doubtful fit", "0.25", marker="o", linestyle="", markerfacecolor="white"),
    ]
    for marker, depth in zip(_MARKERS, depths if len(depths) > 1 else [], strict=False):
        key.append(parts.line(f"depth {depth}", "0.25", marker=marker, linestyle=""))
    title = "Below zero the finite network is ahead. Bars: 95% intervals, sampling error included."
    figure.legend(
        handles=key, loc="outside lower center", ncols=min(len(key), 6), title=title, title_fontsize=8
    )
    return figure, rows


def name_and_colour(model: Fitted) -> tuple[str, str]:
    return model.name.replace("nngp", "NNGP").replace("width", "Width").replace(
        " depth", ", depth"
    ), colour_of(model.name)


def line_of(model: str, width: float, number: int) -> dict[str, Any]:
    """Returns the look of a model's line among all the others."""
    is_solid = width < math.inf and " depth " not in model
    dashes = (
        "-" if is_solid else "--" if model == "nngp" else (0, (1 if math.isnan(width) else 4, 1 + number % 3))
    )
    return {"color": "black" if model == "nngp" else colour_of(model), "linestyle": dashes, "label": model}


def colour_of(model: str) -> str:
    model = model.partition(" depth ")[0]
    kind, _, width = model.partition(" ")
    return style.width_colour(int(width)) if kind == "width" else _COLOURS.get(model, "#8C564B")


def predicted(models: list[Posterior], tested: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    shown = tested[tested["model"].isin([model.name for model in models])]
    shown = shown[["width", "split", "row", "observed", "mean", "model"]]
    figure, grid = style.panels(
        1, len(models), panel_width=8.7 / max(len(models), 2), sharex=True, sharey=True
    )
    for axes, model in zip(grid[0], models, strict=True):
        rows, (name, colour) = shown[shown["model"] == model.name], name_and_colour(model)
        axes.axline((rows["observed"].iloc[0],) * 2, slope=1, color="0.35", linewidth=0.8)
        axes.plot(rows["observed"], rows["mean"], "o", color=colour, markersize=3)
        axes.set(title=name, xlabel="Observed target")
    grid[0, 0].set_ylabel("Predicted target")
    return figure, shown


def errors(models: list[Posterior], tested: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    figure, grid = style.panels(
        1, len(models), panel_width=8.7 / max(len(models), 2), sharex=True, sharey=True
    )
    shown = []
    for axes, model in zip(grid[0], models, strict=True):
        rows = tested[tested["model"] == model.name]
        rows = rows[["width", "row", "mean", "sd", "observed", "model"]].assign(
            error=rows["mean"] - rows["observed"], margin=1.96 * rows["noisy_sd"], split=rows["split"]
        )
        name, colour = name_and_colour(model)
        axes.axhline(0, color="0.35", linewidth=0.8)
        axes.errorbar(
            rows["observed"],
            rows["error"],
            rows["margin"],
            fmt="none",
            color=colour,
            alpha=0.3,
            linewidth=0.8,
        )
        axes.plot(rows["observed"], rows["error"], "o", color=colour, markersize=3)
        covered = (rows["error"].abs() <= rows["margin"]).mean()
        axes.set(title=f"{name}\n{covered:.0%} of the bars cross zero", xlabel="Observed target")
        shown.append(rows)
    grid[0, 0].set_ylabel("Predicted minus observed")
    return figure, pd.concat(shown)


def calibration(tested: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    """Draws how often each model's central predictive intervals hold the held-out targets."""
    levels, frames = np.arange(0, 101, 5) / 100, []
    figure, grid = style.panels(1, 1)
    axes, rows = grid[0, 0], tested["row"].nunique()
    low, high = (binom.ppf(share, rows, levels) / rows for share in (0.025, 0.975))
    axes.fill_between(
        levels, low, high, color="0.9", label=f"where a calibrated model lies, with {rows} rows"
    )
    for number, ((model, width), own) in enumerate(
        tested.dropna(subset="level").groupby(["model", "width"], sort=False, dropna=False)
    ):
        covered = (own["level"].to_numpy() <= levels[:, None]).mean(axis=1)
        axes.plot(levels, covered, **line_of(model, width, number))
        frames.append(pd.DataFrame({"width": width, "level": levels, "coverage": covered, "model": model}))
    axes.set(
        xlabel="Level of the predictive interval",
        ylabel="Held-out targets inside it",
        xlim=(0, 1),
        ylim=(0, 1),
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    if len(frames) > _MOST_INSIDE:
        figure.legend(loc="outside lower center", ncols=2, fontsize=7)
    else:
        axes.legend(loc="upper left")
    return figure, pd.concat(frames)


def drawable(text: str, otherwise: str) -> str:
    """Returns the user's text if the font has all its letters. The page spells out every name."""
    letters = get_font(findfont(FontProperties())).get_charmap()
    shortened = text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"
    return shortened if all(ord(letter) in letters for letter in shortened) else otherwise
