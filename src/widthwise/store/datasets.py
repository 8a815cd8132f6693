"""Files of synthetic datasets. Rounding differs between machines, so the stored numbers are the authority."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from widthwise.data.synthetic import Dataset
from widthwise.store import hdf5
from widthwise.store.layout import Span, Store
from widthwise.sweep.cells import Source


def write_datasets(
    path: Path, source: Source, span: Span, datasets: list[Dataset], provenance: dict[str, Any]
) -> None:
    with hdf5.create(path, "datasets", settings=asdict(source), inputs=[], provenance=provenance) as file:
        file["dataset"] = np.array(span.datasets)
        file["seed"] = np.array([source.dataset_seed(number) for number in span.datasets])
        for name, arrays in zip(Dataset._fields, zip(*datasets, strict=True), strict=True):
            file[name] = np.stack(arrays)


class DatasetFile(hdf5.VerifiedFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "datasets")
        self.source = Source(**self.settings)

    def datasets(self) -> dict[int, Dataset]:
        columns = [self.file[name][:] for name in Dataset._fields]
        numbers = self.file["dataset"][:].tolist()
        return {number: Dataset(*row) for number, *row in zip(numbers, *columns, strict=True)}


def read_datasets(
    store: Store, source: Source, span: Span
) -> tuple[dict[int, Dataset], list[dict[str, str]]]:
    """The datasets of `span` by number, and links to the files that hold them."""
    datasets: dict[int, Dataset] = {}
    links = []
    for part in span.dataset_files():
        with DatasetFile(store.datasets(source.name, part)) as stored:
            stored.expect(asdict(source), part.datasets)
            datasets |= stored.datasets()
            links.append({"path": store.relative(stored.path), "sha256": stored.sha256})
    return {number: datasets[number] for number in span.datasets}, links
