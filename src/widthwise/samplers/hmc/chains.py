"""Independent chains on one fit, run in rounds until they converge or reach their cap."""

import math

import numpy as np

from widthwise.models.threads import side_by_side
from widthwise.samplers.activation_table import why_table_fails
from widthwise.samplers.diagnostics import diagnose
from widthwise.samplers.history import History
from widthwise.samplers.hmc.cost import OTHER_MOVES, seconds_per_leapfrog
from widthwise.samplers.hmc.draws import hyperparameters_of, weights_of
from widthwise.samplers.hmc.kernel import advance
from widthwise.samplers.hmc.layout import State, new_work
from widthwise.samplers.hmc.settings import HmcSettings
from widthwise.samplers.hmc.start import new_model, new_state, principal_axes, rough_start
from widthwise.samplers.interface import Fit, Problem, evenly_spaced
from widthwise.samplers.rounds import Rounds

_WARMUP = 150  # sweeps, or a third of a small cap
_DISCARDED_SHARE = 0.15  # of all sweeps, however long the run grows
_FIRST_ROUND = 100
_STEP_SECONDS = 0.04  # by the cost formula, never by a clock
_SLOW_STEP = 5e-5  # seconds, above which it pays to give each chain a thread


class Chains(Rounds):
    """Samples a network, and each hyperparameter that its model infers.

    `max_iterations` counts each chain's sweeps with warm-up. If it leaves fewer than `keep`, draws repeat.
    A sweep's cost varies tenfold between tables of one size, so `max_minutes` can cap the work instead. It
    counts leapfrog steps at their estimated cost and reads no clock. The first round always runs in full.
    """

    def __init__(self, settings: HmcSettings, keep: int, problem: Problem) -> None:
        self._problem, self._keep, self.target_ess = problem, keep, settings.target_ess
        self._max_sweeps = max(settings.max_iterations, 12)  # the diagnostics need a few draws
        self._warmup = min(_WARMUP, self._max_sweeps // 3)
        network, chains = problem.model.network, settings.chains
        self._axes, self._rough = principal_axes(problem), rough_start(problem)
        self._model = new_model(problem, self._warmup, self._axes, self._rough)
        self._state = new_state(self._model, problem, chains, self._rough)
        leapfrog_seconds = seconds_per_leapfrog(len(problem.x), network)
        self._works = [new_work(self._model) for _ in range(chains if leapfrog_seconds > _SLOW_STEP else 1)]
        self._budget = math.ceil(_STEP_SECONDS / leapfrog_seconds)
        self._max_leapfrogs = 60 * (settings.max_minutes or math.inf) / leapfrog_seconds

        # Halving and discarding must still leave `keep` draws. With even capacities, of which the probes' is
        # the larger, record i is of sweep (i + 1) * thin, and the probes are recorded whenever the draws are.
        capacity = math.ceil(2 * (keep + 2) / (1 - _DISCARDED_SHARE))
        for_probes = max(capacity, 2048, 4 * settings.target_ess)
        self._probes = History(for_probes + for_probes % 2, probes=((chains, len(problem.probes)), float))
        self._draws = History(
            capacity + capacity % 2,
            weights=((chains, network.size), np.float32),
            hyperparameters=((chains, len(problem.model.pack({}))), float),
        )
        self._round_end = min(max(self._warmup + max(keep, _FIRST_ROUND), capacity // 2), self._max_sweeps)

    @property
    def progress(self) -> float:
        """The share of the cap that is spent. Most fits stop far short of it."""
        return min(float(self._state.status["sweeps"].mean()) / max(self._cap, self._round_end), 1.0)

    @property
    def stage(self) -> str:
        if self._sweeps < self._warmup:
            return f"warm-up, iteration {self._sweeps} of {self._warmup}"
        return f"iteration {self._sweeps} of at most {max(self._cap, self._round_end)}"

    @property
    def round_is_over(self) -> bool:
        return self._sweeps == self._round_end

    def advance(self) -> None:
        budget = self._budget
        while budget > 0 and self._sweeps < self._round_end:
            recorded = self._next_sweep(self._probes)
            goal = min(self._sweeps + 1 if self._sweeps < self._warmup else recorded, self._round_end)
            budget = self._advance_to(goal, budget)
            if self._sweeps == recorded:
                self._record()
            budget -= self._budget // 200  # Python's share of the time, which matters on tiny tables

    def _advance_to(self, goal: int, budget: int) -> int:
        """Each chain has its own random numbers, so the draws do not depend on the number of cores."""
        if len(self._works) == 1:
            return int(advance(self._model, self._works[0], self._state, goal, budget))

        def of_one(chain: int) -> int:
            own = State(*(each[chain : chain + 1] for each in self._state))
            return int(advance(self._model, self._works[chain], own, goal, budget))

        with side_by_side(len(self._works)) as pool:
            return min(pool.map(of_one, range(len(self._works))))

    def snapshot(self) -> dict[str, np.ndarray]:
        """All that `restore` needs, as plain numeric arrays. They are views, valid until the next step."""
        saved = self._plain_state()
        saved["axes"] = self._axes  # another machine's eigenvectors could have other signs
        saved["counters"] = np.array([self._round_end, self._probes.thin, self._draws.thin])
        records = self._probes.records | self._draws.records
        return saved | {f"history.{name}": array for name, array in records.items()}

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        for name, array in self._plain_state().items():
            array[...] = snapshot[name]
        self._axes = np.array(snapshot["axes"])
        self._model = new_model(self._problem, self._warmup, self._axes, self._rough)
        self._round_end, *thins = snapshot["counters"].tolist()
        records = {name: snapshot[f"history.{name}"] for name in self._probes.records | self._draws.records}
        self._probes.restore(len(records["probes"]), thins[0], records)
        self._draws.restore(len(records["weights"]), thins[1], records)

    def _plain_state(self) -> dict[str, np.ndarray]:
        """Views records as plain numbers, and leaves out the arrays that this model does not use."""
        arrays = self._state._asdict().items()
        return {
            name: each.view(np.uint64) if each.dtype.names else each for name, each in arrays if each.size
        }

    @property
    def _sweeps(self) -> int:
        """The sweeps that every chain has made."""
        return int(self._state.status["sweeps"].min())

    @property
    def _cap(self) -> int:
        """The sweeps that both limits allow, if the sweeps to come cost the same as those so far."""
        status, counted = self._state.status, self._sweeps - self._warmup
        if counted <= 0:
            return self._max_sweeps
        per_sweep = status["leapfrog_steps"].sum() / counted + len(status) * OTHER_MOVES
        return int(min(self._max_leapfrogs / per_sweep, self._max_sweeps))

    def _next_sweep(self, history: History) -> int:
        return self._warmup + (history.count + 1) * history.thin

    def _record(self) -> None:
        self._probes.append(probes=self._state.at_probes)
        if self._sweeps == self._next_sweep(self._draws):
            model, drawn = self._problem.model, hyperparameters_of(self._model, self._state)
            self._draws.append(
                weights=model.network.pack(weights_of(self._model, self._state, self._axes, drawn)),
                hyperparameters=np.column_stack([drawn[name] for name in model.hyperparameters]),
            )

    def extend(self, fit: Fit) -> bool:
        if self._sweeps >= self._cap:
            return False
        # ESS grows in step with the run, but its estimate is too noisy to trust far ahead.
        growth = min(max(1.15, self.target_ess / max(1, fit.ess)), 1.5)
        self._round_end = min(math.ceil(growth * self._sweeps), self._cap)
        return True

    def _failed(self, reason: str) -> Fit:
        shape = len(self._state.status), self._keep, self._problem.model.network.size
        return Fit.failed(reason, shape, len(self._problem.probes))

    def fit_so_far(self) -> Fit:
        discarded = int(_DISCARDED_SHARE * self._sweeps) - self._warmup
        values = self._probes.after("probes", discarded).swapaxes(0, 1)
        if not (np.isfinite(values).all() and np.isfinite(self._state.status["start_energy"]).all()):
            return self._failed(
                "the network's output is not finite; standardise the data, or check the activation"
            )
        drawn = [self._draws.after(name, discarded) for name in ("weights", "hyperparameters")]
        kept = np.maximum(evenly_spaced(len(drawn[0]), self._keep), 0)
        weights, hyperparameters = (each.swapaxes(0, 1).take(kept, axis=1) for each in drawn)
        model = self._problem.model
        inferred = model.unpack(hyperparameters)
        noise_sd = inferred["noise_sd"].mean() if "noise_sd" in inferred else self._model.fixed_noise_sd
        if inexact := why_table_fails(model.network, noise_sd, weights, self._problem.x):
            return self._failed(inexact)
        status = self._state.status
        counted = len(status) * (self._sweeps - self._warmup)
        statistics = {
            "sweeps": float(self._sweeps),
            "divergences": float(status["divergences"].sum()),
            "acceptance": float(status["total_acceptance"].sum() / counted),
            "step_size": float(status["total_step"].sum() / counted),
            "leapfrog_steps": float(status["leapfrog_steps"].sum() / counted),
        }
        return Fit(weights, diagnose(values), statistics, hyperparameters=inferred)
