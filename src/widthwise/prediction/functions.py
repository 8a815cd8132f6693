"""The NNGP's three functions of arrays: its kernel, regression and classification."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from widthwise.data.scaling import far_outside
from widthwise.errors import WidthwiseError, check_number
from widthwise.fitting.labels import LabelPosterior
from widthwise.models import kernels
from widthwise.models.model import Hyperparameters, Model
from widthwise.models.network import LARGEST_SCALE, SMALLEST_SCALE, Network
from widthwise.reader.arrays import read_inputs, read_labels, read_targets
from widthwise.tables.methods.classifier import ClassPredictor, IndicatorRegression, Link
from widthwise.tables.methods.solved import Regression, solve, why_unsolvable
from widthwise.tables.options import Options, Solving
from widthwise.tables.path import Job
from widthwise.tables.rows import Rows, names_for


def nngp_kernel(
    x1: ArrayLike,
    x2: ArrayLike,
    *,
    activation: str,
    weight_variance: float,
    bias_variance: float,
    depth: int = 1,
    input_scaling: str = "none",
    kind: str = "nngp",
) -> np.ndarray:
    """The (n1, n2) covariance of an infinitely wide network's output at (n1, d) and (n2, d) inputs.

    K0 = weight_variance x.x' + bias_variance, and each of the `depth` hidden layers maps K to
    weight_variance E[phi(u) phi(v)] + bias_variance. `input_scaling="fan_in"` divides x.x' by d.

    `kind="ntk"` gives the neural tangent kernel instead: the inner product of the output's gradients by
    the weights, each of which is measured in its prior sd.
    """
    first = read_inputs("x1", x1, may_be_empty=True)
    return kernels.nngp_kernel(
        first.values,
        read_inputs("x2", x2, may_be_empty=True).in_order_of(first),
        activation=activation,
        weight_variance=weight_variance,
        bias_variance=bias_variance,
        depth=depth,
        input_scaling=input_scaling,
        kind=kind,
    )


def nngp_regress(
    x: ArrayLike,
    y: ArrayLike,
    x_test: ArrayLike,
    *,
    activation: str,
    weight_variance: float,
    bias_variance: float,
    noise_sd: float,
    depth: int = 1,
    solver: str = Solving.solver,
    tolerance: float = 1e-3,
    max_iterations: int = Solving.max_iterations,
    memory_mb: float = Solving.memory_mb,
) -> Regression:
    """Returns the NNGP's posterior of f at `x_test`, from (n, d) inputs and n targets, used as they are.

    `solver` is "cholesky", "cg" (preconditioned conjugate gradients) or "auto". "cg" stops once its
    `error_bound` is within `tolerance`, and warns if `max_iterations` come first. Its arrays take about
    `memory_mb`. Both solvers count rounding in `error_bound`, and "cholesky" refuses where that could matter.
    """
    train = read_inputs("x", x)
    inputs, test = train.values, read_inputs("x_test", x_test).in_order_of(train)
    targets, solving = read_targets("y", y, train), Solving(solver, max_iterations, memory_mb)
    check_number("noise_sd", noise_sd, SMALLEST_SCALE, LARGEST_SCALE)
    check_number("tolerance", tolerance, 1e-300, math.inf)
    if reason := why_unsolvable(len(inputs), solving):
        raise WidthwiseError(reason)
    if np.abs(targets).max() > LARGEST_SCALE:
        raise WidthwiseError(f"y goes beyond {LARGEST_SCALE:g}; give it in larger units")
    for note in far_outside(names_for(inputs, train.names), inputs, test):
        warnings.warn(note, stacklevel=2)
    network = Network.of(activation, 1, inputs.shape[1], depth)
    model = Model.of(network, Hyperparameters(weight_variance, bias_variance, float(noise_sd)))
    return solve(model, inputs, targets, test, solving, tolerance)


@dataclass(frozen=True)
class Classification:
    classes: np.ndarray  # sorted
    probabilities: np.ndarray  # (test rows, classes)
    prior: Hyperparameters
    link: Link
    leave_one_out_accuracy: float
    log_probabilities: np.ndarray  # finite even where a probability is too small for a float

    @property
    def labels(self) -> np.ndarray:
        return self.classes[self.probabilities.argmax(axis=1)]

    def scores(self, labels: ArrayLike) -> dict[str, float]:
        """Takes the test rows' true labels. A class that training never saw makes the log loss infinite."""
        given = read_labels("labels", labels, len(self.probabilities))
        logs = np.where(given[:, None] == self.classes, self.log_probabilities, -np.inf).max(axis=1)
        return {"accuracy": float(np.mean(self.labels == given)), "log_loss": -float(logs.mean())}


def nngp_classify(
    x: ArrayLike,
    labels: ArrayLike,
    x_test: ArrayLike,
    *,
    activation: str = "relu",
    depth: int = 1,
    weight_variance: float | None = None,
    bias_variance: float | None = None,
    noise_sd: float | None = None,
    standardize: bool = True,
) -> Classification:
    """Returns class probabilities at `x_test`, from (n, d) inputs and n labels, which may be numbers or text.

    Inputs are standardised by the training rows unless told otherwise, and divided by sqrt(d).
    """
    train = read_inputs("x", x)
    test = read_inputs("x_test", x_test).in_order_of(train)
    given = read_labels("labels", labels, len(train.values), train.index)
    prior = Hyperparameters(weight_variance, bias_variance, noise_sd)._asdict()
    options = Options(
        activation=activation,
        depth=depth,
        standardize=standardize,
        input_scaling="fan_in",
        prior="gaussian",
        **prior,
    )
    model = Job(Rows.of_arrays(train.values, given, train.names, True), options).fit(
        IndicatorRegression(options)
    )
    assert isinstance(model, LabelPosterior)
    model.warn_if_beyond_training(test)
    logs, found = model.log_probabilities(test), model.predictor
    assert isinstance(found, ClassPredictor)
    return Classification(
        model.classes, np.exp(logs), found.prior, found.link, found.leave_one_out_accuracy, logs
    )
