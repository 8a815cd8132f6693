"""All that a run has found, as the functions that make tables and judge claims receive it."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from widthwise.cells.design import Design
from widthwise.cells.factors import ADDED
from widthwise.models.model import INFER
from widthwise.store.kept import Arrays
from widthwise.studies.outputs import Summary, SummaryKind
from widthwise.studies.shared.curves import width_curves
from widthwise.studies.shared.trust import is_sound, most_trusted, with_trust

T = TypeVar("T")


class Evidence:
    def __init__(
        self,
        config: Design,
        fits: pd.DataFrame,
        summaries: Sequence[Summary],
        read: Callable[[Summary], Arrays],
    ) -> None:
        self.config, self.fits, self.read = config, fits, read
        self._summaries = summaries
        self.derived: dict[Callable[..., Any], Any] = {}

    @cached_property
    def curves(self) -> pd.DataFrame:
        return width_curves(self.fits)

    @cached_property
    def chosen_fits(self) -> pd.DataFrame:
        """The fits behind `curves`: one sampler's for each model, with whether its cell is `trusted`."""
        return most_trusted(with_trust(self.fits))

    def summaries(self, kind: SummaryKind) -> list[Summary]:
        return [summary for summary in self._summaries if summary.kind == kind]

    def once(self, derive: Callable[["Evidence"], T]) -> T:
        """Returns `derive(self)`, which is computed once however many tables and claims need it."""
        if derive not in self.derived:
            self.derived[derive] = derive(self)
        return self.derived[derive]

    def fits_of(self, study: str, inferred: bool = False) -> pd.DataFrame:
        """Returns the study's fits that may count toward a claim: those of one hidden layer, not in doubt.

        The column `levels` names the levels of the added factors that vary, so that no case pools them.
        """
        fits = self.chosen_fits[(self.chosen_fits["study"] == study) & (self.chosen_fits["depth"] == 1)]
        sound = [is_sound(*pair) for pair in zip(fits["sampler"], fits["width"], strict=True)]
        # Most of the paper's claims are about a fixed prior.
        fits = fits[np.array(sound, bool) & (inferred | (fits["weight_variance"] != INFER))]
        varied = [f for f in ADDED if fits.groupby("generator")[f.column].nunique().max() > 1]
        labels = [fits[factor.column].map(factor.label) for factor in varied]
        return fits.assign(levels=[", ".join(row) for row in zip(*labels, strict=True)] if labels else "")


def prior_columns(summary: Summary) -> dict[str, Any]:
    """Returns how the tables name the prior that a summary is of. The NNGP has width inf."""
    settings = summary.settings
    variances = {name: settings["prior"][name] for name in ("weight_variance", "bias_variance")}
    return {"activation": settings["activation"], **variances, "width": settings["width"] or math.inf}
