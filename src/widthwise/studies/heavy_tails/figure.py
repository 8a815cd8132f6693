"""The width curves under Gaussian and under Student-t output weights."""

from typing import Any

import pandas as pd

from widthwise.cells.sources import SOURCE_COLUMNS
from widthwise.plotting import parts
from widthwise.studies.shared.curve_panels import draw_columns


def draw(curves: pd.DataFrame, **choice: Any) -> parts.Drawing:
    columns = parts.split(parts.pick(curves, study="heavy_tails", **choice), ["activation", *SOURCE_COLUMNS])
    return draw_columns(columns, ["prior"], lambda row: f"{row.prior} prior")
