"""The comparisons behind the claim that a finite network wins on real data."""

from collections.abc import Iterator
from dataclasses import replace

from widthwise.models.model import INFER
from widthwise.studies.shared.cases import MODEL, SCORES, case_name, estimated, groups
from widthwise.studies.shared.evidence import Evidence
from widthwise.studies.shared.rungs import SplitGap, standing_of
from widthwise.studies.shared.verdicts import Comparison


def wins_on_real_data(evidence: Evidence) -> Iterator[Comparison]:
    """A network must beat the best rung. Only the paper's own procedure is judged by the paper's NNGP."""
    fits = evidence.fits_of("real_data", inferred=True)
    inferred = bool((fits["weight_variance"] == INFER).all())
    for cell in groups(fits if inferred else fits.assign(levels="the paper's procedure"), [*MODEL, "width"]):
        first = cell.iloc[0]
        for score, label in SCORES.items():
            gap = SplitGap.of(cell, score.removeprefix("delta_"), "_best_rung" if inferred else "")
            found = estimated(
                case_name(first, label), gap.mean, gap.error, gap.freedom + 1, cell, int(first["width"])
            )
            yield replace(found, enough=gap.is_enough, settled=not standing_of(cell).doubt)
