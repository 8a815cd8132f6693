"""Every figure: the table that it reads and the files that it makes. The Snakefile loads this.

To add one, write `figures/NAME.py` with a `draw(table, **choice)` function and
`workflow/report/NAME.rst` with its caption, and register it here.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

from widthwise.sweep.cells import expand_cells, expand_sources, variance_pairs
from widthwise.sweep.schema import Science

Files = dict[str, dict[str, Any]]  # each file's name, with the choice that `draw` gets for it


class FigureKind(NamedTuple):
    table: str
    files: Callable[[Science], Files]
    fits_of: tuple[str, ...] = ("widths",)  # the studies that must finish before it is complete


def _prior_label(weight: float, bias: float) -> str:
    return f"{weight:.12g}" + ("" if bias == weight else f"_{bias:.12g}")


def _width_curves_files(config: Science) -> Files:
    """The headline figure, and one with every generator for each activation, prior and depth."""
    if "widths" not in config.studies:
        return {}
    priors = variance_pairs(config, config.weight_variances)
    files: Files = {"width_curves": {"variances": max(priors), "depth": min(config.depths)}}
    for activation, variances, depth in product(config.activations, priors, config.depths):
        name = f"width_curves_{activation}_{_prior_label(*variances)}" + (
            "" if depth == 1 else f"_depth{depth}"
        )
        files[name] = {"variances": variances, "activation": activation, "depth": depth}
    return files


def _sampler_check_files(config: Science) -> Files:
    if "widths" not in config.studies:
        return {}
    cells = expand_cells(config.model_copy(update={"studies": ["widths"]}))
    return {"sampler_check": {}} if len({cell.sampler for cell in cells}) > 1 else {}


def _one_for_each(name: str, study: str, *factors: str) -> Callable[[Science], Files]:
    """`draw` gets the columns' values that pick its rows. The first file has the bare name."""

    def files(config: Science) -> Files:
        if study not in config.studies:
            return {}
        own = config.for_study(study)
        priors = sorted(variance_pairs(own, own.weight_variances), reverse=True)
        options: dict[str, Files] = {
            "source": {source.label: source.columns for source in expand_sources(own)},
            "activation": {activation: {"activation": activation} for activation in own.activations},
            "prior": {_prior_label(w, b): {"weight_variance": w, "bias_variance": b} for w, b in priors},
            "depth": {f"depth{depth}": {"depth": depth} for depth in sorted(own.depths)},
        }
        found: Files = {}
        for chosen in product(*(options[factor].items() for factor in factors)):
            labels = [
                label for (label, _), factor in zip(chosen, factors, strict=True) if len(options[factor]) > 1
            ]
            file = "_".join([name, *labels]) if found else name
            found[file] = {column: value for _, columns in chosen for column, value in columns.items()}
        return found

    return files


_EACH_MODEL = ("source", "activation", "prior")
FIGURES = {
    "sampler_check": FigureKind("fits", _sampler_check_files, ("widths", "sampler_check")),
    "width_curves": FigureKind("width_curves", _width_curves_files),
    "convergence": FigureKind("width_curves", _one_for_each("convergence", "widths")),
    "data_likelihood": FigureKind(
        "data_likelihood", _one_for_each("data_likelihood", "data_likelihood", "prior"), ()
    ),
    "prior_spectrum": FigureKind(
        "spectra", _one_for_each("prior_spectrum", "spectra", "activation", "prior"), ()
    ),
    "posterior_spectrum": FigureKind(
        "spectra", _one_for_each("posterior_spectrum", "spectra", *_EACH_MODEL), ("spectra",)
    ),
    "filtered_networks": FigureKind(
        "fits",
        _one_for_each("filtered_networks", "filtered_networks", "prior"),
        ("filtered_networks",),
    ),
    "filtered_draws": FigureKind(
        "filtered_draws",
        _one_for_each("filtered_draws", "filtered_networks", *_EACH_MODEL),
        ("filtered_networks",),
    ),
    "filtered_data_spectrum": FigureKind(
        "spectra", _one_for_each("filtered_data_spectrum", "filtered_data", *_EACH_MODEL), ("filtered_data",)
    ),
    "mismatch": FigureKind("mismatch", _one_for_each("mismatch", "mismatch", "depth")),
    "mismatch_wide": FigureKind("width_curves", _one_for_each("mismatch_wide", "wide", "prior"), ("wide",)),
    "real_data": FigureKind("width_curves", _one_for_each("real_data", "real_data", "depth"), ("real_data",)),
    "gp_correspondence": FigureKind(
        "gp_correspondence",
        _one_for_each("gp_correspondence", "gp_correspondence", "activation", "prior"),
        (),
    ),
}


def table_names(config: Science) -> list[str]:
    read = [kind.table for kind in FIGURES.values() if kind.files(config)]
    return list(dict.fromkeys(["fits", "width_curves", "claims", "claim_cases", *read]))
