"""The posterior of a network of width 1 or 2 with one input, by quadrature: ground truth for the samplers.

A unit's weight and bias, in units of their prior sd, are a point of the plane. With the output layer
integrated out, the posterior is summed over a polar grid of that plane, or over every pair of its points.
Each pass makes the grid finer and densest where the last found mass, and the answer stands only when
two passes agree.
"""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import logsumexp

from widthwise.models.activations import ACTIVATIONS
from widthwise.models.network import Network
from widthwise.models.predictive import network_predictive
from widthwise.samplers.diagnostics import diagnose
from widthwise.samplers.interface import Fit, Problem
from widthwise.samplers.settings import QuadratureSettings

# Angles and radii of each pass. The first two only find the mass.
GRIDS = [(160, 16), (192, 20), (256, 24), (384, 32), (576, 44), (864, 64)]
MAX_RADIUS = 16.0
# Between two passes: in log evidence, in posterior sds of the mean, and as a share of the sd.
TOLERANCE = 0.05
_GROWTH = 30  # over the number of cells: how much wider a cell may be than its neighbour
_CHECK_DRAWS = 20_000
_PAIRS_AT_ONCE = 100_000


class QuadratureFit:
    def __init__(self, network: Network, keep: int, problem: Problem) -> None:
        self._network, self._keep, self._problem = network, keep, problem
        # Negating a unit with an odd activation changes nothing, so half the angles do. Its steepness
        # matters far more than a ReLU's, so the radii get what that saves.
        values = ACTIVATIONS[network.activation].apply(np.array([-1.0, 1.0]))
        self._odd = values[0] == -values[1]
        # Edges of the last grid's cells and the mass in each, along the angle and along the radius.
        self._state = {
            "pass": np.array(0),
            "angle_edges": np.array([0, np.pi if self._odd else 2 * np.pi]),
            "angle_mass": np.ones(1),
            "radius_edges": np.array([0, 4, MAX_RADIUS]),
            "radius_mass": np.array([0.99, 0.01]),
        }

    @property
    def progress(self) -> float:
        return int(self._state["pass"]) / len(GRIDS)

    @property
    def stage(self) -> str:
        return f"grid {int(self._state['pass']) + 1} of at most {len(GRIDS)}"

    def snapshot(self) -> dict[str, np.ndarray]:
        return {f"grid.{name}": array for name, array in self._state.items()}

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        self._state = {
            key.removeprefix("grid."): array for key, array in snapshot.items() if key.startswith("grid.")
        }

    def step(self) -> Fit | None:
        last, problem, network = self._state, self._problem, self._network
        number = int(last["pass"])
        angles, radii = GRIDS[number]
        angles, radii = (angles // 2, 3 * radii) if self._odd else (angles, radii)
        angle_edges = _refine(last["angle_edges"], last["angle_mass"], angles, np.ones_like)
        radius_edges = _refine(last["radius_edges"], last["radius_mass"], radii, lambda r: (r + 0.3) ** -1.5)
        grid, rng = (
            _Grid(network, problem, angle_edges, radius_edges),
            np.random.default_rng([problem.seed, number]),
        )
        if not np.isfinite(grid.log_evidence):
            return self._failed("the likelihood is not finite; check the scale of the data")

        hidden = grid.draw_hidden(_CHECK_DRAWS, rng)
        unused = np.zeros((len(hidden), network.width + 1))
        mean, sd, *_ = network_predictive(
            network,
            problem.prior,
            np.hstack([hidden, unused]),
            problem.x,
            problem.y,
            problem.probes,
            0 * problem.probes[:, 0],
        )
        mass = grid.mass.reshape(angles, radii)
        self._state = {
            "pass": np.array(number + 1),
            "angle_edges": angle_edges,
            "angle_mass": mass.sum(axis=1),
            "radius_edges": radius_edges,
            "radius_mass": mass.sum(axis=0),
            "answer": np.concatenate([[grid.log_evidence], mean, sd]),
        }
        if number < 2:
            return None
        change = float(np.max(np.abs(self._state["answer"] - last["answer"]) / np.concatenate([[1], sd, sd])))
        if mass[:, radius_edges[1:] > 0.9 * MAX_RADIUS].sum() > 1e-3:
            return self._failed(f"the posterior reaches past {MAX_RADIUS:g} prior sds, where the grid ends")
        if change <= TOLERANCE:
            return self._fit(grid, rng, change)
        if number + 1 == len(GRIDS):
            return self._failed("the finest grid does not resolve this posterior")
        return None

    def _fit(self, grid: "_Grid", rng: np.random.Generator, change: float) -> Fit:
        chains, problem = QuadratureSettings.chains, self._problem
        hidden = rng.permutation(grid.draw_hidden(chains * max(self._keep, 1000), rng))
        weights = _with_output_layer(self._network, problem, hidden, rng).reshape(
            chains, -1, self._network.size
        )
        diagnostics = diagnose(self._network.output(weights, problem.probes))
        statistics = {
            "log_evidence": grid.log_evidence,
            "grid_change": change,
            "grid_points": float(len(grid.mass)),
        }
        return Fit(weights[:, : self._keep].astype(np.float32), diagnostics, statistics)

    def _failed(self, reason: str) -> Fit:
        shape = (QuadratureSettings.chains, self._keep, self._network.size)
        return Fit.failed(reason, shape, len(self._problem.probes))


def _refine(
    edges: np.ndarray, mass: np.ndarray, cells: int, base: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """New edges, from the mass that each old cell held. `base` spreads some cells whatever the mass."""
    points, step = np.linspace(edges[0], edges[-1], 20_001, retstep=True)
    density = maximum_filter1d(mass / np.diff(edges), 3 if len(mass) > 2 else 1)
    density = density[np.searchsorted(edges, points[:-1] + step / 2) - 1]
    # A coarse grid sees only the skirts of a narrow mode, many nats down: the low power follows those up.
    shares = [(density**0.5, 0.35), (density**0.08, 0.3), (base(points[:-1]), 0.35)]
    size = step / cells / sum(share * weights / weights.sum() for weights, share in shares)
    # The midpoint rule fails where a wide cell lies beside narrow ones, so sizes may grow only gradually.
    ramp = _GROWTH / cells * points[:-1]
    size = np.minimum.accumulate(size - ramp) + ramp
    size = np.minimum.accumulate((size + ramp)[::-1])[::-1] - ramp
    cumulative = np.append(0, np.cumsum(1 / size))
    return np.interp(np.linspace(0, cumulative[-1], cells + 1), cumulative, points)


class _Grid:
    def __init__(
        self, network: Network, problem: Problem, angle_edges: np.ndarray, radius_edges: np.ndarray
    ) -> None:
        weight_variance, bias_variance, noise_sd = problem.prior
        angles, radii = ((edges[1:] + edges[:-1]) / 2 for edges in (angle_edges, radius_edges))
        self._width = network.width
        self._weights = np.outer(np.cos(angles), radii).ravel() * np.sqrt(weight_variance)
        self._biases = np.outer(np.sin(angles), radii).ravel() * np.sqrt(bias_variance)
        prior = np.outer(
            np.diff(angle_edges), np.diff(radius_edges) * radii * np.exp(-(radii**2) / 2)
        ).ravel()
        self._log_prior = np.log(prior / angle_edges[-1])

        # Whitened by the covariance that the noise and the output bias give alone.
        root = np.linalg.cholesky(bias_variance + noise_sd**2 * np.eye(len(problem.x)))
        features = ACTIVATIONS[network.activation].apply(problem.x * self._weights + self._biases)
        self._features = np.linalg.solve(root, features).T * np.sqrt(weight_variance / network.width)
        y = np.linalg.solve(root, problem.y)
        self._spread, self._fit = 1 + np.sum(self._features**2, axis=1), self._features @ y
        self._alone = self._log_prior + 0.5 * (self._fit**2 / self._spread - np.log(self._spread))

        log_mass = self._alone if self._width == 1 else self._sum_over_pairs()
        total = logsumexp(log_mass)
        self.mass = np.exp(log_mass - total)
        self.log_evidence = float(
            total - 0.5 * (y @ y + len(y) * np.log(2 * np.pi)) - np.log(np.diag(root)).sum()
        )

    def _pairs(self, first: slice, second: slice) -> np.ndarray:
        """Log mass of each pair: that of the first unit alone, and the second's given the first."""
        overlap = self._features[first] @ self._features[second].T
        lean = overlap / self._spread[first, None]
        spread = np.maximum(self._spread[second] - lean * overlap, 1)
        fit = self._fit[second] - lean * self._fit[first, None]
        return (
            0.5 * (fit * fit / spread - np.log(spread)) + self._log_prior[second] + self._alone[first, None]
        )

    def _sum_over_pairs(self) -> np.ndarray:
        """Log mass of each first unit. Pairs are symmetric, so each is computed once."""
        count = len(self._alone)
        mass, peak, rows = np.zeros(count), -np.inf, max(_PAIRS_AT_ONCE // count, 1)
        for start in range(0, count, rows):
            logs = self._pairs(slice(start, start + rows), slice(start, None))
            if (highest := logs.max()) > peak:
                mass, peak = mass * np.exp(peak - highest), highest
            block = np.exp(np.maximum(logs - peak, -200))  # subnormal numbers are slow
            mass[start : start + rows] += block.sum(axis=1)
            mass[start + rows :] += block[:, rows:].sum(axis=0)
        with np.errstate(divide="ignore"):
            return np.log(mass) + peak

    def draw_hidden(self, count: int, rng: np.random.Generator) -> np.ndarray:
        units = [_stratified(self.mass, count, rng)]
        if self._width == 2:
            partners = []
            for first, times in zip(*np.unique(units[0], return_counts=True), strict=True):
                logs = self._pairs(slice(first, first + 1), slice(None))[0]
                partners.append(_stratified(np.exp(np.maximum(logs - logs.max(), -200)), times, rng))
            units.append(np.concatenate(partners))
        chosen = np.column_stack(units)
        return np.hstack([self._weights[chosen], self._biases[chosen]])


def _stratified(mass: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    cumulative = np.cumsum(mass)
    return np.searchsorted(cumulative, (np.arange(count) + rng.random(count)) / count * cumulative[-1])


def _with_output_layer(
    network: Network, problem: Problem, hidden: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    units = network.width + 1
    weights = np.hstack([hidden, np.zeros((len(hidden), units))])
    features = network.features(weights, problem.x) / np.sqrt(network.width)
    design = np.concatenate([features, np.ones_like(features[..., :1])], axis=-1) / problem.prior.noise_sd
    precision = design.mT @ design + np.diag(network.prior_sd(problem.prior)[-units:] ** -2)
    pull = (problem.y / problem.prior.noise_sd @ design)[..., None]
    jitter = np.linalg.cholesky(precision) @ rng.standard_normal(pull.shape)
    weights[:, -units:] = np.linalg.solve(precision, pull + jitter)[..., 0]
    return weights
