"""The record of a sampler. Rules, the planner, tables and `compare` ask it, and never test a sampler's name.

Every Slurm job loads each record, so a record imports its engine only inside `start`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, final

from widthwise.fields import Section
from widthwise.models.activations import Activation
from widthwise.models.likelihoods import GaussianNoise, Likelihood
from widthwise.models.model import Model
from widthwise.models.network import Network
from widthwise.models.priors import GaussianPrior, Prior
from widthwise.samplers.convergence import PROBE_COUNT
from widthwise.samplers.interface import Fit, Journal, Problem, Run

KEPT_NUMBERS = 1e8  # `compare` keeps at most 400 MB of weights per fit
FOLD_DRAWS = 250  # per chain, of a fit that only gives a score
_ALL_DRAWS = 8000  # what `keep_draws: all` means for a sampler that has no set length

S = TypeVar("S", bound=Section)


class Workload(NamedTuple):
    """The size of one fit, from which its cost is estimated."""

    network: Network
    rows: int
    keep: int = 0  # draws stored per chain
    infers: bool = False  # whether it integrates over any hyperparameter

    @property
    def unit_evaluations(self) -> float:
        """The work of one pass over the rows, in evaluations of a unit with one input."""
        network = self.network
        points = self.rows + (network.low_pass.grid_points if network.low_pass else 0)
        # Further weights cost a twelfth as much, since they go through a matrix product.
        return points * (network.width * network.depth + (network.size - 3 * network.width - 1) / 12)

    @property
    def gradient_seconds(self) -> float:
        """The time of one gradient at worst. It sets capped run lengths, so changing it resamples them."""
        return 1e-9 * self.rows * (90 + 0.07 * self.network.size)


class Check(NamedTuple):
    """The fits that a sampler adds to a sweep unasked, to check the other samplers."""

    up_to_width: int
    datasets: int | None = None  # None checks every dataset


class Hardware(NamedTuple):
    """Where a run may go, and what it may use there. A sampler ignores what it has no use for."""

    device: str = "cpu"  # or gpu, or auto
    threads: int | None = None
    layout: str | None = None  # that of the run which is being resumed
    engine: str = "auto"  # the config's key of that name
    shared: dict[Any, Any] | None = None  # runs that are given the same one may advance together
    journal: Journal | None = None


class Usage(NamedTuple):
    """What a job that samples a pack is expected to take."""

    seconds: float
    memory_bytes: float
    waiting_seconds: float = 0  # the part of `seconds` in which a GPU waits for its host

    def seconds_at(self, slowdown: float) -> float:
        """Returns the time on a device that takes this many times as long as the planner assumes."""
        return self.waiting_seconds + slowdown * (self.seconds - self.waiting_seconds)


class Sampler(ABC, Generic[S]):
    name: str
    label = ""  # in prose, if that is not its name
    # The sampler's section of the config. It must have `chains`, as a field or a class constant.
    settings: type[S]
    # It is part of every fit's name. Raise it only when a change makes stored draws wrong, since all of this
    # sampler's fits are then sampled again. Editing code alone never resamples.
    method_version = 1
    # Where several samplers fitted one model, tables and claims use the one with the highest trust.
    trust = 0
    can_use_gpu = False
    # What it can fit. Anything else is refused by `why_not`, and is never sampled as one of these.
    priors: tuple[type[Prior], ...] = (GaussianPrior,)
    likelihoods: tuple[type[Likelihood], ...] = (GaussianNoise,)
    can_infer = False  # whether it can integrate over hyperparameters
    can_go_deep = True  # whether it handles several hidden layers
    only_checks = False  # whether a config is barred from listing it under `samplers`
    sweep_keys: ClassVar[Mapping[str, Any]] = {}  # further top-level keys of the config, as (type, field)
    flags: tuple[str, ...] = ()  # the settings that `compare` has an option for
    longer: tuple[str, ...] = ()  # those of them that lengthen a run
    columns: tuple[str, ...] = ()  # the statistics of a fit that fits.csv shows
    trial_widths = 8  # how many widths `plan` times

    @abstractmethod
    def start(self, problems: Sequence[Problem], settings: S, keep: int, hardware: Hardware) -> Run:
        """Returns a run that has not sampled yet, and that will keep `keep` draws per chain."""

    @abstractmethod
    def cpu_seconds(self, settings: S, work: Workload) -> float:
        """Estimates one fit's time on one core. Estimates size jobs and requests, and never results."""

    @final
    def why_not(self, model: Model, rows: int) -> str | None:
        """Returns the reason why it cannot fit this model to so many rows, if there is one."""
        if model.network.depth > 1 and not self.can_go_deep:
            return f"{self.name} handles one hidden layer, and depth is {model.network.depth}"
        return (
            model.prior.why_unknown(self.name, self.priors)
            or model.likelihood.why_unknown(self.name, self.likelihoods)
            or (
                f"{self.name} cannot infer hyperparameters" if model.inferred and not self.can_infer else None
            )
            or model.prior.why_not_sampled()
            or self.further_limit(model, rows)
        )

    def further_limit(self, model: Model, rows: int) -> str | None:
        """Returns any reason for `why_not` that the record's attributes cannot express."""
        return None

    def suitability(self, work: Workload) -> float:
        """Where a sampler is to be chosen, the most suitable of those that are able is taken."""
        return 0

    def doubt(self, width: int) -> str | None:
        """Returns the reason to distrust even a converged fit of this width, if there is one."""
        return None

    def check_activation(self, activation: Activation) -> None:
        """Raises an exception if a plugin's activation would fail inside this sampler."""
        return None

    def check_in(self, config: Any) -> Check | None:
        """Returns the fits that it adds to a sweep which does not list it, given its `sweep_keys`."""
        return None

    def prepare(self, device: str, threads: int | None = None) -> str:
        """Does any set-up that threads must not race to do, and returns the device found: cpu or gpu."""
        return "cpu"

    def kept_per_chain(self, settings: Any, keep_draws: int | str) -> int:
        """Rounds `keep_draws`, a count over all chains or "all", up to whole draws per chain."""
        return -(-(_ALL_DRAWS if isinstance(keep_draws, str) else keep_draws) // settings.chains)

    def packs(self, engine: str, on_gpu: bool) -> bool:
        """Whether blocks of one shape should share a job, since their runs advance together."""
        return False

    def pack_usage(
        self, settings: S, work: Workload, blocks: Sequence[int], threads: int, on_gpu: bool
    ) -> Usage:
        """Estimates a job that samples blocks with these numbers of fits together, if `packs` allows it."""
        raise NotImplementedError

    def block_seconds(self, settings: S, work: Workload, fits: int, on_gpu: bool) -> float:
        return fits * self.cpu_seconds(settings, work)

    def disk_bytes(self, settings: Any, work: Workload) -> int:
        diagnostics_and_scores = 32 * PROBE_COUNT + 8 * (1 + work.network.inputs) * work.rows + 700
        return 4 * settings.chains * work.keep * work.network.size + diagnostics_and_scores

    def memory_bytes(self, settings: S, work: Workload) -> int:
        """Estimates the memory that a job holds for each fit of its block."""
        return self.disk_bytes(settings, work)

    def working_bytes(self, settings: S, work: Workload) -> int:
        """Estimates the further memory for the one fit that is being sampled or diagnosed."""
        return 20 * self.memory_bytes(settings, work)

    def within(self, seconds: float, settings: S, work: Workload) -> S | None:
        """Shortens a run to about this time on one core, or returns None if it could not even warm up.

        The time becomes a run length before sampling, since a clock would make the draws depend on the
        machine's load. The length names the fit, so changing the formula resamples such fits.
        """
        return settings

    def shortened(self, settings: S) -> tuple[S, float] | None:
        """Returns a brief run for `plan` to time, and how many times longer the real one is.

        None, the default, has `plan` time whole fits, which suits a sampler that runs until it converges.
        """
        return None

    def for_table(self, work: Workload, given: Mapping[str, int]) -> tuple[S, int]:
        """Returns the settings of `compare` and the draws to keep per chain. `given` are the user's flags."""
        settings = self.settings(**given)
        return settings, self.kept_per_chain(settings, "all")

    def for_score(self, settings: S, keep: int, times: int) -> tuple[S, int]:
        """Shortens what `for_table` returned to `times` a brief run, for a fit that need not converge.

        Once a larger `times` changes nothing, `compare` knows that it cannot sample for longer.
        """
        return settings, keep

    def is_spent(self, settings: S, fit: Fit) -> bool:
        """Whether a limit that `for_score` never raises ended this fit, so a longer run would repeat it."""
        return False

    def describe(self, settings: Mapping[str, Any]) -> str | None:
        """Returns the run length in words, for the report of `compare`, if it is set in advance."""
        return None
