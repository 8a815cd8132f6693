"""`widthwise predict`."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from widthwise.cli import options
from widthwise.errors import OptionError, WidthwiseError
from widthwise.reader.options import Reading


@options.with_reading
def predict(
    model: Annotated[Path, Argument(help="The output folder of a command, or a sweep's file of posteriors.")],
    new: Annotated[Path, Argument(help="The table of rows to predict at. It needs no target.")],
    out: Annotated[Path, Option(help="The file to write: .csv, .tsv, .csv.gz, .xlsx or .parquet.")],
    reading: Reading,
    width: Annotated[
        float | None,
        Option(help="The width to use, or inf for the NNGP. By default it is the recommended one."),
    ] = None,
    name: Annotated[
        str | None, Option("--model", help="The model to use, by its name in summary.csv, such as linear.")
    ] = None,
    dataset: Annotated[int | None, Option(help="Which of the fits in a sweep's file to use.")] = None,
    split: Annotated[int, Option(help="For a comparison that has a model per split: which, from 0.")] = 0,
    noise: Annotated[
        bool,
        Option("--noise", help="Include the noise in the sd and any quantiles, as for a new observation."),
    ] = False,
    quantiles: Annotated[
        str | None, Option(help="Levels to give quantiles at, separated by commas, as in 0.025,0.975.")
    ] = None,
    plugins: options.Plugins = None,
) -> None:
    """Predict at the rows of a table, with a model from `compare`, `regress`, `classify` or a sweep."""
    from widthwise.prediction.loading import load
    from widthwise.prediction.new_file import predict_file

    if new.is_dir() or (new.suffix == ".h5" and model.suffix != ".h5"):
        raise WidthwiseError(
            f"{new} is no table; give the model first and the new rows second, as in "
            f"`widthwise predict {shlex.join([str(new), str(model)])}`"
        )
    levels = [] if quantiles is None else _levels(quantiles)
    loaded = load(model, model=name, width=width, dataset=dataset, split=split, plugins=plugins or ())
    print(*predict_file(loaded, new, out, noise, levels, reading), sep="\n")


def _levels(text: str) -> list[float]:
    from widthwise.fitting.posterior import LEVELS

    with suppress(ValueError):
        levels = list(dict.fromkeys(map(float, text.split(","))))
        if all(LEVELS[0] <= level <= LEVELS[1] for level in levels):
            return levels
    raise OptionError("quantiles", f"is {text!r}; give levels between 0 and 1, as in 0.025,0.975")
