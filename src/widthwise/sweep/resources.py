"""What a job asks a cluster for. Requests follow the job's size and grow with each attempt."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Any

from widthwise.cells.cell import Block
from widthwise.cells.sources import AnySource, TableSource
from widthwise.checking.speed import measured_speed, slowdown
from widthwise.models.model import INFER
from widthwise.samplers.sampler import Usage
from widthwise.store.layout import Store
from widthwise.studies.outputs import Summary
from widthwise.sweep import costs
from widthwise.sweep.packs import Pack
from widthwise.sweep.schema import Config

# Work that takes less than this in all is done sooner on the submit host than through a queue.
_LOCAL_SECONDS = 300
_TINY_BLOCK_SECONDS = 20
_READ_BYTES_PER_SECOND = 1e8

Request = dict[str, int | str | None]  # Snakemake's resources


def placement(config: Config, on_gpu: bool = False) -> Request:
    """A qos or constraint that no key sets is left out, so that a profile's default resources can set it."""
    chosen, for_gpus = config.slurm.placement(on_gpu), config.slurm.placement(True)
    return {
        "slurm_account": chosen["account"] or "",
        "slurm_partition": chosen["partition"] or "",
        "gpu": int(on_gpu),
        "gpu_model": (on_gpu and config.slurm.gpu_type) or "",
        **{key: chosen[key] for key in ("qos", "constraint") if for_gpus[key]},
    }


def per_resource(config: Config, request: Callable[..., Request]) -> dict[str, Callable[..., Any]]:
    """Makes Snakemake's function for each resource from one function of a job's attempt and wildcards."""
    once = cache(lambda attempt, *wildcards: request(attempt, **dict(wildcards)))

    def for_key(key: str) -> Callable[..., Any]:
        return lambda wildcards, attempt: once(attempt, *wildcards.items())[key]

    return {key: for_key(key) for key in ["runtime", "mem_mb", *placement(config)]}


def _request(config: Config, seconds: float, megabytes: float, attempt: int, on_gpu: bool = False) -> Request:
    # Twice the estimate leaves room for slower nodes, and five minutes for a cold file system.
    minutes = min(math.ceil(5 + 2 * seconds / 60) * attempt, config.slurm.max_minutes)
    return {
        "runtime": minutes,
        "mem_mb": math.ceil(megabytes * (1 + attempt) / 2),
        **placement(config, on_gpu),
    }


def sampling_request(config: Config, store: Store, pack: Pack, attempt: int) -> Request:
    """A block that an earlier attempt finished is only checked, which takes little time and no GPU."""
    left = tuple(each for each in pack.blocks if not store.block(each[0].name, each[1]).posterior.exists())
    on_gpu = config.device == "gpu" and pack.cell.method.can_use_gpu and bool(left)
    usage = replace(pack, blocks=left).usage(on_gpu) if left else Usage(0, 0)
    seconds = usage.seconds_at(slowdown(measured_speed(store, "gpu" if on_gpu else "cpu"), pack.cell.network))
    seconds += (pack.fits - Pack(left).fits) * costs.disk_bytes_per_fit(pack.cell) / _READ_BYTES_PER_SECOND
    return _request(config, seconds, (4000 if on_gpu else 1500) + usage.memory_bytes / 1e6, attempt, on_gpu)


def scoring_request(config: Config, pack: Pack, attempt: int) -> Request:
    source = pack.cell.source
    seconds = sum(len(span.datasets) * costs.scoring_seconds_per_fit(cell) for cell, span in pack.blocks)
    data = 4 * max(costs.disk_bytes_per_fit(cell) for cell, _ in pack.blocks)
    data += 80 * min(source.train_rows, 5000) ** 2  # Many rows are solved in less.
    if any(cell.has_ladder for cell, _ in pack.blocks):
        data += 160 * min(source.train_rows, 2000) ** 2  # for the chain of a rung's hyperparameters
    if len(pack.blocks) > 1:  # each rescaled NNGP keeps a matrix of its training rows by its test rows
        rescalings = {(cell.prior, cell.likelihood, n) for cell, span in pack.blocks for n in span.datasets}
        data += 8 * len(rescalings) * source.train_rows * source.test_points
    return _request(config, seconds, 1000 + data / 1e6, attempt)


def _summary_seconds(summary: Summary) -> float:
    if summary.block:
        return 1 + 2 * len(summary.settings["datasets"]) * costs.predicting_seconds_per_fit(
            summary.block.cell
        )
    return 1 + summary.settings.get("draws", 1) * (summary.settings["width"] or 1) * 4e-6


def _rows_to_select_on(source: TableSource) -> int:
    return 0 if source.select_by == INFER else source.train_rows


def _splitting_seconds(source: TableSource) -> float:
    return (
        2 + 36 * 5e-10 * _rows_to_select_on(source) ** 3
    )  # an eigendecomposition for each pair of variances


def summary_request(config: Config, summary: Summary, attempt: int) -> Request:
    data = 4 * costs.disk_bytes_per_fit(summary.block.cell) if summary.block else 0
    return _request(config, _summary_seconds(summary), 1000 + data / 1e6, attempt)


def splitting_request(config: Config, source: TableSource, attempt: int) -> Request:
    return _request(
        config, _splitting_seconds(source), 1000 + 80 * _rows_to_select_on(source) ** 2 / 1e6, attempt
    )


def summaries_are_small(summaries: Iterable[Summary]) -> bool:
    return sum(map(_summary_seconds, summaries)) < _LOCAL_SECONDS


def splitting_is_small(sources: Iterable[AnySource]) -> bool:
    return all(_splitting_seconds(s) < _TINY_BLOCK_SECONDS for s in sources if isinstance(s, TableSource))


def scoring_is_small(blocks: list[Block]) -> bool:
    seconds = sum(1 + len(block.datasets) * costs.scoring_seconds_per_fit(block.cell) for block in blocks)
    return seconds < _LOCAL_SECONDS


def cpu_sampling_is_small(blocks: list[Block]) -> bool:
    """Whether the CPU-only blocks are cheap enough to run on the submit host."""
    seconds = [
        2 + len(block.datasets) * costs.cpu_seconds_per_fit(block.cell)
        for block in blocks
        if not block.cell.method.can_use_gpu
    ]
    return sum(seconds) < _LOCAL_SECONDS and max(seconds, default=0) < _TINY_BLOCK_SECONDS
