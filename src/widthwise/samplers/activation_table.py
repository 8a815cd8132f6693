"""How compiled samplers evaluate an activation: by a code if it is built in, and otherwise from a table.

The table holds a cubic for each of many small pieces of z, so a plugin is never compiled and needs no
derivative. With u = |z| + 1, each octave of u is cut into equal pieces. Their edges include 0 and the small
whole numbers, where kinks and steps usually lie.
"""

from functools import lru_cache, partial

import numpy as np

from widthwise.models.activations import Activation
from widthwise.models.network import Network

_BUILT_IN = ("erf", "relu", "tanh", "gelu", "leaky_relu")
ERF, RELU, TANH, GELU, LEAKY_RELU, TABULATED = range(6)

PIECES_PER_OCTAVE = 1024
_OCTAVES = 14
PIECES = _OCTAVES * PIECES_PER_OCTAVE  # for each sign of z
END = 2.0**_OCTAVES  # the last piece extends beyond this value of u
_EDGES = np.append(
    np.outer(2.0 ** np.arange(_OCTAVES), 1 + np.arange(PIECES_PER_OCTAVE) / PIECES_PER_OCTAVE), END
)
_CHECKED_DRAWS = 32
_MAX_ERROR = 0.02  # the root mean square error of f that the table may cause, in noise sds


def compiled_form(activation: Activation, name: str) -> tuple[int, np.ndarray]:
    """Returns the activation's code and its table, which is empty for a built-in one."""
    if name in _BUILT_IN:
        return _BUILT_IN.index(name), np.empty((2, 0, 4))
    return TABULATED, tabulate(activation)


@lru_cache(maxsize=4)
def tabulate(activation: Activation) -> np.ndarray:
    """Returns (2, pieces, 4) coefficients, for z >= 0 and z < 0, in rising powers of u minus its edge."""
    # Chebyshev's nodes lie inside each piece, so a step at an edge spoils neither of its neighbours.
    shares = (1 - np.cos(np.pi * (np.arange(4) + 0.5) / 4)) / 2
    sizes = np.diff(_EDGES)[:, None]
    z = _EDGES[:-1, None] - 1 + sizes * shares
    with np.errstate(all="ignore"):  # where the activation overflows, the samplers refuse to go
        values = activation.apply(np.stack([z, -z]))
        return values @ np.linalg.inv(np.vander(shares, increasing=True)).T / sizes ** np.arange(4)


def look_up(table: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Evaluates the table in NumPy, as the compiled code does."""
    size = np.abs(z) + 1
    piece = np.minimum(np.searchsorted(_EDGES, size, side="right") - 1, PIECES - 1)
    cubics = np.moveaxis(table[(z < 0).astype(int), piece], -1, 0)
    return np.polynomial.polynomial.polyval(size - _EDGES[piece], cubics, tensor=False)


def why_table_fails(network: Network, noise_sd: float, weights: np.ndarray, x: np.ndarray) -> str:
    """Checks the table against the activation itself, on draws that were made with it."""
    code, table = compiled_form(network.phi, network.activation)
    if code != TABULATED:
        return ""
    draws, errors = weights.reshape(-1, network.size), []
    inputs = network.low_pass.grid if network.low_pass else x
    for draw in draws[:: max(len(draws) // _CHECKED_DRAWS, 1)].astype(np.float64):
        rough, exact = (network.hidden(draw, inputs, phi) for phi in (partial(look_up, table), None))
        errors.append(np.ravel((rough - exact) @ network.output_weights(draw)) / network.width**0.5)
    # The median ignores the rare draw in which a row falls in the very piece that holds a step.
    if np.median(np.sqrt(np.mean(np.square(errors), axis=1))) <= _MAX_ERROR * noise_sd:
        return ""
    return (
        f"the activation {network.activation} varies too fast for this sampler's table of it; "
        "standardise the data, lower the variances, or use nuts"
    )
