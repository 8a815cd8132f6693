"""Arrays that took long to make, kept so that a run which was stopped need not make them again."""

import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from widthwise.store.files import write_bytes

Arrays = dict[str, np.ndarray]


def as_npz(arrays: Arrays) -> bytes:
    np.savez(packed := io.BytesIO(), allow_pickle=False, **arrays)
    return packed.getvalue()


def kept(path: Path | None, make: Callable[[], Arrays]) -> Arrays:
    """The path must name all that decides the arrays. A file that fails its checksums is made again."""
    if not path:
        return make()
    with suppress(OSError, ValueError, EOFError, BadZipFile):
        return dict(np.load(io.BytesIO(path.read_bytes())))
    arrays = make()
    write_bytes(path, as_npz(arrays))
    return arrays
