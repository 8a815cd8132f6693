"""From merged histograms to percentiles by frequency, beside the generator's exact ones."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from widthwise.analysis import histograms
from widthwise.analysis.curves import CELL_COLUMNS
from widthwise.analysis.jackknife import Jackknife
from widthwise.data.generators import GENERATORS
from widthwise.models.spectral import LowPass, dct_matrix, grid

PERCENTILE_COLUMNS = [f"p{percentile}" for percentile in histograms.PERCENTILES]
_COLUMNS = [*CELL_COLUMNS, "stage", "model", "fits", "unconverged", "frequency", *PERCENTILE_COLUMNS]


@dataclass(frozen=True)
class Spectrum:
    """Each part is (percentiles, frequencies)."""

    columns: dict[str, Any]  # how tables name it
    network: Jackknife
    nngp: Jackknife
    generator: np.ndarray
    fits: int = 0  # none for a prior
    unconverged: int = 0


def pooled(counts: np.ndarray) -> Jackknife:
    return Jackknife.of(histograms.percentiles, counts[counts.any(axis=(1, 2))])


def of_generator(columns: dict[str, Any], points: int) -> np.ndarray:
    """Each coefficient is Gaussian, so its percentiles need no histogram."""
    kind, transform = GENERATORS[columns["generator"]], dct_matrix(points)
    covariance = kind.covariance(grid(points), columns["generator_param"], columns["generator_bias_variance"])
    sds = np.sqrt(np.maximum(np.sum(transform @ covariance * transform, axis=1), 0))
    sds[LowPass(columns["threshold"], points).kept :] = 0
    return ndtri(0.5 + np.array(histograms.PERCENTILES)[:, None] / 200) * sds


def spectra_table(spectra: Iterable[Spectrum]) -> pd.DataFrame:
    """The NNGP and the generator come once for all widths: from the width with the most fits."""
    frames, seen = [], set()
    for spectrum in sorted(spectra, key=lambda spectrum: -spectrum.fits):
        named = spectrum.columns | {"stage": "posterior" if spectrum.fits else "prior"}
        parts = [
            (
                {"model": "bnn", "fits": spectrum.fits, "unconverged": spectrum.unconverged},
                spectrum.network.value,
            )
        ]
        named_without_width = named | {"width": None, "sampler": None}
        if (key := tuple(named_without_width.values())) not in seen:
            seen.add(key)
            parts.append((named_without_width | {"model": "nngp", "width": math.inf}, spectrum.nngp.value))
            parts.append((named_without_width | {"model": "generator"}, spectrum.generator))
        for own, values in parts:
            numbers = dict(zip(PERCENTILE_COLUMNS, values, strict=True)) | {
                "frequency": range(values.shape[1])
            }
            frames.append(pd.DataFrame(named | own | numbers).reindex(columns=_COLUMNS))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=_COLUMNS)


def over_octaves(values: np.ndarray, first: int = 0) -> float:
    """A mean over the frequencies from `first` in which each octave counts alike, as on a log axis."""
    weights = 1 / np.arange(first + 1, values.shape[-1] + 1)
    return float(np.mean(values[..., first:] @ weights) / weights.sum())
