"""The packed engine's sizes, memory and modelled time. It needs no JAX, so the planner can load it.

The GPU's figures are fitted to what `make bench-gpu-model` counts in programs compiled for an H100. The
host's are set to cover what `make bench-host` measures.
"""

import math
from collections.abc import Sequence

from widthwise.samplers.convergence import PROBE_COUNT
from widthwise.samplers.nuts.settings import SLOTS, NutsSettings
from widthwise.samplers.sampler import Workload

GPU_CHUNK, CPU_CHUNK = 16, 4  # leapfrog steps; a longer chunk copies less, and takes longer to compile
CPU_LANES = 8
GPU_SEGMENT_SECONDS = (
    3  # the GPU idles while the host collects a segment's draws, so segments must not be short
)
# Booking the draws that have ended costs several steps, so it comes only after this many chunks: a round.
CHUNKS_PER_ROUND = 4

_LAUNCH_SECONDS = 36e-6  # of the kernels in one leapfrog step
_BYTES_PER_SECOND = 3e12
_COMPILE_SECONDS = 120
_SECONDS_PER_VALUE = 4.5e-7  # to diagnose and store f at one probe in one draw
_DISK_BYTES_PER_SECOND = 1e8


def weight_slots(settings: NutsSettings, keep: int) -> int:
    """Returns how many draws' weights a lane can hold until the host collects them."""
    return min(math.ceil(SLOTS * keep / settings.lengths(keep)[0]) + 1, SLOTS)


def gpu_lanes(widest: int, chains: int, work: Workload) -> int:
    """Returns the lanes to run this many chains in.

    Each width is compiled anew, so the widest is only ever halved, and only while that saves time.
    """
    lanes = widest
    while lanes > 1 and chains <= -(-lanes // 2) and 2 * lanes * _lane_seconds(work) > _LAUNCH_SECONDS:
        lanes = -(-lanes // 2)
    return lanes


def step_seconds(work: Workload, lanes: int) -> float:
    """Models one leapfrog step of every lane on an H100."""
    return _LAUNCH_SECONDS + lanes * _lane_seconds(work)


def cpu_step_seconds(work: Workload) -> float:
    """Estimates one leapfrog step of one chain on a core, by NumPyro's engine."""
    return 1e-6 * (1.2 + work.unit_evaluations / 1000)


def lane_steps(tree_steps: float) -> float:
    """Returns the steps for which a tree holds a GPU's lane, with the idle ones in its chunks and rounds."""
    whole_round = CHUNKS_PER_ROUND * GPU_CHUNK
    chunks = GPU_CHUNK.bit_length() - 1 + math.ceil((tree_steps + 1 - GPU_CHUNK) / GPU_CHUNK)
    return whole_round * math.ceil(chunks / CHUNKS_PER_ROUND)


def gpu_seconds(settings: NutsSettings, work: Workload, fits: int) -> float:
    """Models the longest that a job can take: every tree reaches the depth limit, and no fit stops early."""
    steps = (settings.warmup + settings.draws) * lane_steps(2**settings.max_tree_depth - 1)
    return _COMPILE_SECONDS + steps * step_seconds(work, fits * settings.chains)


def device_bytes_per_lane(work: Workload) -> int:
    """Is an upper bound, so that the lanes which it allows always fit."""
    data = (work.rows + PROBE_COUNT) * (work.network.inputs + 4) + 3 * SLOTS * PROBE_COUNT
    return 4 * ((90 + 2 * SLOTS) * (work.network.size + 3) + 3 * data + 2 * _hidden_numbers(work))


def host_seconds(settings: NutsSettings, work: Workload, fits: int, threads: int) -> float:
    """Estimates the time to write the draws, to read them again, and to diagnose and store them."""
    diagnosing = settings.chains * settings.thinned * PROBE_COUNT * _SECONDS_PER_VALUE
    return fits * (diagnosing / threads + _draw_bytes(settings, work) / _DISK_BYTES_PER_SECOND)


def host_bytes(settings: NutsSettings, work: Workload, blocks: Sequence[int], threads: int) -> int:
    """Estimates a job's memory: every chain's state, and the draws of the blocks that are being diagnosed."""
    copies = 30 + 2 * weight_slots(settings, work.keep)
    data = (work.rows + PROBE_COUNT) * (work.network.inputs + 1)
    per_chain = 4 * (copies * work.network.size + 3 * data + 3 * SLOTS * PROBE_COUNT)
    diagnosed = sum(sorted(blocks)[-threads:]) * _draw_bytes(settings, work)
    return sum(blocks) * settings.chains * per_chain + 2 * diagnosed


def _draw_bytes(settings: NutsSettings, work: Workload) -> int:
    """Returns the most that one fit writes to its journal."""
    candidates = work.keep * (1 + len(settings.lengths(work.keep))) // 2
    return 4 * settings.chains * (settings.thinned * PROBE_COUNT + candidates * work.network.size)


def _lane_seconds(work: Workload) -> float:
    numbers = 23 * work.network.size + 9 * work.rows * work.network.inputs + 150 + _hidden_numbers(work)
    return 4 * numbers / _BYTES_PER_SECOND


def _hidden_numbers(work: Workload) -> int:
    """Counts what a gradient moves of the units' values. Only a matrix product makes XLA write them out."""
    network = work.network
    if network.inputs == network.depth == 1:
        return 0
    points = network.low_pass.grid_points if network.low_pass else work.rows
    return 8 * points * network.width * network.depth
