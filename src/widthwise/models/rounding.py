"""How far rounding can move a GP's posterior, counting the rounding in the kernel itself.

With A = K + noise I, a = A^-1 y and w = A^-1 k, an error E in the joint kernel of the training rows and a
test row moves the mean by u'Ea and the variance by u'Eu, where u = (-w, 1). Rounding errors have random
signs, so those sums are about the size of one error times the lengths of the two vectors.
"""

from typing import NamedTuple

import numpy as np

from widthwise.errors import WidthwiseError
from widthwise.models.kernels import Kernel

EPSILON = float(np.finfo(float).eps)
MAX_ERROR = 0.01  # in predictive sds, beyond which a posterior is refused
# A search for hyperparameters keeps the prior variance below this many noise variances, to stay sound.
MAX_SIGNAL_TO_NOISE = 1e9
_SAFETY = 4
_SAMPLE_ROWS = 32
_SHRINKING = np.geomspace(1e-6, 0.1, _SAMPLE_ROWS)[:, None]
_NUDGE = 1e-8  # of an input: the most whose square float64 cannot see


class Errors(NamedTuple):
    """Each field has one bound per test row."""

    mean: np.ndarray
    variance: np.ndarray

    def in_units_of(self, variance: np.ndarray | float) -> float:
        """Returns the worst, with means measured in the root of this variance."""
        return float(np.max([self.mean / np.sqrt(variance), self.variance / variance]))


def relative_rounding(kernel: Kernel, x: np.ndarray, prior_variances: np.ndarray) -> float:
    """Measures the error of a kernel's entries, as a share of the product of the two prior sds.

    Cancellation and depth can make it far larger than float64's precision. Slightly larger and smaller inputs
    round differently at every step. Their true effects cancel in the mean, which leaves about that error.
    """
    rows = np.argsort(prior_variances)[np.linspace(0, len(x) - 1, _SAMPLE_ROWS).round().astype(int)]
    # A row can round well by chance, so few rows are repeated, and each copy is shrunk by another share.
    sample, sds = x[rows] * (1 - _SHRINKING), np.sqrt(prior_variances[rows]) + 1e-150
    nudges = sample * np.random.default_rng(0).uniform(0, _NUDGE, (_SAMPLE_ROWS, 1))
    down, exact, up = (kernel(each, each) for each in (sample - nudges, sample, sample + nudges))
    return EPSILON + float(np.max(np.abs((up + down) / 2 - exact) / np.outer(sds, sds)))


def errors_of(
    rounding: float,
    train_variances: np.ndarray,
    test_variances: np.ndarray,
    a: np.ndarray,
    squared_w: np.ndarray,
) -> Errors:
    """The variances are the prior's, and `squared_w` is `train_variances @ w**2` for each test row."""
    squared_u = squared_w + test_variances
    # The factorisation's own error grows with the root of the number of terms in its sums.
    error = _SAFETY * (rounding + EPSILON * np.sqrt(len(a)))
    return Errors(error * np.sqrt(squared_u * (train_variances @ a**2)), error * squared_u)


def too_rounded(noise_sd: float) -> WidthwiseError:
    return WidthwiseError(
        f"rounding would spoil the NNGP's predictions, because its prior variance dwarfs the noise (sd "
        f"{noise_sd:g}); centre and standardise the inputs, lower the variances or the depth, or raise the "
        "noise sd"
    )
