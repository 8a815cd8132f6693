"""Named hyperparameters, each of which is a number or is integrated over under a hyperprior."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from widthwise.errors import WidthwiseError

# In place of a number, this says that the model integrates over a hyperparameter under its usual hyperprior.
INFER = "infer"


@dataclass(frozen=True)
class LogNormal:
    """The logarithm of the hyperparameter is N(0, sd^2)."""

    sd: float

    def value_at(self, coordinate: Any, xp: Any = np) -> Any:
        """Takes the coordinate that is N(0, sd^2)."""
        return xp.exp(coordinate)

    def edge_reached(self, typical: float) -> str | None:
        """Returns "lower" or "upper" if a posterior about this value presses on that edge."""
        return _edge(typical, math.exp(-2.5 * self.sd), math.exp(2.5 * self.sd))


@dataclass(frozen=True)
class Normal:
    """Each entry of the hyperparameter is N(0, sd^2)."""

    sd: float

    def value_at(self, coordinate: Any, xp: Any = np) -> Any:
        return coordinate

    def edge_reached(self, typical: Any) -> None:
        return None


@dataclass(frozen=True)
class ShiftedLogNormal:
    """The hyperparameter is lowest + excess * exp(N(0, sd^2))."""

    sd: float
    lowest: float
    excess: float

    def value_at(self, coordinate: Any, xp: Any = np) -> Any:
        return self.lowest + self.excess * xp.exp(coordinate)

    def edge_reached(self, typical: Any) -> None:
        return None


@dataclass(frozen=True)
class LogUniform:
    """The logarithm of the hyperparameter is uniform between those of two limits.

    Under `tapers_below`, the hyperparameter itself is uniform instead, so the density of its logarithm falls
    away. Data that ask for such a value get it, and data that cannot tell are not drawn down there.
    """

    lowest: float
    highest: float
    tapers_below: float = 0.0

    @property
    def flat_from(self) -> float:
        return max(self.lowest, self.tapers_below)

    @property
    def span(self) -> float:
        """The integral of exp(`log_taper`), which normalises the density."""
        return math.log(self.highest / self.flat_from) + 1 - self.lowest / self.flat_from

    def log_taper(self, logs: Any, xp: Any = np) -> Any:
        """Returns the log density at these logarithms, less its value where it is flat."""
        return xp.minimum(logs - math.log(self.flat_from), 0) if self.tapers_below else 0 * logs

    def edge_reached(self, typical: float) -> str | None:
        return _edge(typical, 1.25 * self.lowest, self.highest / 1.25)


Hyperprior = LogNormal | Normal | ShiftedLogNormal | LogUniform
# Values of hyperparameters by name. The leading axes of each array run over draws or components.
Drawn = dict[str, np.ndarray]


@dataclass(frozen=True)
class ModelPart:
    """A prior or a likelihood. Each hyperparameter is a field.

    It holds a number, INFER, or a hyperprior of the same family as its usual one. Code that works on many
    draws at once puts an array there, by `at`.
    """

    name: ClassVar[str]  # in the config and in files
    role: ClassVar[str]
    # What INFER means for each hyperparameter. Stored fits say only `infer`, so these must never change.
    usual: ClassVar[Mapping[str, Hyperprior]]

    def __post_init__(self) -> None:
        for name, value in self.hyperparameters.items():
            if isinstance(value, Hyperprior) and type(value) is not type(self.usual[name]):
                raise WidthwiseError(f"{name} takes a {type(self.usual[name]).__name__} hyperprior")
            if isinstance(value, Hyperprior) and value == self.usual[name]:  # one model has one name
                object.__setattr__(self, name, INFER)

    @classmethod
    def inferring_all(cls) -> Self:
        return cls(**dict.fromkeys(cls.usual, INFER))

    @property
    def hyperparameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.usual}

    @property
    def inferred(self) -> dict[str, Any]:
        """The hyperprior of each hyperparameter that is not a number."""
        return {
            name: self.usual[name] if isinstance(value, str) else value
            for name, value in self.hyperparameters.items()
            if isinstance(value, str | Hyperprior)
        }

    def shapes(self, inputs: int, width: int) -> dict[str, tuple[int, ...]]:
        """Returns the shape of each hyperparameter, in a network of this size."""
        return dict.fromkeys(self.usual, ())

    def at(self, values: Mapping[str, Any]) -> Self:
        """Returns a copy with those of these values that are its own hyperparameters."""
        return replace(self, **{name: values[name] for name in self.usual if name in values})

    def why_unknown(self, who: str, known: Collection[type]) -> str | None:
        """A subclass is another distribution, so it does not pass for the class that it extends."""
        return None if type(self) in known else f"{who} cannot handle the {self.name} {self.role}"

    def require(self, who: str, *known: type) -> None:
        if reason := self.why_unknown(who, known):
            raise WidthwiseError(reason)


def namespace_of(array: Any) -> Any:
    """Returns NumPy, or JAX's counterpart for the arrays that NUTS gives."""
    return getattr(array, "__array_namespace__", lambda: np)()


def _edge(typical: float, low: float, high: float) -> str | None:
    return "lower" if typical < low else "upper" if typical > high else None
