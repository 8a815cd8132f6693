"""A comparison's tables of scores and predictions."""

import math
from typing import Any

import pandas as pd

from widthwise.models.model import Hyperparameters
from widthwise.tables.path import Entry
from widthwise.tables.trust import Scored

_COLUMNS = [
    *["width", "nll", "mse", "rhat", "ess", "converged", "log_evidence", "log_evidence_se"],
    *[
        *Hyperparameters._fields,
        "nll_mc_se",
        "coverage",
        "crps",
        "settled",
        "nll_drift",
        "nll_chain_gain",
        "model",
        "output_variance",
        "spread",
        "depth",
        "degrees_of_freedom",
        "accuracy",
    ],
]
_LEVEL = 0.95  # of the predictive interval whose coverage is reported


def summary(entries: list[Entry], split: int | None = None) -> pd.DataFrame:
    """Scores are over every split, or over one. What is said of a fit is of that to every row."""
    return pd.DataFrame([_row(entry, split) for entry in entries], columns=_COLUMNS)


def predictions(entries: list[Entry]) -> pd.DataFrame:
    """Returns every model's held-out rows, with all that the plots need."""
    frames = [
        entry.scored.rows.assign(model=entry.method.name, width=float(entry.method.width))
        for entry in entries
        if not entry.failure
    ]
    return pd.concat(frames, ignore_index=True)


def _row(entry: Entry, split: int | None) -> dict[str, Any]:
    row = {"model": entry.method.name, "width": float(entry.method.width), "converged": not entry.failure}
    row["depth"] = entry.method.options.depth
    if entry.failure or not entry.model:
        return row | {"settled": False}
    score: Scored = entry.scored if split is None else entry.scored.of_split(split)
    rows = score.rows.reindex(columns=["squared_error", "level", "crps", "is_right"])
    stability, facts = score.stability, entry.model.predictor.facts
    to_target_units = len(entry.model.training.y) * math.log(entry.model.scaling.target_scale)
    return (row | facts) | {
        "log_evidence": facts.get("log_evidence", math.nan) - to_target_units,
        "nll": score.nll,
        "mse": rows["squared_error"].mean(),
        "coverage": (rows["level"].dropna() <= _LEVEL).mean(),
        "accuracy": rows["is_right"].mean(),
        "crps": rows["crps"].mean(),
        "nll_mc_se": stability.error,
        "nll_drift": stability.drift,
        "nll_chain_gain": stability.gain_from_chains,
        "settled": (entry.test_standing if entry.tested else entry.standing).settled,
    }
