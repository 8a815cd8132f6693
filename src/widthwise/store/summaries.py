"""Files of summaries: a study's histograms or draws, for one prior or one block."""

from pathlib import Path
from typing import Any

from widthwise.store import hdf5
from widthwise.store.files import DamagedFile
from widthwise.store.kept import Arrays


def write_summary(
    path: Path,
    settings: dict[str, Any],
    arrays: Arrays,
    inputs: list[dict[str, str]],
    provenance: dict[str, Any],
) -> None:
    with hdf5.create(path, "summary", settings=settings, inputs=inputs, provenance=provenance) as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, compression="gzip" if array.size > 1000 else None)


class SummaryFile(hdf5.VerifiedFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "summary")

    def arrays(self, settings: dict[str, Any]) -> Arrays:
        if self.settings != settings:
            raise DamagedFile(self.path, "misplaced: it was made with other settings than its path names")
        return {name: array[...] for name, array in self.file.items()}
