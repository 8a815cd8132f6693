"""Where a cell's datasets come from: a generator, or the splits of a table."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from widthwise.hashing import digest, seed_for
from widthwise.store.layout import Span


def without_unset(values: dict[str, Any], *names: str) -> dict[str, Any]:
    """Leaves out settings that format 1 lacked, unless they are in use, so that older names still hold."""
    return {key: value for key, value in values.items() if not (key in names and value is None)}


@dataclass(frozen=True)
class Source:
    """A generator, with all else that decides its datasets."""

    generator: str
    parameter: float
    bias_variance: float | None
    train_points: int
    test_points: int
    grid_points: int
    noise_sd: float
    seed: int
    method_version: int
    # If set, inputs snap to the grid and f is low-pass filtered; 0 only snaps.
    threshold: float | None = None

    def to_json(self) -> dict[str, Any]:
        return without_unset(asdict(self), "threshold")

    @cached_property
    def name(self) -> str:
        return f"{self.label}_{digest(self.to_json())[:12]}"

    @property
    def label(self) -> str:
        label = self.generator + "-" * self.generator[-1].isdigit() + f"{self.parameter:g}"
        label += "" if self.bias_variance in (None, self.parameter) else f"b{self.bias_variance:g}"
        return label + ("" if self.threshold is None else f"t{self.threshold:g}")

    @property
    def train_rows(self) -> int:
        return self.train_points + 1

    @property
    def columns(self) -> dict[str, Any]:
        return {
            "generator": self.generator,
            "generator_param": self.parameter,
            "generator_bias_variance": self.bias_variance,
        }

    def dataset_seed(self, dataset: int) -> int:
        """The same at every threshold, which pairs a filtered dataset with its control."""
        return seed_for("dataset", self.seed, self.generator, self.parameter, self.bias_variance, dataset)

    def files(self, span: Span) -> list[Span]:
        return span.dataset_files()


@dataclass(frozen=True)
class TableSource:
    """A table's splits, each with the prior that this NNGP selects on it."""

    generator: str  # the table's name
    sha256: str
    rows: int
    inputs: int
    activation: str
    depth: int
    select_by: str
    input_scaling: str
    seed: int
    method_version: int

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @cached_property
    def name(self) -> str:
        return f"{self.label}_splits_{digest(self.to_json())[:12]}"

    @property
    def label(self) -> str:
        return self.generator

    @property
    def table(self) -> str:
        """The name of the table's copy in the store."""
        return f"{self.generator}_{self.sha256[:12]}"

    @property
    def test_points(self) -> int:
        return round(self.rows / 10)

    @property
    def train_rows(self) -> int:
        return self.rows - 2 * self.test_points

    @property
    def columns(self) -> dict[str, Any]:
        return {"generator": self.generator, "generator_param": None, "generator_bias_variance": None}

    def dataset_seed(self, dataset: int) -> int:
        return seed_for("dataset", self.seed, self.generator, dataset)

    def files(self, span: Span) -> list[Span]:
        """One a split, since selecting a prior takes a while."""
        return [Span(split, split) for split in span.datasets]


AnySource = Source | TableSource


def source_from_json(values: dict[str, Any]) -> AnySource:
    return TableSource(**values) if "sha256" in values else Source(**values)
