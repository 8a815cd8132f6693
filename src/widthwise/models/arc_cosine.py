"""ReLU's expectation on a large matrix, compiled. NumPy takes arctangents one by one, ten times as slowly."""

import math

import numpy as np

from widthwise.compiling import cached, fused, inline

# This is atan(t) / (pi t) as a polynomial in 2 t^2 - 1. Matching it at Chebyshev's points, for t from 0 to 1,
# leaves an error of 1e-16.
_POINTS = np.polynomial.chebyshev.chebpts1(20)
_TANGENTS = np.sqrt((_POINTS + 1) / 2)
_ATAN = tuple(np.linalg.solve(np.vander(_POINTS), np.arctan(_TANGENTS) / _TANGENTS / np.pi).tolist())


@fused
def _half_turns(tangent: float) -> float:
    """Returns atan(tangent) / pi. Its odd and even terms are summed side by side."""
    centred, odd, even = 2 * tangent * tangent - 1, _ATAN[0], _ATAN[1]
    for k in range(1, len(_ATAN) // 2):
        odd, even = odd * (centred * centred) + _ATAN[2 * k], even * (centred * centred) + _ATAN[2 * k + 1]
    return tangent * (even + centred * odd)


@inline
def _sine_and_share(cov: float, product: float, sds: float) -> tuple[float, float]:
    """Returns sqrt(var1 var2) sin(t) and (pi - t) / (2 pi). It has no branches, so that loops vectorise."""
    square = product - cov * cov
    sine = math.sqrt(0.0 if square < 0 else square)
    share = _half_turns(sine / (sds + abs(cov) + 1e-300))  # from the tangent of half the acute angle
    return sine, 0.5 - share if cov > 0 else share


@cached
def values(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> np.ndarray:
    value, sds = np.empty(cov.shape), np.sqrt(var2)
    for i in range(len(var1)):
        own, sd, given, out = var1[i], math.sqrt(var1[i]), cov[i], value[i]
        for j in range(len(var2)):
            sine, share = _sine_and_share(given[j], own * var2[j], sd * sds[j])
            out[j] = sine * (0.5 / math.pi) + share * given[j]
    return value


@cached
def slopes(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    value, by_cov, by_var1 = np.empty(cov.shape), np.empty(cov.shape), np.empty(cov.shape)
    sds = np.sqrt(var2)
    for i in range(len(var1)):
        own, given, first, second, third = var1[i], cov[i], value[i], by_cov[i], by_var1[i]
        sd, factor = math.sqrt(own), 1 / (4 * math.pi * own + 1e-300)
        for j in range(len(var2)):
            sine, share = _sine_and_share(given[j], own * var2[j], sd * sds[j])
            first[j], second[j], third[j] = sine * (0.5 / math.pi) + share * given[j], share, sine * factor
    return value, by_cov, by_var1
