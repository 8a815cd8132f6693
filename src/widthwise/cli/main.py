"""The `widthwise` command. Commands import what they need when called, to start quickly."""

import sys

import typer

from widthwise.cli import audit, compare, job, sweep
from widthwise.errors import WidthwiseError

app = typer.Typer(
    help="Does a finite Bayesian neural network beat its infinite-width limit, and at which width?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (compare.compare, sweep.plan, sweep.status, sweep.partial, audit.audit):
    app.command()(command)  # type: ignore[type-var,unused-ignore]
app.add_typer(job.app, name="job", hidden=True)


def main() -> None:
    try:
        app(prog_name="widthwise")
    except WidthwiseError as error:
        sys.exit(f"error: {error}")
