"""Packs: the blocks that one job samples, or scores. Which blocks share a job changes no number.

Blocks of one shape that a sampler can advance together form a pack, which fills a GPU. Quick blocks on the
same datasets form one too, since starting a job takes as long as such a block, and in scoring they share
their baselines. Any other block is a pack by itself.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from widthwise.cells.cell import Block, Cell
from widthwise.cells.span import Span
from widthwise.samplers.sampler import Usage
from widthwise.sweep import costs
from widthwise.sweep.blocks import CPU_BLOCK_SECONDS, expects_gpu
from widthwise.sweep.schema import Config

FEWEST_QUICK_BLOCKS = 16  # below it a job per block wastes a minute at most, and keeps more cores busy
_QUICK_BLOCK_SECONDS, _QUICK_PACK_SECONDS = 150, 600
_MOST_CHAINS = 50_000
_MOST_BLOCKS = 256  # each has a lock, a checkpoint and a log to keep up
_FITS_PER_THREAD, _MOST_THREADS = 1000, 4


@dataclass(frozen=True)
class Pack:
    blocks: tuple[tuple[Cell, Span], ...]
    together: bool = False  # whether its blocks advance as one run, rather than in turn

    @property
    def cell(self) -> Cell:
        """One of its cells, which stands for what they have in common."""
        return self.blocks[0][0]

    @property
    def fits(self) -> int:
        return sum(len(span.datasets) for _, span in self.blocks)

    @property
    def threads(self) -> int:
        """The cores that it needs to diagnose its fits without keeping the device waiting."""
        return min(math.ceil(self.fits / _FITS_PER_THREAD), _MOST_THREADS) if self.together else 1

    def usage(self, on_gpu: bool) -> Usage:
        """Estimates the time and memory of sampling it."""
        sizes = [(cell, len(span.datasets)) for cell, span in self.blocks]
        if self.together:
            cell, counts = self.cell, [fits for _, fits in sizes]
            return cell.method.pack_usage(cell.settings, cell.workload, counts, self.threads, on_gpu)
        memory = (costs.sampling_bytes(cell, fits) for cell, fits in sizes)
        return Usage(sum(costs.sampling_seconds(cell, fits, on_gpu) for cell, fits in sizes), max(memory))

    def to_json(self) -> dict[str, Any]:
        blocks = [[cell.to_json(), str(span)] for cell, span in self.blocks]
        return {"blocks": blocks, "together": self.together}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        blocks = tuple((Cell.from_json(cell), Span.parse(span)) for cell, span in stored["blocks"])
        return cls(blocks, stored["together"])


def sampling_packs(config: Config, blocks: Iterable[Block]) -> list[Pack]:
    on_gpu, joint, others = expects_gpu(config), list[Block](), list[Block]()
    for block in blocks:
        (joint if block.cell.method.packs(config.engine, on_gpu) else others).append(block)
    packs: list[Pack] = []
    for whole in _grouped(joint, _shape):
        loads = [whole.fits * whole.cell.settings.chains / _MOST_CHAINS, len(whole.blocks) / _MOST_BLOCKS]
        if not on_gpu:  # there packing gains little, and one long job would leave the other cores idle
            loads.append(whole.fits * costs.cpu_seconds_per_fit(whole.cell) / CPU_BLOCK_SECONDS)
        packs += _split(replace(whole, together=True), max(loads))
    return packs + _in_turn(others, _cpu_only_seconds, lambda cell: (*_baselines(cell), cell.sampler))


def scoring_packs(blocks: Iterable[Block]) -> list[Pack]:
    return _in_turn(blocks, costs.scoring_seconds_per_fit, _baselines)


def _shape(cell: Cell) -> tuple[Any, ...]:
    inferred = tuple(cell.model.inferred.items()) if cell.prior else None
    return cell.sampler, cell.settings, cell.workload, inferred, cell.model.prior.name


def _baselines(cell: Cell) -> tuple[str, str]:
    return cell.source.name, cell.network.activation


def _cpu_only_seconds(cell: Cell) -> float:
    """A sampler that can use a GPU compiles anew for each block, so none of its blocks is quick."""
    return math.inf if cell.method.can_use_gpu else costs.cpu_seconds_per_fit(cell)


def _in_turn(
    blocks: Iterable[Block], seconds_per_fit: Callable[[Cell], float], key: Callable[[Cell], Any]
) -> list[Pack]:
    quick, slow = list[Block](), list[Block]()
    for block in blocks:
        seconds = len(block.span.datasets) * seconds_per_fit(block.cell)
        (quick if seconds < _QUICK_BLOCK_SECONDS else slow).append(block)
    if len(quick) < FEWEST_QUICK_BLOCKS:
        quick, slow = [], slow + quick
    packs = [Pack(((block.cell, block.span),)) for block in slow]
    for whole in _grouped(quick, key):
        seconds = sum(len(span.datasets) * seconds_per_fit(cell) for cell, span in whole.blocks)
        packs += _split(whole, seconds / _QUICK_PACK_SECONDS)
    return packs


def _grouped(blocks: Iterable[Block], key: Callable[[Cell], Any]) -> list[Pack]:
    groups = defaultdict(list)
    for block in blocks:
        groups[key(block.cell)].append((block.cell, block.span))
    return [Pack(tuple(members)) for members in groups.values()]


def _split(whole: Pack, load: float) -> Iterator[Pack]:
    """`load` is the number of jobs that the whole would fill."""
    size = math.ceil(len(whole.blocks) / math.ceil(load))
    for start in range(0, len(whole.blocks), size):
        yield replace(whole, blocks=whole.blocks[start : start + size])
