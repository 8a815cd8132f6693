"""A config's factors, multiplied out into cells: one model and sampler on one generator's datasets."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

from widthwise.data.benchmarks import BENCHMARKS
from widthwise.data.generators import GENERATORS
from widthwise.errors import WidthwiseError
from widthwise.hashing import digest, seed_for
from widthwise.models.network import Network, Prior
from widthwise.models.spectral import LowPass
from widthwise.samplers.settings import QUADRATURE_MAX_WIDTH, SAMPLERS, Settings, kept_per_chain
from widthwise.sweep.schema import MAX_PARAMETERS, Science
from widthwise.sweep.sources import AnySource, Source, TableSource, source_from_json, without_unset
from widthwise.sweep.time_cap import within

# Part of every stored file's name. Raise one only when a change makes its stored results wrong:
# everything made by the old version is then made again. Editing code alone never resamples.
METHOD_VERSIONS = {"datasets": 1, "splits": 1, "nuts": 1, "collapsed": 1, "quadrature": 1}

MAX_CELLS = 5_000
MAX_FITS = 2_000_000


@dataclass(frozen=True)
class Cell:
    source: AnySource
    network: Network
    prior: Prior | None  # None where each split of a table brings its own
    sampler: str
    settings: Settings
    keep: int  # draws a chain
    method_version: int
    # What a run wants of the cell. These are no part of its identity.
    study: str = field(default="widths", compare=False)
    datasets: int = field(default=0, compare=False)

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source.to_json(),
            "network": self._network_json(),
            "prior": self.prior and self.prior._asdict(),
            "sampler": self.sampler,
            "settings": asdict(self.settings),
            "keep": self.keep,
            "method_version": self.method_version,
        }

    def _network_json(self) -> dict[str, Any]:
        return without_unset(asdict(self.network), "low_pass")

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Cell":
        low_pass = values["network"].get("low_pass")
        parts: dict[str, Any] = {
            "source": source_from_json(values["source"]),
            "network": Network(**values["network"] | {"low_pass": low_pass and LowPass(**low_pass)}),
            "prior": values["prior"] and Prior(**values["prior"]),
            "settings": SAMPLERS[values["sampler"]](**values["settings"]),
        }
        return cls(**values | parts)

    @cached_property
    def name(self) -> str:
        network, model = self.network, self.network.activation
        if self.prior:
            weight, bias, _ = self.prior
            model += f"{weight:g}" + ("" if bias == weight else f"b{bias:g}")
        model += f"t{network.low_pass.threshold:g}" if network.low_pass else ""
        shape = f"w{network.width}" + ("" if network.depth == 1 else f"d{network.depth}")
        return f"{self.source.label}_{model}_{shape}_{self.sampler}_{digest(self.to_json())[:12]}"

    def fit_seed(self, dataset: int) -> int:
        return seed_for(
            "fit", self.source.dataset_seed(dataset), self._network_json(), self.prior, self.sampler
        )

    @property
    def columns(self) -> dict[str, Any]:
        """How the tables name this cell."""
        return {
            "study": self.study,
            **self.source.columns,
            "activation": self.network.activation,
            "weight_variance": self.prior and self.prior.weight_variance,
            "bias_variance": self.prior and self.prior.bias_variance,
            "width": self.network.width,
            "depth": self.network.depth,
            "threshold": max(self._thresholds),
            "sampler": self.sampler,
        }

    @property
    def _thresholds(self) -> tuple[float, float]:
        """Of the data and of the network. A study filters one or the other."""
        low_pass = self.network.low_pass
        return getattr(self.source, "threshold", None) or 0.0, low_pass.threshold if low_pass else 0.0

    @property
    def can_use_gpu(self) -> bool:
        return self.sampler == "nuts"

    @property
    def matched(self) -> bool:
        """Whether the data come from this network's own infinite-width limit."""
        source = self.source
        if not (isinstance(source, Source) and self.prior) or self.network.depth > 1 or any(self._thresholds):
            return False
        same_family = GENERATORS[source.generator].limit_of == self.network.activation
        return same_family and (source.parameter, source.bias_variance) == self.prior[:2]


def variance_pairs(config: Science, weight_variances: list[float]) -> list[tuple[float, float]]:
    if config.bias_variances == "tied":
        return [(variance, variance) for variance in weight_variances]
    return list(product(weight_variances, config.bias_variances))


def expand_sources(config: Science) -> list[Source]:
    shared = config.data.model_dump() | {"seed": config.seed, "method_version": METHOD_VERSIONS["datasets"]}
    sources = []
    for kind, parameters in config.generators.items():
        pairs = (
            variance_pairs(config, parameters) if GENERATORS[kind].limit_of else product(parameters, [None])
        )
        sources += [Source(kind, parameter, bias, **shared) for parameter, bias in pairs]
    return sources


