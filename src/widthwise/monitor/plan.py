"""What a sweep will cost, with the time estimated from a short trial on this machine."""

import random
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from widthwise.analysis.scores import score_fit
from widthwise.data.synthetic import Dataset
from widthwise.jobs.datasets import draw, problem_for
from widthwise.samplers.interface import Fit
from widthwise.samplers.settings import NutsSettings
from widthwise.samplers.start import start_run
from widthwise.store.layout import Store
from widthwise.sweep import costs
from widthwise.sweep.blocks import Block, plan_blocks
from widthwise.sweep.cells import Cell
from widthwise.sweep.schema import Config
from widthwise.sweep.sources import Source, TableSource

_TRIAL_FITS, _TRIAL_SECONDS = 20, 3  # of one width, whichever is reached first
_TRIAL_ITERATIONS = 100  # of warm-up, and of draws
_JOB_START_SECONDS = 1.0  # Python and its imports, for a sampling or a scoring job


@dataclass(frozen=True)
class Plan:
    blocks: list[Block]
    left: list[Block]

    @classmethod
    def of(cls, config: Config, store: Store) -> "Plan":
        blocks = plan_blocks(config, store)
        return cls(blocks, [block for block in blocks if not block.paths(store).posterior.exists()])

    @property
    def disk_bytes(self) -> int:
        return sum(len(block.datasets) * costs.disk_bytes_a_fit(block.cell) + 20_000 for block in self.blocks)


@dataclass(frozen=True)
class Estimate:
    sampling_seconds: float
    scoring_seconds: float
    hardware: str


def estimate(blocks: list[Block], device: str, report: Callable[[str], None] = lambda _: None) -> Estimate:
    """Times a few widths of each activation and sampler, and interpolates between them on log scales."""
    families = defaultdict(list)
    for block in blocks:
        cell, network = block.cell, block.cell.network
        shape = (
            cell.source.label if isinstance(cell.source, TableSource) else "filtered" * bool(network.low_pass)
        )
        families[cell.sampler, network.activation, network.depth, shape].append(block)
    totals, hardware = np.zeros(2), set()
    for (sampler, activation, depth, shape), family in families.items():
        if isinstance(
            family[0].cell.source, TableSource
        ):  # which may not be here yet, and takes minutes a fit
            for cell, fits in ((block.cell, len(block.span.datasets)) for block in family):
                totals += (
                    costs.sampling_seconds(cell, fits, device == "gpu"),
                    fits * costs.scoring_seconds_a_fit(cell),
                )
            hardware.add("real data by a rough formula")
            continue
        widths = sorted({block.cell.network.width for block in family})
        # NUTS slows steadily with width, and compiles for each. The others are slowest in between.
        most = 2 if shape else 3 if sampler == "nuts" else 8
        tried = [widths[i] for i in sorted(set(np.linspace(0, len(widths) - 1, most).round().astype(int)))]
        timings = []
        for width in tried:
            report(f"trial: {sampler}, {activation}, width {width}, depth {depth} {shape}".rstrip())
            *seconds, used = _trial([block for block in family if block.cell.network.width == width], device)
            timings.append(np.log(seconds))
            hardware.add(used)
        for block in family:
            at = np.log(block.cell.network.width)
            start, sample, score = (
                np.exp(np.interp(at, np.log(tried), part)) for part in np.transpose(timings)
            )
            fits, draws = len(block.span.datasets), block.cell.settings.chains * block.cell.keep
            totals += _JOB_START_SECONDS + np.array([start + fits * sample, fits * draws * score])
    return Estimate(float(totals[0]), float(totals[1]), " and ".join(sorted(hardware)))


def _dataset(cell: Cell, number: int) -> Dataset:
    assert isinstance(cell.source, Source)
    return draw(cell.source, number)


def _trial(blocks: list[Block], device: str) -> tuple[float, float, float, str]:
    """Seconds to start a job, to sample a fit and to score a draw, and the hardware used."""
    rng, cell = random.Random(0), blocks[0].cell
    if not isinstance(cell.settings, NutsSettings):
        return _trial_of_whole_fits([rng.choice(blocks).cell for _ in range(_TRIAL_FITS)])
    # A GPU's pace depends on how many chains run together, so there the trial is a whole block.
    count = len(blocks[0].span.datasets) if device == "gpu" else 3
    cells = [rng.choice(blocks).cell for _ in range(count)]
    problems = [problem_for(c, number, _dataset(c, number)) for number, c in enumerate(cells)]
    short = replace(cell.settings, warmup=_TRIAL_ITERATIONS, draws=_TRIAL_ITERATIONS, thin=1)

    began = time.perf_counter()
    run, hardware = start_run(cell.network, problems, short, _TRIAL_ITERATIONS, device, threads=1)
    run.advance(0)
    start = time.perf_counter() - began
    while run.progress < 0.5:
        run.advance(0.1)
    began, remaining = time.perf_counter(), 1 - run.progress
    while run.progress < 1:
        run.advance(0.5)
    iteration = (time.perf_counter() - began) / (remaining * 2 * _TRIAL_ITERATIONS * count)
    sample = iteration * (cell.settings.warmup + cell.settings.draws)
    return start, sample, _seconds_to_score_a_draw(cells[0], run.fits()[0]), hardware


def _trial_of_whole_fits(cells: list[Cell]) -> tuple[float, float, float, str]:
    """For samplers that run until they are done, whose time varies from dataset to dataset."""
    sampling: list[float] = []
    for number, cell in enumerate(cells):
        problem = problem_for(cell, number, _dataset(cell, number))
        run, hardware = start_run(cell.network, [problem], cell.settings, cell.keep)
        run.advance(0)  # compiles, on a machine's first run
        began = time.perf_counter()
        while run.progress < 1:
            run.advance(1)
        sampling.append(time.perf_counter() - began)
        if sum(sampling) > _TRIAL_SECONDS:
            break
    return 1.0, float(np.mean(sampling)), _seconds_to_score_a_draw(cell, run.fits()[0]), hardware


def _seconds_to_score_a_draw(cell: Cell, fit: Fit) -> float:
    dataset, began = _dataset(cell, 0), time.perf_counter()
    if cell.prior and not fit.failure:
        score_fit(cell.network, cell.prior, fit, dataset)
    return (time.perf_counter() - began) / (fit.weights.shape[0] * fit.weights.shape[1])
