"""Tables and figures from the fits that have finished so far."""

from tqdm import tqdm

from widthwise.errors import WidthwiseError
from widthwise.figures.catalog import FIGURES
from widthwise.jobs.figure import make_figure
from widthwise.jobs.score import score_block
from widthwise.jobs.tables import make_tables
from widthwise.store.damage import setting_damage_aside
from widthwise.store.layout import RunPaths, Store
from widthwise.sweep.blocks import stored_blocks
from widthwise.sweep.schema import Config
from widthwise.sweep.versions import scoring_version


def draw_partial(config: Config, store: Store) -> tuple[RunPaths, int]:
    """Writes to a folder of its own, so it is safe beside a running sweep. Returns it and the fits used."""
    blocks = [block for block in stored_blocks(config, store) if block.paths(store).receipt.exists()]
    if not blocks:
        raise WidthwiseError(f"no block of {config.name} has finished yet; see `widthwise status`")
    run = RunPaths(store.results / str(config.name) / "partial")
    with setting_damage_aside(store):
        unscored = [block for block in blocks if not block.paths(store).scores(scoring_version()).exists()]
        for block in tqdm(unscored, desc="scoring", unit="block", leave=False, disable=None):
            score_block(store, block.cell, block.span)
        make_tables(store, run, config, blocks)
    for figure in FIGURES:
        make_figure(store, run, config, figure)
    return run, sum(len(block.datasets) for block in blocks)
