"""Between a table's own units and the scale that the models see."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from widthwise.errors import WidthwiseError
from widthwise.models.network import LARGEST_SCALE
from widthwise.wording import counted

_ROUNDING = 1e-13  # a few hundred of float64's last digits


class Scaling(NamedTuple):
    """A value v on the models' scale is centre + scale * v in its column's own units.

    An input that is constant in training has an infinite scale, so the models see 0 whatever its value.
    """

    centres: np.ndarray  # of the inputs
    scales: np.ndarray
    target_mean: float = 0.0
    target_scale: float = 1.0

    @classmethod
    def none(cls, inputs: int) -> "Scaling":
        return cls(np.zeros(inputs), np.ones(inputs))

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        standardize: bool = True,
        input_scaling: str = "none",
        are_classes: bool = False,
    ) -> "Scaling":
        """Takes training rows as they were read, with the target last."""
        centres, scales = _centres_and_scales(values) if standardize else cls.none(values.shape[1])[:2]
        varies = ~is_constant(values[:, :-1])
        divisor = math.sqrt(varies.sum()) if input_scaling == "fan_in" else 1
        of_inputs = np.where(varies, divisor * scales[:-1], np.inf)
        of_target = () if are_classes else (float(centres[-1]), float(scales[-1]))
        return cls(centres[:-1], of_inputs, *of_target)

    @classmethod
    def between(cls, values: np.ndarray, x: np.ndarray, y: np.ndarray, of_constants: float) -> "Scaling":
        """Recovers a stored fit's scaling, from its training rows as they were read and as it saw them."""
        seen = np.column_stack([x, y])
        if seen.shape == values.shape:
            varies = np.ptp(seen, axis=0) > 0
            scales = np.ptp(values, axis=0) / np.where(varies, np.ptp(seen, axis=0), 1)
            scales[~varies] = of_constants
            centres = values.mean(axis=0) - np.where(seen.any(axis=0), scales, 0) * seen.mean(axis=0)
            if np.allclose((values - centres) / scales, seen, rtol=1e-6, atol=1e-6):
                return cls(centres[:-1], scales[:-1], float(centres[-1]), float(scales[-1]))
        raise WidthwiseError("the stored table is not the one that this model was fitted to; fit it again")

    def inputs(self, x: np.ndarray) -> np.ndarray:
        return _standardised(x, self.centres, self.scales)

    def rows(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the inputs and the targets as the models see them."""
        return self.inputs(values[:, :-1]), _standardised(values[:, -1], self.target_mean, self.target_scale)


def is_constant(x: np.ndarray) -> np.ndarray:
    """Says of each column whether it holds one value, up to rounding by arithmetic or to single precision."""
    low, high = x.min(axis=0), x.max(axis=0)
    with np.errstate(all="ignore"):
        is_one_rounded = (low.astype(np.float32) == high) | (high.astype(np.float32) == low)
        # Single precision also merges large whole numbers, such as times, but those really differ.
        is_one_rounded &= ((x == low) | (x == high)).all(axis=0) & (low % 1 != 0)
        return (high - low <= _ROUNDING * np.abs(high)) | is_one_rounded


def far_outside(names: Sequence[str], seen: np.ndarray, x: np.ndarray) -> list[str]:
    """Notes each input of `x` that lies far outside the training rows, as one in other units would."""
    span = np.where(is_constant(seen), np.inf, np.ptp(seen, axis=0))
    counts = np.sum((x < seen.min(axis=0) - span) | (x > seen.max(axis=0) + span), axis=0)
    return [
        f"{name!r} is far outside the training rows' range in {counted(count, 'row')}; check its units."
        for name, count in zip(names, counts.tolist(), strict=True)
        if count
    ]


def check_target(y: np.ndarray) -> None:
    """Refuses training targets that cannot be standardised."""
    if y.min() == y.max():
        raise WidthwiseError("the target is the same in every training row; check that it is the right one")
    scale = _centres_and_scales(y[:, None])[1][0]
    if not 1e-70 < scale < 1e70:  # the errors of squared errors go with its fourth power
        raise WidthwiseError(
            f"the target's sd is {scale:.2g}, too far from 1 for a float to hold its squared errors; give it "
            "in other units"
        )


def _centres_and_scales(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # Dividing by a power of two changes no digit, and keeps the squares from overflowing or vanishing.
    units = np.ldexp(0.5, np.frexp(np.abs(values).max(axis=0))[1])
    in_units = values / units
    return units * in_units.mean(axis=0), np.where(np.ptp(in_units, axis=0), units * in_units.std(axis=0), 1)


def _standardised(values: np.ndarray, centre: np.ndarray | float, scale: np.ndarray | float) -> np.ndarray:
    with np.errstate(all="ignore"):
        scaled = (values - centre) / scale
    if not (np.abs(scaled) < LARGEST_SCALE).all():
        raise WidthwiseError(
            f"a value is beyond {LARGEST_SCALE:g} on the scale that the models see; standardise the data, "
            "or mend that value"
        )
    return scaled
