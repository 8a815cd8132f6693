"""The compiled program. In each round it grows every lane's tree, and books the draws that have ended."""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.stages import Wrapped
from numpyro.infer.hmc_util import warmup_adapter

from widthwise.samplers.nuts.packed import trees
from widthwise.samplers.nuts.packed.cost import CHUNKS_PER_ROUND
from widthwise.samplers.nuts.packed.gradients import ByAutodiff, ByRows
from widthwise.samplers.nuts.packed.trees import Tree
from widthwise.samplers.nuts.packed.vectors import choose, in_lanes
from widthwise.samplers.nuts.settings import SLOTS, NutsSettings
from widthwise.samplers.nuts.target import ChainData


class Chain(NamedTuple):
    """All that a chain carries from one draw to the next. Its next tree follows from this alone."""

    key: Any
    iteration: Any
    position: Any
    adaptation: Any  # NumPyro's state of the step size and the mass matrix
    has_density: Any  # whether the last tree began at a finite energy
    # These three leave out the warm-up.
    acceptance: Any
    divergences: Any
    full_trees: Any


class Orders(NamedTuple):
    """What the host wants of each lane in one segment."""

    halt: Any  # the iteration beyond which it must not go
    kept: Any  # the numbers of the next thinned draws whose weights are kept, one per slot


class Harvest(NamedTuple):
    values: Any  # f at the probes; thinned draw k is in slot k % SLOTS
    weights: Any  # in the slots of `Orders.kept`
    steps: Any


class Program(NamedTuple):
    start: Wrapped  # from keys and data to chains
    plant: Wrapped  # from chains to their next trees
    # From chains, trees, data, orders and a limit on the rounds, to chains, trees, a harvest and the rounds
    # run. It ends sooner once an eighth of the working lanes have halted.
    segment: Wrapped


@lru_cache(maxsize=4)
def build_program(way: ByAutodiff | ByRows, settings: NutsSettings, chunk: int) -> Program:
    target, max_depth = way.target, settings.max_tree_depth
    first_adaptation, adapt = warmup_adapter(settings.warmup, target_accept_prob=settings.target_accept)

    def start(key: Any, data: ChainData) -> Chain:
        prior_key, run_key = jax.random.split(key)
        position, count = target.start(prior_key, data), jnp.int32(0)
        adaptation = first_adaptation((position,), run_key, jnp.float32(1))._replace(rng_key=None)
        return Chain(run_key, count, position, adaptation, jnp.array(True), jnp.float32(0), count, count)

    def next_tree(chain: Chain) -> Tree:
        key = in_lanes(jax.random.fold_in)(chain.key, chain.iteration)
        stride = chain.adaptation.step_size * chain.adaptation.mass_matrix_sqrt_inv
        momentum = in_lanes(lambda key: jax.random.normal(jax.random.fold_in(key, 0), stride.shape[:1]))(key)
        return trees.plant(
            key, way.split(chain.position), way.split(momentum), way.split(stride), chunk, max_depth
        )

    def grow(tree: Tree, data: ChainData) -> Tree:
        gradient = partial(jax.jit(way.gradient), data=data)  # so it is traced once for all steps
        return jax.lax.fori_loop(
            0, CHUNKS_PER_ROUND, lambda _, tree: trees.grow(tree, gradient, chunk, max_depth), tree
        )

    def after(chain: Chain, tree: Tree) -> Chain:
        sample = way.join(tree.sample)
        acceptance, drawn = tree.acceptance_sum / tree.steps, chain.iteration + 1 - settings.warmup
        adapted = in_lanes(adapt)(chain.iteration, acceptance, (sample,), chain.adaptation)
        return Chain(
            chain.key,
            chain.iteration + 1,
            sample,
            choose(drawn > 0, chain.adaptation, adapted),
            jnp.isfinite(tree.energy),
            chain.acceptance + (acceptance - chain.acceptance) / jnp.maximum(drawn, 1),
            chain.divergences + ((drawn > 0) & tree.diverged),
            chain.full_trees + ((drawn > 0) & (tree.steps == 2**max_depth - 1)),
        )

    def observe(position: Any, data: ChainData) -> tuple[Any, Any]:
        draw = target.draw(position, data)
        return draw, target.network.watched(draw[: target.network.size], data.probes)

    def book(chain: Chain, tree: Tree, ended: Any, harvest: Harvest, data: ChainData, orders: Orders) -> Any:
        chain = choose(ended, after(chain, tree), chain)
        drawn = chain.iteration - settings.warmup
        is_recorded, number = ended & (drawn > 0) & (drawn % settings.thin == 0), drawn // settings.thin - 1
        draw, values = in_lanes(observe)(chain.position, data)
        in_slot = is_recorded & (jnp.arange(SLOTS)[:, None] == number % SLOTS)
        return chain, Harvest(
            jnp.where(in_slot[:, None], values, harvest.values),
            jnp.where((is_recorded & (orders.kept == number))[:, None], draw, harvest.weights),
            harvest.steps + ended * tree.steps,
        )

    def segment(chain: Chain, tree: Tree, data: ChainData, orders: Orders, most_rounds: Any) -> Any:
        working = jnp.sum(chain.iteration < orders.halt)

        def goes_on(carry: Any) -> Any:
            chain, *_, rounds = carry
            return (rounds < most_rounds) & (8 * jnp.sum(chain.iteration < orders.halt) > 7 * working)

        def run_round(carry: Any) -> Any:
            chain, tree, harvest, rounds = carry
            tree = grow(tree, data)
            ended = tree.ended & (chain.iteration < orders.halt)
            chain, harvest = book(chain, tree, ended, harvest, data, orders)
            # A mark is written before it is read, so the last tree's can stay.
            tree = choose(ended, next_tree(chain), tree)._replace(marks=tree.marks)
            return chain, tree, harvest, rounds + 1

        slots, lanes = orders.kept.shape
        blank = Harvest(
            jnp.zeros((SLOTS, len(data.probes), lanes)),
            jnp.zeros((slots, target.draw_size, lanes)),
            jnp.zeros(lanes, jnp.int32),
        )
        # A GPU's default, TF32, is off by 2e-4: too coarse for residuals of a hundredth.
        with jax.default_matmul_precision("highest"):
            return jax.lax.while_loop(goes_on, run_round, (chain, tree, blank, jnp.int32(0)))

    return Program(jax.jit(in_lanes(start)), jax.jit(next_tree), jax.jit(segment, donate_argnums=(0, 1)))
