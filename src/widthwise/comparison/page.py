"""A comparison's figures and its report, which is one HTML page for its folder or for a notebook."""

import base64
import html
import io
import math
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from widthwise.comparison import class_plots, fit_plots, plots, why_plots
from widthwise.comparison.result import Comparison
from widthwise.plotting.pages import render_page
from widthwise.plotting.style import STYLE
from widthwise.store.figures import write_figure
from widthwise.store.files import write_bytes

PAGE = "report.html"
_FIGURES = (
    "gaps",
    "errors",
    "calibration",
    "fit",
    "predicted",
    "effects",
    "ladder",
    "relevance",
    "directions",
    "kernel",
)
FILES = (*(f"figures/{name}.{ending}" for name in _FIGURES for ending in ("csv", "png", "pdf")), PAGE)


def write(
    result: Comparison, tested: pd.DataFrame, folder: Path, record: dict[str, Any]
) -> dict[str, str | None]:
    """Returns each file's hash. A figure that is not drawn has none, which tells an audit that it is gone."""
    outputs: dict[str, str | None] = dict.fromkeys(FILES)
    pngs = {}
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        for name, (picture, numbers) in _drawings(result, tested).items():
            outputs |= write_figure(folder / "figures" / f"{name}.csv", folder, picture, numbers, record)
            pngs[name] = (folder / "figures" / f"{name}.png").read_bytes()
    return outputs | {PAGE: write_bytes(folder / PAGE, _page(result, pngs).encode(errors="replace"))}


def in_a_frame(result: Comparison, tested: pd.DataFrame) -> str:
    """The frame keeps the page's style and the notebook's apart."""
    pngs = {}
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        for name, (picture, _) in _drawings(result, tested).items():
            picture.savefig(image := io.BytesIO(), format="png")
            pngs[name] = image.getvalue()
    look = "width: 100%; height: 48rem; border: 0; resize: vertical"
    inside = html.escape(_page(result, pngs))
    return f'<iframe sandbox title="The comparison" style="{look}" srcdoc="{inside}"></iframe>'


def _drawings(result: Comparison, tested: pd.DataFrame) -> dict[str, tuple[Figure, pd.DataFrame]]:
    """Figures of single models show the leading network and its own limit, and errors the one to use too."""
    shown = map(result.models.get, reversed(result.why["model"].tolist()))
    models: list[Any] = [model for model in shown if model and not math.isnan(model.width)]
    scored: list[Any] = list(dict.fromkeys([*models, result.models[result.answer.model]]))
    drawn = {"ladder": why_plots.ladder(result)}
    if leader := result.answer.leader:
        drawn |= {"gaps": plots.gaps(result), "kernel": why_plots.kernel(result)}
    if len(models[0].inputs) > 1:
        drawn["relevance"] = why_plots.relevance(result)
        drawn |= {"directions": why_plots.directions(result.models[leader])} if leader else {}
    if result.are_classes:
        drawn |= {"errors": class_plots.confusion(scored, tested), "effects": class_plots.effects(models)}
        return drawn | {"calibration": class_plots.reliability(scored, tested)}
    drawn |= {"errors": plots.errors(scored, tested), "calibration": plots.calibration(tested)}
    if len(models[0].inputs) == 1 and not models[0].categories:
        return drawn | {"fit": fit_plots.curve(models)}
    return drawn | {"predicted": plots.predicted(scored, tested), "effects": fit_plots.effects(models)}


def _page(result: Comparison, pngs: dict[str, bytes]) -> str:
    return render_page(
        Path(__file__).with_name("page.html"),
        result=result,
        run=result.run,
        answer=result.answer,
        files=[(Path(path).name, sha256) for path, sha256 in result.run["files"].items()],
        images={name: base64.b64encode(png).decode() for name, png in pngs.items()},
        networks=[name for name, model in result.models.items() if model.predictor.fit],
        inputs=result.models["nngp"].inputs,
    )
