"""From a row a fit to a row a cell."""

import pandas as pd

CELL_COLUMNS = [
    "study",
    "generator",
    "generator_param",
    "generator_bias_variance",
    "activation",
    "weight_variance",
    "bias_variance",
    "width",
    "depth",
    "threshold",
    "sampler",
]


def width_curves(fits: pd.DataFrame) -> pd.DataFrame:
    """Means of the paired differences, with standard errors over datasets.

    An unconverged fit stays in the means. A failed one has no scores, and is counted instead.
    """
    scored = fits["status"] == "ok"
    extended = fits.assign(
        scored=scored,
        failed=~scored,
        unconverged=scored & ~fits["converged"],
        quarter_shift=fits["nll_quarter"] - fits["nll"],
    )
    by_cell = extended.groupby(CELL_COLUMNS, dropna=False, sort=False)
    return by_cell.agg(
        datasets=("scored", "sum"),
        failed=("failed", "sum"),
        unconverged=("unconverged", "sum"),
        delta_nll=("delta_nll", "mean"),
        delta_nll_se=("delta_nll", "sem"),
        delta_mse=("delta_mse", "mean"),
        delta_mse_se=("delta_mse", "sem"),
        delta_nll_quarter_shift=("quarter_shift", "mean"),
        nngp_nll=("nngp_nll", "mean"),
        nngp_mse=("nngp_mse", "mean"),
        matched=("matched", "first"),
    ).reset_index()
