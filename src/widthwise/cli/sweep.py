"""`widthwise plan`, `status` and `partial`, which read the config as Snakemake does."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from widthwise.cells.cell import Block
from widthwise.checking.speed import Speed, measured_speed, reported_speed, slowdown
from widthwise.errors import OptionError, WidthwiseError
from widthwise.store.layout import Store
from widthwise.sweep.blocks import expects_gpu
from widthwise.sweep.costs import scoring_seconds_per_fit
from widthwise.sweep.loading import load_config, parse_overrides, read_layer
from widthwise.sweep.packs import Pack
from widthwise.sweep.preflight import preflight
from widthwise.sweep.project import project_root
from widthwise.sweep.schema import Config
from widthwise.wording import duration

Preset = Annotated[
    str | None, Option(help="The name of a file in workflow/presets. By default config.yaml stands alone.")
]
ConfigFiles = Annotated[list[Path] | None, Option(help="A file of your own settings, as given to Snakemake.")]
Overrides = Annotated[
    list[str] | None, Option(metavar="KEY=VALUE", help="Single settings, as given to Snakemake.")
]
# Lets `--config a=1 b=2` mean what it does to Snakemake.
MoreOverrides = Annotated[list[str] | None, Argument(hidden=True, metavar="")]
Directory = Annotated[Path | None, Option(help="The working folder, as given to Snakemake.")]


def load(
    preset: str | None,
    files: list[Path] | None,
    overrides: list[str] | None,
    more: list[str] | None,
    directory: Path | None = None,
) -> tuple[Config, Store]:
    values = ({"preset": preset} if preset else {}) | parse_overrides([*(overrides or []), *(more or [])])
    layers, started_in = [*map(read_layer, files or []), ("--config", values)], Path.cwd()
    if directory:
        if not directory.is_dir():
            raise OptionError(
                "directory", f"is {str(directory)!r}, which is no folder; give the one that Snakemake ran in"
            )
        os.chdir(directory)
    root = Path(os.path.relpath(project_root(started_in)))
    if not (root / "config.yaml").exists():
        raise WidthwiseError(
            f"{root / 'config.yaml'} does not exist; go to the sweep's folder, "
            "or make one with `widthwise init DIR`"
        )
    config = load_config(root, layers)
    return config, Store(Path(config.results).expanduser())


def _fits(blocks: list[Block]) -> int:
    return sum(len(block.datasets) for block in blocks)


def plan(
    preset: Preset = None,
    configfile: ConfigFiles = None,
    config: Overrides = None,
    more: MoreOverrides = None,
    trial: Annotated[bool, Option(help="Whether to time a short trial, to estimate the run.")] = True,
    speed: Annotated[
        Path | None, Option(resolve_path=True, help="A report of `make gpu-check`, for the GPU's speed.")
    ] = None,
    directory: Directory = None,
) -> None:
    """Count a sweep's fits, jobs and disk, and estimate its time."""
    settings, store = load(preset, configfile, config, more, directory)
    from widthwise.sweep.monitor.plan import Plan, disk_bytes, estimate, node_over_here

    gpu_speed = reported_speed(speed) if speed else measured_speed(store, "gpu")
    planned = Plan.of(settings, store)
    gpu_packs = [pack for pack in planned.sampling if pack.together] if expects_gpu(settings) else []
    modelled = {member for pack in gpu_packs for member in pack.blocks}
    tried = [block for block in planned.left if (block.cell, block.span) not in modelled]
    samplers = {block.cell.method for block in tried} if trial else set()
    devices = {sampler.prepare("auto" if expects_gpu(settings) else "cpu", threads=1) for sampler in samplers}
    notes = preflight(settings)
    print(f"Run   {settings.name}, in {store.results}")
    print(f"      studies: {', '.join(settings.studies)}")
    for note in notes:
        print(f"      {note}")
    for sampler in dict.fromkeys(block.cell.sampler for block in planned.blocks):
        blocks = [block for block in planned.blocks if block.cell.sampler == sampler]
        sizes = sorted({len(block.span.datasets) for block in blocks})
        size = f"{sizes[0]}" if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]}"
        print(f"Fits  {_fits(blocks):,} with {sampler}, in {len(blocks):,} blocks of {size}")
    jobs, scoring_jobs = len(planned.sampling), len(planned.scoring)
    to_score = "as many" if scoring_jobs == jobs else f"{scoring_jobs:,}"
    print(f"Jobs  {jobs:,} to sample {_fits(planned.left):,} new fits, and {to_score} to score")
    size_on_disk = disk_bytes(planned.blocks)
    print(
        f"Disk  {size_on_disk / 1e9:.1f} GB" if size_on_disk > 1e9 else f"Disk  {size_on_disk / 1e6:.1f} MB",
        flush=True,
    )
    if gpu_packs:
        print("\n".join(_gpu_lines(gpu_packs, gpu_speed)), flush=True)
    if tried and not trial:
        print(f"Time  Not estimated for {_fits(tried):,} fits, since that needs the trial.")
    if not (trial and tried):
        return
    found = "gpu" if "gpu" in devices else "cpu"
    times = estimate(planned, tried, found, lambda line: print(line, file=sys.stderr))
    node = measured_speed(store, "cpu") if found == "cpu" else None
    scale = node_over_here(node) if node else 1
    sampling, scoring = scale * times.sampling_seconds, scale * times.scoring_seconds
    print(
        f"Time  {duration(sampling + scoring)} of {'other ' if gpu_packs else ''}jobs in all: "
        f"{duration(sampling)} sampling and {duration(scoring)} scoring "
        f"({times.hardware}). Divide by the jobs that you run at once."
    )
    if node:
        print(f"      That is at the speed that `widthwise doctor` measured, on {node.hardware}.")
    if any(
        getattr(block.cell.settings, "target_ess", None) for block in tried if block.cell.method.can_use_gpu
    ):
        print("      It is the most that it can take, since fits that converge stop early.")
    if settings.device == "gpu" and found == "cpu" and any(sampler.can_use_gpu for sampler in samplers):
        print("      That is on single CPU cores, as no GPU is here. Run plan on a GPU node for its time.")


