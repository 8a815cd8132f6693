"""A model's infinite-width limit, integrated over any hyperparameters that the model infers.

One eigendecomposition of the kernel serves every noise level, which leaves an integral over at most two log
variances. That is summed on a lattice which is shaped like the posterior's peak, and which grows outward
until the density has died away. A prior with a variance per input has too many for a lattice, and other
noise has a weight per row, so there they are drawn instead. Either way, the predictive distribution is a
mixture of Gaussians.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from widthwise.models.blockwise import Blockwise
from widthwise.models.drawn_limit import ONE_BLOCK_ROWS, draw_hyperparameters
from widthwise.models.eigen import EigenSolver
from widthwise.models.evidence import search
from widthwise.models.gp import CHOLESKY_UP_TO, GpPosterior, NoiseSd, gp_regression
from widthwise.models.hyperparameters import Drawn, LogUniform
from widthwise.models.kernels import Kernel
from widthwise.models.likelihoods import GaussianNoise, StudentNoise, normal_log_density
from widthwise.models.mixture import Mixture
from widthwise.models.model import Model
from widthwise.models.priors import RelevancePrior
from widthwise.models.rounding import MAX_SIGNAL_TO_NOISE
from widthwise.models.threads import in_turn, one_blas_thread, side_by_side

_NOISE_CELLS, _NOISE_NODES = 1200, 7
_MANY_ROWS = 300
_DAMPINGS = (0, 0, 0.3, 0.5)  # Neighbours that are weighed at once can otherwise take turns as the outlier.
_NODES_BYTES, _MATRICES_PER_NODE = 3 * 10**9, 7  # these bound how many nodes are computed at once
_LARGEST_SD = 1.0  # of a log variance; the predictions change over less than a wider step


class _Lattice(NamedTuple):
    step: float  # in posterior sds
    depth: float  # it ends where the log density is this far below its peak


# With few rows, one more row or one fewer can move the posterior far into its tail. Many rows make it
# Gaussian, on which even the wider step errs by only 1e-4.
_FINE, _COARSE = _Lattice(0.9, 13), _Lattice(1.5, 8)


class Limit(NamedTuple):
    predictive: Mixture  # at the test inputs
    log_evidence: float  # NaN where the hyperparameters are drawn


class _Node(NamedTuple):
    """One pair of variances, with the noise integrated out."""

    log_density: float
    predictive: Mixture


@one_blas_thread()
def fit_limit(model: Model, x: np.ndarray, y: np.ndarray, x_test: np.ndarray, times: int = 1) -> Limit:
    """Any chain of hyperparameters runs for so many `times` its usual length."""
    if is_drawn(model, len(x)):
        drawn = of_draws(model, draws_for(model, x, y, times))
        return drawn._replace(predictive=predictive_at(model, drawn.predictive, x, y, x_test))
    if not model.inferred:
        noise_sd = model.noise_sd
        mean, variance, evidence, _ = gp_regression(model.limit_kernel, x, y, x_test, noise_sd)
        exact = Mixture(np.zeros(1), mean[None], variance[None], model.with_fixed({}, 1), model.noise)
        return Limit(exact, evidence)

    names, spreads = list(model.prior.inferred), np.array([each.sd for each in model.prior.inferred.values()])

    def log_prior(at: Model) -> float:
        logs = np.log([getattr(at.prior, name) for name in names])
        return float(normal_log_density(logs, np.zeros(1), spreads**2).sum())

    def node_at(logs: np.ndarray) -> _Node:
        at = model.at(**dict(zip(names, np.exp(logs).tolist(), strict=True)))
        node = _over_noise(at, x, y, x_test)
        return node._replace(log_density=node.log_density + log_prior(at))

    peaks = [peak[: len(names)] for peak in search(model, x, y, log_prior, 1.0)] if names else [np.empty(0)]
    lattice = _FINE if len(x) < _MANY_ROWS else _COARSE
    steps = lattice.step * _lattice_steps(node_at, peaks[0])
    with side_by_side(at_once(len(x))) as pool:
        nodes = list(_flood(lambda logs: pool.submit(node_at, logs), peaks, steps, lattice.depth))
    densities = np.array([node.log_density for node in nodes])
    shares = densities - logsumexp(densities)
    parts = [node.predictive for node in nodes]
    predictive = Mixture(
        np.concatenate([part.log_weights + share for part, share in zip(parts, shares, strict=True)]),
        np.concatenate([part.means for part in parts]),
        np.concatenate([part.variances for part in parts]),
        {name: np.concatenate([part.hyperparameters[name] for part in parts]) for name in model.shapes},
        model.noise,
    )
    evidence = logsumexp(densities) + np.linalg.slogdet(steps)[1]
    _check_rounding(model, predictive, x, y, x_test)
    return Limit(predictive, float(evidence))


def at_once(rows: int) -> int:
    return _NODES_BYTES // (_MATRICES_PER_NODE * 8 * rows**2) if rows >= _MANY_ROWS else 1


def is_drawn(model: Model, rows: int) -> bool:
    """Whether it has draws of its hyperparameters, instead of a lattice or fixed values."""
    is_beyond_lattice = isinstance(model.prior, RelevancePrior) or rows > ONE_BLOCK_ROWS
    is_gaussian = type(model.likelihood) is GaussianNoise
    return (is_beyond_lattice and bool(model.inferred)) or not is_gaussian or rows > CHOLESKY_UP_TO


def draws_for(model: Model, x: np.ndarray, y: np.ndarray, times: int = 1) -> Drawn:
    """Where solving takes minutes, there is one draw, and it holds the solution that gives the mean."""
    is_known = not model.inferred and len(x) > CHOLESKY_UP_TO
    drawn = model.with_fixed({}, 1) if is_known else draw_hyperparameters(model, x, y, times=times)
    if isinstance(model.likelihood, StudentNoise) and "row_weights" not in drawn:
        drawn["row_weights"] = np.tile(_row_weights(model, drawn, x, y), (len(drawn["noise_sd"]), 1))
    if len(x) > CHOLESKY_UP_TO:
        drawn = {name: values[-1:] for name, values in drawn.items()}
        drawn["solved"] = _blockwise(model, drawn, x).solved(y)[None]
    return drawn


def _row_weights(model: Model, drawn: Drawn, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Weighs all rows at once, each by what the others predict there, and repeats that to let it settle."""
    noise, weights = model.noise.at({name: values[0] for name, values in drawn.items()}), np.ones(len(x))
    assert isinstance(noise, StudentNoise)
    for damping in _DAMPINGS:
        residuals, variances = _blockwise(model, drawn | {"row_weights": weights[None]}, x).left_out(y)
        weights = weights**damping * noise.matching_weights(residuals, variances) ** (1 - damping)
    return weights


