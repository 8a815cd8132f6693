"""Predicting by an infinitely wide network. It integrates over its hyperparameters when it is first asked."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import cho_solve

from widthwise.errors import WidthwiseError
from widthwise.fitting.limit_files import limit_file
from widthwise.fitting.predictors import (
    DrawnClassifier,
    FunctionDraws,
    Inference,
    Prediction,
    Predictor,
    Summary,
)
from widthwise.models.drawn_limit import BLOCKS_ERROR, ONE_BLOCK_ROWS, SEGMENTS, draw_count
from widthwise.models.gp import (
    CHOLESKY_UP_TO,
    gp_regression,
    joint_posterior,
    leave_one_out,
    root_of,
    symmetric_root,
)
from widthwise.models.hyperparameters import Drawn
from widthwise.models.kernels import kernel_diagonal
from widthwise.models.latent_marginal import Continuation, as_outputs
from widthwise.models.likelihoods import Categorical
from widthwise.models.limit import (
    Limit,
    at_once,
    component,
    draws_for,
    fit_limit,
    is_drawn,
    lowest_noise_sd,
    of_draws,
    predictive_at,
)
from widthwise.models.marginal import coarseness
from widthwise.models.mixture import Mixture, means_of
from widthwise.models.thinning import probes_near, thinned
from widthwise.models.threads import in_turn, one_blas_thread
from widthwise.samplers.interface import Problem
from widthwise.store.export import inference_data
from widthwise.store.kept import kept

_MAX_JOINT_ROWS = 3000
_LIMIT_DRAWS = 1000  # the independent draws that stand for a lattice in ArviZ
_ROUGH_DRAWS = 8
_ROWS_FOR_EARLY_PROBES = 300
_CACHED_ENTRIES = 60_000  # of a kernel, which fit in a core's cache


class OfLimit(Inference):
    """Any chain of hyperparameters runs so many `times` its usual length, and is kept in the `folder`."""

    def __init__(self, problem: Problem, times: int = 1, folder: Path | None = None) -> None:
        self.problem, self.rows_at_once = problem, 10_000 if problem.model.inferred else 50_000
        self.has_draws, self._times, self._folder = is_drawn(problem.model, len(problem.x)), times, folder
        self.chains = SEGMENTS if self.has_draws and draw_count(len(problem.x)) >= 2 * SEGMENTS else 0
        self._solutions: dict[int, np.ndarray] = {}

    def _new_draws(self) -> Drawn:
        model, x, y, *_ = self.problem
        file = limit_file(self._folder, model, self._times, x, y)
        return kept(file, lambda: draws_for(model, x, y, self._times))

    @property
    @abstractmethod
    def drawn(self) -> Drawn:
        """The hyperparameters and any latent variables, at each draw or each point of the lattice."""

    @abstractmethod
    def restore(self, drawn: Drawn) -> None:
        """Takes the draws that an earlier fit made."""

    def rough_mean(self, x: np.ndarray) -> np.ndarray:
        """Returns the mean of f over a few of the draws. It needs no variances, so it is quick."""
        numbers, counts = np.unique(self._few, return_counts=True)
        return np.tensordot(counts / _ROUGH_DRAWS, [self._mean_of(number, x) for number in numbers], 1)

    def _mean_of(self, number: int, x: np.ndarray) -> np.ndarray:
        if number not in self._solutions:
            self._solutions[number] = self._solved(number)
        kernel, x_train = component(self.problem.model, self.drawn, number)[0], self.problem.x
        parts = np.array_split(x, 1 + len(x) // max(_CACHED_ENTRIES // len(x_train), 32))
        return np.concatenate([kernel(rows, x_train) @ self._solutions[number] for rows in parts])

    def kernels(self, x: np.ndarray) -> Iterator[np.ndarray]:
        return (component(self.problem.model, self.drawn, number)[0](x, x) for number in self._few)

    @property
    @abstractmethod
    def _weights(self) -> np.ndarray: ...

    @property
    def _few(self) -> np.ndarray:
        return np.searchsorted(np.cumsum(self._weights), (np.arange(_ROUGH_DRAWS) + 0.5) / _ROUGH_DRAWS)

    @abstractmethod
    def _solved(self, number: int) -> np.ndarray:
        """Returns what the kernel multiplies to give one draw's mean."""

    def _for_arviz(self, f: np.ndarray, chosen: np.ndarray, densities: np.ndarray, inputs: list[str]) -> Any:
        shown = {"f": f} | {name: self.drawn[name][chosen] for name in self.problem.model.inferred}
        by_chain = {name: np.stack(np.split(values, SEGMENTS)) for name, values in shown.items()}
        return inference_data(self.problem, by_chain, np.stack(np.split(densities, SEGMENTS)), {}, inputs)


