"""NumPyro's NUTS kernel, compiled once for every chain of a block of same-shaped fits."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from numpyro.infer.hmc import hmc

from widthwise.models.network import Network
from widthwise.samplers.nuts.settings import SLOTS, NutsSettings
from widthwise.samplers.nuts.target import ChainData, Target


class ChainState(NamedTuple):
    hmc: Any
    divergences: Any  # counted after warm-up
    full_trees: Any  # draws after warm-up whose tree reached the depth limit


class Program(NamedTuple):
    start: Callable[..., ChainState]
    # Runs a traced number of iterations. Thinned draw k is left in slot k % SLOTS of the weights
    # and of the probe values that it returns after the state; last comes the count of leapfrog steps.
    segment: Callable[..., tuple[ChainState, Any, Any, Any]]


def _cpu_options(network: Network, rows: int) -> dict[str, Any]:
    options: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
    # A call to XLA's matrix library splits the trajectory (see `device`); it pays only for real matmuls.
    if (network.inputs == network.depth == 1) or rows * network.size < 25_000:
        options["xla_cpu_experimental_ynn_fusion_type"] = ""
    try:
        jax.jit(lambda: 0, compiler_options=options)()
    except jax.errors.JaxRuntimeError:  # another release of XLA, which is then slower but as right
        return {}
    return options


@lru_cache(maxsize=4)
def build_program(target: Target, rows: int, settings: NutsSettings, batching: str) -> Program:
    network = target.network
    options = _cpu_options(network, rows)

    def potential_for(data: ChainData) -> Callable[[Any], Any]:
        return partial(target.potential, data=data)

    def kernel(weights: Any, key: Any, data: ChainData) -> tuple[Any, Callable[..., Any]]:
        # NumPyro configures the step function as a side effect of making a first state.
        first_state, step = hmc(potential_fn_gen=potential_for, algo="NUTS")
        state = first_state(
            weights,
            settings.warmup,
            target_accept_prob=settings.target_accept,
            max_tree_depth=settings.max_tree_depth,
            trajectory_length=None,
            model_args=(data,),
            rng_key=key,
        )
        return state, step

    def start_chain(key: Any, data: ChainData) -> ChainState:
        prior_key, run_key = jax.random.split(key)
        return ChainState(kernel(target.start(prior_key, data), run_key, data)[0], jnp.int32(0), jnp.int32(0))

    def run_chain(first: ChainState, data: ChainData, iterations: Any) -> Any:
        step = kernel(first.hmc.z, first.hmc.rng_key, data)[1]

        def iterate(_: Any, carry: Any) -> Any:
            chain, weights, values, steps = carry
            state = step(chain.hmc, (data,))
            drawing = state.i > settings.warmup
            full = state.num_steps == 2**settings.max_tree_depth - 1
            draw = target.draw(state.z, data)
            slot = jnp.maximum(state.i - settings.warmup - 1, 0) // settings.thin % SLOTS
            return (
                ChainState(
                    state,
                    chain.divergences + (drawing & state.diverging),
                    chain.full_trees + (drawing & full),
                ),
                weights.at[slot].set(draw),
                values.at[slot].set(network.watched(draw[: network.size], data.probes)),
                steps + state.num_steps,
            )

        blank = [jnp.zeros((SLOTS, size), jnp.float32) for size in (target.draw_size, len(data.probes))]
        return jax.lax.fori_loop(0, iterations, iterate, (first, *blank, jnp.int32(0)))

    def over_chains(function: Callable[..., Any]) -> Callable[..., Any]:
        def batched(first: Any, data: ChainData, *shared: Any) -> Any:
            def one(chain: Any) -> Any:
                return function(*chain, *shared)

            # A GPU's default, TF32, is off by 2e-4: too coarse for residuals of a hundredth.
            with jax.default_matmul_precision("highest"):
                return jax.vmap(one)((first, data)) if batching == "vmap" else jax.lax.map(one, (first, data))

        return jax.jit(batched, compiler_options=options)

    return Program(over_chains(start_chain), over_chains(run_chain))
