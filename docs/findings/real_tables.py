"""Makes the verdicts and the figure on real tables from real_data/fits.csv, by the workflow's own code.

A table takes up to an hour, so each may come from a run of its own. The intervals still allow for them all.
"""

from pathlib import Path

import matplotlib
import pandas as pd

from widthwise.plotting.style import STYLE
from widthwise.store.csv import read_csv
from widthwise.studies.real_data import RealData, figure
from widthwise.studies.real_data.table import verdicts
from widthwise.studies.shared.claim_tables import claim_tables
from widthwise.studies.shared.evidence import Evidence
from widthwise.sweep.loading import load_config

FOLDER = Path(__file__).parent / "real_data"


def evidence() -> Evidence:
    config = load_config(FOLDER.parents[2], [("the findings", {"preset": "real_data"})])
    places = {name: place for place, name in enumerate(config.real_data.by_name)}
    fits = read_csv((FOLDER / "fits.csv").read_bytes())
    fits = fits.sort_values("generator", key=lambda names: names.map(places), kind="stable")
    return Evidence(config, fits.reset_index(drop=True), [], lambda _: {})


def write_verdicts() -> dict[str, pd.DataFrame]:
    """Returns the claim's rows of claims.csv and claim_cases.csv."""
    found = evidence()
    verdicts(found).to_csv(FOLDER / "real_data.csv", index=False)
    with matplotlib.rc_context(STYLE):
        figure.draw(found.curves, depth=1)[0].savefig(FOLDER / "real_data.png")
    return claim_tables(RealData.claims, found, {})
