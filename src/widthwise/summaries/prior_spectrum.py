"""Histograms of the DCT coefficients of a prior's functions (Eq. 5)."""

import numpy as np

from widthwise.analysis import histograms
from widthwise.hashing import seed_for
from widthwise.models.network import Prior
from widthwise.models.spectral import grid
from widthwise.summaries.drawing import from_prior, regrouped


def summarize(
    activation: str, width: int | None, prior: dict[str, float], grid_points: int, draws: int, seed: int
) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(seed_for("prior spectrum", seed, activation, width, prior))
    counts = histograms.empty(grid_points)
    for group in counts:
        batches = from_prior(
            activation, width, Prior(**prior), grid(grid_points), -(-draws // len(counts)), rng
        )
        for functions in regrouped(batches):
            group += histograms.count(functions)
    return {"counts": counts}
