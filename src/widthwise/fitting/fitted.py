"""What every fitted model of a table has, whether it predicts a quantity or a class."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from widthwise.data.scaling import Scaling, far_outside
from widthwise.errors import OptionError
from widthwise.fitting.stability import Stability
from widthwise.models.model import Model
from widthwise.reader.arrays import Inputs
from widthwise.reader.new_rows import Layout, rows_in_memory
from widthwise.samplers.interface import Fit

P = TypeVar("P")
Tick = Callable[[int], object]  # is told how many more rows have been predicted


class Training(NamedTuple):
    """Training rows as the models see them."""

    x: np.ndarray
    y: np.ndarray  # For classes, each is a place in the sorted list of them.
    scaling: Scaling
    model: Model  # which the networks and their limit share, at any width


class Assessment(NamedTuple):
    rows: pd.DataFrame  # the prediction at each held-out row, with its `nll` and any other loss
    stability: Stability | None = None  # if the model was sampled


@dataclass(eq=False, repr=False)
class Fitted(ABC, Generic[P]):
    """Below, `values` are rows of numbers in the table's own units, with one column per category."""

    predictor: P  # which works on the scale that the models see
    training: Training
    layout: Layout
    name: str  # such as "width 50" or "nngp"
    width: float = math.inf  # the units per hidden layer: infinite for the NNGP, and NaN for any other model
    doubt: str | None = None  # the reason why its predictions may not be the posterior's, if there is one

    @abstractmethod
    def table(self, values: np.ndarray, noise: bool, levels: Sequence[float], tick: Tick) -> pd.DataFrame:
        """Returns the columns that `widthwise predict` writes."""

    @abstractmethod
    def assess(self, values: np.ndarray, y: np.ndarray) -> Assessment:
        """Predicts at held-out rows, and scores that against their targets."""

    @property
    def scaling(self) -> Scaling:
        return self.training.scaling

    @property
    def inputs(self) -> list[str]:
        return self.layout.inputs

    @property
    def target(self) -> str:
        return self.layout.names[-1]

    @property
    def categories(self) -> dict[str, list[str]]:
        return self.layout.categories

    @property
    def label(self) -> str:
        return in_prose(self.name)

    def warn_if_doubtful(self, category: type[Warning] = UserWarning) -> None:
        if self.doubt:
            text = (
                f"The fit of {self.label} is doubtful: {self.doubt}. Its predictions may not be the "
                "posterior's; sample for longer, or use a wider network."
            )
            warnings.warn(text, category, stacklevel=3)

    def beyond_training(self, values: np.ndarray) -> list[str]:
        return far_outside(self.layout.names[:-1], self.training.x, self.scaling.inputs(values))

    def warn_if_beyond_training(self, values: np.ndarray) -> None:
        for note in self.beyond_training(values):
            warnings.warn(note, stacklevel=4)

    def __repr__(self) -> str:
        doubt = f"; doubtful, since {self.doubt}" if self.doubt else ""
        return f"<{type(self).__name__} of {self.label}: {self.target!r} from {self.inputs}{doubt}>"

    def _rows(self, x: Any) -> Inputs:
        rows = rows_in_memory("x", x, self.layout)
        self.warn_if_beyond_training(rows.values)
        return rows


def in_prose(name: str) -> str:
    """Returns a model's name as a sentence has it: "width 50", "the NNGP" or "the NNGP with relevance"."""
    name, is_deeper, depth = name.partition(" depth ")
    known = {
        "nngp": "the NNGP",
        "nngp plain": "the plain NNGP",
        "nngp student": "the NNGP with Student-t noise",
    }
    return known.get(name, name.replace("nngp ", "the NNGP with ")) + (is_deeper and f" at depth {depth}")


def choose_model(
    widths: Mapping[str, float], wanted: float | str, rungs: Mapping[str, Any] | None = None
) -> str:
    """Returns the name of the model with this name or this width, among these.

    The networks' own limit also answers to the rung that it stands for, and to its label in the answer.
    """
    for name, width in widths.items():
        rung = width == math.inf and (rungs or {}).get(name)
        if wanted in (
            name,
            width,
            *([name.replace("nngp", f"nngp {rung}"), f"{name} ({rung})"] if rung else []),
        ):
            return name
    if isinstance(wanted, str):
        raise OptionError("model", f"is {wanted!r}; choose from {', '.join(map(repr, widths))}")
    known = ", ".join(f"{width:g}" for width in widths.values() if not math.isnan(width))
    raise OptionError("width", f"is {wanted!r}; choose from {known}, where inf is the NNGP")


def unconverged(fit: Fit) -> str | None:
    return None if fit.converged else f"it did not converge (R-hat {fit.rhat:.3f}, ESS {fit.ess:.0f})"