def sampled_widths(config: Science) -> list[tuple[str, int]]:
    """Each sampler asked for at every width, and the ones that check them at narrow widths."""
    widest = dict.fromkeys(config.samplers, max(config.widths))
    widest.setdefault("collapsed", config.cross_check_up_to)
    widest["quadrature"] = QUADRATURE_MAX_WIDTH if config.quadrature_datasets else 0
    return [
        (sampler, width) for sampler in widest for width in sorted(config.widths) if width <= widest[sampler]
    ]


def expand_cells(config: Science) -> list[Cell]:
    """Study by study, so a cell that two studies share comes twice."""
    factors = {study: _factors(config, study) for study in config.sampled_studies}
    counts = {study: math.prod(map(len, lists)) for study, lists in factors.items()}
    count = sum(counts.values())
    fits = sum(cells * _datasets(config.for_study(study), study) for study, cells in counts.items())
    if count > MAX_CELLS or fits > MAX_FITS:
        raise WidthwiseError(
            f"config: generators x activations x variances x widths x samplers is {count:,} cells, and x "
            f"datasets {fits:,} fits; the limits are {MAX_CELLS:,} and {MAX_FITS:,}. "
            "Shorten a list or lower datasets, or split the sweep into runs that share the results folder."
        )
    return [
        cell for study, lists in factors.items() for cell in _cells(config.for_study(study), study, lists)
    ]


def distinct_cells(config: Science) -> list[Cell]:
    """Each once, with the most datasets that any study wants of it."""
    cells: dict[Cell, Cell] = {}
    for cell in expand_cells(config):
        if cell not in cells or cell.datasets > cells[cell].datasets:
            cells[cell] = cell
    return list(cells.values())


def _datasets(own: Science, study: str) -> int:
    return own.real_data.splits if study == "real_data" else own.datasets


def _factors(config: Science, study: str) -> list[list[Any]]:
    own = config.for_study(study)
    real = study == "real_data"
    # Threshold 0 is every other one's control.
    thresholds = sorted({0.0, *getattr(own, study).thresholds}) if study.startswith("filtered") else [None]
    return [
        list(own.real_data.by_name) if real else expand_sources(own),
        own.activations,
        [None] if real else variance_pairs(own, own.weight_variances),
        sorted(own.depths),
        thresholds,
        sampled_widths(own),
    ]


def _cells(own: Science, study: str, factors: list[list[Any]]) -> Iterator[Cell]:
    for source, activation, variances, depth, threshold, (sampler, width) in product(*factors):
        network, datasets = Network(activation, width, depth=depth), _datasets(own, study)
        if study == "real_data":
            source = _table_source(own, source, network)
            network = replace(network, inputs=source.inputs)
        elif study == "filtered_data":
            source = replace(source, threshold=threshold)
        elif study == "filtered_networks":
            source = replace(source, threshold=0.0)
            network = replace(network, low_pass=LowPass(threshold, source.grid_points) if threshold else None)
        if (sampler == "collapsed" and not own.has_collapsed(network)) or (
            sampler == "quadrature" and depth > 1
        ):
            continue  # a cross-check that cannot be made
        if depth > 1 and network.size > MAX_PARAMETERS:
            raise WidthwiseError(
                f"config: width {width} at depth {depth} makes {network.size:,} weights, over the limit of "
                f"{MAX_PARAMETERS:,}; choose smaller widths or depths"
            )
        label = study
        if sampler == "quadrature":
            values, label, datasets = {}, "sampler_check", min(own.quadrature_datasets, datasets)
        else:
            values = getattr(own, sampler).model_dump()
        settings = SAMPLERS[sampler](**values)
        if study == "real_data":
            settings = within(
                own.real_data.minutes_a_fit, settings, network, source.train_rows, source.generator
            )
        keep = kept_per_chain(settings, own.draws_to_keep(width))
        prior = variances and Prior(variances[0], variances[1], own.data.noise_sd)
        yield Cell(source, network, prior, sampler, settings, keep, METHOD_VERSIONS[sampler], label, datasets)


def _table_source(config: Science, name: str, network: Network) -> TableSource:
    facts, real = BENCHMARKS[name].facts if name in BENCHMARKS else config.table_facts[name], config.real_data
    return TableSource(
        name,
        *facts,
        network.activation,
        network.depth,
        real.select_by,
        real.input_scaling,
        config.seed,
        METHOD_VERSIONS["splits"],
    )
