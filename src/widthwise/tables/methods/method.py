"""What the path asks of a way to fit a table."""

import math
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from widthwise.fitting.fitted import Fitted, Training
from widthwise.fitting.labels import LabelPosterior
from widthwise.fitting.posterior import Posterior
from widthwise.samplers.interface import Fit, Problem
from widthwise.tables.options import Options
from widthwise.tables.progress import Progress
from widthwise.tables.rows import Rows
from widthwise.tables.sampling import TableFit


class Occasion(NamedTuple):
    """Why a fit is made, which decides its seed and how long it is sampled."""

    seed: int
    held_out: np.ndarray  # inputs on the models' scale, at which convergence may be judged
    fold: int | None = None  # None is the final fit, to every row
    effort: int | None = None  # 0 is a brief run, each step triples it, and None is the full length


class Method(ABC):
    """To add a baseline, subclass this in a module of its own, and list it in `registry.py`."""

    # A folder names the method that made each model by this, so it must never change.
    kind: ClassVar[str]
    width = math.nan  # of a network, and infinite for the networks' own limit
    is_limit = False  # whether it is infinitely wide, so that a network must beat it to win
    may_be_recommended = True
    doubt = ""  # why its scores cannot be trusted, however well they settle
    out: Path | None = None  # the folder in which it may keep slow work

    def __init__(self, options: Options, progress: Progress | None = None) -> None:
        self.options, self.progress = options, progress or Progress()

    @property
    def name(self) -> str:
        return self.kind + self.of_depth

    @property
    def of_depth(self) -> str:
        """Ends the name, at all but the first of several depths."""
        options = self.options
        return f" depth {options.depth}" if options.depth in options.depths[1:] else ""

    @property
    def rung(self) -> str | None:
        """Its place on the ladder of limits, if it has one."""
        return None

    def why_not(self, rows: Rows) -> str | None:
        """Returns the reason why it cannot fit these rows, with the remedy, if there is one."""
        return None

    def to_sample(self, training: Training, occasion: Occasion) -> TableFit | None:
        """Returns the draws that it needs, which the path samples, stores and hands to `fit`."""
        return None

    def settle(self, training: Training, values: np.ndarray) -> Training:
        """Sets any scaling or model of its own. `values` are the same rows in their own units.

        The model is stored, and loading passes it back in, so a search for its hyperparameters runs once.
        """
        return training

    @abstractmethod
    def fit(self, training: Training, sampled: tuple[Problem, Fit] | None) -> Any:
        """Returns a `Predictor`, or a `Classifier` for labels.

        But for `sampled` it must be repeatable, since loading calls it again.
        """

    def fitted(self, predictor: Any, training: Training, rows: Rows) -> Fitted:
        return fitted_as(predictor, training, rows, self.name, self.width)


def fitted_as(predictor: Any, training: Training, rows: Rows, name: str, width: float) -> Fitted:
    if rows.classes is None:
        return Posterior(predictor, training, rows.layout, name, width)
    return LabelPosterior(predictor, training, rows.layout, name, width, classes=rows.classes)
