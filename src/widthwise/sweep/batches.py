"""Batches: quick blocks that one CPU job samples, or scores, one after another.

Starting a job takes about two seconds, which is as long as scoring such a block. A batch's blocks have the
same datasets and activation, so in scoring they also share their baselines.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from widthwise.cells.cell import Block, Cell
from widthwise.sweep import costs
from widthwise.sweep.bundles import Bundle

FEWEST_CELLS = 16  # below it a job per block wastes a minute at most, and keeps more cores busy
_BATCH_SECONDS = 600
_CELL_SECONDS = _BATCH_SECONDS / 4


@dataclass(frozen=True)
class Stage:
    name: str  # which the names of its batches' rules begin with
    rule: str  # the rule that takes its other blocks, one per job
    seconds_per_fit: Callable[[Cell], float]
    keeps_samplers_apart: bool

    def quick_cells(self, blocks: Iterable[Block]) -> set[str]:
        """Names the cells that go in batches. It ignores the store, so a finished cell stays in the set."""
        cells = {block.cell.name: block.cell for block in blocks}
        quick = {
            name for name, cell in cells.items() if cell.datasets * self.seconds_per_fit(cell) < _CELL_SECONDS
        }
        return quick if len(quick) >= FEWEST_CELLS else set()

    def batch_up(self, blocks: Iterable[Block]) -> list["Batch"]:
        groups = defaultdict(list)
        for block in blocks:
            cell = block.cell
            sampler = cell.sampler if self.keeps_samplers_apart else None
            groups[cell.source.name, cell.network.activation, sampler].append((cell, block.span))
        batches = []
        for members in groups.values():
            seconds = sum(len(span.datasets) * self.seconds_per_fit(cell) for cell, span in members)
            size = math.ceil(len(members) / math.ceil(seconds / _BATCH_SECONDS))
            batches += [Batch(tuple(members[start : start + size])) for start in range(0, len(members), size)]
        return batches


class Batch(Bundle):
    def name(self, stage: Stage) -> str:
        """The name of its rule."""
        return f"{stage.name}_batch_{self.digest}"


def _sampling_seconds(cell: Cell) -> float:
    """A sampler that can use a GPU is left to its own rule, or to packs."""
    return math.inf if cell.method.can_use_gpu else costs.cpu_seconds_per_fit(cell)


SAMPLING = Stage("sample", "sample_on_cpu", _sampling_seconds, keeps_samplers_apart=True)
SCORING = Stage("score", "score", costs.scoring_seconds_per_fit, keeps_samplers_apart=False)
