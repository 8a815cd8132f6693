"""CPU seconds to convergence on real tables, with the noise inferred: NumPyro's NUTS against `hmc`."""

import argparse
import math
import resource
import time
from dataclasses import astuple
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pandas as pd
from numpyro.distributions import LogUniform, Normal
from numpyro.infer import NUTS, init_to_sample

from benchmarks.common import add_row, pin_to_one_core, run_python
from benchmarks.until_converged import BATCH, CHAINS, Timing, timed, until_converged
from widthwise.data.scaling import Scaling
from widthwise.data.splits import probes_among, standard_order
from widthwise.models.model import INFER, Hyperparameters, Model
from widthwise.models.network import Network
from widthwise.samplers.hmc.settings import HmcSettings
from widthwise.samplers.interface import Fit, Problem, finish
from widthwise.samplers.registry import sampler_named
from widthwise.samplers.sampler import Hardware

CASES = ["boston:10", "boston:50", "sic97:50", "wine:50"]
HYPERPARAMETERS = Hyperparameters(0.5, 0.5, INFER)
WARMUP = 150  # as in hmc
SEEDS = 3  # hmc is charged its mean time over these


def problem_from(folder: Path, table: str, width: int, seed: int = 0) -> Problem:
    values = pd.read_csv(folder / f"{table}.csv").to_numpy(float)
    rows, inputs = len(values), values.shape[1] - 1
    test, train = (
        values[np.sort(part)] for part in np.split(standard_order(rows, 0), [rows - round(0.9 * rows)])
    )
    scaling = Scaling.of(train)
    model = Model.of(Network("relu", width, inputs), HYPERPARAMETERS)
    return Problem(model, *scaling.rows(train), probes_among(scaling.rows(test)[0], 0), seed)


def time_hmc(problem: Problem, settings: HmcSettings) -> tuple[Fit, float]:
    """The time includes diagnostics, and leaves out compilation."""
    sampler = sampler_named("hmc")
    sampler.start([problem], settings, 100, Hardware()).advance(0)
    began = time.process_time()
    (fit,) = finish(sampler.start([problem], settings, 100, Hardware()))
    return fit, time.process_time() - began


def time_numpyro(problem: Problem, cap: float) -> Timing:
    """The time leaves out diagnostics and compilation."""
    network, (lowest, highest, _) = problem.model.network, astuple(problem.model.inferred["noise_sd"])
    weight, bias = (Normal(0, math.sqrt(variance)) for variance in problem.model.prior.variances(0, 1))

    def output(weights: dict[str, Any], x: Any) -> Any:
        hidden = jax.nn.relu(x @ weights["w0"] + weights["b0"])
        return hidden @ weights["w1"] / math.sqrt(network.width) + weights["b1"]

    def model() -> None:
        weights = {
            name: numpyro.sample(name, (weight if name[0] == "w" else bias).expand(shape))
            for name, shape in network.shapes.items()
        }
        noise_sd = numpyro.sample("noise_sd", LogUniform(lowest, highest))
        numpyro.sample("y", Normal(output(weights, jnp.asarray(problem.x)), noise_sd), obs=problem.y)

    kernel = NUTS(model, init_strategy=init_to_sample)

    @jax.jit
    def batch(state: Any) -> Any:
        def step(state: Any, _: None) -> Any:
            state = kernel.sample(state, (), {})
            return state, output(state.z, jnp.asarray(problem.probes))

        return jax.lax.scan(step, state, length=BATCH)

    states, spent = [], 0.0
    for key in jax.random.split(jax.random.key(problem.seed), CHAINS):
        # Without weak types, one program serves every call.
        state = jax.tree.map(
            lambda leaf: jnp.asarray(leaf, leaf.dtype), kernel.init(key, WARMUP, None, (), {})
        )
        if not batch._cache_size():
            jax.block_until_ready(batch(state))
        for _ in range(WARMUP // BATCH):
            (state, _), seconds = timed(batch, state)
            spent += seconds
        states.append(state)
    timing = until_converged(states, batch, spent, cap)
    assert batch._cache_size() == 1, "a compilation was timed"
    return timing._replace(seconds=min(timing.seconds, cap))


def race(folder: Path, cases: list[str], cap: float) -> None:
    rows: list[dict[str, Any]] = []
    for case in cases:
        table, width = case.split(":")
        problems = [problem_from(folder, table, int(width), seed) for seed in range(SEEDS)]
        ours = [time_hmc(problem, HmcSettings()) for problem in problems]
        theirs, seconds = time_numpyro(problems[0], cap), np.mean([seconds for _, seconds in ours])
        row = {
            "table": table,
            "width": int(width),
            "hmc_seconds": seconds,
            "hmc_unconverged": sum(not fit.converged for fit, _ in ours),
            "numpyro_seconds": theirs.seconds,
            "numpyro_rhat": theirs.diagnostics.rhat.max(),
            "numpyro_ess": theirs.diagnostics.ess.min(),
            "speedup": theirs.seconds / seconds,
        }
        add_row(rows, row, "tables")
    print(f"Speed-up: {geometric_mean(row['speedup'] for row in rows):.1f} in geometric mean.")


def time_a_step(rows: int) -> None:
    """Prints the time of a leapfrog step at width 50 with 13 inputs, and this process's peak memory."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 13))
    y = np.abs(x[:, 0]) - 0.8 + 0.8 * rng.normal(size=rows)
    problem = Problem(Model.of(Network("relu", 50, 13), HYPERPARAMETERS), x, y, x[:25], 0)
    fit, seconds = time_hmc(problem, HmcSettings(chains=2, max_iterations=100))
    steps = 2 * fit.statistics["sweeps"] * fit.statistics["leapfrog_steps"]
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{rows} rows: {1e6 * seconds / steps:.0f} microseconds a step, {peak_mb:.0f} MB at most")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="It holds boston.csv, sic97.csv and wine.csv, target last.")
    parser.add_argument("--cases", nargs="+", default=CASES, help="Each is TABLE:WIDTH.")
    parser.add_argument(
        "--cap", type=float, default=600, help="NumPyro is charged at most this many seconds."
    )
    options = parser.parse_args()
    for rows in (500, 1000, 2000, 5000):
        print(run_python("-c", f"from benchmarks.tables import *; time_a_step({rows})").printed, end="")
    pin_to_one_core()
    jax.config.update("jax_platforms", "cpu")
    race(options.folder, options.cases, options.cap)


if __name__ == "__main__":
    main()
