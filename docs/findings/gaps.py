"""Writes gaps.csv, from which docs/findings.md and the README take their intervals on synthetic data.

The intervals are made as a claim's are. Those of one family hold together at 95%, over both scores.
"""

from pathlib import Path

import pandas as pd

from widthwise.cells.factors import CELL_COLUMNS
from widthwise.data.generators import GENERATORS
from widthwise.store.csv import read_csv
from widthwise.studies.shared.cases import SCORES
from widthwise.studies.shared.verdicts import standard_errors

HERE = Path(__file__).parent
NAMING = [column for column in CELL_COLUMNS if column not in ("study", "depth", "sampler")]


def family(name: str, cells: pd.DataFrame, score: str = "delta_nll") -> pd.DataFrame:
    """A cell that is not trusted counts toward the family's size, but gets no interval."""
    errors = [standard_errors(count - 1, len(SCORES) * len(cells)) for count in cells["datasets"]]
    gap, margin = cells[score], (cells[f"{score}_se"] * errors).where(cells["trusted"])
    numbers = pd.DataFrame({"gap": gap, "low": gap - margin, "high": gap + margin}).round(5)
    named = (
        cells.reindex(columns=[*NAMING, "trusted"]).astype({"prior": object}).fillna({"prior": "gaussian"})
    )
    return pd.concat([named, numbers], axis=1).assign(family=name)


def gaps() -> pd.DataFrame:
    main, sizes, teacher = (
        read_csv((HERE / folder / "width_curves.csv").read_bytes())
        for folder in ("", "best_width", "teacher")
    )
    factorial, inferred = main[main["study"] == "widths"], main[main["study"] == "controls"]
    both = pd.concat([factorial, inferred])
    foreign = both[both["generator"].map(lambda name: GENERATORS[name].limit_of) != both["activation"]]
    return pd.concat(
        [
            family("mismatched", factorial[~factorial["matched"]]),
            family("matched", factorial[factorial["matched"]]),
            family("tuned", foreign, "delta_nll_tuned"),
            family("inferred", inferred),
            family("best_width", sizes),
            family("best_width_tuned", sizes, "delta_nll_tuned"),
            family("teacher", teacher),
            family("teacher_best_rung", teacher, "delta_nll_best_rung"),
            family("filtered_networks", main[main["study"] == "filtered_networks"]),
        ]
    )[["family", *NAMING, "trusted", "gap", "low", "high"]]


def write_gaps() -> None:
    gaps().to_csv(HERE / "gaps.csv", index=False)
