"""From the table of fits to a table with one row per model, under the sampler that is most trusted there."""

import pandas as pd

from widthwise.cells.factors import CELL_COLUMNS
from widthwise.studies.shared.trust import MODEL_COLUMNS, is_most_trusted, most_trusted, with_trust

_GAPS = ["delta_{}", "delta_{}_own", "delta_{}_tuned", "rescaled_delta_{}", "tuned_nngp_delta_{}"]
_GAPS += ["delta_{}_best_rung"]


def width_curves(fits: pd.DataFrame) -> pd.DataFrame:
    """Returns the means of the paired differences, with standard errors over datasets.

    An unconverged fit stays in the means. A failed one has no scores, and is counted instead.
    """
    scored = fits["status"] == "ok"
    fits = with_trust(fits).assign(
        scored=scored,
        failed=~scored,
        unconverged=scored & ~fits["converged"],
        quarter_shift=fits["nll_quarter"] - fits["nll"],
        tuned_nngp_delta_nll=fits["delta_nll"] - fits["delta_nll_tuned"],
        tuned_nngp_delta_mse=fits["delta_mse"] - fits["delta_mse_tuned"],
    )
    return (
        most_trusted(fits)
        .groupby(CELL_COLUMNS, dropna=False, sort=False)
        .agg(
            datasets=("scored", "sum"),
            failed=("failed", "sum"),
            unconverged=("unconverged", "sum"),
            trusted=("trusted", "first"),
            matched=("matched", "first"),
            **_means(*(gap.format(score) for gap in _GAPS for score in ("nll", "mse"))),
            delta_nll_quarter_shift=("quarter_shift", "mean"),
            nngp_nll=("nngp_nll", "mean"),
            nngp_mse=("nngp_mse", "mean"),
            network_nll_se=("nll", "sem"),
            network_mse_se=("mse", "sem"),
            best_rung=("best_rung", "first"),
        )
        .reset_index()
        .merge(_disagreements(fits[scored]), on=MODEL_COLUMNS, how="left")
    )


def _means(*scores: str) -> dict[str, tuple[str, str]]:
    """Returns the aggregations for each score's mean and standard error."""
    return {
        f"{score}{ending}": (score, how) for score in scores for ending, how in [("", "mean"), ("_se", "sem")]
    }


def _disagreements(fits: pd.DataFrame) -> pd.DataFrame:
    """Says, for each model that several samplers fitted, whether it matters which one is believed.

    It does if the means are over half a standard error apart, or over a tenth of the fits differ by 1 in NLL.
    """
    trusted = is_most_trusted(fits)
    pairs = fits[~trusted].merge(fits[trusted], on=[*MODEL_COLUMNS, "dataset"], suffixes=("_checked", ""))
    gaps = {f"{score}_gap": pairs[f"{score}_checked"] - pairs[score] for score in ("nll", "mse")}
    pairs = pairs.copy()  # which joins its many columns, so that pandas does not warn of them
    pairs = pairs.assign(**gaps, far=gaps["nll_gap"].abs() > 1)
    by_model = pairs.groupby([*MODEL_COLUMNS, "sampler_checked"], dropna=False)
    disagree = by_model["far"].mean() > 0.1
    for score in ("nll", "mse"):
        disagree |= by_model[f"{score}_gap"].mean().abs() > by_model[f"delta_{score}"].sem() / 2
    disagree = disagree.groupby(level=MODEL_COLUMNS, dropna=False).any()
    flags = disagree.astype("boolean").rename("samplers_disagree").reset_index()
    # Where a column mixes `infer` with numbers, the fits that were checked may hold only the numbers.
    return flags.astype({column: object for column in MODEL_COLUMNS if fits[column].dtype == object})
