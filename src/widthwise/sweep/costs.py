"""Rough time, memory and disk of a cell's fits. They size blocks and Slurm requests, never results."""

from widthwise.samplers.settings import (
    NUTS_SLOTS,
    PROBE_COUNT,
    CollapsedSettings,
    NutsSettings,
    QuadratureSettings,
)
from widthwise.sweep.cells import Cell

_LEAPFROG_STEPS = 800  # a draw; the paper's cells take from 100 to 1,023
_GPU_STEP_SECONDS = 2e-4  # a guess for all chains together, since kernel launches set the pace


def _work_a_pass(cell: Cell, points: int) -> float:
    """In evaluations of a unit with one input. Further weights cost less, as they go through a matmul."""
    network = cell.network
    points += network.low_pass.grid_points if network.low_pass else 0
    return points * (network.width * network.depth + (network.size - 3 * network.width - 1) / 12)


def cpu_seconds_a_fit(cell: Cell) -> float:
    settings, rows = cell.settings, cell.source.train_rows
    if isinstance(settings, QuadratureSettings):
        return 5
    if isinstance(settings, CollapsedSettings):
        effort = settings.target_ess / 400 * (rows / 21) ** 2 * (3 if settings.log_evidence else 1)
        effort *= 3 if cell.network.low_pass else 1
        return effort * (0.3 + cell.network.width / 1500)
    step = 1e-6 * (1.2 + _work_a_pass(cell, rows) / 1000)
    return settings.chains * (settings.warmup + settings.draws) * _LEAPFROG_STEPS * step


def sampling_seconds(cell: Cell, fits: int, on_gpu: bool) -> float:
    if on_gpu and isinstance(cell.settings, NutsSettings):
        steps = (cell.settings.warmup + cell.settings.draws) * 2**cell.settings.max_tree_depth
        return steps * _GPU_STEP_SECONDS
    return fits * cpu_seconds_a_fit(cell)


def scoring_seconds_a_fit(cell: Cell) -> float:
    points = cell.source.train_rows + cell.source.test_points
    return cell.settings.chains * cell.keep * (3e-5 + 2e-8 * _work_a_pass(cell, points))


def disk_bytes_a_fit(cell: Cell) -> int:
    diagnostics_and_scores = 32 * PROBE_COUNT + 8 * (1 + cell.network.inputs) * cell.source.train_rows + 700
    return 4 * cell.settings.chains * cell.keep * cell.network.size + diagnostics_and_scores


def memory_bytes_a_fit(cell: Cell) -> int:
    """The kept draws and, since NUTS runs its fits together, their probe values and segment buffers."""
    if not isinstance(cell.settings, NutsSettings):
        return disk_bytes_a_fit(cell)
    numbers = (cell.keep + 2 * NUTS_SLOTS) * cell.network.size + cell.settings.thinned * PROBE_COUNT
    return 4 * cell.settings.chains * numbers


def working_bytes(cell: Cell) -> int:
    """Beyond the block's buffers, for the one fit that is being diagnosed or, if not by NUTS, sampled."""
    if isinstance(cell.settings, NutsSettings):
        return 20 * memory_bytes_a_fit(cell)
    records = 3 * cell.keep + 512 + getattr(cell.settings, "target_ess", 0)
    return 8 * cell.settings.chains * records * (cell.network.size + 10 * PROBE_COUNT)
