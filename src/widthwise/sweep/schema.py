"""What a config may hold, and each study's view of it."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from widthwise.data.benchmarks import TableFacts
from widthwise.models.network import Network
from widthwise.samplers.settings import why_not_collapsed
from widthwise.sweep.fields import (
    MAX_WIDTH,
    REMEDIES,
    Activations,
    Count,
    Generators,
    KeptDraws,
    Name,
    Positive,
    Samplers,
    Values,
    Whole,
    Widths,
    one_of,
    rule,
    whole,
)
from widthwise.sweep.sections import (
    Collapsed,
    Data,
    DataLikelihood,
    Filtered,
    GpCorrespondence,
    Nuts,
    RealData,
    Sampled,
    Section,
    Slurm,
    Spectra,
    Subset,
)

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


class Science(Section):
    """The part of a config that decides the results. Keys with defaults may be missing from config.yaml."""

    seed: Whole = whole(0, 2**32)
    datasets: Whole = whole(1, 100_000)
    generators: Generators = rule(REMEDIES["generators"])
    data: Data
    activations: Activations = rule(REMEDIES["activations"])
    weight_variances: Values[Positive] = rule(REMEDIES["weight_variances"])
    bias_variances: Values[Positive] | Literal["tied"] = rule(
        "give `tied` or a list of variances, each a number above 0"
    )
    widths: Widths = rule(REMEDIES["widths"])
    depths: Values[Annotated[Count, Field(le=MAX_DEPTH)]] = rule(
        f"give a list of numbers of hidden layers, each from 1 to {MAX_DEPTH}", default=[1]
    )
    samplers: Samplers = rule(REMEDIES["samplers"])
    cross_check_up_to: Whole = whole(0, MAX_WIDTH)
    quadrature_datasets: Whole = whole(0, 100_000)
    nuts: Nuts
    collapsed: Collapsed
    keep_draws: KeptDraws = rule(REMEDIES["keep_draws"])

    studies: Values[Annotated[str, one_of(STUDIES)]] = rule(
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
    table_facts: dict[str, TableFacts] = Field(default_factory=dict)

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
        own = {key: value for key, value in getattr(self, study) if key in REMEDIES and value is not None}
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
    results: str = rule("give a folder's path, without braces", pattern=r"^[^{}\n]+$")
    name: Name = rule("give a folder name of letters, digits, dots, dashes and underscores, or null")
    device: Literal["gpu", "cpu", "auto"] = rule("choose from gpu, cpu, auto")
    block_size: Count | Literal["auto"] = rule("give `auto` or a whole number of at least 1")
    checkpoint_seconds: Positive = rule("give a number of seconds above 0")
    slurm: Slurm

    @model_validator(mode="after")
    def _name_is_free(self) -> "Config":
        if self.name in ("store", "benchmarks"):
            raise ValueError(f"name is {self.name!r}, a folder that results already uses; choose another")
        return self
