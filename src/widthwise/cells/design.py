"""The part of a config that says what is fitted and how, and its expansion into cells."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, create_model

from widthwise.cells.cell import Cell
from widthwise.cells.factors import FACTORS, WIDTH
from widthwise.cells.identity import DATASETS_VERSION
from widthwise.cells.sources import MAX_POINTS, AnySource, Source
from widthwise.data.generators import GENERATORS
from widthwise.errors import WidthwiseError
from widthwise.fields import Count, OrNull, Positive, Section, Values, Whole, one_of, rule, whole
from widthwise.models.likelihoods import GaussianNoise
from widthwise.models.model import INFER
from widthwise.models.network import MAX_WEIGHTS, Network
from widthwise.models.priors import GaussianPrior
from widthwise.samplers.registry import PAPERS, SAMPLERS, best_for
from widthwise.samplers.sampler import Check

_LISTABLE = [name for name, sampler in SAMPLERS.items() if not sampler.only_checks]
# The keys that a study's section may set for itself, each with its annotation and its remedy.
_SHARED: dict[str, tuple[Any, str]] = {
    "generators": (
        Annotated[dict[Annotated[str, one_of(GENERATORS)], Values[Positive]], Field(min_length=1)],
        "give each generator a list of numbers above 0, as in {rbf: [0.5, 1]}",
    ),
    "datasets": (Annotated[Count, Field(le=100_000)], "give a whole number from 1 to 100,000"),
    **{factor.key: (factor.levels_type, factor.remedy) for factor in FACTORS},
    "samplers": (Values[Annotated[str, one_of(_LISTABLE)]], f"give a list from {', '.join(_LISTABLE)}"),
    "keep_draws": (
        Count | Literal["all"] | dict[Count, Count],
        "give a whole number of at least 1, `all`, or a mapping from widths to such numbers",
    ),
}


class Data(Section):
    train_points: Whole = whole(1, MAX_POINTS)
    test_points: Whole = whole(1, MAX_POINTS)
    grid_points: Whole = whole(2, MAX_POINTS)
    noise_sd: Positive = rule("a standard deviation is a number above 0")


class Design(Section):
    """The config as cells and studies see it. `design_keys` adds those of the factors and the samplers."""

    seed: Whole = whole(0, 2**32)
    data: Data

    if TYPE_CHECKING:

        def __getattr__(self, key: str) -> Any: ...

    def variance_pairs(self, weight_variances: Iterable[Any]) -> list[tuple[Any, Any]]:
        return [
            (weight, bias)
            for weight in weight_variances
            for bias in (
                [weight] if self.bias_variances == "tied" or weight == INFER else self.bias_variances
            )
        ]

    @property
    def variances(self) -> list[tuple[Any, Any]]:
        """The networks' pairs of variances, from the largest to the smallest, and then any `infer`."""
        pairs = self.variance_pairs(self.weight_variances if GaussianPrior.name in self.priors else [INFER])
        return sorted((pair for pair in pairs if INFER not in pair), reverse=True) + [
            p for p in pairs if INFER in p
        ]

    def sources(self) -> list[Source]:
        shared = self.data.model_dump() | {"seed": self.seed, "method_version": DATASETS_VERSION}
        sources = []
        for name, parameters in self.generators.items():
            kind = GENERATORS[name]
            for value, bias in (
                self.variance_pairs(parameters) if kind.limit_of else product(parameters, [None])
            ):
                if kind.counts_up_to and value not in range(1, kind.counts_up_to + 1):
                    raise WidthwiseError(
                        f"config: generators.{name} holds {value:g}; give its {kind.parameter} as whole "
                        f"numbers from 1 to {kind.counts_up_to:,}"
                    )
                sources.append(Source(name, value, bias, **shared, plugin=kind.fingerprint(value)))
        return sources

    def draws_to_keep(self, width: int) -> int | str:
        if not isinstance(self.keep_draws, dict):
            return self.keep_draws
        if not (applicable := [smallest for smallest in self.keep_draws if smallest <= width]):
            raise WidthwiseError(f"config: keep_draws has no entry for width {width}; add one, as in 1: 1000")
        return self.keep_draws[max(applicable)]


