"""A cell is one model and one sampler on one source's datasets. A block is a range of a cell's fits."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from widthwise.cells import identity
from widthwise.cells.sources import AnySource, Source, source_from_json
from widthwise.cells.span import Span
from widthwise.data.generators import GENERATORS
from widthwise.models.likelihoods import GaussianNoise, Likelihood
from widthwise.models.model import INFER, Model
from widthwise.models.network import Network
from widthwise.models.priors import GaussianPrior, Prior
from widthwise.models.spectral import LowPass
from widthwise.samplers.registry import sampler_named
from widthwise.samplers.sampler import Sampler, Workload


@dataclass(frozen=True)
class Cell:
    source: AnySource
    network: Network
    # Both are None where each split of a table brings its own.
    prior: Prior | None
    likelihood: Likelihood | None
    sampler: str
    settings: Any  # the sampler's own
    keep: int  # the draws stored per chain
    method_version: int
    # These say what a run wants of the cell, and are no part of its identity.
    study: str = field(default="", compare=False)
    datasets: int = field(default=0, compare=False)

    def to_json(self) -> dict[str, Any]:
        settings = identity.named_settings(self)
        del settings["likelihood"]
        return settings | {"prior": identity.model_settings(self.prior, self.likelihood)}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Cell":
        low_pass = values["network"].get("low_pass")
        parts: dict[str, Any] = {
            "source": source_from_json(values["source"]),
            "network": Network(**values["network"] | {"low_pass": low_pass and LowPass(**low_pass)}),
            **identity.model_parts(values["prior"]),
            # A stored fit must open even if the limits on its settings have changed, so they are not checked.
            "settings": sampler_named(values["sampler"]).settings.model_construct(**values["settings"]),
        }
        return cls(**values | parts)

    @cached_property
    def name(self) -> str:
        """A label for people, and then the hash of all that decides the fits."""
        network, model = self.network, self.network.activation
        for name in identity.named_kinds(self.model.prior, self.model.likelihood).values():
            model += f"-{name}"
        if self.infers:
            model += "-infer"
        elif isinstance(self.prior, GaussianPrior):
            weight, bias = self.prior.weight_variance, self.prior.bias_variance
            model += f"{weight:g}" + ("" if bias == weight else f"b{bias:g}")
        model += f"t{network.low_pass.threshold:g}" if network.low_pass else ""
        shape = f"w{network.width}" + ("" if network.depth == 1 else f"d{network.depth}")
        return f"{self.source.label}_{model}_{shape}_{self.sampler}_{identity.suffix(self.to_json())}"

    def fit_seed(self, dataset: int) -> int:
        model = identity.model_settings(self.prior, self.likelihood)
        return identity.fit_seed(self.source.dataset_seed(dataset), self.network, model, self.sampler)

    @property
    def model(self) -> Model:
        """Where each split brings its own numbers, they are those of the paper's model, and 1 stands in."""
        return Model(self.network, self.prior or GaussianPrior(1, 1), self.likelihood or GaussianNoise(1))

    def inferring_all(self) -> "Cell":
        model = self.model.at(**dict.fromkeys(self.model.hyperparameters, INFER))
        return replace(self, prior=model.prior, likelihood=model.likelihood)

    @property
    def method(self) -> Sampler[Any]:
        """The record of its sampler."""
        return sampler_named(self.sampler)

    @property
    def infers(self) -> bool:
        return bool(self.model.inferred)

    @property
    def has_ladder(self) -> bool:
        """Whether its fits are scored against every rung. A fixed prior has the tuned NNGP as its control."""
        return self.infers or self.prior is None

    @property
    def workload(self) -> Workload:
        return Workload(self.network, self.source.train_rows, self.keep, self.infers)

    @property
    def threshold(self) -> float:
        """The share of frequencies removed from the data or from the network. No study filters both."""
        low_pass = self.network.low_pass
        return low_pass.threshold if low_pass else getattr(self.source, "threshold", None) or 0.0

    @property
    def matched(self) -> bool:
        """Whether the data come from this network's own infinite-width limit."""
        source = self.source
        if not (isinstance(source, Source) and self.prior) or self.network.depth > 1 or self.threshold:
            return False
        same_family = not source.plugin and GENERATORS[source.generator].limit_of == self.network.activation
        variances = GaussianPrior(source.parameter, source.bias_variance).hyperparameters
        return same_family and self.prior.hyperparameters == variances


@dataclass(frozen=True)
class Block:
    """The unit of a job and of a file."""

    cell: Cell
    span: Span
    # Those of the span that the run takes from this block. The store may hold more than a run asks for.
    datasets: tuple[int, ...]
