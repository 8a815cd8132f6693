"""The config's sections: the data, the samplers, the cluster and each study."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from widthwise.data.benchmarks import BENCHMARKS
from widthwise.data.generators import GENERATORS
from widthwise.errors import suggest
from widthwise.sweep.fields import (
    MAX_WIDTH,
    Activations,
    Count,
    Generators,
    KeptDraws,
    Name,
    OrNull,
    Positive,
    Samplers,
    Values,
    Whole,
    Widths,
    distinct,
    inherited,
    not_boolean,
    one_of,
    rule,
    whole,
)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Data(Section):
    train_points: Whole = whole(1, 1000)
    test_points: Whole = whole(1, 1000)
    grid_points: Whole = whole(2, 1000)
    noise_sd: Positive = rule("a standard deviation is a number above 0")


class Nuts(Section):
    chains: Whole = whole(2, 64)
    warmup: Whole = whole(20, 1_000_000)
    draws: Whole = whole(8, 1_000_000)
    thin: Whole = whole(1, 1000)
    target_accept: Positive = rule("give a number between 0 and 1", lt=1)
    max_tree_depth: Whole = whole(1, 14)

    @model_validator(mode="after")
    def _enough_draws(self) -> "Nuts":
        if self.draws // self.thin < 8:
            raise ValueError("diagnostics need 8 thinned draws a chain, so raise draws or lower thin")
        return self


class Collapsed(Section):
    target_ess: Whole = whole(400, 20_000)
    max_sweeps: Whole = whole(200, 10_000_000)
    temper_up_to: Whole = whole(0, MAX_WIDTH)
    log_evidence: bool = rule("give true or false")


class Slurm(Section):
    account: Name = rule("give the account's name, or null")
    partition: Name = rule("give the partition's name, or null")
    gpu_partition: Name = rule("give the partition's name, or null")
    gpu_type: Name = rule("give a type that `sinfo -o %G` lists, or null")
    max_minutes: Whole = whole(1, 100_000)


class Networks(Section):
    activations: OrNull[Activations] = inherited("activations")
    widths: OrNull[Widths] = inherited("widths")


class Sampled(Section):
    samplers: OrNull[Samplers] = inherited("samplers")
    keep_draws: OrNull[KeptDraws] = inherited("keep_draws")


class Priors(Networks):
    weight_variances: OrNull[Values[Positive]] = inherited("weight_variances")


class DataLikelihood(Priors):
    generators: OrNull[Generators] = inherited("generators")
    draws: Whole = whole(1000, 200_000, default=20_000)


class Subset(Priors, Sampled):
    generators: OrNull[Generators] = inherited("generators")
    datasets: OrNull[Count] = inherited("datasets")


class Spectra(Subset):
    draws: Whole = whole(1000, 1_000_000, default=20_000)


class Filtered(Subset):
    thresholds: Values[Annotated[float, BeforeValidator(not_boolean), Field(ge=0, lt=1)]] = rule(
        "give a list of shares of the frequencies to remove, each from 0 to below 1", default=[0.0, 0.93]
    )


class GpCorrespondence(Priors):
    draws: Whole = whole(1000, 200_000, default=10_000)
    inputs: list[Annotated[float, Field(allow_inf_nan=False)]] = rule(
        "give two different numbers", default=[-1.0, 2.0], min_length=2, max_length=2
    )

    @model_validator(mode="after")
    def _inputs_differ(self) -> "GpCorrespondence":
        distinct(self.inputs)
        return self


class OwnTable(Section):
    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,39}$")
    file: str
    target: str
    drop: list[str] = []
    drop_missing: bool = False
    sheet: str | None = None
    decimal: Literal["point", "comma"] | None = None


def _table_entry(entry: Any) -> Any:
    """Checked here, since Pydantic would report on the wrong branch of the union."""
    if isinstance(entry, str):
        return one_of(BENCHMARKS).func(entry)  # type: ignore[call-arg]
    if not isinstance(entry, dict):
        return entry
    for key in entry.keys() - OwnTable.model_fields.keys():
        raise ValueError(f"{key} is not a known key; {suggest(str(key), OwnTable.model_fields)}")
    if entry.get("name") in (*GENERATORS, *BENCHMARKS):
        raise ValueError(f"the name {entry['name']} is taken; choose another")
    try:
        return OwnTable(**entry)
    except ValidationError as error:
        raise ValueError(
            f"mend its {error.errors()[0]['loc'][0]}, as in {{name: houses, file: houses.csv, target: price, "
            "drop: [id]}; a name is a letter, then letters, digits, dashes or underscores"
        ) from None


class RealData(Networks, Sampled):
    tables: list[Annotated[str | OwnTable, BeforeValidator(_table_entry)]] = rule(
        "give a list of names, or of entries such as {name: houses, file: houses.csv, target: price}",
        default=list(BENCHMARKS),
        min_length=1,
    )
    splits: Whole = whole(1, 100, default=5)
    select_by: Literal["mse", "nll"] = rule("choose from mse, nll", default="mse")
    input_scaling: Literal["none", "fan_in"] = rule("choose from none, fan_in", default="none")
    minutes_a_fit: OrNull[Positive] = rule("give a number of minutes above 0, or null", default=None)

    @property
    def by_name(self) -> dict[str, str | OwnTable]:
        return {table if isinstance(table, str) else table.name: table for table in self.tables}

    @model_validator(mode="after")
    def _names_differ(self) -> "RealData":
        if len(self.by_name) < len(self.tables):
            raise ValueError("give each table its own name")
        return self
