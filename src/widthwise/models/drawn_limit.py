"""Drawing a limit's hyperparameters where they are too many for a lattice, by Hamiltonian Monte Carlo.

One chain starts near the mode. Its mass matrix is the posterior's expected curvature, so a few steps cross
the posterior. Its length follows from the table's size, and never from a clock.

On many rows it treats blocks of neighbouring rows as independent. A random sample would cost as little, but
it is sparser than the table, and so asks for a smoother function and more noise.
"""

import math
from dataclasses import replace

import numpy as np

from widthwise.models.hyperparameters import Drawn
from widthwise.models.latent_marginal import LatentMarginal
from widthwise.models.likelihoods import Categorical, GaussianNoise, StudentNoise
from widthwise.models.marginal import Marginal, Point
from widthwise.models.model import Model
from widthwise.models.modes import ROUGH_ROWS, ROUNDS, ascended, best_mode, near_the_mode, point_at
from widthwise.models.neighbourhoods import neighbourhoods
from widthwise.models.threads import one_blas_thread
from widthwise.models.weighted_marginal import WeightedMarginal

SEGMENTS = 4  # The chain's stretches stand in for independent chains, to give its sampling error.
_WORK = 1e8  # sets the number of gradients: about 500 on 400 rows
_FEWEST_GRADIENTS, _MOST_GRADIENTS = 160, 700
_WARMUP_SHARE, _WARMUP_STAGES = 0.3, 3
_LENGTH, _MOST_STEPS, _ACCEPTANCE = 1.6, 8, 0.7  # a trajectory's length is in posterior sds
# Many rows leave the draws alike, and each is dear to predict by.
_DRAWS_TIMES_ROWS, _FEWEST_DRAWS = 15_000, 12
_DRAWS_TIMES_CUBE = 2e12  # of the rows, which leaves fewer draws from 5,500 rows, and one from 10,000
ONE_BLOCK_ROWS, _BLOCK_ROWS, _MOST_BLOCKS = 2000, 500, 24
_CUTS, _ROUNDS_PER_CUT = 4, 3
BLOCKS_ERROR = 0.01  # the sd that a gap in NLL is given for what blocks cost a limit
_ROWS_OF_LABELS = 1000  # that their chain learns from
# The chain of the rung with directions mixes slowly, in a way that its own stretches do not show. So it runs
# this many times as long wherever a network may be said to beat it.
TIMES_AGAINST_A_WIN = 5

_State = tuple[np.ndarray, dict[str, np.ndarray]]  # a position, and the latent variables there

MARGINALS: dict[type, type[Marginal]] = {
    GaussianNoise: Marginal,
    StudentNoise: WeightedMarginal,
    Categorical: LatentMarginal,
}


@one_blas_thread()
def draw_hyperparameters(
    model: Model, x: np.ndarray, y: np.ndarray, gradients: int | None = None, times: int = 1
) -> Drawn:
    """Returns draws of all the model's hyperparameters and any latent variables, in the chain's order.

    The chain takes so many `gradients`, or else so many `times` what is usual for this size. A chain
    on blocks leaves out the rows' weights.
    """
    model.likelihood.require("the NNGP", *MARGINALS)
    kind, rng = MARGINALS[type(model.likelihood)], np.random.default_rng(0)
    # An input that is always 0 stays out of the chain, where it would change the draws but not the posterior.
    used = x.any(axis=0) | (not x.any())
    smaller, x = replace(model, network=replace(model.network, inputs=int(used.sum()))), x[:, used]
    marginal, start = _starting(smaller, x, y, rng)
    kept = _chain(marginal, start, gradients or times * _usual_gradients(marginal), rng)
    if len(marginal.blocks) > 1:  # Weights drawn within blocks would miss the outliers at their edges.
        places = np.linspace(len(kept) - 1, 0, min(draw_count(len(x)), len(kept)), dtype=int)[::-1]
        kept = [(kept[place][0], {}) for place in places]
    elif len(marginal.x) < len(x):
        kept = _with_every_row(kind(smaller, x, y), [position for position, _ in kept], rng)
    draws = [marginal.values_at(position) | latents for position, latents in kept]
    drawn = {name: np.array([each[name] for each in draws]) for name in draws[0]}
    drawn |= smaller.with_fixed(drawn, len(draws))
    for name, shape in model.shapes.items():
        if shape:
            own, drawn[name] = drawn[name], np.zeros((len(drawn[name]), *shape))
            drawn[name][(slice(None), used, *map(slice, own.shape[2:]))] = own
    return drawn


