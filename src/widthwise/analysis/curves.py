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
_MODEL_COLUMNS = CELL_COLUMNS[:-1]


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
    return (
        by_cell.agg(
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
            **{
                f"{score}{ending}": (score, how)
                for score in ("delta_nll_own", "delta_mse_own")
                for ending, how in [("", "mean"), ("_se", "sem")]
                if score in fits
            },
        )
        .reset_index()
        .merge(_disagreements(fits[scored]), on=_MODEL_COLUMNS, how="left")
    )


def most_trusted(rows: pd.DataFrame) -> pd.DataFrame:
    """Of fits or curves: those of `collapsed` where both samplers ran, since NUTS may have missed a mode."""
    collapsed = rows["sampler"] == "collapsed"
    has_collapsed = collapsed.groupby([rows[column] for column in _MODEL_COLUMNS], dropna=False).transform(
        "any"
    )
    return rows[collapsed | ~has_collapsed.astype(bool)]


def _disagreements(fits: pd.DataFrame) -> pd.DataFrame:
    """For each model that both samplers fitted, whether it matters which one is believed.

    It does if the means are over half a standard error apart, or over a tenth of the fits differ by 1 in NLL.
    """
    nuts, collapsed = (fits[fits["sampler"] == sampler] for sampler in ("nuts", "collapsed"))
    pairs = nuts.merge(collapsed, on=[*_MODEL_COLUMNS, "dataset"], suffixes=("_nuts", ""))
    gaps = {f"{score}_gap": pairs[f"{score}_nuts"] - pairs[score] for score in ("nll", "mse")}
    by_model = pairs.assign(**gaps, far=gaps["nll_gap"].abs() > 1).groupby(_MODEL_COLUMNS, dropna=False)
    disagree = by_model["far"].mean() > 0.1
    for score in ("nll", "mse"):
        disagree |= by_model[f"{score}_gap"].mean().abs() > by_model[f"delta_{score}"].sem() / 2
    return disagree.astype("boolean").rename("samplers_disagree").reset_index()
