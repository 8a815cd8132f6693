"""Percentiles of the priors' DCT coefficients: the paper's Figure 3a."""

from typing import Any

import pandas as pd

from widthwise.figures import parts
from widthwise.figures.spectrum_parts import draw_spectra


def draw(spectra: pd.DataFrame, **choice: Any) -> parts.Drawing:
    """Beside the study's first generator."""
    rows = parts.split(parts.pick(spectra, stage="prior", **choice), parts.SOURCE)[0]
    row = rows.iloc[0]
    return draw_spectra(rows, f"Priors: {parts.network_label(row)}. Generator: {parts.data_label(row)}.")
