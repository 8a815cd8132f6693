"""E[phi(u) phi(v)] for centred Gaussians, from cov(u, v), var(u) and var(v). Each defines an NNGP kernel."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

Expectation = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
# An expectation, and its derivatives by cov and by var1. The first of those is E[phi'(u) phi'(v)].
Slopes = tuple[np.ndarray, np.ndarray, np.ndarray]

_LARGE = 5000  # entries, which the paper's datasets stay below
_NUDGE = 1e-6  # of a variance, for a finite difference
LEAK = 0.01  # the slope of leaky ReLU below 0
# tanh is a scale mixture of erfs. These weights and scales, fitted by least squares, give it to 2.1e-7.
TANH_AS_ERFS = (
    (0.0087806182, 0.3801614494),
    (0.1060082134, 0.5165311010),
    (0.3123474628, 0.6970187373),
    (0.3754122712, 0.9393773358),
    (0.1778508081, 1.2614970951),
    (0.0196006263, 1.7043540790),
)


class Layer(NamedTuple):
    """What an infinitely wide layer does to covariances."""

    value: Expectation
    exact_slopes: Callable[[np.ndarray, np.ndarray, np.ndarray], Slopes] | None = None
    cost: float = 1  # of its slopes, as a multiple of ReLU's
    quick_slopes: Callable[[np.ndarray, np.ndarray, np.ndarray], Slopes] | None = None  # and approximate
    takes_distances: bool = False  # which lose more digits the larger the variances are

    def slopes(self, cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> Slopes:
        """Without a closed form it takes differences, in ways that keep the correlation from -1 to 1."""
        if self.exact_slopes:
            return self.exact_slopes(cov, var1, var2)
        var1, var2 = var1 + 1e-100, var2 + 1e-100
        value, step = self.value(cov, var1, var2), np.copysign(_NUDGE * np.sqrt(var1 * var2), cov)
        by_cov = (value - self.value(cov - step, var1, var2)) / step
        by_size = (self.value(cov * (1 + _NUDGE) ** 0.5, var1 * (1 + _NUDGE), var2) - value) / _NUDGE
        return value, by_cov, (by_size - by_cov * cov / 2) / var1


def determinant(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> np.ndarray:
    # Rounding can push the correlation of equal inputs past 1, where arccos is NaN.
    return np.maximum(var1 * var2 - cov**2, 0)


def _is_large_matrix(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> bool:
    """Whether these are a matrix that repays loading Numba, with a column and a row of variances."""
    if np.ndim(cov) != 2 or cov.size < _LARGE:
        return False
    return np.shape(var1) == (len(cov), 1) and np.shape(var2) in (cov.shape[1:], (1, cov.shape[1]))


def erf(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> np.ndarray:
    """(2 / pi) asin(2 cov / sqrt((1 + 2 var1) (1 + 2 var2)))."""
    cosine = np.sqrt(1 + 2 * (var1 + var2) + 4 * determinant(cov, var1, var2))
    return 2 / np.pi * np.arctan2(2 * cov, cosine)


def erf_slopes(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> Slopes:
    cosine = np.sqrt(1 + 2 * (var1 + var2) + 4 * determinant(cov, var1, var2))
    by_cov = 4 / np.pi / cosine
    return 2 / np.pi * np.arctan2(2 * cov, cosine), by_cov, by_cov * cov / (-1 - 2 * var1)


def relu(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> np.ndarray:
    """sqrt(var1 var2) (sin t + (pi - t) cos t) / (2 pi), where t is the angle between u and v."""
    if _is_large_matrix(cov, var1, var2):
        from widthwise.models import arc_cosine

        return np.asarray(arc_cosine.values(np.ascontiguousarray(cov), var1.flatten(), var2.flatten()))
    sine = np.sqrt(determinant(cov, var1, var2))
    return (sine + (np.pi - np.arctan2(sine, cov)) * cov) / (2 * np.pi)


def relu_slopes(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> Slopes:
    if _is_large_matrix(cov, var1, var2):
        from widthwise.models import arc_cosine

        return tuple(arc_cosine.slopes(np.ascontiguousarray(cov), var1.flatten(), var2.flatten()))
    sine = np.sqrt(determinant(cov, var1, var2))
    by_cov = np.arctan2(sine, -cov) / (2 * np.pi)
    return sine / (2 * np.pi) + by_cov * cov, by_cov, sine / (4 * np.pi * var1 + 1e-300)


def leaky_relu(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> np.ndarray:
    """From phi(z) = (1 - a) relu(z) + a z, and E[relu(u) v] = cov / 2."""
    return (1 - LEAK) ** 2 * relu(cov, var1, var2) + LEAK * cov


def leaky_relu_slopes(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> Slopes:
    value, by_cov, by_var1 = ((1 - LEAK) ** 2 * each for each in relu_slopes(cov, var1, var2))
    return value + LEAK * cov, by_cov + LEAK, by_var1


def gelu(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> np.ndarray:
    """For z Phi(z), with D = (1 + var1) (1 + var2) - cov^2:

    cov / 4 + (cov atan(cov / sqrt(D)) + (cov^2 + var1 var2 D) / ((1 + var1) (1 + var2) sqrt(D))) / (2 pi).
    """
    root = np.sqrt(1 + var1 + var2 + determinant(cov, var1, var2))
    curved = (cov**2 + var1 * var2 * root**2) / ((1 + var1) * (1 + var2) * root)
    return cov / 4 + (cov * np.arctan2(cov, root) + curved) / (2 * np.pi)


def tanh(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> np.ndarray:
    """Sums over the mixture of erfs. Unlike Gauss-Hermite quadrature, that is as good at any variance."""
    total = np.zeros(np.broadcast(cov, var1, var2).shape)
    for (weight1, a), (weight2, b) in product(TANH_AS_ERFS, repeat=2):
        total += weight1 * weight2 * erf(a * b * cov, a * a * var1, b * b * var2)
    return total


def tanh_slopes(cov: np.ndarray, var1: np.ndarray, var2: np.ndarray) -> Slopes:
    value, by_cov, by_var1 = np.zeros((3, *np.broadcast(cov, var1, var2).shape))
    for (weight1, a), (weight2, b) in product(TANH_AS_ERFS, repeat=2):
        terms = erf_slopes(a * b * cov, a * a * var1, b * b * var2)
        for total, factor, term in zip((value, by_cov, by_var1), (1, a * b, a * a), terms, strict=True):
            total += weight1 * weight2 * factor * term
    return value, by_cov, by_var1
