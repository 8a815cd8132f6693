"""`widthwise compare`."""

import signal
import sys
from typing import Annotated

from typer import Exit, Option

from widthwise.cli import options
from widthwise.errors import WidthwiseError


def compare(
    train: options.Train,
    target: options.Target,
    out: options.Out,
    test: options.Test = None,
    drop: options.Drop = None,
    drop_missing: options.DropMissing = False,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    activation: options.Activation = "relu",
    widths: Annotated[str, Option(help="Hidden units a layer, separated by commas.")] = "2,10,50",
    depth: options.Depth = 1,
    sampler: Annotated[str, Option(help="nuts, collapsed, or at widths 1 and 2 quadrature.")] = "nuts",
    seed: options.Seed = 0,
    weight_variance: options.Selected = None,
    bias_variance: options.Selected = None,
    noise_sd: options.Selected = None,
    select_by: Annotated[str, Option(help="The validation score that selects those: nll or mse.")] = "nll",
    standardize: options.Standardize = True,
    input_scaling: Annotated[
        str, Option(help="none, or fan_in to divide inputs by the root of their number.")
    ] = "none",
    chains: Annotated[int | None, Option(help="Of NUTS. Default: 4.")] = None,
    warmup: Annotated[int | None, Option(help="Of NUTS, a chain. Default: 1,000 to 2,000, by size.")] = None,
    draws: Annotated[int | None, Option(help="Of NUTS, a chain. Default: 1,000 to 10,000, by size.")] = None,
    max_sweeps: Annotated[
        int | None, Option(help="The cap of collapsed, from 200. Default: by size.")
    ] = None,
    device: Annotated[str, Option(help="Of NUTS: auto, cpu or gpu.")] = "auto",
) -> None:
    """Compare finite networks with the NNGP on your own table, and say which to use."""
    try:
        width_list = [int(width) for width in widths.split(",")]
    except ValueError:
        raise WidthwiseError(
            f"--widths is {widths!r}; give whole numbers and commas, as in 2,10,50"
        ) from None
    from widthwise.comparison import run

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too saves the work
    try:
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
            drop=drop or (),
            drop_missing=drop_missing,
            sheet=sheet,
            decimal=decimal,
            select_by=select_by,
            input_scaling=input_scaling,
        )
    except KeyboardInterrupt:
        print(f"Stopped. The work so far is in {out}; the same command goes on from there.", file=sys.stderr)
        raise Exit(130) from None
    print(f"{comparison}\n\nOpen {out / 'report.html'} for this with plots. The tables are beside it.")
    if comparison.failures:
        raise Exit(1)