def _blockwise(model: Model, drawn: Drawn, x: np.ndarray) -> Blockwise:
    kernel, noise_sd = component(model, drawn, 0)
    return Blockwise(kernel, x, noise_sd, model.prior.at({n: drawn[n][0] for n in model.shapes}).mapped(x))


def component(model: Model, drawn: Drawn, number: int) -> tuple[Kernel, NoiseSd]:
    """Returns the kernel and the training rows' noise, at one draw or one point of the lattice."""
    values = {name: drawn[name][number] for name in model.shapes}
    weights = drawn["row_weights"][number] if "row_weights" in drawn else 1
    return model.at(**values).limit_kernel, values.get("noise_sd", 0) / weights**0.5


def of_draws(model: Model, drawn: Drawn) -> Limit:
    """Returns the limit that has these draws of its hyperparameters, at no test inputs."""
    count = len(drawn["noise_sd"])
    nothing = np.empty((count, 0))
    return Limit(Mixture(np.full(count, -math.log(count)), nothing, nothing, drawn, model.noise), math.nan)


@one_blas_thread()
def predictive_at(model: Model, known: Mixture, x: np.ndarray, y: np.ndarray, x_test: np.ndarray) -> Mixture:
    """Carries a predictive that `fit_limit` found over to other test inputs, with no new integration."""
    means, variances = np.empty((2, len(known.log_weights), len(x_test)))
    if (solved := known.hyperparameters.get("solved")) is not None:
        means[0], variances[0] = _blockwise(model, known.hyperparameters, x).predict(solved[0], x_test)
        return known._replace(means=means, variances=variances)
    if is_drawn(model, len(x)) or not model.inferred:

        def of_draw(number: int) -> GpPosterior:
            kernel, noise_sd = component(model, known.hyperparameters, number)
            return gp_regression(kernel, x, y, x_test, noise_sd)

        for number, found in enumerate(in_turn(of_draw, range(len(means)), at_once(len(x)))):
            means[number], variances[number] = found.mean, found.variance
        return known._replace(means=means, variances=variances)
    _check_rounding(model, known, x, y, x_test)
    priors = model.pack(known.hyperparameters, known.log_weights.shape)[:, :-1]  # the noise sd comes last
    for prior in np.unique(priors, axis=0):
        own = (priors == prior).all(axis=1)
        solver = EigenSolver(component(model, known.hyperparameters, int(own.argmax()))[0], x, y)
        means[own], variances[own] = solver.predict(known.hyperparameters["noise_sd"][own] ** 2, x_test)
    return known._replace(means=means, variances=variances)


