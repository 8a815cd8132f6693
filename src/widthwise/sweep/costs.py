"""The rough time, memory and disk of a cell's fits. They size blocks and Slurm requests, never results."""

from widthwise.cells.cell import Cell


def cpu_seconds_per_fit(cell: Cell) -> float:
    return cell.method.cpu_seconds(cell.settings, cell.workload)


def sampling_seconds(cell: Cell, fits: int, on_gpu: bool) -> float:
    return cell.method.block_seconds(cell.settings, cell.workload, fits, on_gpu)


def predicting_seconds_per_fit(cell: Cell) -> float:
    work = cell.workload._replace(rows=cell.source.train_rows + cell.source.test_points)
    return cell.settings.chains * cell.keep * (3e-5 + 2e-8 * work.unit_evaluations)


def scoring_seconds_per_fit(cell: Cell) -> float:
    """Tuning the NNGP is slow only for a plugin, whose kernel may need direct integration at each step."""
    rows = cell.source.train_rows  # Beyond 2,000, the rungs' chains grow no dearer, and only solving does.
    ladder = 3 + 2e-4 * min(rows, 2000) ** 2 + 0.02 * rows if cell.has_ladder else 0
    return predicting_seconds_per_fit(cell) + cell.network.depth * (ladder + 15 * bool(cell.network.plugin))


def disk_bytes_per_fit(cell: Cell) -> int:
    return cell.method.disk_bytes(cell.settings, cell.workload)


def memory_bytes_per_fit(cell: Cell) -> int:
    return cell.method.memory_bytes(cell.settings, cell.workload)


def sampling_bytes(cell: Cell, fits: int) -> int:
    """A job that has resumed holds two copies of its fits."""
    return 2 * fits * memory_bytes_per_fit(cell) + cell.method.working_bytes(cell.settings, cell.workload)
