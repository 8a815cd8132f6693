"""`widthwise predict`: a loaded model's predictions for the rows of a file."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from widthwise.errors import OptionError
from widthwise.fitting.fitted import Fitted
from widthwise.reader.new_rows import rows_in_file
from widthwise.reader.numbers import as_text
from widthwise.reader.options import Reading
from widthwise.remedies import Setting
from widthwise.store.outputs import Outputs
from widthwise.tables.progress import Progress
from widthwise.wording import counted

_PACKED = (".gz", ".bz2", ".xz", ".zip")  # which pandas packs by their names
_UNWRITTEN = (
    ".xls",
    ".xlsm",
    ".ods",
    ".arff",
    ".dta",
    ".sav",
    ".sas7bdat",
    ".feather",
    ".json",
    ".h5",
    ".zst",
    ".tar",
)


def predict_file(
    model: Fitted, new: Path, out: Path, noise: bool, levels: list[float], reading: Reading
) -> list[str]:
    """Writes a row for each of the file's, which is empty if that lacks an input. Returns what to report."""
    write, outputs = _writer(out), Outputs(out.parent, [out.name], inputs=[new])
    outputs.check()
    rows, progress, done = rows_in_file(new, model.layout, reading), Progress(True), 0

    def tick(count: int) -> None:
        nonlocal done
        done += count
        progress.stage = f"Predicted {done:,} of {counted(len(rows.values), 'row')}"

    tick(0)
    with progress.running():
        found = model.table(rows.values, noise, levels, tick)
    if "predicted" in found:  # or an empty row would turn classes that are whole numbers into floats
        found["predicted"] = found["predicted"].astype(object)
    found = found.set_axis(np.flatnonzero(rows.is_whole)).reindex(range(len(rows.is_whole)))
    if "predicted" in found and out.suffix.lower() != ".parquet":
        found["predicted"] = found["predicted"].map(as_text, "ignore")
    with outputs.drafted(remember=True) as draft:
        write(found.rename_axis("row").reset_index(), draft / out.name)
    notes = rows.notes + model.beyond_training(rows.values)
    if gaps := int(np.sum(~rows.is_whole)):
        notes.append(f"Left the prediction empty for {counted(gaps, 'row')} with a missing input.")
    wrote = f"Wrote {counted(len(found), 'row')} of {model.target!r}, by {model.label}, to {out}."
    if "sd" in found:
        of_f = f"the function's; add {Setting('noise', True)} for a new observation's"
        wrote += f" The sd {'and quantiles are' if levels else 'is'} " + (
            "a new observation's." if noise else f"{of_f}."
        )
    return [*notes, wrote]


def _writer(out: Path) -> Callable[[pd.DataFrame, Path], object]:
    """Returns what writes the format that the name asks for."""
    if out.is_dir():
        raise OptionError("out", f"is the folder {out}; give the name of a file, such as predicted.csv")
    name = Path(out.name.lower())
    is_packed = name.suffix in _PACKED
    ending = Path(name.stem).suffix if is_packed else name.suffix
    if ending in _UNWRITTEN or (is_packed and ending in (".xlsx", ".parquet")):
        raise OptionError(
            "out", f"is {out.name}; give a name that ends in .csv, .tsv, .csv.gz, .xlsx or .parquet"
        )
    if ending == ".xlsx":
        return lambda table, path: table.to_excel(path, index=False, engine="openpyxl")
    if ending == ".parquet":
        return lambda table, path: table.to_parquet(path, index=False)
    return lambda table, path: table.to_csv(path, index=False, sep="\t" if ending == ".tsv" else ",")
