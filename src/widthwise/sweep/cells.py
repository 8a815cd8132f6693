"""A config's factors, multiplied out into cells: one model and sampler on one generator's datasets."""

import math
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

from widthwise.data.generators import GENERATORS
from widthwise.errors import WidthwiseError
from widthwise.hashing import digest, seed_for
from widthwise.models.network import Network, Prior
from widthwise.samplers.settings import QUADRATURE_MAX_WIDTH, SAMPLERS, Settings, kept_per_chain
from widthwise.sweep.schema import Science

# Part of every stored file's name. Raise one only when a change makes its stored results wrong:
# everything made by the old version is then made again. Editing code alone never resamples.
METHOD_VERSIONS = {"datasets": 1, "nuts": 1, "collapsed": 1, "quadrature": 1}

MAX_CELLS = 5_000
MAX_FITS = 2_000_000


@dataclass(frozen=True)
class Source:
    """A generator, with all else that decides its datasets."""

    generator: str
    parameter: float
    bias_variance: float | None
    train_points: int
    test_points: int
    grid_points: int
    noise_sd: float
    seed: int
    method_version: int

    @cached_property
    def name(self) -> str:
        return f"{self.label}_{digest(asdict(self))[:12]}"

    @property
    def label(self) -> str:
        tied = self.bias_variance in (None, self.parameter)
        return f"{self.generator}{self.parameter:g}" + ("" if tied else f"b{self.bias_variance:g}")

    def dataset_seed(self, dataset: int) -> int:
        return seed_for("dataset", self.seed, self.generator, self.parameter, self.bias_variance, dataset)


@dataclass(frozen=True)
class Cell:
    source: Source
    network: Network
    prior: Prior
    sampler: str
    settings: Settings
    keep: int  # draws a chain
    method_version: int
    # What a run wants of the cell. These are no part of its identity.
    study: str = field(default="widths", compare=False)
    datasets: int = field(default=0, compare=False)

    def to_json(self) -> dict[str, Any]:
        values = asdict(self) | {"prior": self.prior._asdict()}
        return {key: value for key, value in values.items() if key not in ("study", "datasets")}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Cell":
        parts: dict[str, Any] = {
            "source": Source(**values["source"]),
            "network": Network(**values["network"]),
            "prior": Prior(**values["prior"]),
            "settings": SAMPLERS[values["sampler"]](**values["settings"]),
        }
        return cls(**values | parts)

    @cached_property
    def name(self) -> str:
        weight, bias, _ = self.prior
        model = f"{self.network.activation}{weight:g}" + ("" if bias == weight else f"b{bias:g}")
        unique = digest(self.to_json())[:12]
        return f"{self.source.label}_{model}_w{self.network.width}_{self.sampler}_{unique}"

    def fit_seed(self, dataset: int) -> int:
        return seed_for(
            "fit", self.source.dataset_seed(dataset), asdict(self.network), self.prior, self.sampler
        )

    @property
    def columns(self) -> dict[str, Any]:
        """How the tables name this cell."""
        return {
            "study": self.study,
            "generator": self.source.generator,
            "generator_param": self.source.parameter,
            "generator_bias_variance": self.source.bias_variance,
            "activation": self.network.activation,
            "weight_variance": self.prior.weight_variance,
            "bias_variance": self.prior.bias_variance,
            "width": self.network.width,
            "depth": self.network.depth,
            "threshold": 0.0,
            "sampler": self.sampler,
        }

    @property
    def can_use_gpu(self) -> bool:
        return self.sampler == "nuts"

    @property
    def matched(self) -> bool:
        """Whether the data come from this network's own infinite-width limit."""
        source = self.source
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
    factors: list[Any] = [
        expand_sources(config),
        config.activations,
        variance_pairs(config, config.weight_variances),
        sampled_widths(config),
    ]
    count = math.prod(len(factor) for factor in factors)
    if count > MAX_CELLS or count * config.datasets > MAX_FITS:
        raise WidthwiseError(
            f"config: generators x activations x variances x widths x samplers is {count:,} cells, and x "
            f"datasets {count * config.datasets:,} fits; the limits are {MAX_CELLS:,} and {MAX_FITS:,}. "
            "Shorten a list or lower datasets, or split the sweep into runs that share the results folder."
        )
    cells = []
    for source, activation, variances, (sampler, width) in product(*factors):
        if sampler == "quadrature":
            values, study, datasets = {}, "sampler_check", min(config.quadrature_datasets, config.datasets)
        else:
            values, study, datasets = getattr(config, sampler).model_dump(), "widths", config.datasets
        settings = SAMPLERS[sampler](**values)
        keep = kept_per_chain(settings, config.draws_to_keep(width))
        prior = Prior(variances[0], variances[1], config.data.noise_sd)
        network = Network(activation, width)
        cells.append(
            Cell(source, network, prior, sampler, settings, keep, METHOD_VERSIONS[sampler], study, datasets)
        )
    return cells
