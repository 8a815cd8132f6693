"""Scoring a network's fit, or an NNGP, on test rows. All that it returns is in the target's units."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from widthwise.fitting.stability import jackknife_error
from widthwise.models.limit import fit_limit
from widthwise.models.mixture import Mixture, sum_logs
from widthwise.models.model import Model
from widthwise.models.predictive import Conditionals, network_predictive
from widthwise.models.threads import one_blas_thread
from widthwise.samplers.interface import Fit


class Task(Protocol):
    """Training and test rows, on the scale that the models see."""

    @property
    def x_train(self) -> np.ndarray: ...

    @property
    def y_train(self) -> np.ndarray: ...

    @property
    def x_test(self) -> np.ndarray: ...

    @property
    def y_test(self) -> np.ndarray: ...

    @property
    def f_test(self) -> np.ndarray:
        """What the MSE is measured against: the noiseless function if it is known, or else the targets."""

    @property
    def target_scale(self) -> float:
        """One unit on the models' scale, in the target's units."""


@dataclass(frozen=True)
class Scores:
    """Each array has one value per test row."""

    mean: np.ndarray  # of f, without the target's mean if that was taken out
    sd: np.ndarray  # of f, without noise
    row_nll: np.ndarray  # of the noisy target
    row_squared_error: np.ndarray
    log_evidence: float  # NaN if it is not known
    mixture: Mixture  # the predictive distribution, on the models' scale
    nll_mc_se: float = 0.0  # the NLL's sampling error, from the spread between chains. An NNGP has none
    further: dict[str, float] = field(default_factory=dict)  # checks on the NLL, by their columns' names

    @property
    def nll(self) -> float:
        return float(self.row_nll.mean())

    @property
    def mse(self) -> float:
        return float(self.row_squared_error.mean())

    @property
    def posterior_means(self) -> dict[str, Any]:
        return self.mixture.posterior_means


@one_blas_thread()
def score_network(model: Model, fit: Fit, task: Task, batches: Conditionals | None = None) -> Scores:
    found = network_predictive(
        model, fit.weights, task.x_train, task.y_train, task.x_test, task.y_test, fit.hyperparameters, batches
    )
    evidence, by_chain = fit.statistics.get("log_evidence", math.nan), found.chain_log_densities
    without_each = [sum_logs(np.delete(by_chain, chain, axis=0)).mean() for chain in range(len(by_chain))]
    return replace(
        in_target_units(task, found.mean, found.sd, found.log_density, evidence, found.mixture),
        nll_mc_se=jackknife_error(np.array(without_each)),
        further={
            "nll_draws": float(as_nll(found.log_density_draws, task).mean()),
            "nll_quarter": float(as_nll(found.log_density_quarter, task).mean()),
        },
    )


def score_limit(model: Model, task: Task, times: int = 1) -> Scores:
    """Scores the model's own infinite-width limit, which involves no sampling."""
    mixture, evidence = fit_limit(model, task.x_train, task.y_train, task.x_test, times)
    return in_target_units(
        task, mixture.mean, mixture.sd, mixture.log_density(task.y_test), evidence, mixture
    )


def as_nll(log_density: np.ndarray, task: Task) -> np.ndarray:
    return math.log(task.target_scale) - log_density


def in_target_units(
    task: Task,
    mean: np.ndarray,
    sd: np.ndarray,
    log_density: np.ndarray,
    log_evidence: float,
    mixture: Mixture,
) -> Scores:
    scale = task.target_scale
    return Scores(
        scale * mean,
        scale * sd,
        as_nll(log_density, task),
        (scale * (mean - task.f_test)) ** 2,
        log_evidence - len(task.y_train) * math.log(scale),
        mixture,
    )
