"""Elementary functions of lanes. A library's would take the chains one at a time."""

import math

import numpy as np

from widthwise.models.expectations import LEAK
from widthwise.samplers.activation_table import (
    END,
    ERF,
    GELU,
    PIECES,
    PIECES_PER_OCTAVE,
    RELU,
    TABULATED,
    TANH,
)
from widthwise.samplers.collapsed.lanes import (
    Lanes,
    Pointer,
    absolute,
    floor,
    gather,
    single_bits,
    splat,
    split_float,
    sqrt,
    uniform,
    where,
    with_sign_of,
)
from widthwise.samplers.compiling import inline, inner

# Highest power first. Taylor series: of exp(x), and of atanh(s) / s, sin(x) / x and cos(x) in the square.
_EXP = tuple(1 / math.factorial(k) for k in reversed(range(9)))
_ATANH = tuple(1 / (2 * k + 1) for k in reversed(range(8)))
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(9)))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in reversed(range(10)))
# Abramowitz and Stegun 7.1.28: erf(x) = 1 - p(x)^-16, to 3e-7.
_ERF = (0.0000430638, 0.0002765672, 0.0001520143, 0.0092705272, 0.0422820123, 0.0705230784, 1.0)
_ERF_SLOPE = tuple(16 * (6 - k) * _ERF[k] for k in range(6))


@inline
def polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    """Sums the even and the odd powers apart, which halves the chain of steps that wait for each other."""
    square, ahead, behind = x * x, splat(coefficients[0]), splat(coefficients[1])
    for k in range(1, len(coefficients) // 2):
        ahead, behind = ahead * square + coefficients[2 * k], behind * square + coefficients[2 * k + 1]
    if len(coefficients) % 2:
        return behind * x + (ahead * square + coefficients[len(coefficients) - 1])
    return ahead * x + behind


@inline
def log(x: Lanes) -> Lanes:
    """This is good to 1e-13, and gives NaN unless x is positive and finite."""
    mantissa, power = split_float(x)
    s = (mantissa - math.sqrt(2)) / (mantissa + math.sqrt(2))
    value = (power + 0.5) * math.log(2) + 2.0 * s * polynomial(_ATANH, s * s)
    return where(0.0 * x < x, value, math.nan)


@inline
def log_or_less(x: Lanes) -> Lanes:
    """Takes float32. It is the logarithm's chord between powers of two, so it is short by up to 0.06."""
    return single_bits(x) * (math.log(2) / 2**23) - 127 * math.log(2)


@inline
def small_exp(x: Lanes) -> Lanes:
    """Is for x <= 0, which it raises to -200 since subnormal numbers are slow. It errs by 1e-13 at most."""
    value = polynomial(_EXP, where(x < -200.0, -200.0, x) * (1 / 256))
    for _ in range(8):
        value *= value
    return value


@inline
def rough_exp(x: Lanes) -> Lanes:
    """This is within 1% for |x| up to 10, and is exactly 1 / rough_exp(-x), as a symmetric proposal needs."""
    value = (64.0 + x) / (64.0 - x)
    for _ in range(5):
        value *= value
    return value


@inner
def fill_normal(generator: Pointer, out: Pointer, count: int) -> None:
    """Draws standard normal numbers, in pairs, by Box and Muller's method."""
    for pair in range((count + 1) // 2):
        half_angle = math.pi * (uniform(generator) - 0.5)
        radius, square = sqrt(absolute(2.0 * log(uniform(generator)))), half_angle * half_angle
        sine, cosine = half_angle * polynomial(_SINE, square), polynomial(_COSINE, square)
        out[min(2 * pair + 1, count - 1)] = radius * (2.0 * sine * cosine)
        out[2 * pair] = radius * (1.0 - 2.0 * sine * sine)


@inline
def erf_root(z: Lanes) -> Lanes:
    """Returns the 16th root of 1 - |erf(z)|, with the sign of z."""
    return with_sign_of(1.0 / polynomial(_ERF, absolute(z)), z)


@inline
def sixteenth_power(x: Lanes) -> Lanes:
    for _ in range(4):
        x *= x
    return x


@inline
def erf_from_root(root: Lanes) -> Lanes:
    return with_sign_of(1.0 - sixteenth_power(root), root)


@inline
def _erf(z: Lanes) -> Lanes:
    return erf_from_root(erf_root(z))


@inline
def _tanh(z: Lanes) -> Lanes:
    """This is good to 1e-13. It takes exp(2 |z|) as the 64th power of a short series."""
    size = absolute(z)
    grown = polynomial(_EXP, where(size < 20.0, size, 20.0) * (2 / 64))
    for _ in range(6):
        grown *= grown
    return where(z < 0.0, -1.0, 1.0) * (1.0 - 2.0 / (grown + 1.0))


@inline
def _piece(z: Lanes) -> tuple[Lanes, Lanes]:
    """Returns where z's cubic starts in a plugin's table, and how far |z| lies past its inner edge."""
    size = absolute(z) + 1.0
    # NaN and values past the table's end go to its last piece, so that no index is out of bounds.
    inside = where(size < END, size, END - 1.0)
    mantissa, octave = split_float(inside)
    step = floor((mantissa - 1.0) * PIECES_PER_OCTAVE)
    edge = inside / mantissa * (1.0 + step * (1 / PIECES_PER_OCTAVE))
    return 4.0 * (where(z < 0.0, PIECES, 0.0) + octave * PIECES_PER_OCTAVE + step), size - edge


@inner
def _activate_other(code: int, table: np.ndarray, z: Lanes) -> Lanes:
    """This is not inlined, so that the loops of the paper's two activations stay small."""
    if code == TABULATED:
        start, d = _piece(z)
        curved = gather(table, start + 2.0) + d * gather(table, start + 3.0)
        return gather(table, start) + d * (gather(table, start + 1.0) + d * curved)
    if code == TANH:
        return _tanh(z)
    if code == GELU:
        return 0.5 * z * (1.0 + _erf(z * math.sqrt(0.5)))
    return where(z < 0.0, LEAK * z, z)


@inline
def activate(code: int, table: np.ndarray, z: Lanes) -> Lanes:
    if code == RELU:
        return where(z < 0.0, 0.0, z)
    return _erf(z) if code == ERF else _activate_other(code, table, z)


@inline
def erf_slope(z: Lanes) -> Lanes:
    root = absolute(erf_root(z))
    return polynomial(_ERF_SLOPE, absolute(z)) * root * sixteenth_power(root)


@inner
def _tabulated_slope(table: np.ndarray, z: Lanes) -> Lanes:
    start, d = _piece(z)
    curved = 2.0 * gather(table, start + 2.0) + 3.0 * d * gather(table, start + 3.0)
    return where(z < 0.0, -1.0, 1.0) * (gather(table, start + 1.0) + d * curved)


@inline
def slope(code: int, table: np.ndarray, z: Lanes) -> Lanes:
    if code == TABULATED:
        return _tabulated_slope(table, z)
    if code == ERF:
        return erf_slope(z)
    if code == TANH:
        value = _tanh(z)
        return 1.0 - value * value
    if code == GELU:
        scaled = z * math.sqrt(0.5)
        return 0.5 * (1.0 + _erf(scaled) + scaled * erf_slope(scaled))
    return where(splat(0.0) < z, 1.0, 0.0 if code == RELU else LEAK)
