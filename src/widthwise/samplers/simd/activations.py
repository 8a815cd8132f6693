"""Each activation and its slope, on lanes of either precision. They are good to about 1e-6."""

import math

import numpy as np

from widthwise.compiling import inline, inner
from widthwise.models.expectations import LEAK
from widthwise.samplers.activation_table import END, ERF, GELU, LEAKY_RELU, RELU, TANH
from widthwise.samplers.simd.functions import polynomial
from widthwise.samplers.simd.lanes import Lanes, absolute, look_up, where, with_sign_of

SHARP = 1e-20  # a rounding of ReLU's corner that cannot be told from none
_TABLE_END = END - 2.0**-10  # the last float32 that the table covers
# Polynomials have their highest power first. This is the Taylor series of (exp(x) - 1) / x.
_EXPM1 = tuple(1 / math.factorial(k) for k in range(7, 0, -1))
# Abramowitz and Stegun 7.1.28 gives erf(x) = 1 - p(x)^-16, to 3e-7.
_ERF = (0.0000430638, 0.0002765672, 0.0001520143, 0.0092705272, 0.0422820123, 0.0705230784, 1.0)
_ERF_SLOPE = tuple(16 * (6 - k) * _ERF[k] for k in range(6))


@inline
def at_most(x: Lanes, high: float) -> Lanes:
    """NaN becomes `high`."""
    return where(x < high, x, high)


@inline
def _clip(x: Lanes, low: float, high: float) -> Lanes:
    return at_most(where(low < x, x, low), high)


@inline
def _sixteenth_power(x: Lanes) -> Lanes:
    for _ in range(4):
        x *= x
    return x


@inline
def erf_root(z: Lanes) -> Lanes:
    """Returns the 16th root of 1 - |erf(z)|, with the sign of z."""
    return with_sign_of(1.0 / polynomial(_ERF, absolute(z)), z)


@inline
def erf_from_root(root: Lanes) -> Lanes:
    return with_sign_of(1.0 - _sixteenth_power(root), root)


@inline
def _erf(z: Lanes) -> tuple[Lanes, Lanes]:
    # The limit keeps the tail from becoming subnormal in float32, which is slow on some processors.
    size = at_most(absolute(z), 4.5)
    root = 1.0 / polynomial(_ERF, size)
    tail = _sixteenth_power(root)
    return with_sign_of(1.0 - tail, z), polynomial(_ERF_SLOPE, size) * root * tail


@inline
def _tanh(z: Lanes) -> tuple[Lanes, Lanes]:
    """Doubles the argument of exp(x) - 1 five times, which keeps its relative error small."""
    small = _clip(z, -15.0, 15.0) * (2 / 32)
    grown = small * polynomial(_EXPM1, small)
    for _ in range(5):
        grown *= grown + 2.0
    value = grown / (grown + 2.0)
    return value, 1.0 - value * value


@inline
def rounded_relu(z: Lanes, rounding: float) -> tuple[Lanes, Lanes]:
    """ReLU with a parabola in place of its corner, where |z| < rounding."""
    slope = _clip(z * (0.5 / rounding) + 0.5, 0.0, 1.0)
    return slope * (z + rounding - slope * rounding), slope


@inline
def value_and_slope(code: int, table: np.ndarray, z: Lanes, rounding: float) -> tuple[Lanes, Lanes]:
    """Takes any activation but plain ReLU, for which each caller has a shorter way."""
    if code == ERF:
        return _erf(z)
    if code == TANH:
        return _tanh(z)
    if code == GELU:
        scaled = z * math.sqrt(0.5)
        value, slope = _erf(scaled)
        return 0.5 * z * (1.0 + value), 0.5 * (1.0 + value + scaled * slope)
    if code == LEAKY_RELU:
        value, slope = rounded_relu(z, rounding)
        return LEAK * z + (1 - LEAK) * value, LEAK + (1 - LEAK) * slope
    # NaN and values past the table's end go to its last piece, so that no index is out of bounds.
    edge, c0, c1, c2, c3 = look_up(table, z, at_most(absolute(z) + 1.0, _TABLE_END))
    d = absolute(z) - (edge - 1.0)
    return c0 + d * (c1 + d * (c2 + d * c3)), with_sign_of(c1 + d * (2.0 * c2 + 3.0 * d * c3), z)


@inner
def _other_value(code: int, table: np.ndarray, z: Lanes) -> Lanes:
    """This is not inlined, so that the loops of the paper's two activations stay small."""
    return where(z < 0.0, LEAK * z, z) if code == LEAKY_RELU else value_and_slope(code, table, z, SHARP)[0]


@inline
def activate(code: int, table: np.ndarray, z: Lanes) -> Lanes:
    if code == RELU:
        return where(z < 0.0, 0.0, z)
    return erf_from_root(erf_root(z)) if code == ERF else _other_value(code, table, z)


@inline
def slope(code: int, table: np.ndarray, z: Lanes) -> Lanes:
    """Takes float64."""
    if code == RELU or code == LEAKY_RELU:  # noqa: SIM109
        return where(0.0 < z, 1.0, 0.0 if code == RELU else LEAK)  # noqa: SIM300
    return value_and_slope(code, table, z, SHARP)[1]
