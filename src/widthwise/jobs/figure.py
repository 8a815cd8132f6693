"""The rule that draws a figure's files from a run's tables."""

import hashlib
import io
from importlib import import_module
from typing import Any

import matplotlib
import pandas as pd

from widthwise.errors import WidthwiseError
from widthwise.figures.catalog import FIGURES
from widthwise.figures.style import STYLE, mark_partial, notice
from widthwise.store.figures import write_figure
from widthwise.store.files import DamagedFile, read_bytes, read_json
from widthwise.store.layout import RunPaths, Store
from widthwise.store.provenance import begin_record, finished
from widthwise.store.records import clear_stamps, keep_record, remove_outputs, write_stamp
from widthwise.sweep.schema import Science
from widthwise.sweep.versions import figure_version, tables_version


def make_figure(store: Store, run: RunPaths, config: Science, figure: str) -> None:
    began = begin_record()
    tables_link, tables_record, table = _read_table(store, run, config, FIGURES[figure].table)
    counts = [tables_record["fits_by_study"].get(study, [0, 0]) for study in FIGURES[figure].fits_of]
    fits, planned = sum(done for done, _ in counts), sum(wanted for _, wanted in counts)
    remove_outputs(store, run, figure)
    outputs: dict[str, str] = {}
    for name, choice in FIGURES[figure].files(config).items():
        with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
            drawing = (
                import_module(f"widthwise.figures.{figure}").draw(table, **choice) if len(table) else None
            )
            if drawing is None and fits < planned:  # nothing of this part has finished
                continue
            picture, numbers = drawing or (notice("Every fit behind this figure failed."), pd.DataFrame())
            if fits < planned:
                mark_partial(picture, fits, planned)
            record = {"results": str(store.results), "tables": tables_link, "provenance": finished(began)}
            outputs |= write_figure(run.figure(name, "csv"), store.results, picture, numbers, record)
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
    return link, record, pd.read_csv(io.BytesIO(content), low_memory=False)
