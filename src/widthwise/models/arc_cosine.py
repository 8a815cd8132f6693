"""ReLU's expectation on a large matrix, compiled. NumPy takes arctangents one by one, ten times as slowly."""

import math

import numpy as np

from widthwise.compiling import cached, inline

# This is the Taylor series of atan(t) / t in the square, which is good to 1e-17 up to t = tan(pi / 8).
_ATAN = tuple((-1) ** k / (2 * k + 1) for k in reversed(range(20)))


@inline
def _sine_and_share(cov: float, product: float) -> tuple[float, float]:
    """Returns sqrt(var1 var2) sin(t) and (pi - t) / (2 pi). It has no branches, so that loops vectorise."""
    square = product - cov * cov
    sine, size = math.sqrt(0.0 if square < 0 else square), abs(cov)
    low, high = (sine, size) if sine < size else (size, sine)
    is_far = low > (math.sqrt(2) - 1) * high
    t = (low - high if is_far else low) / (low + high if is_far else high + 1e-300)
    even, odd, fourth = _ATAN[1], _ATAN[0], (t * t) * (t * t)
    for k in range(1, len(_ATAN) // 2):
        even, odd = even * fourth + _ATAN[2 * k + 1], odd * fourth + _ATAN[2 * k]
    angle = t * (even + t * t * odd) + (math.pi / 4 if is_far else 0.0)
    angle = angle if sine < size else math.pi / 2 - angle
    return sine, (math.pi - angle if cov > 0 else angle) * (0.5 / math.pi)


@cached
def values(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> np.ndarray:
    value = np.empty(cov.shape)
    for i in range(len(var1)):
        own, given, out = var1[i], cov[i], value[i]
        for j in range(len(var2)):
            sine, share = _sine_and_share(given[j], own * var2[j])
            out[j] = sine * (0.5 / math.pi) + share * given[j]
    return value


@cached
def slopes(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    value, by_cov, by_var1 = np.empty(cov.shape), np.empty(cov.shape), np.empty(cov.shape)
    for i in range(len(var1)):
        own, given, first, second, third = var1[i], cov[i], value[i], by_cov[i], by_var1[i]
        factor = 1 / (4 * math.pi * own + 1e-300)
        for j in range(len(var2)):
            sine, share = _sine_and_share(given[j], own * var2[j])
            first[j], second[j], third[j] = sine * (0.5 / math.pi) + share * given[j], share, sine * factor
    return value, by_cov, by_var1
