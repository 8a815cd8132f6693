"""Finding where a limit's chain should start, since it seldom leaves the mode in which it does.

A target with fine detail has two modes: a smooth f that takes the detail for noise, and a rough f that fits
it. The rough one can predict a nat per row better, so a limit that missed it would lose unfairly.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize

from widthwise.errors import WidthwiseError
from widthwise.models.marginal import Marginal, Point

ROUGH_ROWS = 250
ROUNDS = 5  # With latent variables, the search takes turns with drawing them.
_SEARCH_GRADIENTS, _ROUND_GRADIENTS, _FORCED_GRADIENTS = 30, 10, 15
_NOISE_RISES = (0, 0.1, 0.3, 1, 3)  # of its logarithm
_LOWER_NOISE = 8  # the factor by which a rough start has less noise than the smooth mode
_SAME_NOISE = 0.9  # A climb whose noise reaches this share of the smooth mode's is sliding into that mode.
_CLEAR = 2.5  # standard errors


def point_at(marginal: Marginal, position: np.ndarray, roughly: bool = False) -> Point:
    """A noise that float64 only just resolves on some rows may be too low on others, so it is raised."""
    if not (point := _resolved(marginal, position, roughly)):
        raise WidthwiseError(
            "the NNGP's covariance is singular or overflows; standardise the data, raise the noise sd or "
            "lower the depth"
        )
    return point


def _resolved(marginal: Marginal, position: np.ndarray, roughly: bool) -> Point | None:
    raised = (
        np.append(position[:-1], position[-1:] + rise)
        for rise in _NOISE_RISES[: None if marginal.noise else 1]
    )
    return next(filter(None, (marginal.at(each, roughly) for each in raised)), None)


def near_the_mode(marginal: Marginal, rng: np.random.Generator) -> Point:
    """Climbs on some of the rows, and then on all. It stops early, since the mode itself is not typical."""
    x, y, position = marginal.x, marginal.y, _smooth_start(marginal, rng)
    for count in sorted({min(ROUGH_ROWS, len(x)), len(x)}):
        rows = np.sort(rng.permutation(len(x))[:count])
        part = marginal if count == len(x) else type(marginal)(marginal.model, x[rows], y[rows])
        point = ascended(part, position, rng)
        position = point.position
    return point_at(marginal, position)


def best_mode(marginal: Marginal, smooth: Point) -> tuple[Marginal, Point]:
    """Prefers a rougher mode if it clearly predicts left-out rows better. Each mode has its own marginal.

    The climbs stop too early for the modes' densities to decide, since the rough one is the slower to climb.
    """
    # A mode without noise would predict each of two equal rows perfectly from the other.
    _, kinds, counts = np.unique(
        np.c_[marginal.x, marginal.y], axis=0, return_inverse=True, return_counts=True
    )
    is_single, best, rng = counts[kinds] == 1, (marginal, smooth), np.random.default_rng(1)
    for start in _rough_starts(marginal, smooth, rng) if marginal.noise and is_single.any() else ():
        own = type(marginal)(marginal.model, marginal.x, marginal.y, marginal.sizes)
        if begun := _resolved(own, start, roughly=True):
            # The noise is held down at first, which makes f take up the detail.
            forced = _climb(own, begun, _FORCED_GRADIENTS, begun.position[-1])
            found = ascended(own, forced.position, rng, ceiling=smooth.position[-1] + math.log(_SAME_NOISE))
            gains = (_left_out_densities(own, found) - _left_out_densities(*best))[is_single]
            if gains.sum() > _CLEAR * math.hypot(*gains):
                best = own, found
    return best


def _left_out_densities(marginal: Marginal, point: Point) -> np.ndarray:
    (residuals, of_f), noise = point.left_out(), marginal.model.noise.at(marginal.values_at(point.position))
    return noise.log_density(residuals, np.zeros(1), of_f)


def _smooth_start(marginal: Marginal, rng: np.random.Generator) -> np.ndarray:
    position, places = np.zeros(marginal.size), marginal.places
    # The first layer starts with a variance near 1, whatever the inputs' number and units.
    if own := places.get("weight_variance"):
        size = max(float(np.mean(np.sum(marginal.x**2, axis=1))), 1e-6)
        position[own] = -math.log(size) / marginal.hyperpriors["weight_variance"].sd
    if own := places.get("directions"):  # at 0 they would have no slope
        position[own] = 0.3 * rng.standard_normal(len(position[own]))
    if noise := marginal.noise:
        position[-1] = math.log(np.clip(np.std(marginal.y) / 2, noise.flat_from, noise.highest / 2))
    return position


def _rough_starts(marginal: Marginal, smooth: Point, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yields a start that is rough along all inputs, and one along any input that the residuals point to."""
    assert marginal.noise
    places, start = marginal.places, _smooth_start(marginal, rng)
    if not (amplitude := places.get("output_variance") or places.get("weight_variance")):
        return
    start[amplitude], lowest = 3, math.log(marginal.noise.lowest)
    yield np.append(start[:-1], max(smooth.position[-1] - math.log(_LOWER_NOISE), lowest))
    if "spread" in places and (detailed := _input_with_detail(marginal, smooth)) is not None:
        start[amplitude], start[places["spread"]] = 2.5, 1
        start[places["input_offsets"]] = np.where(np.arange(marginal.x.shape[1]) == detailed, 1.5, -0.7)
        yield np.append(start[:-1], max(smooth.position[-1] - math.log(_LOWER_NOISE), lowest))


def _input_with_detail(marginal: Marginal, point: Point) -> int | None:
    """Returns the input along which neighbouring rows' residuals go together most, if they clearly do."""
    ranks = point.left_out()[0].argsort().argsort()  # so that outliers do not decide
    along = (ranks - ranks.mean())[marginal.x.argsort(axis=0, kind="stable")]
    agreement = np.sum(along[1:] * along[:-1], axis=0)
    is_clear = agreement.max() > _CLEAR * ranks.var() * len(ranks) ** 0.5
    return int(agreement.argmax()) if is_clear else None


def ascended(
    marginal: Marginal,
    position: np.ndarray,
    rng: np.random.Generator,
    rounds: int = ROUNDS,
    ceiling: float = math.inf,
) -> Point:
    """Climbs for so many `rounds`, if it has latent variables. The log noise sd stays under `ceiling`."""
    point = point_at(marginal, position, roughly=True)
    if not marginal.has_latents:
        return _climb(marginal, point, _SEARCH_GRADIENTS, ceiling)
    for _ in range(rounds):
        renewed = point_at(marginal, marginal.renew(point, rng, True), roughly=True)
        point = _climb(marginal, renewed, _ROUND_GRADIENTS, ceiling)
        if np.any(point.position[-1:] >= ceiling):
            break
    return point


def _climb(marginal: Marginal, best: Point, gradients: int, ceiling: float) -> Point:
    wall = 1e3 + abs(best.log_density)  # a finite loss, from which the search can turn back

    def loss(position: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal best
        is_known = np.array_equal(position, best.position)
        if not (point := best if is_known else marginal.at(position.copy(), roughly=True)):
            return wall, np.zeros(len(position))
        best = max(best, point, key=lambda each: each.log_density)
        return -point.log_density, -point.gradient

    if size := len(best.position):
        bounds = [(None, None)] * (size - 1) + [(None, ceiling if ceiling < math.inf else None)]
        options = {"maxfun": gradients, "ftol": 1e-4}
        minimize(loss, best.position, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return best
