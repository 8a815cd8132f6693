"""The rule that draws datasets, or splits a table."""

import math

import numpy as np

from widthwise.analysis.selection import select
from widthwise.data.generators import GENERATORS
from widthwise.data.splits import SplitDataset, split_table
from widthwise.data.synthetic import PROBES, Dataset, draw_dataset, on_grid
from widthwise.models.network import Prior
from widthwise.models.spectral import nearest_on_grid
from widthwise.samplers.interface import Problem
from widthwise.store.datasets import AnyDataset, DatasetFile, write_datasets
from widthwise.store.files import write_json
from widthwise.store.layout import Span, Store, receipt_of
from widthwise.store.provenance import begin_record, finished
from widthwise.store.tables import read_stored_table
from widthwise.sweep.cells import Cell
from widthwise.sweep.sources import AnySource, Source, TableSource


def draw(source: Source, dataset: int) -> Dataset:
    def covariance(x: np.ndarray) -> np.ndarray:
        return GENERATORS[source.generator].covariance(x, source.parameter, source.bias_variance)

    drawn = draw_dataset(
        covariance,
        source.dataset_seed(dataset),
        train_points=source.train_points,
        test_points=source.test_points,
        grid_points=source.grid_points,
        noise_sd=source.noise_sd,
    )
    return drawn if source.threshold is None else on_grid(drawn, source.threshold)


def split(source: TableSource, values: np.ndarray, number: int) -> SplitDataset:
    seed = source.dataset_seed(number)
    parts = split_table(values, None, source.inputs, validate=True, standardize=True, seed=seed)
    if source.input_scaling == "fan_in":
        parts = parts.rescaled(inputs=math.sqrt(source.inputs))
    prior, parts = select(parts, source.activation, source.depth, source.select_by)
    return SplitDataset(
        *parts.train[:2],
        *parts.test[:2],
        parts.probes(seed),
        np.array(prior),
        parts.target_mean,
        parts.target_scale,
        parts.train.rows,
        parts.validation.rows,
        parts.test.rows,
    )


def problem_for(cell: Cell, number: int, dataset: AnyDataset) -> Problem:
    if isinstance(dataset, SplitDataset):
        probes, prior = dataset.probes, Prior(*dataset.prior.tolist())
    else:
        assert cell.prior
        probes, prior = PROBES, cell.prior
        if cell.network.low_pass:  # the middle probe lies halfway between two points of the grid
            probes = dataset.x_grid[nearest_on_grid(PROBES, len(dataset.x_grid))]
    return Problem(dataset.x_train, dataset.y_train, probes, prior, cell.fit_seed(number))


def make_datasets(store: Store, source: AnySource, span: Span) -> None:
    """Draws or splits the file unless it exists, and writes its receipt."""
    path = store.datasets(source.name, span)
    if not path.exists():
        record, inputs = begin_record(), []
        datasets: list[AnyDataset]
        if isinstance(source, TableSource):
            values, link = read_stored_table(store, source.table, source.sha256)
            datasets, inputs = [split(source, values, number) for number in span.datasets], [link]
        else:
            datasets = [draw(source, number) for number in span.datasets]
        write_datasets(path, source, span, datasets, finished(record), inputs)
    with DatasetFile(path) as stored:
        stored.expect(source.to_json(), span.datasets)
        write_json(receipt_of(path), {"sha256": stored.sha256})
