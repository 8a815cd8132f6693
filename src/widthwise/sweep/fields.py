"""The kinds of value in a config. Each description is the remedy shown when its key is wrong."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from widthwise.data.generators import GENERATORS
from widthwise.errors import suggest
from widthwise.models.activations import ACTIVATIONS

MAX_WIDTH = 10_000

T = TypeVar("T")


def not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number")
    return value


def _none_from_text(value: Any) -> Any:
    # Snakemake hands over nested --config values as text.
    return None if value in ("null", "None", "") else value


def distinct(values: list[T]) -> list[T]:
    if not values:
        raise ValueError("list at least one value")
    if len(set(values)) < len(values):
        raise ValueError("list each value once")
    return values


def one_of(known: Any) -> AfterValidator:
    def check(name: str) -> str:
        if name not in known:
            raise ValueError(suggest(name, known))
        return name

    return AfterValidator(check)


Whole = Annotated[int, BeforeValidator(not_boolean)]
Count = Annotated[Whole, Field(ge=1)]
Positive = Annotated[float, BeforeValidator(not_boolean), Field(gt=0, allow_inf_nan=False)]
Values = Annotated[list[T], AfterValidator(distinct)]
Name = Annotated[Annotated[str, Field(pattern=r"^\w[\w.,-]*$")] | None, BeforeValidator(_none_from_text)]
Generators = Annotated[dict[Annotated[str, one_of(GENERATORS)], Values[Positive]], Field(min_length=1)]
Activations = Values[Annotated[str, one_of(ACTIVATIONS)]]
Widths = Values[Annotated[Count, Field(le=MAX_WIDTH)]]
Samplers = Values[Annotated[str, one_of(("nuts", "collapsed"))]]
KeptDraws = Count | Literal["all"] | dict[Count, Count]
# Null in a study's section takes the main sweep's value.
OrNull = Annotated[T | None, BeforeValidator(_none_from_text)]

REMEDIES = {
    "generators": "give each generator a list of numbers above 0, as in {rbf: [0.5, 1]}",
    "activations": "give a list, as in [erf, relu]",
    "weight_variances": "give a list of variances, each a number above 0",
    "widths": f"give a list of widths, each a whole number from 1 to {MAX_WIDTH:,}",
    "samplers": "give a list, as in [nuts]",
    "keep_draws": "give a whole number of at least 1, `all`, or a mapping from widths to such numbers",
    "datasets": "give a whole number of at least 1",
}


def inherited(key: str) -> Any:
    return Field(description=f"{REMEDIES[key]}, or null for the main sweep's", default=None)


def rule(remedy: str, **limits: Any) -> Any:
    return Field(description=remedy, **limits)


def whole(low: int, high: int, **default: int) -> Any:
    return rule(f"give a whole number from {low:,} to {high:,}", ge=low, le=high, **default)
