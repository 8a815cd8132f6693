"""Which moves and noise levels a fit gets. docs/collapsed.md gives the reasons."""

import math

import numpy as np

from widthwise.models.network import Network
from widthwise.samplers.collapsed.kernel import Schedule
from widthwise.samplers.collapsed.unit_moves import REDRAW, RESCALE, WALK
from widthwise.samplers.interface import Problem
from widthwise.samplers.settings import NARROW_WIDTH, CollapsedSettings

LEVELS = 8
HOTTEST = 100  # times the noise variance
LEAPFROGS = 200
BAG = 64
_FEW_ROWS = 40


def leapfrogs_for(network: Network, rows: int) -> int:
    """Past a few dozen rows the other units pin each one down, and only a joint move gets far."""
    return 0 if rows <= _FEW_ROWS else min(rows // 2, network.size, LEAPFROGS)


def levels_for(network: Network, rows: int, settings: CollapsedSettings) -> int:
    if network.width > settings.temper_up_to:
        return 1
    if network.width <= NARROW_WIDTH:
        return LEVELS
    # Above the narrowest widths the hotter half saves no sweeps, and with many rows none of it does.
    return LEVELS // 2 if rows <= _FEW_ROWS else 1


def operations_a_sweep(network: Network, rows: int, settings: CollapsedSettings) -> float:
    """Roughly, in multiplications."""
    feature = rows * (network.inputs + 8)
    visit = 4 * feature + 5 * rows * min(rows, network.width + 1) + 3000
    unit = visit + 2 * feature * leapfrogs_for(network, rows)
    pairs = BAG**2 / 2 * (rows + 20) if network.width <= NARROW_WIDTH else 0
    return levels_for(network, rows, settings) * network.width * unit + pairs


def posterior_schedule(network: Network, problem: Problem, settings: CollapsedSettings) -> Schedule:
    levels = levels_for(network, len(problem.x), settings)
    noises = problem.prior.noise_sd**2 * np.geomspace(1, HOTTEST, LEVELS)[:levels]
    leapfrogs = leapfrogs_for(network, len(problem.x))
    bag = BAG if 2 <= network.width <= NARROW_WIDTH and network.width < len(problem.x) else 0
    warmup = 100 if levels > 1 or leapfrogs else 30
    return Schedule(noises, np.array([REDRAW, WALK, RESCALE]), leapfrogs, bag, warmup)


def evidence_schedule(network: Network, problem: Problem, posterior: Schedule) -> Schedule:
    """Levels from the posterior to the prior, close enough that neighbours overlap."""
    weight_variance, bias_variance, noise_sd = problem.prior
    unit_variance = weight_variance * np.mean(np.sum(problem.x**2, axis=1)) + bias_variance
    # At this noise, all the rows together say about as much as one.
    drowned = max(
        len(problem.x) * (np.mean(problem.y**2) + weight_variance * unit_variance + bias_variance),
        noise_sd**2,
    )
    spacing = min(math.log(HOTTEST) / (LEVELS - 1), 3 / math.sqrt(min(network.size, len(problem.x))))
    count = math.ceil(math.log(drowned / noise_sd**2) / spacing) + 1
    noises = np.append(np.geomspace(noise_sd**2, drowned, count), 1e12 * drowned)
    return posterior._replace(noises=noises, warmup=100)
