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
    """Returns the covariance of an infinitely wide network's output between two sets of inputs.

    K0 = weight_variance x.x' + bias_variance, and each hidden layer maps K to
    weight_variance E[phi(u) phi(v)] + bias_variance. With `input_scaling="fan_in"`, neural-tangents' `W_std`
    and `b_std` are the roots of the two variances.

    Parameters
    ----------
    x1, x2 : array or DataFrame
        The inputs, of shapes (n1, d) and (n2, d). Columns are matched by name where both have names.
    activation : str
        The hidden units' function, such as "relu", "erf" or "tanh", or one from a plugin.
    weight_variance, bias_variance : float
        The prior variance of each weight and of each bias.
    depth : int, default 1
        The number of hidden layers.
    input_scaling : {"none", "fan_in"}, default "none"
        "fan_in" divides x.x' by d.
    kind : {"nngp", "ntk"}, default "nngp"
        "ntk" gives the neural tangent kernel instead: the inner product of the output's gradients by the
        weights, each of which is measured in its prior sd.

    Returns
    -------
    ndarray of shape (n1, n2)

    Examples
    --------
    >>> x = [[0.0], [1.0]]
    >>> widthwise.nngp_kernel(x, x, activation="relu", weight_variance=2, bias_variance=2).round(2)
    array([[4.  , 4.14],
           [4.14, 6.  ]])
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
    """Returns the NNGP's posterior of the function f at `x_test`. Nothing is standardised or left out.

    Parameters
    ----------
    x : array or DataFrame of shape (n, d)
        The training inputs, up to 100,000 rows.
    y : array of shape (n,) or (n, 1)
        The targets, which are paired with the rows by position.
    x_test : array or DataFrame of shape (m, d)
        The inputs to predict at. Columns are matched to those of `x` by name where both have names.
    activation : str
        The hidden units' function, such as "relu", "erf" or "tanh", or one from a plugin.
    weight_variance, bias_variance : float
        The prior variance of each weight and of each bias.
    noise_sd : float
        The standard deviation of the Gaussian noise.
    depth : int, default 1
        The number of hidden layers.
    solver : {"auto", "cholesky", "cg"}, default "auto"
        "auto" takes Cholesky's factorisation up to 4,000 rows, and preconditioned conjugate gradients above.
        Both count rounding in `error_bound`, and "cholesky" refuses to answer where rounding could matter.
    tolerance : float, default 0.001
        The largest `error_bound` that counts as converged. "cg" stops once it is reached.
    max_iterations : int, default 300
        The most iterations that "cg" may take. It warns if it has not converged by then.
    memory_mb : float, default 1500
        The megabytes that "cg" may use for its arrays. More is faster.

    Returns
    -------
    Regression
        It has the `mean` and `variance` of f, without noise, and `solver`, `converged`, `iterations` and
        `error_bound`. No mean is off by more than `error_bound` noise sds, and no variance by more than that
        many noise variances.

    Examples
    --------
    >>> x = np.linspace(-2, 2, 20)[:, None]
    >>> prior = {"activation": "relu", "weight_variance": 2, "bias_variance": 2, "noise_sd": 0.1}
    >>> widthwise.nngp_regress(x, np.sin(x), [[-1.0], [1.0]], **prior).mean.round(1)
    array([-0.8,  0.8])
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
        """Returns the `accuracy` and the `log_loss` at the test rows.

        Parameters
        ----------
        labels : array of shape (m,)
            The test rows' true labels. A class that training never saw makes the log loss infinite.

        Examples
        --------
        >>> x = np.linspace(-2, 2, 20)[:, None]
        >>> widthwise.nngp_classify(x, x > 0, [[-1.0], [1.0]]).scores([False, True])["accuracy"]
        1.0
        """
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
    """Returns class probabilities at `x_test`, by NNGP regression on each class's indicator.

    Parameters
    ----------
    x : array or DataFrame of shape (n, d)
        The training inputs, up to 5,000 rows. They are divided by sqrt(d).
    labels : array of shape (n,) or (n, 1)
        Each row's class, as a number or as text. There may be 2 to 100 classes.
    x_test : array or DataFrame of shape (m, d)
        The inputs to predict at. Columns are matched to those of `x` by name where both have names.
    activation : str, default "relu"
        The hidden units' function, such as "relu", "erf" or "tanh", or one from a plugin.
    depth : int, default 1
        The number of hidden layers.
    weight_variance, bias_variance, noise_sd : float, optional
        The prior variance of each weight and of each bias, and the sd of the indicators' noise. Any that is
        left out is chosen to minimise the leave-one-out log loss, on at most 1,500 training rows.
    standardize : bool, default True
        Whether to scale each input to mean 0 and sd 1 over the training rows.

    Returns
    -------
    Classification
        It has the sorted `classes`, their `probabilities` at each test row, the most probable `labels`, the
        hyperparameters as `prior`, and the method `scores`.

    Examples
    --------
    >>> x = np.linspace(-2, 2, 20)[:, None]
    >>> widthwise.nngp_classify(x, np.where(x > 0, "high", "low"), [[-1.0], [1.0]]).labels.tolist()
    ['low', 'high']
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
