"""The record of `hmc`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from widthwise.models.likelihoods import Categorical, GaussianNoise, StudentNoise
from widthwise.models.model import Model
from widthwise.models.priors import GaussianPrior, RelevancePrior, StudentPrior
from widthwise.samplers.convergence import MIN_ESS, NARROW_WIDTH, PROBE_COUNT
from widthwise.samplers.hmc.cost import seconds_per_sweep
from widthwise.samplers.hmc.settings import HmcSettings
from widthwise.samplers.interface import Fit, Problem, Run
from widthwise.samplers.sampler import FOLD_DRAWS, KEPT_NUMBERS, Hardware, Sampler, Workload
from widthwise.samplers.sequence import SequentialRun

_USUAL_ITERATIONS = 2000  # to reach the least ESS
_TABLE_SECONDS = 15  # `compare` keeps as many draws as this much sampling makes, within the next limits
_FEWEST_KEPT, _MOST_KEPT = 250, 1000
_BRIEF_ITERATIONS, _MOST_TIMES_BRIEF = 450, 9  # the second holds unless the user gives a cap


class Hmc(Sampler[HmcSettings]):
    name = "hmc"
    settings = HmcSettings
    trust = 1
    can_infer = True
    priors = (GaussianPrior, RelevancePrior, StudentPrior)
    likelihoods = (GaussianNoise, StudentNoise, Categorical)
    flags = ("max_iterations",)
    longer = flags
    columns = ("sweeps", "divergences")

    def start(self, problems: Sequence[Problem], settings: HmcSettings, keep: int, hardware: Hardware) -> Run:
        from widthwise.samplers.hmc.chains import Chains

        return SequentialRun(partial(Chains, settings, keep), problems)

    def further_limit(self, model: Model, rows: int) -> str | None:
        if len({each for name, each in model.prior.inferred.items() if name.endswith("variance")}) > 1:
            return "hmc needs the same hyperprior on each variance"
        return "hmc handles no low-pass filter" if model.network.low_pass else None

    def suitability(self, work: Workload) -> float:
        return 1

    def doubt(self, width: int) -> str | None:
        return "hmc can miss modes, whatever its R-hat" if width <= NARROW_WIDTH else None

    def cpu_seconds(self, settings: HmcSettings, work: Workload) -> float:
        iterations = min(_USUAL_ITERATIONS * settings.target_ess / MIN_ESS, settings.max_iterations)
        return min(iterations * _sweep_seconds(settings, work), 60 * (settings.max_minutes or float("inf")))

    def working_bytes(self, settings: HmcSettings, work: Workload) -> int:
        # The histories hold up to three times the kept draws. Checkpoints and diagnostics copy them.
        probes = 8 * PROBE_COUNT * max(2048, 4 * settings.target_ess)
        return 3 * settings.chains * (12 * work.keep * work.network.size + probes)

    def within(self, seconds: float, settings: HmcSettings, work: Workload) -> HmcSettings:
        return settings.model_copy(update={"max_minutes": seconds / 60})

    def for_table(self, work: Workload, given: Mapping[str, int]) -> tuple[HmcSettings, int]:
        """A cap that the user gives replaces the one on time."""
        settings = (
            HmcSettings(max_iterations=given["max_iterations"], max_minutes=None) if given else HmcSettings()
        )
        keep = min(max(int(_TABLE_SECONDS / _sweep_seconds(settings, work)), _FEWEST_KEPT), _MOST_KEPT)
        room = int(KEPT_NUMBERS / (3 * settings.chains * work.network.size))
        return settings, min(keep, room, settings.max_iterations // 2)

    def for_score(self, settings: HmcSettings, keep: int, times: int) -> tuple[HmcSettings, int]:
        most = _MOST_TIMES_BRIEF * _BRIEF_ITERATIONS if settings.max_minutes else settings.max_iterations
        iterations = min(times * _BRIEF_ITERATIONS, most)
        # A longer run is wanted for its score, so it must not stop where the shorter one converged.
        ess = min(MIN_ESS * -(-iterations // _BRIEF_ITERATIONS), _MOST_TIMES_BRIEF * MIN_ESS)
        return settings.model_copy(update={"max_iterations": iterations, "target_ess": ess}), min(
            keep, FOLD_DRAWS
        )

    def is_spent(self, settings: HmcSettings, fit: Fit) -> bool:
        is_done = fit.converged and fit.ess >= settings.target_ess
        return not is_done and fit.statistics.get("sweeps", 0) < settings.max_iterations

    def describe(self, settings: Mapping[str, Any]) -> str:
        cap = "{max_iterations:,} iterations"
        if settings["max_minutes"]:
            cap += " or about {max_minutes:g} minutes' work"
        return f"{{chains}} chains until converged, for at most {cap}".format(**settings)


def _sweep_seconds(settings: HmcSettings, work: Workload) -> float:
    return seconds_per_sweep(work.rows, work.network, settings.chains)
