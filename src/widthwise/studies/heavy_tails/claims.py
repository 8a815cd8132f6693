"""The comparisons behind the claims on heavy tails. A case counts only if its narrowest network wins."""

from collections.abc import Callable, Iterator

import pandas as pd

from widthwise.models.priors import GaussianPrior, StudentPrior
from widthwise.studies.shared.cases import MODEL, by_width, case_name, groups, paired_mean
from widthwise.studies.shared.evidence import Evidence
from widthwise.studies.shared.verdicts import Comparison, standard_errors


def heavy_tails_help(evidence: Evidence) -> Iterator[Comparison]:
    return _against(evidence, lambda gaussian: gaussian.iloc[:, -1])


def heavy_tails_keep_the_gain(evidence: Evidence) -> Iterator[Comparison]:
    return _against(evidence, lambda gaussian: gaussian.iloc[:, 0] / 2)


def _against(evidence: Evidence, baseline: Callable[[pd.DataFrame], pd.Series]) -> Iterator[Comparison]:
    """`baseline` takes the Gaussian networks' gaps, with a row per dataset and a column per width."""
    for rows in groups(evidence.fits_of("heavy_tails").assign(levels=""), MODEL):
        gaussian, student = (
            by_width(rows[rows["prior"] == prior.name], "delta_nll")
            for prior in (GaussianPrior, StudentPrior)
        )
        if gaussian.shape[1] < 2 or list(student) != list(gaussian):
            continue
        narrow, widest = gaussian.iloc[:, 0], int(gaussian.columns[-1])
        if narrow.mean() + standard_errors(narrow.count() - 1, 1) * narrow.sem() < 0:
            behind = rows[rows["width"].isin([narrow.name, widest])]
            yield paired_mean(
                case_name(rows.iloc[0], "NLL"), student[widest] - baseline(gaussian), behind, widest
            )
