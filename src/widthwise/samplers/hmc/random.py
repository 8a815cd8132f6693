"""Random numbers from a chain's own 64 bits of state, which a snapshot holds like any other number."""

import math

import numpy as np

from widthwise.compiling import inner
from widthwise.samplers.hmc.layout import Status


@inner
def uniform(status: Status) -> float:
    """Draws from (0, 1) by Steele, Lea and Flood's SplitMix64."""
    status.generator += np.uint64(0x9E3779B97F4A7C15)
    z = status.generator
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(12)) + 0.5) * 2.0**-52


@inner
def normal(status: Status) -> float:
    """Draws from N(0, 1) by Box and Muller's method."""
    return math.sqrt(-2 * math.log(uniform(status))) * math.cos(2 * math.pi * uniform(status))
