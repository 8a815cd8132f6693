"""Rough costs on one 2.4 GHz Zen 3 core. Planners import this, so it imports nothing heavy."""

import math

from widthwise.models.network import Network

MAX_LEAPFROG_STEPS = 1000  # on average per trajectory
OTHER_MOVES = 12  # the cost of the rest of a sweep, in leapfrog steps


def seconds_per_leapfrog(rows: int, network: Network) -> float:
    """The cost of one gradient of one chain, for ReLU. Smooth activations take 1.7 times as long."""
    units = 5 * math.ceil(network.width / 5)
    later = 1.5 * ((network.depth - 1) * (units + 4) + network.outputs - 1)  # they pass the force back too
    return 1.2e-6 + 5e-11 * (rows + 30) * (units + 2) * (network.inputs + 6 + later)


def seconds_per_sweep(rows: int, network: Network, chains: int) -> float:
    """The cost of one sweep of all chains on a table like boston.

    A noisy table costs a fifth of this, and one that is nearly free of noise up to eight times as much.
    """
    leapfrog_steps = min(6 * math.sqrt(rows), MAX_LEAPFROG_STEPS)
    return chains * (leapfrog_steps + OTHER_MOVES) * seconds_per_leapfrog(rows, network)
