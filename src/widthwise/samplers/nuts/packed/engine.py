"""Choosing the program that suits a model, and compiling it with no chains at hand."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from widthwise.samplers.interface import Problem
from widthwise.samplers.nuts.chains import keys_and_data
from widthwise.samplers.nuts.packed import cost
from widthwise.samplers.nuts.packed.gradients import ByAutodiff, ByRows
from widthwise.samplers.nuts.packed.program import Orders, Program, build_program
from widthwise.samplers.nuts.settings import NutsSettings
from widthwise.samplers.nuts.target import ChainData, Target
from widthwise.samplers.sampler import Workload


def program_for(target: Target, work: Workload, settings: NutsSettings, on_cpu: bool) -> Program:
    # On a CPU, going by rows takes over twice as long.
    is_papers = target == Target(target.network)
    way = ByRows(target) if cost.goes_by_rows(work) and is_papers and not on_cpu else ByAutodiff(target)
    chunk = cost.CPU_CHUNK if on_cpu else cost.GPU_CHUNK
    # The host sees to these, so runs that differ only in them share a program.
    unused = dict.fromkeys(["chains", "draws", "target_ess"])
    return build_program(way, settings.model_copy(update=unused), chunk)


def keys_and_data_in_lanes(problems: Sequence[Problem], chains_per_fit: int) -> tuple[np.ndarray, ChainData]:
    return jax.tree.map(lambda array: np.moveaxis(array, 0, -1), keys_and_data(problems, chains_per_fit))


def segment_shapes(program: Program, problem: Problem, lanes: int, slots: int) -> tuple[Any, ...]:
    """Returns the shapes of the arguments of `program.segment`, for this many chains of such a problem."""
    keys, data = jax.tree.map(
        lambda array: jax.ShapeDtypeStruct((*array.shape[:-1], lanes), array.dtype),
        keys_and_data_in_lanes([problem], 1),
    )
    chain = jax.eval_shape(program.start, keys, data)
    orders = Orders(np.zeros(lanes, np.int32), np.zeros((slots, lanes), np.int32))
    return chain, jax.eval_shape(program.plant, chain), data, orders, np.int32(0)
