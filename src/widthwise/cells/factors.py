"""Every factor of a sweep, and the columns that name a cell. To add a factor, list it in `ADDED`."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from widthwise.cells.cell import Cell
from widthwise.cells.factor import Factor
from widthwise.cells.sources import MAX_INPUTS, MAX_POINTS, SOURCE_COLUMNS, Source
from widthwise.fields import Count, Positive, Values, one_of
from widthwise.models.activations import ACTIVATIONS, activation_named
from widthwise.models.likelihoods import GaussianNoise
from widthwise.models.model import INFER
from widthwise.models.network import MAX_DEPTH, MAX_WIDTH
from widthwise.models.priors import NETWORK_PRIORS, PRIORS, GaussianPrior


class _Activations(Factor):
    def applied(self, cell: Cell, level: str) -> Cell:
        network = replace(cell.network, activation=level, plugin=activation_named(level).fingerprint)
        return replace(cell, network=network)


class _Variances(Factor):
    def levels(self, config: Any, cell: Cell) -> list[Any]:
        if cell.prior is None:
            return [None]
        if cell.infers:  # the earlier factor has made that choice for all three
            return [None]
        tied = getattr(config, self.key) == "tied"
        return [WEIGHT_VARIANCE.level_of(cell)] if tied else super().levels(config, cell)

    def applied(self, cell: Cell, level: Any) -> Cell:
        return cell.inferring_all() if level == INFER else super().applied(cell, level)


class _OfSyntheticData(Factor):
    """A level sets the generator's field, and whatever in the model must agree with it."""

    def levels(self, config: Any, cell: Cell) -> list[Any]:
        return super().levels(config, cell) if getattr(config, self.key) else [None]

    def applied(self, cell: Cell, level: Any) -> Cell:
        if level is None:
            return cell
        cell = super().applied(cell, level)
        assert isinstance(cell.source, Source)
        likelihood = cell.likelihood if cell.infers else GaussianNoise(cell.source.noise_sd)
        return replace(cell, network=replace(cell.network, inputs=cell.source.inputs), likelihood=likelihood)


class _Priors(Factor):
    """A prior that has the paper's variances takes their values. Any other infers all, and the noise."""

    def level_of(self, cell: Cell) -> str:
        return cell.model.prior.name

    def applied(self, cell: Cell, level: str) -> Cell:
        if level == GaussianPrior.name:
            return cell
        if cell.prior and issubclass(PRIORS[level], GaussianPrior):
            return replace(cell, prior=PRIORS[level](**cell.prior.hyperparameters))
        return replace(cell.inferring_all(), prior=PRIORS[level].inferring_all())


ACTIVATION = _Activations(
    "activations",
    "activation",
    "network.activation",
    Values[Annotated[str, one_of(ACTIVATIONS)]],
    "give a list, as in [erf, relu]",
)
WEIGHT_VARIANCE = _Variances(
    "weight_variances",
    "weight_variance",
    "prior.weight_variance",
    Values[Positive | Literal["infer"]],
    "give a list of variances, each a number above 0 or `infer`",
)
BIAS_VARIANCE = _Variances(
    "bias_variances",
    "bias_variance",
    "prior.bias_variance",
    Values[Positive] | Literal["tied"],
    "give `tied` or a list of variances, each a number above 0",
)
WIDTH = Factor(
    "widths",
    "width",
    "network.width",
    Values[Annotated[Count, Field(le=MAX_WIDTH)]],
    f"give a list of widths, each a whole number from 1 to {MAX_WIDTH:,}",
    ascending=True,
)
DEPTH = Factor(
    "depths",
    "depth",
    "network.depth",
    Values[Annotated[Count, Field(le=MAX_DEPTH)]],
    f"give a list of numbers of hidden layers, each from 1 to {MAX_DEPTH}",
    default=[1],
    ascending=True,
)
TRAIN_POINTS = _OfSyntheticData(
    "train_points",
    "train_points",
    "source.train_points",
    Values[Annotated[Count, Field(le=MAX_POINTS)]],
    f"give a list of whole numbers from 1 to {MAX_POINTS:,}",
    default=None,
    ascending=True,
)
NOISE_SD = _OfSyntheticData(
    "noise_sds",
    "noise_sd",
    "source.noise_sd",
    Values[Positive],
    "give a list of standard deviations, each a number above 0",
    default=None,
)
INPUTS = _OfSyntheticData(
    "inputs",
    "inputs",
    "source.inputs",
    Values[Annotated[Count, Field(le=MAX_INPUTS)]],
    f"give a list of numbers of inputs, each from 1 to {MAX_INPUTS}",
    default=None,
    ascending=True,
)
PRIOR = _Priors(
    "priors",
    "prior",
    "prior.name",
    Values[Annotated[str, one_of(NETWORK_PRIORS)]],
    f"give a list from {', '.join(NETWORK_PRIORS)}",
    default=[GaussianPrior.name],
)
# Few figures or claims are written with these in mind. So each of their levels gets figure files and cases of
# its own.
ADDED: list[Factor] = [TRAIN_POINTS, NOISE_SD, INPUTS, PRIOR]
FACTORS = [ACTIVATION, WEIGHT_VARIANCE, BIAS_VARIANCE, WIDTH, DEPTH, *ADDED]

PRIOR_COLUMNS = [factor.column for factor in (ACTIVATION, WEIGHT_VARIANCE, BIAS_VARIANCE)]
ADDED_COLUMNS = [factor.column for factor in ADDED]
CELL_COLUMNS = ["study", *SOURCE_COLUMNS, *(factor.column for factor in FACTORS), "threshold", "sampler"]


def columns_of(cell: Cell) -> dict[str, Any]:
    """Returns how the tables name this cell."""
    levels = {factor.column: factor.level_of(cell) for factor in FACTORS}
    named = {"study": cell.study, **cell.source.columns, **levels}
    return named | {"threshold": cell.threshold, "sampler": cell.sampler}
