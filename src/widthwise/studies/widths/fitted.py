"""The posterior mean and sd of a few fits, beside those of their NNGP."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from widthwise.cells.cell import Cell
from widthwise.cells.factors import columns_of
from widthwise.data.synthetic import Dataset
from widthwise.fitting.of_limits import LimitPredictor
from widthwise.fitting.of_networks import NetworkPredictor
from widthwise.fitting.stored import StoredFit
from widthwise.studies.shared.evidence import Evidence
from widthwise.studies.widths import FITTED

_MOST_POINTS = 200


def summarize(cell: Cell, fits: Iterable[StoredFit]) -> dict[str, np.ndarray]:
    """Each series of each dataset is an array of x, y and sd. A failed fit has the data and truth alone.

    With several inputs the grid is a line that no data lie on, so the test points take its place.
    """
    arrays = {}
    for number, data, problem, fit in fits:
        assert isinstance(data, Dataset)
        if cell.source.inputs == 1:
            points, truth = data.x_grid, data.f_grid
            series = {"data": (data.x_train, data.y_train, np.nan * data.y_train)}
        else:
            points, truth, series = data.x_test, data.f_test, {}
        stride = -(-len(points) // _MOST_POINTS)
        points, truth = points[::stride], truth[::stride]
        series["truth"] = (points, truth, np.nan * truth)
        if not fit.failure:
            limit = LimitPredictor(problem).at(points, truth)
            series["nngp"] = (points, limit.mean, limit.sd)
            network = NetworkPredictor(problem, fit).at(points, truth)
            series["network"] = (points, network.mean, network.sd)
        for name, (x, y, sd) in series.items():
            arrays[f"{name}_{number}"] = np.array([x[:, 0], y, sd])
        arrays[f"converged_{number}"] = np.array(fit.converged)
    return arrays


def table(evidence: Evidence) -> pd.DataFrame:
    frames = []
    for summary in evidence.summaries(FITTED):
        assert summary.block
        arrays = evidence.read(summary)
        for number in sorted({*summary.settings["datasets"]} & {*summary.block.datasets}):
            named = columns_of(summary.block.cell) | {"dataset": number}
            named["converged"] = bool(arrays[f"converged_{number}"])
            for series in ("network", "nngp", "truth", "data"):
                if f"{series}_{number}" in arrays:
                    x, y, sd = arrays[f"{series}_{number}"]
                    frames.append(pd.DataFrame(named | {"series": series, "x": x, "y": y, "sd": sd}))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=["study"])
