"""The rule that draws a figure's files from a run's tables."""

import hashlib
import io
from importlib import import_module
from typing import Any

import matplotlib
import pandas as pd

from widthwise.errors import WidthwiseError
from widthwise.figures.catalog import FIGURES
from widthwise.figures.style import STYLE, mark_partial
from widthwise.store import images
from widthwise.store.files import DamagedFile, read_bytes, read_json, write_bytes
from widthwise.store.layout import RunPaths, Store
from widthwise.store.provenance import begin_record, finished
from widthwise.store.records import clear_stamps, keep_record, remove_outputs, write_stamp
from widthwise.sweep.schema import Science
from widthwise.sweep.versions import figure_version, tables_version


def make_figure(store: Store, run: RunPaths, config: Science, figure: str) -> None:
    began = begin_record()
    tables_link, tables_record, table = _read_table(store, run, config, FIGURES[figure].table)
    fits, planned = tables_record["fits"], tables_record["planned_fits"]
    remove_outputs(store, run, figure)
    outputs = {}
    for name, choice in FIGURES[figure].files(config).items():
        with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
            drawing = import_module(f"widthwise.figures.{figure}").draw(table, **choice)
            if drawing is None:  # nothing of this part has finished
                continue
            picture, numbers = drawing
            if fits < planned:
                mark_partial(picture, fits, planned)
            numbers.insert(0, "point", range(len(numbers)))
            path = run.figure(name, "csv")
            link = {
                "path": store.relative(path),
                "sha256": write_bytes(path, numbers.to_csv(index=False).encode()),
            }
            outputs[link["path"]] = link["sha256"]
            record = {
                "figure": name,
                "results": str(store.results),
                "numbers": link,
                "tables": tables_link,
                "provenance": finished(began),
            }
            for ending in ("png", "pdf"):
                image, path = io.BytesIO(), run.figure(name, ending)
                picture.savefig(image, format=ending, metadata=images.metadata_for(record, ending))
                outputs[store.relative(path)] = write_bytes(path, images.sealed(image.getvalue()))
    history = keep_record(store, run, {"kind": "figure", "outputs": outputs, "provenance": finished(began)})
    write_stamp(run, figure, figure_version(config, figure), history)


def _read_table(store: Store, run: RunPaths, config: Science, name: str) -> tuple[Any, Any, pd.DataFrame]:
    """The link to the tables' record, the record, and the table, which must be as it was written."""
    try:
        link = read_json(run.stamp("tables", tables_version(config)))[0]
        record = read_json(store.results / link["path"])[0]
        content = read_bytes(run.table(name))
        if hashlib.sha256(content).hexdigest() != record["outputs"][store.relative(run.table(name))]:
            raise DamagedFile(run.table(name), "altered: it is not as the workflow wrote it")
    except DamagedFile as damage:
        clear_stamps(run, "tables")
        raise WidthwiseError(f"{damage}. Run the same command again to rebuild the tables.") from None
    return link, record, pd.read_csv(io.BytesIO(content))
