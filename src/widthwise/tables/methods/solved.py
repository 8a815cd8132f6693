"""The NNGP at one set of hyperparameters, by solvers that reach 100,000 rows and bound their own errors."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from widthwise.fitting.fitted import Training
from widthwise.fitting.predictors import GaussianPredictor
from widthwise.models.drawn_limit import at_typical_values
from widthwise.models.evidence import tuned
from widthwise.models.gp import gp_regression
from widthwise.models.iterative import iterative_regression
from widthwise.models.likelihoods import GaussianNoise
from widthwise.models.model import Model
from widthwise.models.priors import RelevancePrior
from widthwise.remedies import Setting
from widthwise.samplers.interface import Fit, Problem
from widthwise.tables.methods.method import Method
from widthwise.tables.options import AUTO, Solving
from widthwise.tables.rows import Rows

MAX_ROWS = 100_000
SELECTION_ROWS = 1000  # with more, hyperparameters are known well enough to be fixed
_CG_ABOVE = 4_000  # rows; above that, cg keeps within the memory that the user allows
_MAX_CHOLESKY_ROWS = 20_000
_AGAINST_ROUNDING = "Centre and standardise the inputs, lower the variances, or raise the noise sd."


@dataclass(frozen=True)
class Regression:
    mean: np.ndarray
    variance: np.ndarray  # of f, without noise
    solver: str
    converged: bool = True
    iterations: int = 0
    # No mean is off by more than this many noise sds, and no variance by more than this many noise variances.
    error_bound: float = 0.0


class SolvedLimit(Method):
    kind = "nngp solved"
    name = "nngp"
    width = math.inf
    is_limit = True

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        self.solutions: list[Regression] = []  # all that its models have made

    def why_not(self, rows: Rows) -> str | None:
        if self.options.likelihood not in (AUTO, GaussianNoise.name):
            return (
                f"Student-t noise needs standardised data, up to {SELECTION_ROWS:,} rows, the default "
                f"solver and something to infer; give {Setting('likelihood', 'gaussian')}, or use "
                "`widthwise compare`"
            )
        return why_unsolvable(len(rows.values), self.options.solving)

    def settle(self, training: Training, values: np.ndarray) -> Training:
        """The hyperprior keeps the variances from collapsing, but it is meant for standardised data."""
        x, y, _, model = training
        some = np.random.default_rng(self.options.seed).permutation(len(y))[:SELECTION_ROWS]
        if isinstance(model.prior, RelevancePrior) and model.inferred:
            return training._replace(model=at_typical_values(model, x[some], y[some]))
        return training._replace(model=tuned(model, x[some], y[some], self.options.standardize))

    def fit(self, training: Training, sampled: tuple[Problem, Fit] | None) -> GaussianPredictor:
        return _SolvedPredictor(self, training)


class _SolvedPredictor(GaussianPredictor):
    def __init__(self, method: SolvedLimit, training: Training) -> None:
        super().__init__(training.model.noise_sd)
        self._method, self._training = method, training

    @property
    def facts(self) -> dict[str, Any]:
        return self._training.model.hyperparameters

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        method, (x_train, y_train, _, model) = self._method, self._training

        def note(done: int, iteration: int) -> None:
            method.progress.detail = (
                f"{done:,} of {len(x):,} rows predicted, and iteration {iteration} for the next"
            )

        found = solve(model, x_train, y_train, x, method.options.solving, tick=note)
        method.solutions.append(found)
        return found.mean, found.variance


def why_unsolvable(rows: int, solving: Solving) -> str | None:
    if rows > MAX_ROWS:
        return f"there are {rows:,} rows, over the limit of {MAX_ROWS:,}; give a sample of them"
    if solving.solver == "cholesky" and rows > _MAX_CHOLESKY_ROWS:
        return f"cholesky takes up to {_MAX_CHOLESKY_ROWS:,} rows, and there are {rows:,}; use cg"
    return None


def solve(
    model: Model,
    inputs: np.ndarray,
    targets: np.ndarray,
    test: np.ndarray,
    solving: Solving,
    tolerance: float = 1e-3,
    tick: Callable[[int, int], object] = lambda *_: None,
) -> Regression:
    kernel, noise_sd = model.limit_kernel, model.noise_sd
    kernel(inputs[:1], test[:1])  # checks its own arguments
    if solving.solver == "cholesky" or (solving.solver == "auto" and len(inputs) <= _CG_ABOVE):
        exact = gp_regression(kernel, inputs, targets, test, noise_sd)
        if exact.error > tolerance:
            _warn(f"rounding may leave a mean off by {exact.error:.2g} noise sds. {_AGAINST_ROUNDING}")
        return Regression(exact.mean, exact.variance, "cholesky", exact.error <= tolerance, 0, exact.error)

    found = iterative_regression(
        kernel,
        inputs,
        targets,
        test,
        noise_sd,
        tolerance=tolerance,
        max_iterations=int(solving.max_iterations),
        memory_bytes=1e6 * solving.memory_mb,
        tick=tick,
    )
    converged = found.error <= tolerance
    if not converged:
        remedy = "Allow more iterations or memory, or raise the noise sd."
        _warn(
            f"conjugate gradients did not converge in {found.iterations} iterations: a mean may be off by "
            f"{found.error:.2g} noise sds. "
            f"{_AGAINST_ROUNDING if found.rounding_error > tolerance else remedy}"
        )
    return Regression(found.mean, found.variance, "cg", converged, found.iterations, found.error)


def _warn(text: str) -> None:
    warnings.warn(text, RuntimeWarning, stacklevel=4)
