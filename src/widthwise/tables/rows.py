"""The first steps of the path: reading a table, and preparing some of its rows for the models."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from widthwise.data.copies import copied_rows, copies_note
from widthwise.data.scaling import Scaling
from widthwise.data.selection import MOST_ROWS_TO_SELECT, select
from widthwise.data.splits import divide
from widthwise.errors import OptionError, WidthwiseError
from widthwise.fitting.fitted import Training
from widthwise.models.evidence import tuned
from widthwise.models.hyperparameters import INFER
from widthwise.models.likelihoods import Categorical
from widthwise.models.likelihoods.categorical import MAX_CLASSES
from widthwise.models.model import ROBUST_NOISE, Model
from widthwise.reader.columns import Columns, read_test, read_training
from widthwise.reader.frames import Frame
from widthwise.reader.new_rows import Layout
from widthwise.reader.options import Reading
from widthwise.remedies import Setting
from widthwise.tables.options import Options
from widthwise.tables.tails import has_heavy_tails
from widthwise.wording import counted

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame


@dataclass(frozen=True)
class Rows:
    """A table's observations, as numbers in its own units."""

    values: np.ndarray  # The target comes last. A class is its place in `classes`, or -1 if it has none.
    numbers: np.ndarray  # of each row among the rows of data in its file, from 0
    layout: Layout
    classes: np.ndarray | None = None  # sorted, if the target holds classes
    groups: np.ndarray | None = None  # a label for each row, if rows must be held out together
    source: Columns | None = None  # what the reader made of the file
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_arrays(cls, x: np.ndarray, y: np.ndarray, names: Any = None, are_classes: bool = False) -> "Rows":
        classes, y = np.unique(y, return_inverse=True) if are_classes else (None, y)
        layout = Layout([*names_for(x, names), "y"])
        return cls(np.column_stack([x, y]), np.arange(len(x)), layout, classes).without_copies()

    @classmethod
    def of_columns(cls, table: Columns, classes: np.ndarray | None) -> "Rows":
        values = table.values.copy()
        if classes is not None:
            known = pd.Index(map(str, classes.tolist()) if table.labels else classes)
            values[:, -1] = known.get_indexer(table.labels or values[:, -1])
        layout = Layout.of(table.names, table.categories, table.target_column, table.unused)
        groups = np.array(table.groups) if table.groups else None
        return cls(values, table.rows, layout, classes, groups, table, table.notes)

    @property
    def are_classes(self) -> bool:
        return self.classes is not None

    def model(self, options: Options, width: int = 1) -> Model:
        """`auto` has Gaussian noise here, until `prepare` has seen the training rows."""
        model = options.model(self.values.shape[1] - 1, width)
        if options.likelihood != Categorical.name:
            return model
        if self.classes is None:
            raise OptionError(
                "likelihood",
                "is categorical, which is for labels; use auto, or else `compare` or BNNClassifier",
            )
        if not 2 <= len(self.classes) <= MAX_CLASSES:
            remedy = (
                "check that it is the right one"
                if len(self.classes) < 2
                else "merge some, use `widthwise classify`, or for a quantity give "
                f"{Setting('likelihood', 'gaussian')}"
            )
            raise WidthwiseError(
                f"the target has {counted(len(self.classes), 'class')}, and networks take 2 to "
                f"{MAX_CLASSES}; {remedy}"
            )
        return model.with_likelihood(Categorical(len(self.classes)))

    def at(self, chosen: np.ndarray) -> "Rows":
        groups = None if self.groups is None else self.groups[chosen]
        return replace(self, values=self.values[chosen], numbers=self.numbers[chosen], groups=groups)

    def without_copies(self) -> "Rows":
        if not (is_copy := copied_rows(self.values)).any():
            return self
        return replace(self.at(~is_copy), notes=[*self.notes, copies_note(is_copy)])


