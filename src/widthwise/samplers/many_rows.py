"""A network's draws at many rows, compiled, in float32, and with each output layer worked out only once."""

import math
from typing import NamedTuple

import numpy as np

from widthwise.compiling import cached, inline, inner
from widthwise.models.likelihoods import GaussianNoise
from widthwise.models.model import Model
from widthwise.models.predictive import Draws, designs, noisy_inverse_root
from widthwise.samplers.activation_table import RELU, compiled_form
from widthwise.samplers.simd.activations import SHARP, value_and_slope
from widthwise.samplers.simd.lanes import Lanes, Pointer, allocate, pointer, shift, splat_single, where
from widthwise.samplers.simd.tiles import TILE, Five, add_products, broadcast, in_lanes

_SPREAD_DRAWS = 7000  # over all draws, which leaves an sd a standard error of under 1%
_NARROW = 200


class Readout(NamedTuple):
    """Each array has a matrix per draw, with a column per unit.

    `last` has a row for f. Under Gaussian noise that is its mean given the hidden weights, and further rows
    give a few random departures from it.
    """

    code: int
    table: np.ndarray
    first: np.ndarray  # has the biases as its last row
    last: np.ndarray
    biases: np.ndarray  # one for each row of `last`

    @staticmethod
    def suits(model: Model, rows: int) -> bool:
        """Integrating out an output layer here takes the cube of the width, however few the rows."""
        network = model.network
        return (
            network.depth == 1
            and not (network.low_pass or network.plugin)
            and network.width <= max(rows, _NARROW)
        )

    @classmethod
    def of(cls, model: Model, draws: Draws, x: np.ndarray, y: np.ndarray) -> "Readout":
        network, named = model.network, model.network.unpack(draws.weights)
        is_gaussian = type(model.likelihood) is GaussianNoise
        last = (
            _integrated(model, draws, x, y).mT
            if is_gaussian
            else draws.weights[:, None, -network.width - 1 :]
        )
        layers = (
            np.concatenate([named["w0"], named["b0"][:, None]], axis=1),
            last[..., :-1] / math.sqrt(network.width),
        )
        padded = (np.pad(each, [(0, 0), (0, 0), (0, -network.width % TILE)]) for each in layers)
        code, table = compiled_form(network.phi, network.activation)
        return cls(
            code, *(np.array(each, np.float32, order="C") for each in (table.ravel(), *padded, last[..., -1]))
        )

    def at(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Returns each draw's f, its mean and variance over the draws, and the departures' mean square."""
        design, (draws, outputs) = in_lanes(x), self.biases.shape
        f, scratch = (allocate(count, len(design), dtype=np.float32) for count in (draws, outputs))
        sums = np.zeros((3, f[0].size))
        _fill(*self, design, *(each.reshape(len(each), -1) for each in (scratch, f)), sums)
        f, (offset, square, departure) = f.reshape(draws, -1)[:, : len(x)], sums[:, : len(x)] / draws
        return f, f[0] + offset, square - offset**2, departure


def _integrated(model: Model, draws: Draws, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Returns (draws, units and bias, columns). The squares of all but the first add up to a variance."""
    rng, units, found = np.random.default_rng(0), model.network.width + 1, []
    count = min(-(-_SPREAD_DRAWS // len(draws.weights)), units)
    for design, _, noise, sds in designs(model, draws, x):
        root = noisy_inverse_root(design, noise)
        mean = root.mT @ (root @ (y @ design)[..., None])
        turns = np.linalg.qr(rng.standard_normal((len(root), units, count)))[0]
        spread = root.mT @ turns * np.sqrt(noise * units / count)[..., None]
        found.append(sds[..., None] * np.concatenate([mean, spread], axis=-1))
    return np.concatenate(found)


@inline
def _relu(z: Five) -> Five:
    a, b, c, d, e = z
    return (
        where(a < 0.0, 0.0, a),
        where(b < 0.0, 0.0, b),
        where(c < 0.0, 0.0, c),
        where(d < 0.0, 0.0, d),
        where(e < 0.0, 0.0, e),
    )


@inner
def _other(code: int, table: np.ndarray, z: Lanes) -> Lanes:
    return value_and_slope(code, table, z, SHARP)[0]


@inline
def _activated(code: int, table: np.ndarray, z: Five) -> Five:
    a, b, c, d, e = z
    if code == RELU:
        return _relu(z)
    return (
        _other(code, table, a),
        _other(code, table, b),
        _other(code, table, c),
        _other(code, table, d),
        _other(code, table, e),
    )


@inline
def _weighted(start: Lanes, weights: Five, values: Five) -> Lanes:
    a, b, c, d, e = values
    return start + weights[0] * a + weights[1] * b + weights[2] * c + weights[3] * d + weights[4] * e


@inner
def _add_units(
    code: int,
    table: np.ndarray,
    incoming: np.ndarray,
    outgoing: np.ndarray,
    design: Pointer,
    length: int,
    out: Pointer,
) -> None:
    columns, zero = len(incoming), splat_single(0.0)
    for i in range(0, length, 2):
        x = shift(design, i * columns)
        for unit in range(0, incoming.shape[1], TILE):
            left = right = (zero, zero, zero, zero, zero)
            for k in range(columns):
                five = broadcast(incoming, k, unit)
                left, right = add_products(left, five, x[k]), add_products(right, five, x[columns + k])
            left, right = _activated(code, table, left), _activated(code, table, right)
            for number in range(len(outgoing)):
                own, five = shift(out, number * length + i), broadcast(outgoing, number, unit)
                own[0], own[1] = _weighted(own[0], five, left), _weighted(own[1], five, right)


@cached
def _fill(
    code: int,
    table: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    biases: np.ndarray,
    design: np.ndarray,
    scratch: np.ndarray,
    f: np.ndarray,
    sums: np.ndarray,
) -> None:
    """The sums are about the first draw, so that they lose no digits."""
    origin, own, offsets, squares, departures = f[0], scratch[0], sums[0], sums[1], sums[2]
    for draw in range(len(first)):
        for number in range(len(scratch)):
            scratch[number] = biases[draw, number]
        _add_units(code, table, first[draw], last[draw], pointer(design), len(design), pointer(scratch))
        kept = f[draw]
        for i in range(len(own)):
            kept[i] = own[i]
        for i in range(len(own)):
            offset = np.float64(own[i] - origin[i])
            offsets[i] += offset
            squares[i] += offset * offset
        for number in range(1, len(scratch)):
            departure = scratch[number]
            for i in range(len(own)):
                departures[i] += departure[i] * departure[i]
