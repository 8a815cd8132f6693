"""Which cells can be trusted, and which sampler speaks for a model that several have fitted."""

import pandas as pd

from widthwise.cells.factors import CELL_COLUMNS
from widthwise.samplers.registry import by_trust, sampler_named
from widthwise.studies.shared.rungs import standing_of, with_best_rung

MODEL_COLUMNS = [column for column in CELL_COLUMNS if column != "sampler"]


def is_sound(sampler: str, width: int) -> bool:
    return not sampler_named(sampler).doubt(width)


def is_trusted(sampler: str, width: int, fits: int, missed: int) -> bool:
    """This is the rule for one cell. `missed` counts those of its fits that failed or did not converge."""
    return is_sound(sampler, width) and 2 * missed <= fits


def with_trust(fits: pd.DataFrame) -> pd.DataFrame:
    """Adds the gaps to the best rung, and the column `trusted`, which is the same for all a cell's fits.

    A real table's function seldom converges, so there a score that has settled will do too.
    """
    fits = with_best_rung(fits)
    cells = fits.assign(missed=~fits["converged"]).groupby(CELL_COLUMNS, dropna=False)["missed"]
    facts = fits["sampler"], fits["width"], cells.transform("size"), cells.transform("sum")
    trusted = pd.Series(list(map(is_trusted, *facts)), fits.index, bool)
    for _, cell in fits[fits["study"] == "real_data"].groupby(CELL_COLUMNS, dropna=False):
        if is_sound(*cell.iloc[0][["sampler", "width"]]) and not standing_of(cell).doubt:
            trusted[cell.index] = True
    return fits.assign(trusted=trusted)


def most_trusted(rows: pd.DataFrame) -> pd.DataFrame:
    """Keeps one sampler's fits or curves for each model."""
    return rows[is_most_trusted(rows)]


def is_most_trusted(rows: pd.DataFrame) -> pd.Series:
    """A trusted cell comes before one that is not. Between equals, the samplers' own ranks decide."""
    ranks = {name: rank for rank, name in enumerate(by_trust(rows["sampler"]))}
    merit = rows["sampler"].map(ranks).astype(int) + len(ranks) * rows["trusted"]
    return merit == merit.groupby([rows[column] for column in MODEL_COLUMNS], dropna=False).transform("max")
