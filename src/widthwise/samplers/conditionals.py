"""The Gaussians that a network's draws predict, compiled, for blocks so large that this repays loading Numba.

It computes what `models.predictive.conditionals` does, to about 1e-10, with one draw in each SIMD lane.
"""

from collections.abc import Iterator

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfc

from widthwise.models import predictive
from widthwise.models.network import Network
from widthwise.samplers.collapsed.algebra import copy, dot, packed, row_dots
from widthwise.samplers.collapsed.functions import absolute, polynomial
from widthwise.samplers.collapsed.lanes import LANES, Lanes, Pointer, allocate, pointer, shift, sqrt, where
from widthwise.samplers.compiling import cached, inline, inner

_DRAWS_AT_ONCE = 32 * LANES
_ERF_END = 6.0  # beyond it, erf rounds to 1
# erfc^(-1/16) is smooth enough for one polynomial, here in a variable that runs from -1 to 1.
_ERF = tuple(
    Chebyshev.interpolate(lambda t: erfc(_ERF_END * (t + 1) / 2) ** (-1 / 16), 26)
    .convert(kind=Polynomial)
    .coef[::-1]
)


def conditionals(
    network: Network, draws: predictive.Draws, x: np.ndarray, y: np.ndarray, x_test: np.ndarray
) -> Iterator[predictive.Conditional]:
    """Networks other than the paper's go to NumPy."""
    if network.depth > 1 or network.low_pass or network.activation not in ("erf", "relu"):
        yield from predictive.conditionals(network, draws, x, y, x_test)
        return
    x, x_test = (np.ascontiguousarray(rows, np.float64) for rows in (x, x_test))
    units, size = network.width + 1, min(network.width + 1, len(x))
    targets = allocate(len(y))
    targets[:] = y[:, None]
    scratch = tuple(
        allocate(length) for length in (units * len(x), size * (size + 1) // 2, units, size, size)
    )
    for start in range(0, len(draws.weights), _DRAWS_AT_ONCE):
        weights, values = (each[start : start + _DRAWS_AT_ONCE] for each in draws[:2])
        in_lanes = _in_lanes(np.column_stack([values, weights]))
        found = allocate(len(in_lanes), 3, len(x_test))
        _predict(in_lanes, network.width, network.activation == "erf", x, targets, x_test, scratch, found)
        mean, variance, f = found.transpose(1, 0, 3, 2).reshape(3, -1, len(x_test))[:, : len(weights)]
        yield mean, variance, f, values[:, 2:] ** 2


def _in_lanes(rows: np.ndarray) -> np.ndarray:
    """Returns (groups, columns, lanes). Spare lanes repeat the first rows."""
    groups = allocate(-(-len(rows) // LANES), rows.shape[1])
    groups[:] = np.resize(rows, (len(groups), LANES, rows.shape[1])).mT
    return groups


@inline
def _erf(z: Lanes) -> Lanes:
    """This is good to 1e-12, where the sampler's quicker one is good to 3e-7."""
    size = absolute(z)
    tail = 1.0 / polynomial(_ERF, where(_ERF_END < size, _ERF_END, size) * (2 / _ERF_END) - 1.0)  # noqa: SIM300
    for _ in range(4):
        tail *= tail
    return where(z < 0.0, tail - 1.0, 1.0 - tail)


@inner
def _features(draw: Pointer, width: int, is_erf: bool, row: np.ndarray, out: Pointer) -> Lanes:
    """Fills `out` with the row's features, scaled for an output layer of N(0, I), and returns f as drawn."""
    weights = shift(draw, 3)
    output_layer, scale = shift(weights, (len(row) + 1) * width), sqrt(draw[0] * (1 / width))
    for h in range(width):
        z = weights[len(row) * width + h]
        for k in range(len(row)):
            z += weights[k * width + h] * row[k]
        out[h] = _erf(z) if is_erf else where(z < 0.0, 0.0, z)
    f = dot(out, output_layer, width) * width**-0.5 + output_layer[width]
    for h in range(width):
        out[h] *= scale
    out[width] = sqrt(draw[1])
    return f


@inner
def _solve(root: Pointer, vector: Pointer, size: int) -> None:
    """Multiplies the vector, in place, by the inverse of a triangle whose diagonal is stored inverted."""
    for i in range(size):
        row = shift(root, packed(i, 0))
        vector[i] = (vector[i] - dot(row, vector, i)) * row[i]


@cached
def _predict(
    draws: np.ndarray,
    width: int,
    is_erf: bool,
    x: np.ndarray,
    y: np.ndarray,
    x_test: np.ndarray,
    scratch: tuple[np.ndarray, ...],
    found: np.ndarray,
) -> None:
    """A draw is its three hyperparameters and then its weights. The smaller Gram matrix is factorised."""
    design, root, features = pointer(scratch[0]), pointer(scratch[1]), pointer(scratch[2])
    whitened, projected = pointer(scratch[3]), pointer(scratch[4])
    rows, units, points = len(x), width + 1, len(x_test)
    by_unit = units <= rows
    size, length = (units, rows) if by_unit else (rows, units)
    for group in range(len(draws)):
        draw, out = shift(pointer(draws), group * draws.shape[1]), shift(pointer(found), group * 3 * points)
        noise = draw[2] * draw[2]
        for i in range(rows):
            _features(draw, width, is_erf, x[i], features)
            for h in range(units):
                design[h * rows + i if by_unit else i * units + h] = features[h]
        for i in range(size):  # Cholesky's factor, a row at a time
            row = shift(root, packed(i, 0))
            row_dots(design, i + 1, shift(design, i * length), length, row)
            _solve(root, row, i)
            row[i] = 1.0 / sqrt(row[i] + noise - dot(row, row, i))
        if by_unit:
            row_dots(design, size, pointer(y), length, whitened)
        else:
            copy(pointer(y), whitened, size)
        _solve(root, whitened, size)

        for i in range(points):
            out[2 * points + i] = _features(draw, width, is_erf, x_test[i], features)
            if by_unit:
                copy(features, projected, size)
            else:
                row_dots(design, size, features, length, projected)
            _solve(root, projected, size)
            explained = dot(projected, projected, size)
            variance = noise * explained if by_unit else dot(features, features, units) - explained
            out[i], out[points + i] = dot(projected, whitened, size), where(variance < 0.0, 0.0, variance)
