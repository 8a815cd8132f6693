"""What a config may hold. Each description is the remedy shown when its key is wrong."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from widthwise.data.benchmarks import BENCHMARKS, TableFacts
from widthwise.data.generators import GENERATORS
from widthwise.errors import suggest
from widthwise.models.activations import ACTIVATIONS
from widthwise.models.network import Network
from widthwise.samplers.settings import why_not_collapsed

MAX_WIDTH = 10_000
MAX_DEPTH = 10
MAX_PARAMETERS = 250_000
STUDIES = (
    "widths",
    "data_likelihood",
    "spectra",
    "filtered_networks",
    "filtered_data",
    "mismatch",
    "wide",
    "real_data",
    "gp_correspondence",
)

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
Generators = Annotated[dict[Annotated[str, _one_of(GENERATORS)], Values[Positive]], Field(min_length=1)]
Activations = Values[Annotated[str, _one_of(ACTIVATIONS)]]
Widths = Values[Annotated[Count, Field(le=MAX_WIDTH)]]
Samplers = Values[Annotated[str, _one_of(("nuts", "collapsed"))]]
KeptDraws = Count | Literal["all"] | dict[Count, Count]
# Null in a study's section takes the main sweep's value.
OrNull = Annotated[T | None, BeforeValidator(_none_from_text)]

_REMEDIES = {
    "generators": "give each generator a list of numbers above 0, as in {rbf: [0.5, 1]}",
    "activations": "give a list, as in [erf, relu]",
    "weight_variances": "give a list of variances, each a number above 0",
    "widths": f"give a list of widths, each a whole number from 1 to {MAX_WIDTH:,}",
    "samplers": "give a list, as in [nuts]",
    "keep_draws": "give a whole number of at least 1, `all`, or a mapping from widths to such numbers",
    "datasets": "give a whole number of at least 1",
}


def _inherited(key: str) -> Any:
    return Field(description=f"{_REMEDIES[key]}, or null for the main sweep's", default=None)


def _rule(remedy: str, **limits: Any) -> Any:
    return Field(description=remedy, **limits)


def _whole(low: int, high: int, **default: int) -> Any:
    return _rule(f"give a whole number from {low:,} to {high:,}", ge=low, le=high, **default)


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


class Networks(Section):
    activations: OrNull[Activations] = _inherited("activations")
    widths: OrNull[Widths] = _inherited("widths")


class Sampled(Section):
    samplers: OrNull[Samplers] = _inherited("samplers")
    keep_draws: OrNull[KeptDraws] = _inherited("keep_draws")


class Priors(Networks):
    weight_variances: OrNull[Values[Positive]] = _inherited("weight_variances")


class DataLikelihood(Priors):
    generators: OrNull[Generators] = _inherited("generators")
    draws: Whole = _whole(1000, 200_000, default=20_000)


class Subset(Priors, Sampled):
    generators: OrNull[Generators] = _inherited("generators")
    datasets: OrNull[Count] = _inherited("datasets")


class Spectra(Subset):
    draws: Whole = _whole(1000, 1_000_000, default=20_000)


class Filtered(Subset):
    thresholds: Values[Annotated[float, BeforeValidator(_not_boolean), Field(ge=0, lt=1)]] = _rule(
        "give a list of shares of the frequencies to remove, each from 0 to below 1", default=[0.0, 0.93]
    )


class GpCorrespondence(Priors):
    draws: Whole = _whole(1000, 200_000, default=10_000)
    inputs: list[Annotated[float, Field(allow_inf_nan=False)]] = _rule(
        "give two different numbers", default=[-1.0, 2.0], min_length=2, max_length=2
    )

    @model_validator(mode="after")
    def _inputs_differ(self) -> "GpCorrespondence":
        _distinct(self.inputs)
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
        return _one_of(BENCHMARKS).func(entry)  # type: ignore[call-arg]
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
    tables: list[Annotated[str | OwnTable, BeforeValidator(_table_entry)]] = _rule(
        "give a list of names, or of entries such as {name: houses, file: houses.csv, target: price}",
        default=list(BENCHMARKS),
        min_length=1,
    )
    splits: Whole = _whole(1, 100, default=5)
    select_by: Literal["mse", "nll"] = _rule("choose from mse, nll", default="mse")
    input_scaling: Literal["none", "fan_in"] = _rule("choose from none, fan_in", default="none")
    minutes_a_fit: OrNull[Positive] = _rule("give a number of minutes above 0, or null", default=None)

    @property
    def by_name(self) -> dict[str, str | OwnTable]:
        return {table if isinstance(table, str) else table.name: table for table in self.tables}

    @model_validator(mode="after")
    def _names_differ(self) -> "RealData":
        if len(self.by_name) < len(self.tables):
            raise ValueError("give each table its own name")
        return self


class Science(Section):
    """The part of a config that decides the results. Keys with defaults may be missing from config.yaml."""

    seed: Whole = _whole(0, 2**32)
    datasets: Whole = _whole(1, 100_000)
    generators: Generators = _rule(_REMEDIES["generators"])
    data: Data
    activations: Activations = _rule(_REMEDIES["activations"])
    weight_variances: Values[Positive] = _rule(_REMEDIES["weight_variances"])
    bias_variances: Values[Positive] | Literal["tied"] = _rule(
        "give `tied` or a list of variances, each a number above 0"
    )
    widths: Widths = _rule(_REMEDIES["widths"])
    depths: Values[Annotated[Count, Field(le=MAX_DEPTH)]] = _rule(
        f"give a list of numbers of hidden layers, each from 1 to {MAX_DEPTH}", default=[1]
    )
    samplers: Samplers = _rule(_REMEDIES["samplers"])
    cross_check_up_to: Whole = _whole(0, MAX_WIDTH)
    quadrature_datasets: Whole = _whole(0, 100_000)
    nuts: Nuts
    collapsed: Collapsed
    keep_draws: KeptDraws = _rule(_REMEDIES["keep_draws"])

    studies: Values[Annotated[str, _one_of(STUDIES)]] = _rule(
        f"give `all` or a list from {', '.join(STUDIES)}", default=["widths"]
    )
    data_likelihood: DataLikelihood = DataLikelihood()
    spectra: Spectra = Spectra()
    filtered_networks: Filtered = Filtered()
    filtered_data: Filtered = Filtered()
    wide: Subset = Subset(widths=[10, 50, 200, 1000, 5000], samplers=["collapsed"], keep_draws=150)
    real_data: RealData = RealData()
    gp_correspondence: GpCorrespondence = GpCorrespondence()
    # Of the user's own tables. The loader reads them and fills this in.
    table_facts: dict[str, TableFacts] = {}

    @model_validator(mode="after")
    def _studies_can_be_sampled(self) -> "Science":
        for study in self.sampled_studies:
            own = self.for_study(study)
            if isinstance(own.keep_draws, dict) and min(own.keep_draws, default=MAX_WIDTH + 1) > min(
                own.widths
            ):
                raise ValueError(
                    f"keep_draws has no entry for width {min(own.widths)}; add one, as in 1: 1000"
                )
            for activation in own.activations if "collapsed" in own.samplers else ():
                if reason := why_not_collapsed(activation, max(own.depths)):
                    where = "samplers" if study == "widths" else f"{study}.samplers"
                    raise ValueError(f"{reason}; set {where} to [nuts]")
        return self

    @property
    def sampled_studies(self) -> list[str]:
        """Those with fits of their own. `mismatch` is drawn from the main sweep's."""
        wanted = {*self.studies, *["widths"] * ("mismatch" in self.studies)}
        return [
            s for s in STUDIES if s in wanted and (s == "widths" or isinstance(getattr(self, s, 0), Sampled))
        ]

    def for_study(self, study: str) -> "Science":
        """This config, with the study's own factors in place of the main sweep's."""
        if study not in Science.model_fields or study == "widths":
            return self
        own = {key: value for key, value in getattr(self, study) if key in _REMEDIES and value is not None}
        own["datasets"] = min(own.get("datasets", self.datasets), self.datasets)
        # Real data have too many rows for the cross-check, and the other studies are of one hidden layer.
        own |= {"cross_check_up_to": 0} if study == "real_data" else {"depths": [1]}
        return self.model_copy(update=own | {"quadrature_datasets": 0})

    def has_collapsed(self, network: Network) -> bool:
        asked = "collapsed" in self.samplers or network.width <= self.cross_check_up_to
        return asked and not why_not_collapsed(network.activation, network.depth)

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
