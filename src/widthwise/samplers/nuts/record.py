"""The record of `nuts`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from widthwise.models.activations import Activation
from widthwise.models.likelihoods import Categorical, GaussianNoise, StudentNoise
from widthwise.models.priors import GaussianPrior, RelevancePrior, StudentPrior
from widthwise.samplers.convergence import NARROW_WIDTH, PROBE_COUNT
from widthwise.samplers.interface import Problem, Run
from widthwise.samplers.nuts.device import start_jax
from widthwise.samplers.nuts.packed import cost
from widthwise.samplers.nuts.settings import MIN_WARMUP, PACKED, SLOTS, NutsSettings
from widthwise.samplers.sampler import FOLD_DRAWS, KEPT_NUMBERS, Hardware, Sampler, Usage, Workload

_STEPS_PER_DRAW = 800  # the paper's cells take from 100 to 1,023 leapfrog steps
_TRIAL_ITERATIONS = 100  # of warm-up, and again of draws


class Nuts(Sampler[NutsSettings]):
    name = "nuts"
    label = "NUTS"
    settings = NutsSettings
    trust = 1
    can_use_gpu = True
    can_infer = True
    priors = (GaussianPrior, RelevancePrior, StudentPrior)
    likelihoods = (GaussianNoise, StudentNoise, Categorical)
    flags = ("chains", "warmup", "draws")
    longer = ("warmup", "draws")
    columns = ("divergences", "max_depth_share", "draws")
    trial_widths = 3  # it slows steadily with width, and compiles anew for each

    def start(
        self, problems: Sequence[Problem], settings: NutsSettings, keep: int, hardware: Hardware
    ) -> Run:
        device = start_jax(hardware.device, hardware.threads)
        if self._is_packed(settings, hardware, device.platform != "cpu"):
            # The engines are imported only now, since JAX reads its flags on first use.
            from widthwise.samplers.nuts.packed.run import PackedRun

            return PackedRun(problems, settings, keep, device, hardware)
        from widthwise.samplers.nuts.run import NutsRun

        return NutsRun(problems, settings, keep, device)

    def _is_packed(self, settings: NutsSettings, hardware: Hardware, on_gpu: bool) -> bool:
        """NumPyro's engine can neither stop a fit early nor go on from the packed engine's checkpoint."""
        return bool(settings.target_ess) or hardware.layout == PACKED or self.packs(hardware.engine, on_gpu)

    def packs(self, engine: str, on_gpu: bool) -> bool:
        return engine == "packed" or (engine == "auto" and on_gpu)

    def pack_usage(
        self, settings: NutsSettings, work: Workload, blocks: Sequence[int], threads: int, on_gpu: bool
    ) -> Usage:
        fits, memory = sum(blocks), cost.host_bytes(settings, work, blocks, threads)
        if on_gpu:
            waiting = cost.waiting_seconds(settings, work, fits, threads)
            return Usage(waiting + cost.gpu_seconds(settings, work, fits), memory, waiting)
        finishing = cost.host_seconds(settings, work, fits, threads)
        return Usage(finishing + fits * self.cpu_seconds(settings, work), memory)

    def prepare(self, device: str, threads: int | None = None) -> str:
        return "cpu" if start_jax(device, threads).platform == "cpu" else "gpu"

    def doubt(self, width: int) -> str | None:
        return "NUTS can miss modes, whatever its R-hat" if width <= NARROW_WIDTH else None

    def check_activation(self, activation: Activation) -> None:
        device = start_jax("cpu")
        import jax

        z = np.linspace(-20, 20, 400)
        with jax.default_device(device):
            values, slopes = jax.jit(lambda z: jax.jvp(activation.apply, (z,), (z * 0 + 1,)))(z)
            pulled = jax.jit(jax.grad(lambda z: activation.apply(z).sum()))(z)
        if not np.allclose(values, activation.apply(z), rtol=1e-3, atol=1e-3):
            raise ValueError("it gives other values under JAX than under NumPy")
        if not (finite := np.isfinite(slopes) & np.isfinite(pulled)).all():
            raise ValueError(f"its derivative under JAX is not finite at {z[~finite][0]:.3g}")

    def kept_per_chain(self, settings: NutsSettings, keep_draws: int | str) -> int:
        if isinstance(keep_draws, str):
            return settings.thinned
        return min(settings.thinned, super().kept_per_chain(settings, keep_draws))

    def cpu_seconds(self, settings: NutsSettings, work: Workload) -> float:
        steps = settings.chains * (settings.warmup + settings.draws) * _STEPS_PER_DRAW
        return steps * cost.cpu_step_seconds(work)

    def block_seconds(self, settings: NutsSettings, work: Workload, fits: int, on_gpu: bool) -> float:
        if on_gpu:
            return self.pack_usage(settings, work, [fits], 1, on_gpu).seconds
        return super().block_seconds(settings, work, fits, on_gpu)

    def memory_bytes(self, settings: NutsSettings, work: Workload) -> int:
        """A block's fits run together, so each holds its probe values and its segment's buffers too."""
        numbers = (work.keep + 2 * SLOTS) * work.network.size + settings.thinned * PROBE_COUNT
        return 4 * settings.chains * numbers

    def within(self, seconds: float, settings: NutsSettings, work: Workload) -> NutsSettings | None:
        iterations = int(seconds / work.gradient_seconds / (settings.chains * 2**settings.max_tree_depth))
        if iterations >= settings.warmup + settings.draws:
            return settings
        warmup = min(settings.warmup, iterations // 2)
        draws = min(settings.draws, iterations - warmup)
        lengths = {"warmup": warmup, "draws": draws, "thin": max(draws // settings.thinned, 1)}
        return settings.model_copy(update=lengths) if warmup >= MIN_WARMUP else None

    def shortened(self, settings: NutsSettings) -> tuple[NutsSettings, float]:
        brief = {"warmup": _TRIAL_ITERATIONS, "draws": _TRIAL_ITERATIONS, "thin": 1, "target_ess": None}
        return settings.model_copy(update=brief), (settings.warmup + settings.draws) / (2 * _TRIAL_ITERATIONS)

    def for_table(self, work: Workload, given: Mapping[str, int]) -> tuple[NutsSettings, int]:
        """Cheap fits run longer by default."""
        size = work.network.size
        draws = given.get("draws") or int(min(max(round(6e7 / (work.rows * size), -3), 1000), 10_000))
        usual: dict[str, Any] = {"chains": 4, "warmup": max(draws // 5, 1000), "draws": draws}
        settings = NutsSettings(**usual | dict(given), thin=1, target_accept=0.8, max_tree_depth=10)
        return settings, min(settings.thinned, int(KEPT_NUMBERS / (settings.chains * size)))

    def for_score(self, settings: NutsSettings, keep: int, times: int) -> tuple[NutsSettings, int]:
        lengths = {name: min(getattr(settings, name), times * FOLD_DRAWS) for name in self.longer}
        return settings.model_copy(update=lengths), min(keep, FOLD_DRAWS)

    def describe(self, settings: Mapping[str, Any]) -> str:
        return "{chains} chains of {warmup:,} warm-up and {draws:,} draws".format(**settings)