def _check_rounding(model: Model, mixture: Mixture, x: np.ndarray, y: np.ndarray, x_test: np.ndarray) -> None:
    """The most probable component stands for all in the check that rounding has not spoilt them."""
    kernel, noise_sd = component(model, mixture.hyperparameters, int(mixture.log_weights.argmax()))
    gp_regression(kernel, x, y, x_test, noise_sd)


def _lattice_steps(node_at: Callable[[np.ndarray], _Node], peak: np.ndarray) -> np.ndarray:
    """Returns the posterior's principal axes as rows, each one sd long, from its curvature at the peak."""
    step, axes, centre = 0.1, np.eye(len(peak)), node_at(peak).log_density
    curvature = np.zeros(axes.shape)
    along = {}
    for i, j in combinations_with_replacement(range(len(peak)), 2):
        offset = step * np.maximum(axes[i], axes[j])
        along[i, j] = (
            2 * centre - node_at(peak + offset).log_density - node_at(peak - offset).log_density
        ) / step**2
    for i, j in along:
        curvature[i, j] = curvature[j, i] = (
            along[i, j] if i == j else (along[i, j] - along[i, i] - along[j, j]) / 2
        )
    values, vectors = np.linalg.eigh(curvature)
    return (vectors / np.sqrt(np.maximum(values, _LARGEST_SD**-2))).T


def _flood(
    begin_node: Callable[[np.ndarray], Future[_Node]],
    peaks: list[np.ndarray],
    steps: np.ndarray,
    depth: float,
) -> Iterator[_Node]:
    """Yields the lattice's nodes, from each peak outward, in an order that no timing affects."""
    seen: set[tuple[float, ...]] = set()
    pending: list[tuple[np.ndarray, Future[_Node]]] = []

    def reach(place: np.ndarray) -> None:
        if (key := tuple(place.tolist())) not in seen:
            seen.add(key)
            pending.append((place, begin_node(peaks[0] + place @ steps)))

    for peak in peaks:
        reach(np.round(np.linalg.solve(steps.T, peak - peaks[0])))
    highest = -math.inf
    for place, begun in pending:  # which grows as it is read
        yield (node := begun.result())
        highest = max(highest, node.log_density)
        if node.log_density > highest - depth:
            for axis in np.eye(len(place)):
                reach(place + axis)
                reach(place - axis)


def _over_noise(model: Model, x: np.ndarray, y: np.ndarray, x_test: np.ndarray) -> _Node:
    """Takes a model whose variances are numbers, and whose noise may be inferred."""
    solver = EigenSolver(model.limit_kernel, x, y)
    log_sds, log_prior = _noise_grid(model, float(np.median(solver.prior_variances)))
    evidences = solver.log_evidences(np.exp(2 * log_sds)) + log_prior
    total = logsumexp(evidences)
    log_sds, weights = _gauss_rule(log_sds, np.exp(evidences - total))

    means, variances = solver.predict(np.exp(2 * log_sds), x_test)
    hyperparameters = model.with_fixed({"noise_sd": np.exp(log_sds)}, len(log_sds))
    predictive = Mixture(np.log(weights), means, variances, hyperparameters, model.noise)
    return _Node(float(total), predictive)


def lowest_noise_sd(hyperprior: LogUniform, prior_variance: float) -> float:
    resolved = math.sqrt(prior_variance / MAX_SIGNAL_TO_NOISE)
    return float(np.clip(resolved, hyperprior.lowest, hyperprior.flat_from))


def _noise_grid(model: Model, prior_variance: float) -> tuple[np.ndarray, np.ndarray]:
    """Returns evenly spaced log noise sds, and the log of the prior's mass at each.

    Within the hyperprior's taper, it leaves out any that float64 cannot resolve beside this variance of f.
    """
    if not (hyperprior := model.inferred.get("noise_sd")):
        return np.log([model.noise_sd]), np.zeros(1)
    lowest = lowest_noise_sd(hyperprior, prior_variance)
    edges, step = np.linspace(math.log(lowest), math.log(hyperprior.highest), _NOISE_CELLS + 1, retstep=True)
    logs = (edges[1:] + edges[:-1]) / 2
    return logs, hyperprior.log_taper(logs) + math.log(step / hyperprior.span)


def _gauss_rule(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Replaces many weighted points by a few that have the same first moments (Golub and Welsch 1969)."""
    matter = weights > 1e-14
    points, weights = points[matter], weights[matter]
    if len(points) <= _NOISE_NODES:
        return points, weights
    powers = np.vander((points - weights @ points) / np.ptp(points), _NOISE_NODES, increasing=True)
    basis = np.linalg.qr(np.sqrt(weights)[:, None] * powers)[0]
    nodes, vectors = np.linalg.eigh(basis.T @ (points[:, None] * basis))
    return nodes, np.maximum(vectors[0] ** 2, 1e-300)