class LimitPredictor(OfLimit, Predictor):
    _integral: Limit | None = None
    _thinned: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def error(self) -> float:
        return BLOCKS_ERROR if self.problem.model.inferred and len(self.problem.x) > ONE_BLOCK_ROWS else 0.0

    def restore(self, drawn: Drawn) -> None:
        self._integral = of_draws(self.problem.model, drawn)

    @property
    def integral(self) -> Limit:
        if not self._integral and self.has_draws:
            self.restore(self._new_draws())
        elif not self._integral:
            self.at(self.problem.x[:1], self.problem.y[:1])
        assert self._integral
        return self._integral

    @property
    def drawn(self) -> Drawn:
        return self.integral.predictive.hyperparameters

    @property
    def noise_variance(self) -> float:
        return self.integral.predictive.noise_variance

    @property
    def facts(self) -> dict[str, Any]:
        means = means_of({name: self.drawn[name] for name in self.problem.model.shapes}, self._weights)
        return means | {"log_evidence": self.integral.log_evidence}

    @property
    def hyperpriors(self) -> dict[str, Any]:
        """The integral raises the noise's floor where float64 could not resolve it."""
        model, x, *_ = self.problem
        if not (noise := model.inferred.get("noise_sd")):
            return model.inferred
        kernel = component(model, self.drawn, int(self._weights.argmax()))[0]
        variance = float(np.median(kernel_diagonal(kernel, x)))
        # Each draw has a floor of its own, so one draw's stands for them only within a factor of a few.
        lowest = lowest_noise_sd(noise, variance * (9 * coarseness(model) if self.has_draws else 1))
        return model.inferred | {"noise_sd": replace(noise, lowest=lowest)}

    @one_blas_thread()
    def at(self, x: np.ndarray, y: np.ndarray) -> Prediction:
        model, x_train, y_train, *_ = self.problem
        if self._integral or self.has_draws:
            return Prediction.of(predictive_at(model, self.integral.predictive, x_train, y_train, x), y)
        # Beside many rows the probes cost little now, and would cost the whole integral again later.
        probes = probes_near(x_train) if len(x_train) >= _ROWS_FOR_EARLY_PROBES else x[:0]
        mixture, evidence = fit_limit(model, x_train, y_train, np.concatenate([x, probes]))
        self._integral = Limit(mixture.at_rows(slice(0)), evidence)
        self._thinned = thinned(mixture.at_rows(slice(len(x), None))) if len(probes) else None
        return Prediction.of(mixture.at_rows(slice(len(x))), y)

    def at_many(self, parts: Sequence[np.ndarray]) -> Iterator[Summary]:
        """Uses as few components as will give the predictions of them all at some probes."""
        (model, x_train, y_train, *_), known = self.problem, self.integral.predictive
        if len(known.log_weights) < 2 * SEGMENTS:
            return super().at_many(parts)
        self._thinned = self._thinned or thinned(
            predictive_at(model, known, x_train, y_train, probes_near(x_train))
        )
        of_means, of_variances = self._thinned
        numbers = np.flatnonzero(of_means)
        drawn = {name: values[numbers] for name, values in self.drawn.items()}

        @one_blas_thread()
        def at(x: np.ndarray) -> Summary:
            def variance_of(number: int) -> np.ndarray:
                kernel, noise_sd = component(model, self.drawn, number)
                return of_variances[number] * gp_regression(kernel, x_train, y_train, x, noise_sd).variance

            means = np.array([*in_turn(partial(self._mean_of, x=x), numbers.tolist(), at_once(len(x_train)))])
            variance = sum(in_turn(variance_of, np.flatnonzero(of_variances).tolist(), at_once(len(x_train))))
            shares, variances = np.log(of_means[numbers]), np.broadcast_to(variance, means.shape)
            mixture = Mixture(shares, means, variances, drawn, model.noise)
            return Summary(mixture.mean, mixture.sd, mixture)

        return map(at, parts)

    @one_blas_thread()
    def draw(self, x: np.ndarray, count: int, rng: np.random.Generator) -> FunctionDraws:
        if len(x) > _MAX_JOINT_ROWS:
            raise WidthwiseError(
                f"the NNGP draws functions at up to {_MAX_JOINT_ROWS:,} rows, and x has {len(x):,}; give "
                "fewer"
            )
        chosen = rng.choice(len(self._weights), count, p=self._weights)
        drawn = {name: self.drawn[name][chosen] for name in self.problem.model.shapes}
        return FunctionDraws(self._drawn_at(x, chosen, rng), drawn)

    @one_blas_thread()
    def to_arviz(self, inputs: list[str]) -> Any:
        """With f integrated out, a row's likelihood is its density given the other rows."""
        (model, x, y, probes, _), count, rng = self.problem, len(self._weights), np.random.default_rng(0)
        chosen = (
            np.arange(count - count % SEGMENTS)
            if self.chains
            else rng.choice(count, _LIMIT_DRAWS, p=self._weights)
        )
        f, densities = self._drawn_at(probes, chosen, rng), np.empty((len(chosen), len(x)))
        for number in np.unique(chosen):
            kernel, noise_sd = component(model, self.drawn, number)
            noise = model.noise.at({name: values[number] for name, values in self.drawn.items()})
            densities[chosen == number] = noise.log_density(y, *leave_one_out(kernel, x, y, noise_sd))
        return self._for_arviz(f, chosen, densities, inputs)

    @property
    def _weights(self) -> np.ndarray:
        return np.exp(self.integral.predictive.log_weights)

    def _solved(self, number: int) -> np.ndarray:
        if "solved" in self.drawn:
            return np.asarray(self.drawn["solved"][number])
        (model, x, y, *_) = self.problem
        kernel, noise_sd = component(model, self.drawn, number)
        return np.asarray(cho_solve((root_of(kernel, x, noise_sd), True), y, check_finite=False))

    def _drawn_at(self, x: np.ndarray, chosen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if len(self.problem.x) > CHOLESKY_UP_TO:
            raise WidthwiseError(
                f"the NNGP draws functions from up to {CHOLESKY_UP_TO:,} training rows; use its means, sds "
                "or quantiles"
            )
        problem, f = self.problem, rng.standard_normal((len(chosen), len(x)))
        for number in np.unique(chosen):
            kernel, noise_sd = component(problem.model, self.drawn, number)
            mean, covariance = joint_posterior(kernel, problem.x, problem.y, x, noise_sd)
            f[chosen == number] = mean + f[chosen == number] @ symmetric_root(covariance)
        return f


class LimitClassifier(OfLimit, DrawnClassifier):
    _drawn: Drawn | None = None

    def restore(self, drawn: Drawn) -> None:
        self._drawn = drawn

    @property
    def drawn(self) -> Drawn:
        self._drawn = self._drawn or self._new_draws()
        return self._drawn

    @property
    def facts(self) -> dict[str, Any]:
        return means_of({name: self.drawn[name] for name in self.problem.model.shapes})

    @property
    def hyperpriors(self) -> dict[str, Any]:
        return self.problem.model.inferred

    @one_blas_thread()
    def log_probabilities_by_draw(self, x: np.ndarray) -> np.ndarray:
        """Each draw is carried to a new row twice, by opposite normal numbers that all rows share."""
        likelihood = self.problem.model.likelihood
        assert isinstance(likelihood, Categorical)
        rng, logs = np.random.default_rng(0), []
        for number in range(len(self._weights)):
            means, sds = self._continuation(number).at(x)
            offsets = sds * rng.standard_normal((len(means), 1, likelihood.outputs))
            pair = (likelihood.log_probabilities(as_outputs(means + sign * offsets)) for sign in (1, -1))
            logs.append(np.logaddexp(*pair) - np.log(2))
        return np.concatenate(logs)

    @one_blas_thread()
    def to_arviz(self, inputs: list[str]) -> Any:
        """Its probes are the first training rows."""
        (model, _, y, probes, _), (count, each) = self.problem, self.drawn["f"].shape[:2]
        chosen = np.repeat(np.arange(count - count % SEGMENTS), each)
        f = as_outputs(np.concatenate(self.drawn["f"])[: len(chosen)].astype(float))
        return self._for_arviz(f[:, : len(probes)], chosen, model.likelihood.log_density(y, f), inputs)

    @property
    def _weights(self) -> np.ndarray:
        return np.full(len(self.drawn["f"]), 1 / len(self.drawn["f"]))

    def _continuation(self, number: int) -> Continuation:
        kernel = component(self.problem.model, self.drawn, number)[0]
        return Continuation(kernel, self.problem.x, self.drawn["f"][number])

    def _solved(self, number: int) -> np.ndarray:
        return as_outputs(self._continuation(number).solved_mean)


def of_limit(problem: Problem, times: int = 1, folder: Path | None = None) -> OfLimit:
    are_labels = isinstance(problem.model.likelihood, Categorical)
    return (LimitClassifier if are_labels else LimitPredictor)(problem, times, folder)
