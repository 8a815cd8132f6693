"""Every figure: the table that it reads and the files that it makes. The Snakefile loads this.

To add one, write `figures/NAME.py` with a `draw(table, **choice)` function and
`workflow/report/NAME.rst` with its caption, and register it here.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

from widthwise.sweep.cells import sampled_widths, variance_pairs
from widthwise.sweep.schema import Science


class FigureKind(NamedTuple):
    table: str
    # Each file's name, with the choice that `draw` gets for it.
    files: Callable[[Science], dict[str, dict[str, Any]]]


def _width_curves_files(config: Science) -> dict[str, dict[str, Any]]:
    """The headline figure, and one with every generator for each activation and prior."""
    priors = variance_pairs(config, config.weight_variances)
    files: dict[str, dict[str, Any]] = {"width_curves": {"variances": max(priors)}}
    for activation, (weight, bias) in product(config.activations, priors):
        name = f"width_curves_{activation}_{weight:.12g}" + ("" if bias == weight else f"_{bias:.12g}")
        files[name] = {"variances": (weight, bias), "activation": activation}
    return files


def _sampler_check_files(config: Science) -> dict[str, dict[str, Any]]:
    return {"sampler_check": {}} if len({sampler for sampler, _ in sampled_widths(config)}) > 1 else {}


FIGURES = {
    "sampler_check": FigureKind("fits", _sampler_check_files),
    "width_curves": FigureKind("width_curves", _width_curves_files),
    "convergence": FigureKind("width_curves", lambda _: {"convergence": {}}),
}


def table_names(config):
    return ["fits", "width_curves"]
