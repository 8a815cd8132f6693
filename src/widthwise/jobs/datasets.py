"""The rule that draws datasets."""

from dataclasses import asdict

import numpy as np

from widthwise.data.generators import GENERATORS
from widthwise.data.synthetic import PROBES, Dataset, draw_dataset
from widthwise.samplers.interface import Problem
from widthwise.store.datasets import DatasetFile, write_datasets
from widthwise.store.files import write_json
from widthwise.store.layout import Span, Store, receipt_of
from widthwise.store.provenance import begin_record, finished
from widthwise.sweep.cells import Cell, Source


def draw(source: Source, dataset: int) -> Dataset:
    def covariance(x: np.ndarray) -> np.ndarray:
        return GENERATORS[source.generator].covariance(x, source.parameter, source.bias_variance)

    return draw_dataset(
        covariance,
        source.dataset_seed(dataset),
        train_points=source.train_points,
        test_points=source.test_points,
        grid_points=source.grid_points,
        noise_sd=source.noise_sd,
    )


def problem_for(cell: Cell, number: int, dataset: Dataset) -> Problem:
    return Problem(dataset.x_train, dataset.y_train, PROBES, cell.prior, cell.fit_seed(number))


def make_datasets(store: Store, source: Source, span: Span) -> None:
    """Draws the file unless it exists, and writes its receipt."""
    path = store.datasets(source.name, span)
    if not path.exists():
        record = begin_record()
        write_datasets(
            path, source, span, [draw(source, number) for number in span.datasets], finished(record)
        )
    with DatasetFile(path) as stored:
        stored.expect(asdict(source), span.datasets)
        write_json(receipt_of(path), {"sha256": stored.sha256})