def names_for(x: np.ndarray, names: Any) -> list[str]:
    """Returns the names of an array's columns, which are scikit-learn's x0, x1 and so on if it has none."""
    return [f"x{number}" for number in range(x.shape[1])] if names is None else list(map(str, names))


def read(train: Source, test: Source | None, reading: Reading, options: Options) -> tuple[Rows, Rows | None]:
    """Returns the rows to learn from, and those of the test file if there is one.

    Where `reading` leaves it open, a target of text holds classes, and so does one of two numbers.
    """
    if test is not None and options.splits > 1:
        raise OptionError(
            "splits", "draws its own test rows, so it cannot go with a test file; leave one out"
        )
    sources = _source("train", train), None if test is None else _source("test", test)
    table = read_training(sources[0], reading)
    classes = np.unique(table.labels) if table.labels else None
    if classes is not None and (reading.classes is None or options.likelihood == Categorical.name):
        classes = _typed(classes)
    elif reading.classes is None and options.chooses_likelihood:
        classes = _two_numbers(table.values[:, -1])
    rows = Rows.of_columns(table, classes)
    rows = rows if options.keep_copies else rows.without_copies()
    if sources[1] is None:
        return rows, None
    return rows, Rows.of_columns(read_test(sources[1], reading, table), rows.classes)


def _typed(labels: np.ndarray) -> np.ndarray:
    """Labels that spell truth values or numbers as Python does become those, to equal a DataFrame's own."""
    kinds: list[Any] = [{"True": True, "False": False}.get, int, float]
    for kind in kinds:
        with suppress(ValueError):
            values = np.array([kind(label) for label in labels.tolist()])
            if values.dtype != object and list(map(str, values.tolist())) == labels.tolist():
                return np.sort(values) if np.isfinite(values).all() else labels
    return labels


def _two_numbers(y: np.ndarray) -> np.ndarray | None:
    if len(values := np.unique(y)) != 2:
        return None
    return values.astype(int) if (values % 1 == 0).all() and np.abs(values).max() < 2**53 else values


def prepare(rows: Rows, options: Options, seed: int) -> Training:
    """Scales these rows, and sets what the options leave to them. It sees no other rows.

    For a sampler that cannot infer, the other hyperparameters are set where the NNGP's evidence is highest.
    """
    values, model = rows.values, rows.model(options)
    if len(values) > MOST_ROWS_TO_SELECT and (options.to_select or (options.must_tune and model.inferred)):
        name = "select_by" if options.to_select else "sampler"
        raise OptionError(
            name,
            "needs the hyperparameters to be chosen beforehand, which takes "
            f"up to {MOST_ROWS_TO_SELECT:,} rows, and there are "
            f"{len(values):,}; leave it out, or give a sample of the rows",
        )
    scaling = Scaling.of(values, options.standardize, options.input_scaling, rows.are_classes)
    if options.chooses_likelihood and not rows.are_classes and has_heavy_tails(values):
        model = model.with_likelihood(ROBUST_NOISE)
    if options.select_by and options.to_select:
        (inner,) = divide(np.arange(len(values)), None, options.in_order, seed)
        train, validation = scaling.rows(values[inner.train]), scaling.rows(values[inner.test])
        selected, factor = select(
            train, validation, options.activation, options.depth, options.select_by, **options.given
        )
        scaling = scaling._replace(target_scale=factor * scaling.target_scale)
        model = model.at(**{name: float(getattr(selected, name)) for name in options.to_select})
    x, y = scaling.rows(values)
    if options.must_tune:  # Such samplers fail at a noise below the usual floor.
        model = tuned(model.at(**dict.fromkeys(model.inferred, INFER)), x, y)
    return Training(x, y, scaling, model)


def _source(argument: str, given: Any) -> Path | Frame:
    if isinstance(given, pd.DataFrame):
        return Frame(Path(f"the {argument} DataFrame"), given)
    if not isinstance(given, str | os.PathLike):
        raise WidthwiseError(
            f"{argument} is of type {type(given).__name__}; give a pandas DataFrame, or the path of a table"
        )
    return Path(given)
