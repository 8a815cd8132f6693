"""Cutting cells into blocks, the unit of a job and of a file.

A block is a range of one cell's datasets. Ranges that the store already holds stay as they are, and
only the datasets outside them are cut anew, so no change of size or count resamples anything.
"""

import math
import shutil
from collections import defaultdict
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import groupby

from widthwise.errors import WidthwiseError
from widthwise.store.layout import BlockPaths, Span, Store
from widthwise.sweep import costs
from widthwise.sweep.cells import Cell, distinct_cells, expand_cells
from widthwise.sweep.schema import Config, Science

MAX_BLOCKS = 10_000
MAX_BLOCK_BYTES = 32e9
_USUAL_BLOCKS = 3_000  # Snakemake plans this many in seconds
_USUAL_BLOCK_BYTES = 2e9
_CPU_BLOCK_SECONDS = 3600
_GPU_CHAINS = 1024


@dataclass(frozen=True)
class Block:
    cell: Cell
    span: Span
    # Those of the span that the run takes from this block. The store may hold more than a run asks for.
    datasets: tuple[int, ...]

    def paths(self, store: Store) -> BlockPaths:
        return store.block(self.cell.name, self.span)


def expects_gpu(config: Config) -> bool:
    if config.device == "auto":
        plugin = find_spec("jax_cuda12_plugin") or find_spec("jax_cuda13_plugin")
        return bool(plugin and shutil.which("nvidia-smi"))
    return config.device == "gpu"


def block_size(config: Config, cell: Cell, cell_count: int, on_gpu: bool) -> int:
    if config.block_size != "auto":
        return config.block_size
    if on_gpu and cell.can_use_gpu:
        size = _GPU_CHAINS // cell.settings.chains
    else:
        fewest = math.ceil(cell.datasets / max(_USUAL_BLOCKS // cell_count, 1))
        size = max(int(_CPU_BLOCK_SECONDS / costs.cpu_seconds_a_fit(cell)), fewest)
    size = max(min(size, int(_USUAL_BLOCK_BYTES / costs.memory_bytes_a_fit(cell))), 1)
    return math.ceil(cell.datasets / math.ceil(cell.datasets / size))


def cut(cell: Cell, datasets: int, size: int, stored: list[Span]) -> list[Block]:
    """Blocks that cover each dataset once, taken from `stored` in its order where possible."""
    blocks, missing = [], set(range(datasets))
    for span in stored:
        if taken := missing.intersection(span.datasets):
            blocks.append(Block(cell, span, tuple(sorted(taken))))
            missing -= taken
    # Cut at multiples of the size, so that finishing one block never moves the others.
    for _, run in groupby(enumerate(sorted(missing)), lambda item: (item[1] - item[0], item[1] // size)):
        members = tuple(dataset for _, dataset in run)
        blocks.append(Block(cell, Span(members[0], members[-1]), members))
    return sorted(blocks, key=lambda block: block.span)


def stored_blocks(config: Science, store: Store) -> list[Block]:
    """As `plan_blocks` gives them where the store has them; the rest are not cut to size."""
    return [
        block
        for cell in distinct_cells(config)
        for block in cut(cell, cell.datasets, cell.datasets, store.spans(cell.name))
    ]


def blocks_by_study(config: Science, blocks: list[Block]) -> list[Block]:
    """Each study's share of `blocks`. A cell that two studies share comes twice, under each one's name."""
    by_cell = defaultdict(list)
    for block in blocks:
        by_cell[block.cell].append(block)
    return [
        Block(cell, block.span, taken)
        for cell in expand_cells(config)
        for block in by_cell[cell]
        if (taken := tuple(dataset for dataset in block.datasets if dataset < cell.datasets))
    ]


def plan_blocks(config: Config, store: Store) -> list[Block]:
    cells, on_gpu = distinct_cells(config), expects_gpu(config)
    blocks = []
    for cell in cells:
        size = min(block_size(config, cell, len(cells), on_gpu), cell.datasets)
        if (needed := size * costs.memory_bytes_a_fit(cell)) > MAX_BLOCK_BYTES:
            raise WidthwiseError(
                f"config: a block of {size} fits at width {cell.network.width} needs {needed / 1e9:.0f} GB, "
                f"and the limit is {MAX_BLOCK_BYTES / 1e9:.0f} GB; lower block_size or keep_draws"
            )
        blocks += cut(cell, cell.datasets, size, store.spans(cell.name))
        if len(blocks) > MAX_BLOCKS:
            raise WidthwiseError(
                f"config: block_size is {config.block_size}, which makes over {MAX_BLOCKS:,} sampling jobs, "
                "the limit; raise it, or lower datasets"
            )
    return blocks
