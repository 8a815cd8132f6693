"""`widthwise init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from widthwise.layout import lay_out


def init(
    folder: Annotated[
        Path, Argument(help="The folder to lay out. It is made if need be, and no file in it is replaced.")
    ],
) -> None:
    """Lay out a folder in which to run sweeps."""
    lay_out(folder)
    print(f"Laid out a sweep in {folder.resolve()}")
    print("To try it, run there: snakemake --cores all --config preset=quick")
