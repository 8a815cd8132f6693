"""Copies what docs/findings.md shows out of finished runs: `python docs/findings/collect.py results/NAME...`.

A run replaces the rows of its own cells and leaves the others, so a slice of the factorial can be collected
as soon as it ends. Verdicts and figures come only from a run that is named after one of the presets below.
"""

import shutil
import sys
from pathlib import Path

import pandas as pd
from gaps import write_gaps
from real_tables import write_verdicts

from widthwise.cells.factors import ADDED_COLUMNS
from widthwise.studies.registry import CLAIMS
from widthwise.studies.shared.trust import MODEL_COLUMNS

HERE = Path(__file__).parent
MODEL = [column for column in MODEL_COLUMNS if column not in ADDED_COLUMNS]
NUMBERS = {claim.name: claim.number for claim in CLAIMS}
CLAIMS_OF = {
    "factorial": [1, 2, 4, 11],
    "replication": [3, 5, 6, 7, 8, 9],
    "best_width": [12],
    "heavy_tails": [13, 14],
}
FILES_OF = {
    "factorial": [
        "width_curves.png",
        "width_curves_relu_2.png",
        "mismatch.png",
        "controls.png",
        "controls_arccos2_2.png",
    ],
    "replication": [
        "mismatch_wide.png",
        "data_likelihood.png",
        "prior_spectrum_relu.png",
        "posterior_spectrum_rbf0.5_relu.png",
        "filtered_networks.png",
        "filtered_data_spectrum_relu.png",
    ],
    "best_width": ["best_width/best_width.png", "best_width/best_width.csv", "best_width/width_curves.csv"],
    "heavy_tails": ["heavy_tails/heavy_tails.png", "heavy_tails/width_curves.csv"],
    "teacher": ["teacher/width_curves.csv"],
}


def read(path: Path) -> pd.DataFrame:
    """Reads every value as text, so that a row is written back as the workflow wrote it."""
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def as_sorted(column: pd.Series) -> pd.Series:
    if column.name == "claim":
        return column.map(NUMBERS)
    numbers = pd.to_numeric(column, errors="coerce")
    return numbers if numbers.notna().any() else column


def replace_rows(name: str, new: pd.DataFrame, keys: list[str]) -> None:
    old = read(HERE / name)
    kept = old[~old.set_index(keys).index.isin(new.set_index(keys).index)]
    pd.concat([new, kept]).sort_values(keys, key=as_sorted, kind="stable").to_csv(HERE / name, index=False)


def collect(run: Path) -> None:
    if run.name == "real_data":
        replace_rows("real_data/fits.csv", read(run / "tables" / "fits.csv"), ["generator"])
        for name, rows in write_verdicts().items():
            replace_rows(f"{name}.csv", rows, ["claim"])
    elif run.name not in ("best_width", "teacher", "heavy_tails"):  # which have folders of their own
        replace_rows("width_curves.csv", read(run / "tables" / "width_curves.csv"), MODEL)
    if numbers := CLAIMS_OF.get(run.name):
        for name in ("claims.csv", "claim_cases.csv"):
            rows = read(run / "tables" / name)
            replace_rows(name, rows[rows["claim"].map(NUMBERS).isin(numbers)], ["claim"])
    for target in (HERE / name for name in FILES_OF.get(run.name, [])):
        target.parent.mkdir(exist_ok=True)
        shutil.copyfile(run / ("figures" if target.suffix == ".png" else "tables") / target.name, target)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        collect(Path(folder))
    write_gaps()
