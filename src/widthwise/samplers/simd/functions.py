"""Elementary functions of lanes. A library's would take the lanes one at a time."""

import math

from widthwise.compiling import inline, inner
from widthwise.samplers.simd.lanes import (
    Lanes,
    Pointer,
    absolute,
    single_bits,
    split_float,
    sqrt,
    uniform,
    where,
)

# Highest power first. Taylor series: of exp(x), and of atanh(s) / s, sin(x) / x and cos(x) in the square.
_EXP = tuple(1 / math.factorial(k) for k in reversed(range(9)))
_ATANH = tuple(1 / (2 * k + 1) for k in reversed(range(8)))
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(9)))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in reversed(range(10)))


@inline
def polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    """Sums the even and the odd powers apart, which halves the chain of steps that wait for each other."""
    square = x * x
    ahead, behind = coefficients[0] * square + coefficients[2], coefficients[1] * square + coefficients[3]
    for k in range(2, len(coefficients) // 2):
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
