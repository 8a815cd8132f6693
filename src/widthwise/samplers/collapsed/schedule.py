"""Which moves and noise levels a fit gets. docs/samplers.md gives the reasons."""

import math

import numpy as np

from widthwise.samplers.collapsed.kernel import Schedule
from widthwise.samplers.collapsed.settings import BAG, LEVELS, CollapsedSettings, leapfrogs_for, levels_for
from widthwise.samplers.collapsed.unit_moves import REDRAW, RESCALE, WALK
from widthwise.samplers.convergence import NARROW_WIDTH
from widthwise.samplers.interface import Problem

HOTTEST = 100  # the hottest level's noise variance, over the true one


def posterior_schedule(problem: Problem, settings: CollapsedSettings) -> Schedule:
    network = problem.model.network
    levels = levels_for(network, len(problem.x), settings)
    noises = problem.model.noise.variance * np.geomspace(1, HOTTEST, LEVELS)[:levels]
    leapfrogs = leapfrogs_for(network, len(problem.x))
    bag = BAG if 2 <= network.width <= NARROW_WIDTH and network.width < len(problem.x) else 0
    warmup = 100 if levels > 1 or leapfrogs else 30
    return Schedule(noises, np.array([REDRAW, WALK, RESCALE]), leapfrogs, bag, warmup)


def evidence_schedule(problem: Problem, posterior: Schedule) -> Schedule:
    """Returns levels from the posterior to the prior, close enough that neighbours overlap."""
    weight_variance, bias_variance = problem.model.prior.variances(0, 1)
    noise_sd = problem.model.noise_sd
    unit_variance = weight_variance * np.mean(np.sum(problem.x**2, axis=1)) + bias_variance
    # At this noise, all the rows together say about as much as one.
    drowned = max(
        len(problem.x) * (np.mean(problem.y**2) + weight_variance * unit_variance + bias_variance),
        noise_sd**2,
    )
    spacing = min(
        math.log(HOTTEST) / (LEVELS - 1), 3 / math.sqrt(min(problem.model.network.size, len(problem.x)))
    )
    count = math.ceil(math.log(drowned / noise_sd**2) / spacing) + 1
    noises = np.append(np.geomspace(noise_sd**2, drowned, count), 1e12 * drowned)
    return posterior._replace(noises=noises, warmup=100, for_evidence=True)
