"""The compiled loop: sweeps of every level, swaps between levels, and records of the coldest."""

from typing import NamedTuple

import numpy as np

from widthwise.compiling import cached, inner
from widthwise.samplers.collapsed import marginal
from widthwise.samplers.collapsed.gradient_move import hamiltonian_move
from widthwise.samplers.collapsed.marginal import Scaled, Work
from widthwise.samplers.collapsed.pair_move import replace_pair
from widthwise.samplers.collapsed.unit_moves import sweep_units
from widthwise.samplers.simd.algebra import add_multiple, copy
from widthwise.samplers.simd.functions import log, rough_exp
from widthwise.samplers.simd.lanes import Pointer, absolute, pointer, shift, splat, uniform, where

_ACCEPTANCE = 0.7  # of Hamiltonian moves, which warm-up tunes their step toward


class Schedule(NamedTuple):
    noises: np.ndarray  # each level's noise variance, the posterior's first
    moves: np.ndarray  # the proposals of one visit to a unit
    leapfrogs: int  # of the Hamiltonian move before each pass; 0 for none
    bag: int  # units tried by the pair move before each pass of the first level; 0 for none
    warmup: int  # sweeps
    for_evidence: bool = False  # whether a record needs all of its likelihoods


class State(NamedTuple):
    units: np.ndarray  # (levels, width, inputs + 1, lanes)
    steps: np.ndarray  # (levels, lanes)
    generator: np.ndarray  # (4, lanes)


class Record(NamedTuple):
    """Each array has a first axis of records, which each call of `run_sweeps` fills from its start."""

    weights: np.ndarray  # (parameters, lanes): the hidden units, then the output layer
    probes: np.ndarray  # (probes, lanes)
    # (levels, 3, lanes): each level's log likelihood at the noise of the level below, its own, and above.
    likelihoods: np.ndarray
    drift: np.ndarray  # (1, lanes): how far the last pass's updates strayed from a fresh computation


@inner
def _swap_levels(work: Work, state: State, likelihoods: Pointer, first: int) -> None:
    """Even and odd pairs take turns, which carries a state along the ladder faster than chance."""
    count = state.units.shape[1] * state.units.shape[2]
    for level in range(first, len(state.units) - 1, 2):
        cold, hot = shift(likelihoods, 3 * level), shift(likelihoods, 3 * level + 3)
        accept = log(uniform(work.generator)) < cold[2] + hot[0] - cold[1] - hot[1]
        units = shift(pointer(state.units), level * count)
        for k in range(count):
            a, b = units[k], units[count + k]
            units[k], units[count + k] = where(accept, b, a), where(accept, a, b)


@inner
def _record(
    model: Scaled, work: Work, units: Pointer, noise: float, probes: np.ndarray, record: Record, number: int
) -> None:
    size, values = model.unit_size, pointer(record.probes[number])
    output = shift(pointer(record.weights[number]), model.width * size)
    copy(units, pointer(record.weights[number]), model.width * size)
    marginal.draw_output_layer(model, work, noise, output)
    for i in range(len(probes)):
        values[i] = output[model.width] * model.bias_scale
    for h in range(model.width):
        marginal.unit_features(model, probes, shift(units, h * size), work.candidate)
        add_multiple(values, output[h], work.candidate, len(probes))


@cached
def run_sweeps(
    model: Scaled,
    probes: np.ndarray,
    schedule: Schedule,
    state: State,
    record: Record,
    scratch: tuple[np.ndarray, ...],
    first: int,
    count: int,
    thin: int,
) -> None:
    """Makes `count` sweeps, and records every `thin`th, or none if that is 0. Only `state` carries over."""
    y, features, gram, inverse, right_side, solved = scratch[:6]
    overlaps, product, removed, candidate, proposal, spare = scratch[6:]
    work = Work(
        pointer(y),
        pointer(features),
        pointer(gram),
        pointer(inverse),
        pointer(right_side),
        pointer(solved),
        pointer(overlaps),
        pointer(product),
        pointer(removed),
        pointer(candidate),
        pointer(proposal),
        pointer(state.generator),
    )
    noises, steps, levels = schedule.noises, pointer(state.steps), len(schedule.noises)
    gram_is_ready = False
    for sweep in range(first, first + count):
        number = (sweep - first) // thin if thin else 0
        recording = thin > 0 and (sweep - first + 1) % thin == 0
        likelihoods = pointer(record.likelihoods[number])
        for level in range(levels):
            units, noise = shift(pointer(state.units), level * model.width * model.unit_size), noises[level]
            recorded = recording and level == 0
            if levels > 1 or sweep == first:  # otherwise the last pass left the features ready
                marginal.compute_features(model, work, units)
            if schedule.bag and level == 0:
                one = sweep % model.width
                another = (one + 1 + sweep // model.width % (model.width - 1)) % model.width
                marginal.compute_gram(model, work)
                replace_pair(model, work, units, one, another, noise, schedule.bag, pointer(spare))
                marginal.compute_features(model, work, units)
            if schedule.leapfrogs:
                marginal.compute_gram(model, work)
                accepted = hamiltonian_move(
                    model, work, units, noise, steps[level], schedule.leapfrogs, pointer(spare)
                )
                if sweep < schedule.warmup:
                    steps[level] *= rough_exp((accepted - _ACCEPTANCE) * (2 / (4 + sweep) ** 0.6))
                marginal.compute_features(model, work, units)
            if not gram_is_ready:
                marginal.compute_gram(model, work)
            gram_is_ready = recorded and levels == 1 and not (schedule.bag or schedule.leapfrogs)
            expected = marginal.log_likelihood(model, work, noise) if recorded else splat(0.0)
            expected += sweep_units(model, work, units, noise, schedule.moves)

            if levels > 1 or recorded:
                marginal.compute_gram(model, work)
                partner = level + 1 if (level + sweep) % 2 == 0 else level - 1
                for other in range(max(level - 1, 0), min(level + 2, levels)):
                    if other in (level, partner) or (recording and schedule.for_evidence):
                        likelihoods[2 * level + other + 1] = marginal.log_likelihood(
                            model, work, noises[other]
                        )
            if recorded:
                pointer(record.drift)[number] = absolute(expected - likelihoods[1])
                _record(model, work, units, noise, probes, record, number)
        _swap_levels(work, state, likelihoods, sweep % 2)
