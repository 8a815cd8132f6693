"""A command's output folder."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from widthwise.errors import WidthwiseError
from widthwise.store.files import explaining_write_errors


def check_output_folder(folder: Path, outputs: Iterable[str], inputs: list[Path]) -> None:
    """Now, rather than after minutes of work."""
    written = [(folder / name).resolve() for name in outputs]
    for path in inputs:
        if path.resolve() in written:
            raise WidthwiseError(f"the results would overwrite {path}; choose another --out")
    with explaining_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
