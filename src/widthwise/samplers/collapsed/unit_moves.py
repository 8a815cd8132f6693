"""Metropolis updates of one hidden unit at a time."""

import math

import numpy as np

from widthwise.compiling import inline, inner
from widthwise.samplers.activation_table import RELU
from widthwise.samplers.collapsed import marginal
from widthwise.samplers.collapsed.marginal import Scaled, Work
from widthwise.samplers.simd import algebra
from widthwise.samplers.simd.algebra import copy_where, dot
from widthwise.samplers.simd.functions import fill_normal, log, rough_exp
from widthwise.samplers.simd.lanes import Lanes, Pointer, shift, splat, uniform, where

REDRAW, WALK, RESCALE = 0, 1, 2
_LARGEST_STEP = 1.5


@inline
def _widened_variance(size: int) -> float:
    """Rare large units do the work. Twice as wide for one input; with more, that would be too far out."""
    return 1 + 6 / size


@inline
def draw_widened(generator: Pointer, unit: Pointer, size: int) -> None:
    fill_normal(generator, unit, size)
    for k in range(size):
        unit[k] *= math.sqrt(_widened_variance(size))


@inline
def widened_prior_share(size: int) -> float:
    """The share of the log prior that is left when the widened prior's is taken from it."""
    return 1 - 1 / _widened_variance(size)


@inline
def _propose(move: int, model: Scaled, work: Work, unit: Pointer, noise: float) -> tuple[Lanes, Lanes]:
    """Fills `proposal`. Returns the log of the prior's ratio times Hastings' correction, and the scale."""
    size, new, generator = model.unit_size, work.proposal, work.generator
    correction, factor, prior_share = splat(0.0), splat(1.0), 1.0
    if move == REDRAW:
        draw_widened(generator, new, size)
        prior_share = widened_prior_share(size)
    elif move == WALK:
        smallest = min(max(0.5 * math.sqrt(noise / (model.rows * size)) / model.unit_scale, 1e-3), 0.3)
        step = _LARGEST_STEP * rough_exp(math.log(smallest / _LARGEST_STEP) * uniform(generator))
        fill_normal(generator, new, size)
        for k in range(size):
            new[k] = unit[k] + step * new[k]
    else:
        # Keeps the unit's position and changes its steepness, along which the posterior is long.
        factor = rough_exp((2.0 * uniform(generator) - 1.0) * math.sqrt(2 / size))
        correction = size * log(factor)
        for k in range(size):
            new[k] = unit[k] * factor
    return correction + 0.5 * prior_share * (dot(unit, unit, size) - dot(new, new, size)), factor


@inner
def sweep_units(model: Scaled, work: Work, units: Pointer, noise: float, moves: np.ndarray) -> Lanes:
    """One pass, which keeps the features up to date. Returns the change in log likelihood.

    Taking a unit out and putting it back costs more than a proposal, so each visit makes several.
    """
    size, change = model.unit_size, splat(0.0)
    marginal.compute_inverse(model, work, noise)
    for h in range(model.width):
        unit, features = shift(units, h * size), shift(work.features, h * model.rows)
        pending, spread, fit = marginal.remove_unit(model, work, h, noise)
        gain = first_gain = algebra.gain(spread, fit)
        for move in moves:
            log_ratio, factor = _propose(move, model, work, unit, noise)
            if move == RESCALE and model.activation == RELU:  # its features grow by the same factor
                for i in range(model.rows):
                    work.candidate[i] = factor * features[i]
                new_spread, new_fit = 1.0 + factor * factor * (spread - 1.0), factor * fit
            else:
                marginal.unit_features(model, model.design, work.proposal, work.candidate)
                new_spread, new_fit = marginal.try_candidate(model, work, h, noise, pending)
            new_gain = algebra.gain(new_spread, new_fit)
            accept = log(uniform(work.generator)) < log_ratio + new_gain - gain
            gain = where(accept, new_gain, gain)
            spread, fit = where(accept, new_spread, spread), where(accept, new_fit, fit)
            copy_where(accept, work.proposal, unit, size)
            copy_where(accept, work.candidate, features, model.rows)
        marginal.insert_unit(model, work, h, noise, pending)
        change += gain - first_gain
    return change