def draw_count(rows: int) -> int:
    """Returns the most draws that a limit keeps."""
    if (count := _DRAWS_TIMES_ROWS // rows) > _FEWEST_DRAWS:
        return count
    return int(np.clip(_DRAWS_TIMES_CUBE // rows**3, 1, _FEWEST_DRAWS))


def _starting(model: Model, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> tuple[Marginal, Point]:
    """Returns the evidence of the rows that the chain learns from, and a point near its mode."""

    def of(blocks: list[np.ndarray]) -> Marginal:
        rows = np.concatenate(blocks)
        return MARGINALS[type(model.likelihood)](
            model, np.ascontiguousarray(x[rows]), y[rows], [*map(len, blocks)]
        )

    order = np.random.default_rng(0).permutation(len(x))
    are_labels = isinstance(model.likelihood, Categorical)
    has_blocks = len(x) > ONE_BLOCK_ROWS and not are_labels
    count = _ROWS_OF_LABELS if are_labels else ROUGH_ROWS if has_blocks else len(x)
    point = near_the_mode(marginal := of([np.sort(order[:count])]), rng)
    if not has_blocks:
        return best_mode(marginal, point)
    # Which rows are neighbours depends on the inputs' scales, so the blocks are cut again as those are
    # learned. Blocks that were cut by other scales lack the close pairs that predictions rest on.
    for cut in range(_CUTS):
        blocks = neighbourhoods(model.at(**marginal.values_at(point.position)).prior.mapped(x), _BLOCK_ROWS)
        places = np.linspace(0, len(blocks) - 1, min(len(blocks), _MOST_BLOCKS), dtype=int)
        marginal = of([blocks[place] for place in places])
        point = ascended(marginal, point.position, rng, _ROUNDS_PER_CUT)
        if cut == 1:  # so that a rougher mode gets blocks of its own
            marginal, point = best_mode(marginal, point)
    return marginal, point


def _usual_gradients(marginal: Marginal) -> int:
    model, rows = marginal.model, len(marginal.x)
    work = rows**2 * (model.layer.cost * model.network.depth + model.network.inputs / 100 + rows / 2000)
    return int(np.clip(_WORK / work, _FEWEST_GRADIENTS, _MOST_GRADIENTS))


def _chain(marginal: Marginal, point: Point, gradients: int, rng: np.random.Generator) -> list[_State]:
    step, curvatures, states = 0.3, list[np.ndarray](), []
    warmup, spent, made = _WARMUP_SHARE * gradients, 0, 0
    while spent < gradients:
        if len(curvatures) <= _WARMUP_STAGES * min(spent / warmup, 1):
            curvatures.append(point.curvature(rng))
            axes = np.linalg.inv(np.linalg.cholesky(np.mean(curvatures[-_WARMUP_STAGES:], axis=0)))
        point, acceptance, steps = _trajectory(marginal, point, axes, step, rng)
        spent, made = spent + steps, made + 1
        # The step adapts ever less, which keeps the right limit.
        step = min(step * math.exp((acceptance - _ACCEPTANCE) * 4 / (made + 4)), 1.0)
        if marginal.has_latents:
            point = point_at(marginal, marginal.renew(point, rng, spent <= warmup))
        if spent > warmup:
            states.append((point.position, marginal.latents))
    count = min(len(states), max(draw_count(len(marginal.x)), _FEWEST_DRAWS))
    return [states[(n + 1) * len(states) // count - 1] for n in range(count)]


def _with_every_row(
    marginal: Marginal, positions: list[np.ndarray], rng: np.random.Generator
) -> list[_State]:
    """Draws the latent variables of all rows, at hyperparameters that were learned from some of them."""
    states = []
    for number, position in enumerate([positions[0]] * ROUNDS + positions):
        marginal.renew(point_at(marginal, position, roughly=True), rng, number < ROUNDS)
        states.append((position, marginal.latents))
    return states[ROUNDS:]


@np.errstate(over="ignore")  # a trajectory that diverges is rejected
def _trajectory(
    marginal: Marginal, start: Point, axes: np.ndarray, step: float, rng: np.random.Generator
) -> tuple[Point, float, int]:
    """Returns the chain's next point, its chance of acceptance, and the gradients that it took."""
    step *= rng.uniform(0.5, 1.3)  # a short one frees the chain from a stiff region
    count = min(math.ceil(_LENGTH / step), _MOST_STEPS)
    momentum, point = rng.standard_normal(len(axes)), start
    energy = momentum @ momentum / 2 - start.log_density
    for taken in range(1, count + 1):
        momentum = momentum + step / 2 * axes @ point.gradient
        if not (reached := marginal.at(point.position + step * momentum @ axes)):
            return start, 0.0, taken
        point, momentum = reached, momentum + step / 2 * axes @ reached.gradient
    acceptance = math.exp(min(float(energy - momentum @ momentum / 2 + point.log_density), 0))
    return point if rng.random() < acceptance else start, acceptance, count


def roughly_fitted(model: Model, x: np.ndarray, y: np.ndarray) -> Model:
    """Fixes the hyperparameters near their mode, which is quickly found."""
    marginal = MARGINALS[type(model.likelihood)](model, x, y)
    return model.at(**marginal.values_at(near_the_mode(marginal, np.random.default_rng(0)).position))


def at_typical_values(model: Model, x: np.ndarray, y: np.ndarray) -> Model:
    """Fixes a `relevance` model's variances and noise at the geometric means of their posterior."""
    drawn = draw_hyperparameters(model, x, y)
    offsets = (drawn["spread"][:, None] * drawn.pop("input_offsets")).mean(axis=0)
    values = {name: float(np.exp(np.log(drawn[name]).mean())) for name in drawn if name in model.inferred}
    return model.at(**values | {"spread": 1.0, "input_offsets": tuple(offsets.tolist())})
