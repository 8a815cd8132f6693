"""Reading a block's fits together with their datasets, for the rules that come after sampling."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from widthwise.cells.cell import Cell
from widthwise.cells.span import Span
from widthwise.errors import WidthwiseError
from widthwise.samplers.interface import Fit, Problem
from widthwise.store.datasets import AnyDataset, read_datasets
from widthwise.store.layout import Store
from widthwise.store.posteriors import PosteriorFile


class StoredFit(NamedTuple):
    number: int
    dataset: AnyDataset
    problem: Problem
    fit: Fit


@dataclass(frozen=True)
class OpenBlock:
    stored: PosteriorFile
    datasets: dict[int, AnyDataset]
    posterior_link: dict[str, str]
    dataset_links: list[dict[str, str]]

    def fits(self, numbers: Iterable[int]) -> Iterator[StoredFit]:
        """Yields them one at a time, so that memory holds one fit's draws."""
        for number in numbers:
            problem, dataset = self.stored.problem(number), self.datasets[number]
            # Allows for a lost dataset file that was drawn again with other rounding.
            least_noise = problem.model.with_inferred_at(0.01).hyperparameters["noise_sd"]
            if not np.allclose(problem.y, dataset.y_train, rtol=0, atol=1e-3 * least_noise):
                raise WidthwiseError(
                    f"{self.stored.path} was sampled on other data than the store now holds; restore the "
                    "original dataset file, or delete this file and run `widthwise status --verify`"
                )
            yield StoredFit(number, dataset, problem, self.stored.fit(number))


@contextmanager
def open_block(store: Store, cell: Cell, span: Span) -> Iterator[OpenBlock]:
    datasets, links = read_datasets(store, cell.source, span)
    with PosteriorFile(store.block(cell.name, span).posterior) as stored:
        stored.expect(cell.to_json(), span.datasets)
        yield OpenBlock(
            stored, datasets, {"path": store.relative(stored.path), "sha256": stored.sha256}, links
        )
