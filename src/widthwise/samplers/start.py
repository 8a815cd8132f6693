"""Starting a run of whichever sampler the settings belong to."""

import platform
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from widthwise.models.network import Network
from widthwise.samplers.device import start_jax
from widthwise.samplers.interface import Problem, Run
from widthwise.samplers.sequence import SequentialRun
from widthwise.samplers.settings import CollapsedSettings, QuadratureSettings, Settings


def start_run(
    network: Network,
    problems: Sequence[Problem],
    settings: Settings,
    keep: int,
    device: str = "cpu",
    threads: int | None = None,
    layout: str | None = None,
) -> tuple[Run, str]:
    """The run, and the hardware that it is on. `layout` is that of a run to be resumed.

    Only NUTS uses `device`; the others run on one CPU core.
    """
    if isinstance(settings, CollapsedSettings):
        from widthwise.samplers.collapsed.fit import CollapsedFit

        return SequentialRun(partial(CollapsedFit, network, settings, keep), problems), processor_name()
    if isinstance(settings, QuadratureSettings):
        from widthwise.samplers.quadrature import QuadratureFit

        return SequentialRun(partial(QuadratureFit, network, keep), problems), processor_name()

    jax_device = start_jax(device, threads)
    from widthwise.samplers.nuts import NutsRun  # JAX reads its flags on first use

    run = NutsRun(network, problems, settings, keep, jax_device, layout.split()[0] if layout else None)
    return run, processor_name() if jax_device.platform == "cpu" else f"gpu: {jax_device.device_kind}"


def processor_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"cpu: {models[0] if models else platform.machine()}"
