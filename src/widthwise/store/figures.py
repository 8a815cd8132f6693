"""Writing a figure as PNG and PDF, beside a CSV of its numbers."""

import io
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from widthwise.store import images
from widthwise.store.files import write_bytes


def write_figure(
    csv: Path, root: Path, picture: Figure, numbers: pd.DataFrame, record: dict[str, Any]
) -> dict[str, str]:
    """Embeds `record`, with a link to the numbers. Returns each file's SHA-256 by its path from `root`."""
    numbers = numbers.reset_index(drop=True).rename_axis("point").reset_index()
    link = {
        "path": csv.relative_to(root).as_posix(),
        "sha256": write_bytes(csv, numbers.to_csv(index=False).encode()),
    }
    outputs, record = {link["path"]: link["sha256"]}, {"figure": csv.stem, "numbers": link} | record
    for ending in ("png", "pdf"):
        image, path = io.BytesIO(), csv.with_suffix(f".{ending}")
        picture.savefig(image, format=ending, metadata=images.metadata_for(record, ending))
        outputs[path.relative_to(root).as_posix()] = write_bytes(path, images.sealed(image.getvalue()))
        picture.set_layout_engine("none")  # laid out now, which takes longer than drawing
    return outputs