def _gpu_lines(packs: list[Pack], speed: Speed | None) -> list[str]:
    seconds = [pack.usage(on_gpu=True).seconds_at(slowdown(speed, pack.cell.network)) for pack in packs]
    scoring = sum(pack.fits * scoring_seconds_per_fit(pack.cell) for pack in packs)
    basis = (
        f"That is at the speed that was measured on {speed.hardware}."
        if speed
        else "That is modelled for an H100, not measured; `widthwise doctor` measures your GPU."
    )
    return [
        f"GPU   At most {duration(sum(seconds))} in {len(packs):,} jobs, if every tree is full and no fit "
        f"stops early. No one job takes over {duration(max(seconds))}.",
        f"      {basis}",
        f"      Scoring those fits takes about {duration(scoring)} of one CPU core, by a rough formula.",
    ]


def status(
    preset: Preset = None,
    configfile: ConfigFiles = None,
    config: Overrides = None,
    more: MoreOverrides = None,
    verify: Annotated[
        bool,
        Option("--verify", help="Re-hash the store and the run's own files, and set damaged ones aside."),
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print everything, for a program.")] = False,
    directory: Directory = None,
) -> None:
    """Show done, running, failed and unconverged fits, and the time left."""
    settings, store = load(preset, configfile, config, more, directory)
    from widthwise.sweep.monitor.status import read_status
    from widthwise.sweep.monitor.telling import status_lines

    damaged, checked = list[str](), []
    if verify:
        from widthwise.sweep.monitor.verify import verify as verify_all

        count, damaged = verify_all(settings, store)
        checked = [*damaged, f"Re-hashed {count:,} files: {len(damaged) or 'none'} damaged or missing."]
    found = read_status(settings, store)
    if as_json:
        print(json.dumps(vars(found) | ({"damaged": damaged} if verify else {}), indent=1))
    else:
        print(*checked, f"{settings.name}: {found.total:,} fits", *status_lines(found), sep="\n")
    if damaged:
        raise Exit(1)


def partial(
    preset: Preset = None,
    configfile: ConfigFiles = None,
    config: Overrides = None,
    more: MoreOverrides = None,
    directory: Directory = None,
) -> None:
    """Draw tables and figures from the fits that have finished so far."""
    settings, store = load(preset, configfile, config, more, directory)
    from widthwise.sweep.monitor.partial import draw_partial

    run, fits = draw_partial(settings, store)
    print(f"Drew tables and figures from {fits:,} fits. Open {run.page}")
