"""`widthwise.save_figure`: a user's own figure, with the record that lets `audit` trace it."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from widthwise.errors import WidthwiseError
from widthwise.store import images
from widthwise.store.figures import write_image
from widthwise.store.files import DamagedFile, sha256_of
from widthwise.store.layout import RunPaths
from widthwise.store.outputs import Outputs
from widthwise.store.places import note_place
from widthwise.store.provenance import begin_record, finished
from widthwise.store.records import record_that_wrote

FilePath = str | os.PathLike[str]


def save_figure(figure: Any, path: FilePath, sources: Iterable[FilePath] | FilePath, **options: Any) -> Path:
    """Saves a figure that `widthwise audit` can trace to the fits, and returns its path.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        The figure to save.
    path : str or path
        The file to write, which ends in .pdf or .png. An existing file is replaced only if it is as
        `save_figure` wrote it.
    sources : path or list of paths
        The CSV files that the figure was drawn from, as sweeps or comparisons wrote them. The record vouches
        for the sources, and not for what was done with their numbers.
    **options
        Keywords for `Figure.savefig`.

    Examples
    --------
    >>> source = "results/quick/tables/width_curves.csv"
    >>> axes = pd.read_csv(source).plot.scatter("width", "delta_nll_tuned", logx=True)
    >>> widthwise.save_figure(axes.figure, "mine.pdf", sources=[source])
    """
    target = Path(path)
    if target.suffix.lower() not in (".pdf", ".png"):
        raise WidthwiseError(f"{target} must end in .pdf or .png, the two formats that can hold the record")
    if not hasattr(figure, "savefig"):
        raise WidthwiseError(f"figure is of type {type(figure).__name__}; give a Figure, such as axes.figure")
    files = [Path(file) for file in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    if not files:
        raise WidthwiseError("sources is empty; name the tables that the figure was drawn from")
    origins = [_origin(file) for file in dict.fromkeys(files)]
    record = {
        "figure": target.stem,
        "sources": [source | {"place": note_place(results)} for results, source in origins],
        "provenance": finished(begin_record()),
    }
    outputs = Outputs(target.parent, [target.name], "choose another path", carries_proof=_was_saved_here)
    with outputs.drafted() as draft:
        write_image(draft / target.name, figure, record, **options)
    return target


def _was_saved_here(path: Path) -> bool:
    """Whether `save_figure` wrote this very file. A figure of a sweep or a comparison has no `sources`."""
    try:
        return "sources" in images.read_record(path)
    except WidthwiseError:
        return False


def _origin(file: Path) -> tuple[Path, dict[str, Any]]:
    """Returns the results folder that the file is in, and the links to the file and to its tables' record."""
    if not file.is_file():
        raise WidthwiseError(f"the source {file} is not a file; check the path")
    path, sha256 = file.resolve(), sha256_of(file)
    # A comparison's folder is its own run. A sweep's runs lie one folder below its results, or two if
    # partial.
    for run in (RunPaths(folder) for folder in path.parents[:2]):
        for results in [run.root, *run.root.parents[:2]]:
            relative = path.relative_to(results).as_posix()
            if file.suffix == ".csv" and (record := record_that_wrote(run, relative, sha256)):
                own = run.record(record["own_sha256"]).relative_to(results).as_posix()
                tables = {"path": own, "sha256": record["own_sha256"]}
                if record["kind"] == "figure":
                    tables = _tables_of(path.with_suffix(".png"))
                return results, {"numbers": {"path": relative, "sha256": sha256}, "tables": tables}
    raise WidthwiseError(
        f"the source {file} is not a CSV file as a sweep or `compare` wrote it; give one in its own results "
        "folder, with no edits. To remake a sweep's, run `widthwise status --verify` and then the workflow"
    )


def _tables_of(picture: Path) -> dict[str, str]:
    try:
        return dict(images.read_record(picture)["tables"])
    except DamagedFile as damage:
        raise WidthwiseError(
            f"{damage}, so its numbers cannot be traced; give a table as the source"
        ) from None
