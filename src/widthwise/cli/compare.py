"""`widthwise compare`."""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from widthwise.errors import WidthwiseError

_SELECTED = "On the standardised scale, unless --no-standardize. Default: selected on a validation split."


def compare(
    train: Annotated[Path, Argument(help="A CSV file of numbers.")],
    target: Annotated[str, Option(help="The column to predict: its name, or its number from 1.")],
    out: Annotated[Path, Option(help="The folder for summary.csv, predictions.csv and run.json.")],
    test: Annotated[
        Path | None, Option(help="Test rows, with the same columns. Default: a tenth of TRAIN.")
    ] = None,
    activation: Annotated[str, Option(help="erf or relu.")] = "relu",
    widths: Annotated[str, Option(help="Hidden units a layer, separated by commas.")] = "2,10,50",
    depth: Annotated[int, Option(help="Hidden layers.")] = 1,
    sampler: Annotated[str, Option(help="nuts, collapsed, or at widths 1 and 2 quadrature.")] = "nuts",
    seed: Annotated[int, Option(help="Decides the split and the draws.")] = 0,
    weight_variance: Annotated[float | None, Option(help=_SELECTED)] = None,
    bias_variance: Annotated[float | None, Option(help=_SELECTED)] = None,
    noise_sd: Annotated[float | None, Option(help=_SELECTED)] = None,
    standardize: Annotated[bool, Option(help="Scale inputs and target by the training rows.")] = True,
    chains: Annotated[int | None, Option(help="Of NUTS. Default: 4.")] = None,
    warmup: Annotated[int | None, Option(help="Of NUTS, a chain. Default: 1,000 to 2,000, by size.")] = None,
    draws: Annotated[int | None, Option(help="Of NUTS, a chain. Default: 1,000 to 10,000, by size.")] = None,
    max_sweeps: Annotated[
        int | None, Option(help="The cap of collapsed, from 200. Default: by size.")
    ] = None,
    device: Annotated[str, Option(help="Of NUTS: auto, cpu or gpu.")] = "auto",
) -> None:
    """Compare finite networks with the NNGP on your own table."""
    try:
        width_list = [int(width) for width in widths.split(",")]
    except ValueError:
        raise WidthwiseError(
            f"--widths is {widths!r}; give whole numbers and commas, as in 2,10,50"
        ) from None
    from widthwise.comparison import run

    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    comparison = run.compare(
        train,
        test,
        target=target,
        out=out,
        activation=activation,
        widths=width_list,
        depth=depth,
        sampler=sampler,
        seed=seed,
        weight_variance=weight_variance,
        bias_variance=bias_variance,
        noise_sd=noise_sd,
        standardize=standardize,
        chains=chains,
        warmup=warmup,
        draws=draws,
        max_sweeps=max_sweeps,
        device=device,
        progress=True,
    )
    print(f"{comparison}\nWrote summary.csv, predictions.csv and run.json to {out}.")
    if comparison.failures:
        raise Exit(1)
