"""Blocks that share a job: a pack on a GPU, or a batch on a CPU.

Only unfinished blocks are bundled, so a bundle depends on what the store held when the run began. A job plans
the sweep again and would find other bundles, so it reads its own from a file.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from widthwise.cells.cell import Cell
from widthwise.cells.span import Span
from widthwise.hashing import digest
from widthwise.store.files import read_json, write_json

Members = tuple[tuple[Cell, Span], ...]


@dataclass(frozen=True)
class Bundle:
    blocks: Members

    @property
    def cell(self) -> Cell:
        """One of its cells, which stands for what they have in common."""
        return self.blocks[0][0]

    @property
    def digest(self) -> str:
        return digest([[cell.name, str(span)] for cell, span in self.blocks])[:10]

    @property
    def fits(self) -> int:
        return sum(len(span.datasets) for _, span in self.blocks)

    def write(self, path: Path) -> Path:
        if not path.exists():
            write_json(path, [[cell.to_json(), str(span)] for cell, span in self.blocks])
        return path

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(tuple((Cell.from_json(cell), Span.parse(span)) for cell, span in read_json(path)[0]))
