"""Measuring a sweep's fit against its NNGP, the tuned NNGP, the rescaled one and the ladder."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from widthwise.errors import WidthwiseError
from widthwise.fitting.limit_files import limit_file
from widthwise.fitting.scoring import Scores, Task, in_target_units, score_limit, score_network
from widthwise.fitting.stability import MANY_TEST_ROWS, SETTLED, Stability
from widthwise.models.drawn_limit import ONE_BLOCK_ROWS, TIMES_AGAINST_A_WIN
from widthwise.models.evidence import tuned
from widthwise.models.likelihoods import GaussianNoise
from widthwise.models.matern import MaternModel
from widthwise.models.model import INFER, Model
from widthwise.models.predictive import Conditionals
from widthwise.models.priors import LADDER, DirectionsPrior, GaussianPrior, rungs_for
from widthwise.models.rescaled import Rescaling, can_rescale
from widthwise.samplers.interface import Fit
from widthwise.store.kept import kept


class _Summary(NamedTuple):
    nll: float
    mse: float
    log_evidence: float
    by_row: np.ndarray  # a table's two losses at each test row


class Baselines:
    """The NNGPs that networks are measured against on one task. Each is fitted once, for all widths.

    A real table's take minutes, so they have a `folder` to be kept in.
    """

    def __init__(self, task: Task, noise_is_known: bool = True, folder: Path | None = None) -> None:
        self.task, self._noise_is_known, self.folder = task, noise_is_known, folder
        self._limits: dict[tuple[Model, int], _Summary] = {}
        self._tuned: dict[Model, Model] = {}
        self._rescalings: dict[Model, Rescaling] = {}

    def limit(self, model: Model, times: int = 1) -> _Summary:
        task, model = self.task, _at_any_width(model)

        def scored() -> dict[str, np.ndarray]:
            scores = score_limit(model, task, times)
            return {"losses": _losses(scores), "log_evidence": np.array(scores.log_evidence)}

        if (model, times) not in self._limits:
            data = task.x_train, task.y_train, task.x_test, task.y_test, np.array(task.target_scale)
            found = kept(limit_file(self.folder, model, times, *data), scored)
            (nll, mse), by_row = found["losses"].mean(axis=1).tolist(), found["losses"]
            by_row = by_row if self.folder else np.empty(0)  # a sweep has too many datasets to hold them
            self._limits[model, times] = _Summary(nll, mse, float(found["log_evidence"]), by_row)
        return self._limits[model, times]

    def tuned(self, model: Model) -> _Summary:
        """The noise is tuned too, unless the model was given the true noise."""
        noise = {} if self._noise_is_known else {"noise_sd": INFER}
        free = replace(_at_any_width(model), prior=GaussianPrior.inferring_all()).at(**noise)
        if free not in self._tuned:
            self._tuned[free] = tuned(free, self.task.x_train, self.task.y_train)
        return self.limit(self._tuned[free])

    def ladder(self, model: Model, nll_to_beat: float = math.inf) -> dict[str, _Summary]:
        """Each rung infers all its hyperparameters, and the noise under the model's own hyperprior.

        If a network's `nll_to_beat` is ahead of them all, the rung with directions gets its longer chain.
        """
        free = _with_free_noise(model)
        models = {
            rung: replace(free, prior=LADDER[rung].inferring_all()) for rung in rungs_for(free.network.inputs)
        }
        found = {rung: self.limit(own) for rung, own in models.items()}
        if (rung := DirectionsPrior.name) in found and all(
            nll_to_beat + SETTLED < f.nll for f in found.values()
        ):
            found[rung] = self.limit(models[rung], TIMES_AGAINST_A_WIN)
        return found

    def rescaled(self, model: Model) -> Scores:
        task = self.task
        if (key := _at_any_width(model)) not in self._rescalings:
            self._rescalings[key] = Rescaling(key, task.x_train, task.y_train, task.x_test)
        mixture, evidence = self._rescalings[key].at(model.network.width)
        return in_target_units(
            task, mixture.mean, mixture.sd, mixture.log_density(task.y_test), evidence, mixture
        )


def _at_any_width(model: Model) -> Model:
    return replace(model, network=replace(model.network, width=1))


def _with_free_noise(model: Model) -> Model:
    return model if "noise_sd" in model.inferred else model.at(noise_sd=INFER)


def _losses(scores: Scores) -> np.ndarray:
    return np.array([scores.row_nll, scores.row_squared_error])


def scores_against_limit(
    model: Model, fit: Fit, baselines: Baselines, batches: Conditionals | None = None, ladder: bool = False
) -> dict[str, float]:
    """Returns the scores in fits.csv, with the network's difference from three NNGPs.

    They are the unfiltered limit, a filtered network's own limit, and the unfiltered one with its variances
    tuned. With `ladder`, it has the difference from each rung too, and on a real table from the Matérn GP.
    """
    plain, task = replace(model, network=replace(model.network, low_pass=None)), baselines.task
    nngp, finite = baselines.limit(plain), score_network(model, fit, task, batches)
    limits = {"": nngp, "_own": baselines.limit(model)}
    if type(model.likelihood) is GaussianNoise and len(task.y_train) <= ONE_BLOCK_ROWS:
        limits["_tuned"] = baselines.tuned(plain)
    scores = {"nll": finite.nll, "mse": finite.mse, "nll_mc_se": finite.nll_mc_se, **finite.further}
    if ladder:
        rungs = baselines.ladder(plain, finite.nll if baselines.folder else math.inf)
        limits |= {f"_{rung}": found for rung, found in rungs.items()}
        if baselines.folder:
            limits["_matern"] = baselines.limit(MaternModel.beside(_with_free_noise(plain)))
            scores |= _of_a_table(finite, task, len(fit.weights), min(rungs.values(), key=lambda r: r.nll))
    for ending, limit in limits.items():
        scores |= {f"delta_nll{ending}": finite.nll - limit.nll, f"delta_mse{ending}": finite.mse - limit.mse}
    scores |= {"nngp_nll": nngp.nll, "nngp_mse": nngp.mse}
    if can_rescale(model):
        with suppress(WidthwiseError):  # rounding would spoil this control, which is no fault of the fit
            rescaled = baselines.rescaled(model)
            scores["rescaled_delta_nll"] = rescaled.nll - nngp.nll
            scores["rescaled_delta_mse"] = rescaled.mse - nngp.mse
    evidences = {"nngp_log_evidence": nngp.log_evidence, "log_evidence": finite.log_evidence}
    scores |= {name: value for name, value in evidences.items() if not math.isnan(value)}
    numbers = [name for name in model.inferred if not model.shapes[name]]
    return scores | {f"posterior_{name}": finite.posterior_means[name] for name in numbers}


def _of_a_table(finite: Scores, task: Task, chains: int, best_rung: _Summary) -> dict[str, float]:
    """Returns what shows whether the score has settled, and the gaps' errors over the test rows."""
    mixture, rows, found = finite.mixture, len(task.y_test), {}
    if len(mixture.means) >= 2 * chains > 2:
        stability = Stability.of(mixture.log_densities(task.y_test), mixture.means - task.y_test, chains)
        found = {"nll_chain_gain": stability.gain_from_chains, "nll_drift": stability.drift}
    if rows >= MANY_TEST_ROWS:
        errors = np.std(_losses(finite) - best_rung.by_row, axis=1, ddof=1) / rows**0.5
        found |= dict(zip(["delta_nll_row_se", "delta_mse_row_se"], errors.tolist(), strict=True))
    return found
