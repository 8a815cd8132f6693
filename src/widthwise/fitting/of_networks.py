"""Predicting from a finite network's draws."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from widthwise.fitting.predictors import (
    NUMBERS_AT_ONCE,
    DrawnClassifier,
    FunctionDraws,
    Inference,
    Prediction,
    Predictor,
    Summary,
)
from widthwise.models.likelihoods import Categorical
from widthwise.models.mixture import Mixture, means_of
from widthwise.models.predictive import Draws, network_predictive, outputs_of
from widthwise.models.threads import in_turn, one_blas_thread
from widthwise.samplers.interface import Fit, Problem, evenly_spaced
from widthwise.samplers.many_rows import Readout
from widthwise.store.export import network_inference_data

_ROUGH_DRAWS = 200


class OfNetwork(Inference):
    fit: Fit
    has_draws = True

    def __init__(self, problem: Problem, fit: Fit) -> None:
        self.problem, self.fit, self.chains = problem, fit, len(fit.weights)
        self.rows_at_once = max(NUMBERS_AT_ONCE // max(problem.model.network.width, 2000), 1)

    @property
    def facts(self) -> dict[str, Any]:
        diagnostics = {"rhat": self.fit.rhat, "ess": self.fit.ess, "converged": self.fit.converged}
        return diagnostics | self.fit.statistics | means_of(self._draws.hyperparameters)

    @property
    def hyperpriors(self) -> dict[str, Any]:
        return self.problem.model.inferred

    def to_arviz(self, inputs: list[str]) -> Any:
        return network_inference_data(self.problem, self.fit, inputs)

    def rough_mean(self, x: np.ndarray) -> np.ndarray:
        """Returns the mean of f over a few of the draws."""
        return np.asarray(self._outputs(self._few, x).mean(axis=0))

    def kernels(self, x: np.ndarray) -> Iterator[np.ndarray]:
        """Yields the inner products of the last hidden layer, in a few of the draws."""
        return (each @ each.T for each in (self.problem.model.network.features(own, x) for own in self._few))

    @property
    def _draws(self) -> Draws:
        return Draws.of(self.problem.model, self.fit.weights, self.fit.hyperparameters)

    @cached_property
    def _few(self) -> np.ndarray:
        weights = np.concatenate(self.fit.weights)
        return weights[evenly_spaced(len(weights), min(len(weights), _ROUGH_DRAWS))].astype(float)

    def _outputs(self, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        return outputs_of(self.problem.model.network, weights, x)


class NetworkPredictor(OfNetwork, Predictor):
    @property
    def noise_variance(self) -> float:
        return float(np.mean(self.problem.model.noise.at(self._draws.hyperparameters).variance))

    @one_blas_thread()
    def at(self, x: np.ndarray, y: np.ndarray) -> Prediction:
        (model, x_train, y_train, *_), fit = self.problem, self.fit
        found = network_predictive(model, fit.weights, x_train, y_train, x, y, fit.hyperparameters)
        return Prediction(found.mean, found.sd, found.log_density, found.mixture)

    def at_many(self, parts: Sequence[np.ndarray]) -> Iterator[Summary]:
        (model, x_train, y_train, *_), draws = self.problem, self._draws
        if not Readout.suits(model, len(x_train)):
            return super().at_many(parts)
        with one_blas_thread():
            readout, count = Readout.of(model, draws, x_train, y_train), len(draws.weights)
        shares = np.full(count, -np.log(count))

        def at(x: np.ndarray) -> Summary:
            # The departures of one draw are too few to give its variance, so all draws share their mean.
            f, mean, between, within = readout.at(x)
            mixture = Mixture(shares, f, np.broadcast_to(within, f.shape), draws.hyperparameters, model.noise)
            return Summary(mean, np.sqrt(between + within), mixture)

        return in_turn(at, parts)

    @one_blas_thread()
    def draw(self, x: np.ndarray, count: int, rng: np.random.Generator) -> FunctionDraws:
        """Takes stored draws at random, and repeats one only if more are asked for than there are."""
        weights, hyperparameters, _ = self._draws
        chosen = rng.choice(len(weights), count, replace=count > len(weights))
        f = [
            self._outputs(weights[chosen], part)
            for part in np.array_split(x, -(-len(x) // self.rows_at_once))
        ]
        return FunctionDraws(np.hstack(f), {name: values[chosen] for name, values in hyperparameters.items()})


class NetworkClassifier(OfNetwork, DrawnClassifier):
    @one_blas_thread()
    def log_probabilities_by_draw(self, x: np.ndarray) -> np.ndarray:
        likelihood = self.problem.model.likelihood
        assert isinstance(likelihood, Categorical)
        return np.asarray(likelihood.log_probabilities(self._outputs(self._draws.weights, x)))


def of_network(problem: Problem, fit: Fit) -> OfNetwork:
    are_labels = isinstance(problem.model.likelihood, Categorical)
    return (NetworkClassifier if are_labels else NetworkPredictor)(problem, fit)
