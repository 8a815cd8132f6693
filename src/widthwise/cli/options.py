"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from widthwise.models.activations import ACTIVATIONS

Train = Annotated[Path, Argument(help="A table: delimited text or .xlsx.")]
Target = Annotated[str, Option(help="The column to predict: its name, or its number from 1.")]
Test = Annotated[Path | None, Option(help="Test rows, with the same columns. Default: a tenth of TRAIN.")]
Out = Annotated[Path, Option(help="The folder for the results.")]
Drop = Annotated[
    list[str] | None, Option(help="A column that is no input, by name or number. Repeat for more.")
]
DropMissing = Annotated[bool, Option("--drop-missing", help="Leave out rows with a missing value.")]
Sheet = Annotated[str | None, Option(help="Of a workbook. Default: the first with anything in it.")]
Decimal = Annotated[str | None, Option(help="point or comma. Default: found from the numbers.")]
Activation = Annotated[str, Option(help=f"One of {', '.join(ACTIVATIONS)}.")]
Depth = Annotated[int, Option(help="Hidden layers.")]
Seed = Annotated[int, Option(help="Decides the split and any draws.")]
Standardize = Annotated[bool, Option(help="Scale the columns by the training rows.")]
Selected = Annotated[
    float | None,
    Option(
        help="On the standardised scale, unless --no-standardize. Default: selected without the test rows."
    ),
]
