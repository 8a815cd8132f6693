"""The posterior of a network of width 1 or 2 with one input, by quadrature: ground truth for the samplers.

A unit's weight and bias, in units of their prior sd, are a point of the plane. With the output layer
integrated out, the posterior is summed over a polar grid of that plane, or over every pair of its points.
Each pass makes the grid finer and densest where the last found mass, and the answer stands only when
two passes agree.
"""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import maximum_filter1d

from widthwise.models.predictive import network_predictive
from widthwise.samplers.conditionals import conditionals
from widthwise.samplers.diagnostics import diagnose
from widthwise.samplers.interface import Fit, Problem
from widthwise.samplers.quadrature.grid import Grid, with_output_layer
from widthwise.samplers.quadrature.settings import QuadratureSettings

# Angles and radii of each pass. The first two only find the mass.
GRIDS = [(160, 16), (192, 20), (256, 24), (384, 32), (576, 44), (864, 64)]
MAX_RADIUS = 16.0
# Between two passes: in log evidence, in posterior sds of the mean, and as a share of the sd.
TOLERANCE = 0.05
_GROWTH = 30  # over the number of cells: how much wider a cell may be than its neighbour
_CHECK_DRAWS = 20_000


class QuadratureFit:
    def __init__(self, keep: int, problem: Problem) -> None:
        self._network, self._keep, self._problem = problem.model.network, keep, problem
        # Negating a unit with an odd activation changes nothing, so half the angles do. Its steepness
        # matters far more than a ReLU's, so the radii get what that saves.
        phi, z = self._network.phi.apply, np.geomspace(1e-3, 100, 500)
        self._odd = np.allclose(phi(-z), -phi(z), rtol=1e-12, atol=0)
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
        last, problem = self._state, self._problem
        number = int(last["pass"])
        angles, radii = GRIDS[number]
        angles, radii = (angles // 2, 3 * radii) if self._odd else (angles, radii)
        angle_edges = _refine(last["angle_edges"], last["angle_mass"], angles, np.ones_like)
        radius_edges = _refine(last["radius_edges"], last["radius_mass"], radii, lambda r: (r + 0.3) ** -1.5)
        grid, rng = (
            Grid(problem, angle_edges, radius_edges),
            np.random.default_rng([problem.seed, number]),
        )
        if not np.isfinite(grid.log_evidence):
            return self._failed("the likelihood is not finite; check the scale of the data")

        mass = grid.mass.reshape(angles, radii)
        self._state = {
            "pass": np.array(number + 1),
            "angle_edges": angle_edges,
            "angle_mass": mass.sum(axis=1),
            "radius_edges": radius_edges,
            "radius_mass": mass.sum(axis=0),
        }
        if number == 0:
            return None
        mean, sd = self._predictions(grid, rng)
        self._state["answer"] = np.concatenate([[grid.log_evidence], mean, sd])
        if number == 1:
            return None
        change = float(np.max(np.abs(self._state["answer"] - last["answer"]) / np.concatenate([[1], sd, sd])))
        if mass[:, radius_edges[1:] > 0.9 * MAX_RADIUS].sum() > 1e-3:
            return self._failed(f"the posterior reaches past {MAX_RADIUS:g} prior sds, where the grid ends")
        if change <= TOLERANCE:
            return self._fit(grid, rng, change)
        if number + 1 == len(GRIDS):
            return self._failed("the finest grid does not resolve this posterior")
        return None

    def _predictions(self, grid: Grid, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Returns the mean and the sd at the probes, which need only the hidden units."""
        problem, hidden = self._problem, grid.draw_hidden(_CHECK_DRAWS, rng)
        weights = np.hstack([hidden, np.zeros((len(hidden), self._network.width + 1))])
        rows = problem.x, problem.y, problem.probes, np.zeros(len(problem.probes))
        return network_predictive(problem.model, weights, *rows, batches=conditionals)[:2]

    def _fit(self, grid: Grid, rng: np.random.Generator, change: float) -> Fit:
        chains, problem = QuadratureSettings.chains, self._problem
        hidden = rng.permutation(grid.draw_hidden(chains * max(self._keep, 1000), rng))
        weights = with_output_layer(problem, hidden, rng).reshape(chains, -1, self._network.size)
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
    """Returns new edges, closest where the old cells held mass. `base` spreads some cells everywhere."""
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
