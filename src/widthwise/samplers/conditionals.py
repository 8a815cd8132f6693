"""The Gaussians that a network's draws predict, compiled, for blocks so large that this repays loading Numba.

It computes what `models.predictive.conditionals` does, to about 1e-10, with one draw in each SIMD lane.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfc

from widthwise.compiling import cached, inline, inner
from widthwise.models import predictive
from widthwise.models.model import Model
from widthwise.samplers.simd.activations import at_most, erf_from_root
from widthwise.samplers.simd.algebra import copy, dot, packed, row_dots
from widthwise.samplers.simd.functions import polynomial
from widthwise.samplers.simd.lanes import (
    LANES,
    Lanes,
    Pointer,
    absolute,
    allocate,
    pointer,
    shift,
    splat,
    sqrt,
    where,
    with_sign_of,
)

_DRAWS_AT_ONCE = 32 * LANES
_POINTS = 4  # test points that share each pass over the training rows' features, and over the factor
_ERF_END = 5.3  # beyond it, erf is within 1e-13 of 1
# One polynomial is fitted to erfc^(-1/16), with weights that count its error as it shows in erf.
_NODES = np.linspace(0, _ERF_END, 400)
_ERF = tuple(
    Chebyshev.fit(_NODES, erfc(_NODES) ** (-1 / 16), 15, w=erfc(_NODES) ** (17 / 16))
    .convert(kind=Polynomial)
    .coef[::-1]
)


def conditionals(
    model: Model, draws: predictive.Draws, x: np.ndarray, y: np.ndarray, x_test: np.ndarray
) -> Iterator[predictive.Conditional]:
    """Networks other than the paper's go to NumPy."""
    network = model.network
    is_papers = network.depth == 1 and not (network.low_pass or model.prior.output_freedom)
    if not is_papers or network.activation not in ("erf", "relu"):
        yield from predictive.conditionals(model, draws, x, y, x_test)
        return
    x, x_test = (np.ascontiguousarray(rows, np.float64) for rows in (x, x_test))
    units, size = network.width + 1, min(network.width + 1, len(x))
    targets = allocate(len(y))
    targets[:] = y[:, None]
    lengths = units * len(x), size * (size + 1) // 2, _POINTS * units, size, _POINTS * size
    scratch = tuple(map(allocate, lengths))
    scales = draws.scales(model) / [math.sqrt(network.width), 1, 1]
    for start in range(0, len(draws.weights), _DRAWS_AT_ONCE):
        weights, values = (each[start : start + _DRAWS_AT_ONCE] for each in (draws.weights, scales))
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
    """This is good to 1e-12, where the samplers' quicker one is good to 3e-7."""
    return erf_from_root(with_sign_of(1.0 / polynomial(_ERF, at_most(absolute(z), _ERF_END)), z))


@inner
def _features(draw: Pointer, width: int, is_erf: bool, row: np.ndarray, out: Pointer) -> Lanes:
    """Fills `out` with the row's features, scaled for an output layer of N(0, I), and returns f as drawn."""
    scale, bias_sd, weights = draw[0], draw[1], shift(draw, 3)
    output_layer = shift(weights, (len(row) + 1) * width)
    inputs, first = shift(weights, len(row) * width), row[0]
    for k in range(1, len(row)):
        for h in range(width):
            out[h] = inputs[h] + weights[k * width + h] * row[k]
        inputs = out
    f = splat(0.0)
    for h in range(width):
        z = inputs[h] + weights[h] * first
        value = _erf(z) if is_erf else where(z < 0.0, 0.0, z)
        f, out[h] = f + value * output_layer[h], value * scale
    out[width] = bias_sd
    return f * (1 / math.sqrt(width)) + output_layer[width]


@inner
def _solve(root: Pointer, vector: Pointer, size: int) -> None:
    """Multiplies the vector, in place, by the inverse of a triangle whose diagonal is stored inverted."""
    for i in range(size):
        row = shift(root, packed(i, 0))
        vector[i] = (vector[i] - dot(row, vector, i)) * row[i]


@inner
def _solve_four(root: Pointer, vectors: Pointer, size: int) -> None:
    """Does the same for four vectors that lie side by side, so that no sum waits for the last."""
    for i in range(size):
        row, own = shift(root, packed(i, 0)), shift(vectors, 4 * i)
        a, b, c, d = own[0], own[1], own[2], own[3]
        for j in range(i):
            known, entry = shift(vectors, 4 * j), row[j]
            a, b, c, d = (
                a - entry * known[0],
                b - entry * known[1],
                c - entry * known[2],
                d - entry * known[3],
            )
        own[0], own[1], own[2], own[3] = a * row[i], b * row[i], c * row[i], d * row[i]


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
    """A draw is the scales of its units, bias and noise, then its weights. The smaller Gram is factorised."""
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

        for start in range(0, points, _POINTS):
            for k in range(_POINTS):  # the last point fills any spare places
                i, own = min(start + k, points - 1), shift(features, k * units)
                out[2 * points + i] = _features(draw, width, is_erf, x_test[i], own)
            for j in range(size):
                if by_unit:
                    for k in range(_POINTS):
                        projected[_POINTS * j + k] = features[k * units + j]
                else:
                    row_dots(
                        features, _POINTS, shift(design, j * units), units, shift(projected, _POINTS * j)
                    )
            _solve_four(root, projected, size)
            for k in range(min(_POINTS, points - start)):
                mean, explained, own = splat(0.0), splat(0.0), shift(features, k * units)
                for j in range(size):
                    value = projected[_POINTS * j + k]
                    mean, explained = mean + value * whitened[j], explained + value * value
                variance = noise * explained if by_unit else dot(own, own, units) - explained
                out[start + k], out[points + start + k] = mean, where(variance < 0.0, 0.0, variance)
