"""What a config may hold. Each description is the remedy shown when its key is wrong."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from widthwise.data.generators import GENERATORS
from widthwise.errors import suggest
from widthwise.models.activations import ACTIVATIONS

MAX_WIDTH = 10_000

T = TypeVar("T")


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number")
    return value


def _none_from_text(value: Any) -> Any:
    # Snakemake hands over nested --config values as text.
    return None if value in ("null", "None", "") else value


def _distinct(values: list[T]) -> list[T]:
    if not values:
        raise ValueError("list at least one value")
    if len(set(values)) < len(values):
        raise ValueError("list each value once")
    return values


def _one_of(known: Any) -> AfterValidator:
    def check(name: str) -> str:
        if name not in known:
            raise ValueError(suggest(name, known))
        return name

    return AfterValidator(check)


Whole = Annotated[int, BeforeValidator(_not_boolean)]
Count = Annotated[Whole, Field(ge=1)]
Positive = Annotated[float, BeforeValidator(_not_boolean), Field(gt=0, allow_inf_nan=False)]
Values = Annotated[list[T], AfterValidator(_distinct)]
Name = Annotated[Annotated[str, Field(pattern=r"^\w[\w.,-]*$")] | None, BeforeValidator(_none_from_text)]


def _rule(remedy: str, **limits: Any) -> Any:
    return Field(description=remedy, **limits)


def _whole(low: int, high: int) -> Any:
    return _rule(f"give a whole number from {low:,} to {high:,}", ge=low, le=high)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Data(Section):
    train_points: Whole = _whole(1, 1000)
    test_points: Whole = _whole(1, 1000)
    grid_points: Whole = _whole(2, 1000)
    noise_sd: Positive = _rule("a standard deviation is a number above 0")


class Nuts(Section):
    chains: Whole = _whole(2, 64)
    warmup: Whole = _whole(20, 1_000_000)
    draws: Whole = _whole(8, 1_000_000)
    thin: Whole = _whole(1, 1000)
    target_accept: Positive = _rule("give a number between 0 and 1", lt=1)
    max_tree_depth: Whole = _whole(1, 14)

    @model_validator(mode="after")
    def _enough_draws(self) -> "Nuts":
        if self.draws // self.thin < 8:
            raise ValueError("diagnostics need 8 thinned draws a chain, so raise draws or lower thin")
        return self


class Collapsed(Section):
    target_ess: Whole = _whole(400, 20_000)
    max_sweeps: Whole = _whole(200, 10_000_000)
    temper_up_to: Whole = _whole(0, MAX_WIDTH)
    log_evidence: bool = _rule("give true or false")


class Slurm(Section):
    account: Name = _rule("give the account's name, or null")
    partition: Name = _rule("give the partition's name, or null")
    gpu_partition: Name = _rule("give the partition's name, or null")
    gpu_type: Name = _rule("give a type that `sinfo -o %G` lists, or null")
    max_minutes: Whole = _whole(1, 100_000)


class Science(Section):
    """The part of a config that decides the results."""

    seed: Whole = _whole(0, 2**32)
    datasets: Whole = _whole(1, 100_000)
    generators: dict[Annotated[str, _one_of(GENERATORS)], Values[Positive]] = _rule(
        "give each generator a list of numbers above 0, as in {rbf: [0.5, 1]}", min_length=1
    )
    data: Data
    activations: Values[Annotated[str, _one_of(ACTIVATIONS)]] = _rule("give a list, as in [erf, relu]")
    weight_variances: Values[Positive] = _rule("give a list of variances, each a number above 0")
    bias_variances: Values[Positive] | Literal["tied"] = _rule(
        "give `tied` or a list of variances, each a number above 0"
    )
    widths: Values[Annotated[Count, Field(le=MAX_WIDTH)]] = _rule(
        f"give a list of widths, each a whole number from 1 to {MAX_WIDTH:,}"
    )
    samplers: Values[Annotated[str, _one_of(("nuts", "collapsed"))]] = _rule("give a list, as in [nuts]")
    cross_check_up_to: Whole = _whole(0, MAX_WIDTH)
    quadrature_datasets: Whole = _whole(0, 100_000)
    nuts: Nuts
    collapsed: Collapsed
    keep_draws: Count | Literal["all"] | dict[Count, Count] = _rule(
        "give a whole number of at least 1, `all`, or a mapping from widths to such numbers"
    )

    @model_validator(mode="after")
    def _draws_for_every_width(self) -> "Science":
        if isinstance(self.keep_draws, dict) and not any(w <= min(self.widths) for w in self.keep_draws):
            raise ValueError(f"keep_draws has no entry for width {min(self.widths)}; add one, as in 1: 1000")
        return self

    def draws_to_keep(self, width: int) -> int | str:
        if isinstance(self.keep_draws, dict):
            return self.keep_draws[max(smallest for smallest in self.keep_draws if smallest <= width)]
        return self.keep_draws

    def science(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(Science.model_fields))


class Config(Science):
    results: str = _rule("give a folder's path, without braces", pattern=r"^[^{}\n]+$")
    name: Name = _rule("give a folder name of letters, digits, dots, dashes and underscores, or null")
    device: Literal["gpu", "cpu", "auto"] = _rule("choose from gpu, cpu, auto")
    block_size: Count | Literal["auto"] = _rule("give `auto` or a whole number of at least 1")
    checkpoint_seconds: Positive = _rule("give a number of seconds above 0")
    slurm: Slurm

    @model_validator(mode="after")
    def _name_is_free(self) -> "Config":
        if self.name in ("store", "benchmarks"):
            raise ValueError(f"name is {self.name!r}, a folder that results already uses; choose another")
        return self
