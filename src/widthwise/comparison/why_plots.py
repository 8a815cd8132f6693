"""A comparison's figures of why a model wins. Their CSV files name an input by its number alone."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from widthwise.comparison import learned
from widthwise.comparison.plots import colour_of, drawable
from widthwise.comparison.result import Comparison
from widthwise.fitting.fitted import Fitted
from widthwise.plotting import parts, style

_MOST_INPUTS, _DIRECTIONS, _LEAST_SHARE = 16, 3, 0.01


def ladder(result: Comparison) -> tuple[Figure, pd.DataFrame]:
    table = result.why
    figure, grid = style.panels(1, 2, panel_width=4.35, sharey=True)
    scores, gains = grid[0]
    scores.plot(table["nll"], table.index, color="0.8")
    gains.axvline(0, **parts.NNGP)
    for row in table.itertuples():
        colour = colour_of(row.model)
        look = {"color": colour, "markerfacecolor": colour if row.trusted else "white", "markersize": 6}
        scores.plot(row.nll, row.Index, "o", **look)
        margin = row.gain_high - row.gain
        gains.errorbar(
            row.gain, row.Index, xerr=margin if margin < np.inf else None, fmt="o", capsize=3, **look
        )
    scores.set_yticks(table.index, [f"{row.step}\n({row.model})" for row in table.itertuples()])
    scores.set(xlabel="Held-out NLL (lower is better)", ylim=(-0.5, len(table) - 0.5))
    for axes in (scores, gains):
        axes.locator_params(axis="x", nbins=5)
    gains.set_xlabel("Gain over the best step below, with its 95% interval")
    return figure, table


def relevance(result: Comparison) -> tuple[Figure, pd.DataFrame]:
    inputs = result.models["nngp"].inputs
    table = result.relevance[result.relevance["model"].isin(_of_leading_depth(result))]
    table = table.assign(input=table.groupby("model").cumcount() + 1)
    shares = table.pivot(index="input", columns="model", values="relevance")[table["model"].unique()]
    shown = shares.loc[shares.mean(axis=1).nlargest(_MOST_INPUTS).index]
    figure, grid = style.panels(1, 1, panel_width=8.3)
    _bars(grid[0, 0], shown, [drawable(inputs[number - 1], f"Input {number}") for number in shown.index])
    grid[0, 0].set_ylabel("Share of the effect on predictions")
    grid[0, 0].yaxis.set_major_formatter(PercentFormatter(1, 0))
    return figure, table[table["input"].isin(shown.index)]


def directions(network: Fitted) -> tuple[Figure, pd.DataFrame]:
    """Draws the leading eigenvectors of the network's slopes' moments, over its columns of numbers."""
    values, vectors = np.linalg.eigh(learned.slope_moments(network))
    count = np.clip(np.sum(values >= _LEAST_SHARE), 1, _DIRECTIONS)
    shares, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), range(len(shares))])
    shown = np.sort(np.argsort(-(vectors**2) @ shares)[:_MOST_INPUTS])
    figure, grid = style.panels(1, len(shares), panel_width=8.3 / len(shares), sharex=True, sharey=True)
    frames = []
    for number, (axes, share) in enumerate(zip(grid[0], shares, strict=True)):
        weights = vectors[shown, number]
        axes.barh(range(len(shown)), weights, color=colour_of(network.name))
        axes.axvline(0, color="0.35", linewidth=0.8)
        axes.set(title=f"Direction {number + 1}: {share:.0%}", xlabel="Weight", xlim=(-1, 1))
        frames.append(
            pd.DataFrame({"direction": number + 1, "share": share, "column": shown + 1, "weight": weights})
        )
    labels = [drawable(network.layout.names[place], f"Column {place + 1}") for place in shown]
    grid[0, 0].set_yticks(range(len(shown)), labels, parse_math=False)
    grid[0, 0].invert_yaxis()
    return figure, pd.concat(frames)


def kernel(result: Comparison) -> tuple[Figure, pd.DataFrame]:
    """The distance is 1 minus the centred kernel alignment, so neither a scale nor an offset counts."""
    limits = [name for name in result.why["model"] if name.startswith("nngp")]
    networks = [name for name in _of_leading_depth(result) if result.models[name].predictor.fit]
    kernels = {name: learned.mean_kernel(result.models[name]) for name in [*limits, *networks]}
    distances = pd.DataFrame(
        {own: [1 - np.vdot(kernels[own], kernels[limit]) for limit in limits] for own in networks}, limits
    )
    figure, grid = style.panels(1, 1, panel_width=5.5)
    _bars(grid[0, 0], distances, [name.partition(" depth")[0] for name in limits])
    grid[0, 0].set(ylabel="Distance (1 - CKA)", xlabel="From the kernel of")
    numbers = distances.rename_axis("limit").reset_index()
    return figure, numbers.melt("limit", var_name="model", value_name="distance")


def _of_leading_depth(result: Comparison) -> list[str]:
    depths = result.answer.table.set_index("model")["depth"]
    return list(depths.index[depths == depths[result.answer.leader or "nngp"]])


def _bars(axes: Axes, table: pd.DataFrame, labels: list[str]) -> None:
    """Draws a group of bars per row, with a bar per column, which names a model."""
    size = 0.8 / table.shape[1]
    for place, (model, values) in enumerate(table.items()):
        at = np.arange(len(table)) + size * (place + 0.5) - 0.4
        axes.bar(at, values, size, color=colour_of(str(model)), label=model)
    slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if len("".join(labels)) > 60 else {}
    axes.set_xticks(range(len(table)), labels, parse_math=False, **slant)
    axes.margins(y=0.3)
    axes.legend(loc="upper right", ncols=3)