def design_keys() -> dict[str, Any]:
    """Returns the config's fields that come from the factors and the samplers, for Pydantic."""
    keys = {key: (annotation, rule(remedy)) for key, (annotation, remedy) in _SHARED.items()}
    for factor in FACTORS:
        if factor.optional:
            annotation = OrNull[factor.levels_type] if factor.default is None else factor.levels_type  # type: ignore[misc,name-defined]
            keys[factor.key] = (annotation, rule(factor.remedy, default=factor.default))
    for sampler in SAMPLERS.values():
        keys |= sampler.sweep_keys
        if fields := sampler.settings.model_fields.values():
            required = any(field.is_required() for field in fields)
            keys[sampler.name] = (sampler.settings, ... if required else sampler.settings.model_construct())
    return keys


def overriding(*keys: str) -> Any:
    """Returns a base for a study's section, in which each of these keys may replace the main sweep's."""
    fields: dict[str, Any] = {}
    for key in keys:
        annotation, remedy = _SHARED[key]
        fields[key] = (OrNull[annotation], rule(f"{remedy}, or null for the main sweep's", default=None))  # type: ignore[misc,valid-type]
    return create_model("Overrides", __base__=Section, **fields)


def overrides_in(section: Section) -> dict[str, Any]:
    return {key: value for key, value in section if key in _SHARED and value is not None}


def draft(design: Design, source: AnySource) -> Cell:
    """Returns a cell of this source for the factors to fill in."""
    cell = Cell(source, Network("", 1, source.inputs), None, None, "", None, 0, 0)
    if isinstance(source, Source):
        return replace(cell, prior=GaussianPrior(1, 1), likelihood=GaussianNoise(design.data.noise_sd))
    return cell


def crossed(design: Design, cell: Cell) -> Iterator[Cell]:
    """Yields a draft at every combination of the factors but width, which goes with the sampler."""

    def cross(cell: Cell, factors: list[Any]) -> Iterator[Cell]:
        if not factors:
            yield cell
            return
        for level in factors[0].levels(design, cell):
            yield from cross(factors[0].applied(cell, level), factors[1:])

    seen = set()  # a prior that infers its variances is the same at each listed one
    for each in cross(cell, [factor for factor in FACTORS if factor is not WIDTH]):
        if each not in seen:
            seen.add(each)
            yield each


def sampled(design: Design, model: Cell, checks: dict[str, Check], samplers_key: str) -> Iterator[Cell]:
    """Yields the draft at each width under each listed sampler, and then under each one that checks them."""
    listed, rows = design.samplers, model.source.train_rows
    if model.infers:  # a sampler that cannot infer is passed over, and one that can is found if need be
        checks = {name: check for name, check in checks.items() if SAMPLERS[name].can_infer}
        # The sampler is part of a fit's name, and stored deep fits have the paper's.
        found = PAPERS if model.network.depth > 1 else best_for([model.model], rows)
        listed = [name for name in listed if SAMPLERS[name].can_infer] or [found.name]
    for name in dict.fromkeys([*listed, *checks]):
        sampler, check = SAMPLERS[name], None if name in listed else checks[name]
        settings = getattr(design, name, None) or sampler.settings.model_construct()
        for width in WIDTH.levels(design, model):
            network = replace(model.network, width=width)
            wanted = replace(model.model, network=network)
            reason = sampler.why_not(wanted, rows)
            if check and (width > check.up_to_width or reason):
                continue
            if reason:
                raise WidthwiseError(
                    f"config: {reason}; set {samplers_key} to [{best_for([wanted], rows).name}]"
                )
            if network.depth > 1 and network.size > MAX_WEIGHTS:
                raise WidthwiseError(
                    f"config: width {width} at depth {network.depth} makes {network.size:,} weights, "
                    f"over the limit of {MAX_WEIGHTS:,}; choose smaller widths or depths"
                )
            yield replace(
                model,
                network=network,
                sampler=name,
                settings=settings,
                keep=sampler.kept_per_chain(settings, design.draws_to_keep(width)),
                method_version=sampler.method_version,
            )
