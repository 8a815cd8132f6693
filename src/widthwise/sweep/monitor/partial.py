"""Tables and figures from the fits that have finished so far."""

from tqdm import tqdm

from widthwise.cells.sources import TableSource
from widthwise.errors import WidthwiseError
from widthwise.fitting.summarizing import make_summary
from widthwise.store.damage import setting_damage_aside
from widthwise.store.layout import RunPaths, Store
from widthwise.store.logs import last_error
from widthwise.sweep.blocks import stored_blocks
from widthwise.sweep.jobs.figure import make_figure
from widthwise.sweep.jobs.page import make_page
from widthwise.sweep.jobs.score import score_block
from widthwise.sweep.jobs.tables import make_tables
from widthwise.sweep.planning import plan_figures, plan_summaries
from widthwise.sweep.schema import Config
from widthwise.sweep.versions import scoring_version


def draw_partial(config: Config, store: Store) -> tuple[RunPaths, int]:
    """Writes to a folder of its own, so it is safe beside a running sweep. Returns it and the fits used."""
    blocks = [block for block in stored_blocks(config, store) if store.paths_of(block).receipt.exists()]
    if not blocks:
        raise WidthwiseError(f"no block of {config.name} has finished yet; see `widthwise status`")
    run = RunPaths(store.results / str(config.name) / "partial")
    with setting_damage_aside(store):
        unscored = [block for block in blocks if not store.paths_of(block).scores(scoring_version()).exists()]
        for block in tqdm(unscored, desc="scoring", unit="block", leave=False, disable=None):
            score_block(store, block.cell, block.span, scoring_version())
        for summary in tqdm(plan_summaries(config, blocks), desc="summaries", leave=False, disable=None):
            if not store.summary(*summary.place).exists():
                make_summary(store, store.summary(*summary.place), summary.kind.summarize, summary.settings)
        make_tables(store, run, config, blocks)
    _draw_all(store, run, config)
    return run, sum(len(block.datasets) for block in blocks)


def draw_without_missing_tables(config: Config, store: Store) -> list[str]:
    """Makes the run's tables and figures, if all that they wait for is real tables that could not be had.

    Returns each such table's error.
    """
    blocks, errors = [], {}
    for block in stored_blocks(config, store):
        source = block.cell.source
        if isinstance(source, TableSource) and not store.table(source.table).exists():
            errors[source.table] = last_error(store.table_log(source.table))
        else:
            blocks.append(block)
    needed = [store.paths_of(block).scores(scoring_version()) for block in blocks]
    needed += [store.summary(*summary.place) for summary in plan_summaries(config, blocks)]
    if not (errors and all(errors.values()) and all(path.exists() for path in needed)):
        return []
    run = RunPaths(store.results / str(config.name))
    with setting_damage_aside(store):
        make_tables(store, run, config, blocks)
    _draw_all(store, run, config)
    return list(dict.fromkeys(map(str, errors.values())))


def _draw_all(store: Store, run: RunPaths, config: Config) -> None:
    for figure in plan_figures(config):
        make_figure(store, run, config, figure)
    make_page(store, run, config)
