"""Where each file lives in the results folder. Paths hold the hash of the settings that made them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from widthwise.cells.cell import Block
from widthwise.cells.span import Span

_BLOCK_FILE = re.compile(r"(\d+)-(\d+)\.(h5|receipt\.json|checkpoint)")


def receipt_of(stored: Path) -> Path:
    """Snakemake deletes a job's declared outputs before it starts, so rules declare this instead."""
    return stored.with_suffix(".receipt.json")


@dataclass(frozen=True)
class BlockPaths:
    store: Path
    cell: str
    span: str

    def _beside_posterior(self, ending: str) -> Path:
        return self.store / "posteriors" / self.cell / f"{self.span}.{ending}"

    @property
    def posterior(self) -> Path:
        return self._beside_posterior("h5")

    @property
    def receipt(self) -> Path:
        return receipt_of(self.posterior)

    @property
    def checkpoint(self) -> Path:
        return self._beside_posterior("checkpoint")

    @property
    def progress(self) -> Path:
        return self._beside_posterior("progress.json")

    @property
    def lock(self) -> Path:
        return self._beside_posterior("lock")

    def scores(self, code: str) -> Path:
        return self.store / "scores" / self.cell / f"{self.span}.{code}.json"

    def log(self, stage: str) -> Path:
        return self.store / "logs" / self.cell / f"{self.span}.{stage}.log"

    def all_scores(self) -> list[Path]:
        pattern = self.scores("*")
        return list(pattern.parent.glob(pattern.name))

    def derived(self) -> list[Path]:
        """Returns all that was computed from the block's posteriors."""
        return [*self.all_scores(), *(self.store / "summaries" / self.cell).glob(f"{self.span}.*.h5")]


@dataclass(frozen=True)
class Store:
    results: Path

    @property
    def root(self) -> Path:
        return self.results / "store"

    def block(self, cell: str, span: Span | str) -> BlockPaths:
        return BlockPaths(self.root, cell, str(span))

    def paths_of(self, block: Block) -> BlockPaths:
        return self.block(block.cell.name, block.span)

    def datasets(self, source: str, span: Span | str) -> Path:
        return self.root / "datasets" / source / f"{span}.h5"

    def table(self, name: str) -> Path:
        return self.root / "tables" / f"{name}.h5"

    def table_log(self, name: str) -> Path:
        return self.root / "logs" / "tables" / f"{name}.log"

    def pack_log(self, name: str) -> Path:
        return self.root / "logs" / "packs" / f"{name}.log"

    def download(self, file: str) -> Path:
        return self.root / "downloads" / file

    def limits(self, source: str) -> Path:
        return self.root / "limits" / source

    def summary(self, folder: str, name: str) -> Path:
        return self.root / "summaries" / folder / f"{name}.h5"

    @property
    def plugins(self) -> Path:
        return self.root / "plugins"

    def relative(self, path: Path) -> str:
        """Records name files this way, so that the folder can move."""
        return path.relative_to(self.results).as_posix()

    def spans(self, cell: str) -> list[Span]:
        """Returns the blocks that a cell has on disk: finished ones first, then those with a checkpoint."""
        try:
            names = os.listdir(self.root / "posteriors" / cell)
        except FileNotFoundError:
            return []
        found = filter(None, map(_BLOCK_FILE.fullmatch, names))
        ranked = sorted((m[3] == "checkpoint", Span(int(m[1]), int(m[2]))) for m in found)
        return list(dict.fromkeys(span for _, span in ranked))


@dataclass(frozen=True)
class RunPaths:
    """The paths of one run's own tables, figures and records."""

    root: Path

    def table(self, name: str) -> Path:
        return self.root / "tables" / f"{name}.csv"

    def figure(self, name: str, ending: str) -> Path:
        return self.root / "figures" / f"{name}.{ending}"

    def log(self, name: str) -> Path:
        return self.root / "logs" / f"{name}.log"

    def record(self, sha256: str) -> Path:
        return self.root / "provenance" / f"{sha256[:16]}.json"

    def stamp(self, stage: str, version: str) -> Path:
        """Names the settings and code that a stage's outputs now stand for; only one is kept."""
        return self.root / "stamps" / stage / f"{version}.json"

    def stamps(self, stage: str) -> list[Path]:
        return list(self.stamp(stage, "any").parent.glob("*.json"))

    def announcement(self, stage: str) -> Path:
        """Lists the files that a stage is writing, until it has its stamp."""
        return self.root / "stamps" / stage / "writing"

    @property
    def page(self) -> Path:
        return self.root / "index.html"

    @property
    def lock(self) -> Path:
        return self.root / "stamps" / "run.lock"
