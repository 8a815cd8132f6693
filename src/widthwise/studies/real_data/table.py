"""The verdict on each real table and width, with the score of every model that it was set against."""

import math

import pandas as pd

from widthwise.cells.factors import CELL_COLUMNS
from widthwise.models.model import INFER
from widthwise.models.priors import LADDER
from widthwise.studies.shared.cases import SCORES, groups
from widthwise.studies.shared.evidence import Evidence
from widthwise.studies.shared.rungs import SplitGap, standing_of
from widthwise.studies.shared.verdicts import standard_errors

_NAMING = ["generator", "activation", "prior", "depth", "width", "best_rung", "trusted"]
_RIVALS = [*LADDER, "matern"]
_COLUMNS = [*_NAMING, "likelihood", "splits", "nll", "nll_se", "rmse", *(f"nll_{name}" for name in _RIVALS)]
_COLUMNS += ["gap", "low", "high", "verdict", "copied_share", "nll_with_copies"]


def verdicts(evidence: Evidence) -> pd.DataFrame:
    """The intervals hold together at 95%, over all cells and both scores, as those of the claim do."""
    fits, rows = evidence.chosen_fits, []
    cells = list(groups(fits[fits["study"] == "real_data"], CELL_COLUMNS))
    for cell in cells:
        first, gap = cell.iloc[0], SplitGap.of(cell, "nll")
        margin = gap.error * standard_errors(gap.freedom, len(SCORES) * len(cells))
        margin = margin if first["trusted"] and gap.is_enough else math.nan
        is_robust = first["generator"] in evidence.config.real_data.student_noise
        rows.append(
            first[_NAMING].to_dict()
            | {"likelihood": "student" if is_robust else "gaussian", "splits": cell["nll"].count()}
            | {"nll": cell["nll"].mean(), "nll_se": cell["nll"].sem(), "rmse": (cell["mse"] ** 0.5).mean()}
            | {f"nll_{name}": (cell["nll"] - cell[f"delta_nll_{name}"]).mean() for name in _RIVALS}
            | {"gap": gap.mean, "low": gap.mean - margin, "high": gap.mean + margin}
            | {"verdict": _in_words(cell, gap, margin), "copied_share": cell["copied_share"].fillna(0).mean()}
            | {"nll_with_copies": cell["nll_with_copies"].fillna(cell["nll"]).mean()}
        )
    return pd.DataFrame(rows, columns=_COLUMNS)


def _in_words(cell: pd.DataFrame, gap: SplitGap, margin: float) -> str:
    if math.isnan(margin):
        return "too few splits" if cell["trusted"].all() else "not trusted"
    if abs(gap.mean) <= margin:
        return "no clear difference"
    if gap.mean > 0:
        return (
            "the limit wins"
            if (cell["weight_variance"] == INFER).all()
            else "behind, with an inherited prior"
        )
    return "wins by at least this" if standing_of(cell).improving else "wins"
