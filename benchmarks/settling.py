"""The CPU time until the score of width 50 settles, over five folds of tables with very little noise.

python -m benchmarks.settling TABLES energy yacht

The run starts at about the shortest that `compare` makes, and is doubled until it settles.
To time another version, put its source on PYTHONPATH.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from widthwise.data.scaling import Scaling
from widthwise.fitting.stability import Stability
from widthwise.models.model import ROBUST_NOISE, Model
from widthwise.models.network import Network
from widthwise.models.predictive import network_predictive
from widthwise.models.priors import RelevancePrior
from widthwise.samplers.hmc.settings import HmcSettings
from widthwise.samplers.interface import Problem, finish
from widthwise.samplers.registry import sampler_named
from widthwise.samplers.sampler import FOLD_DRAWS, Hardware

_GAP = 0.5  # A score may be uncertain by a fifth of its gap, so this asks for it to within 0.1.


def scored(train: np.ndarray, test: np.ndarray, iterations: int, seed: int) -> tuple[float, float, Stability]:
    """Returns the CPU seconds of sampling, the held-out NLL and its stability."""
    scaling = Scaling.of(train)
    (x, y), (x_test, y_test) = scaling.rows(train), scaling.rows(test)
    model = Model(Network("relu", 50, x.shape[1]), RelevancePrior.inferring_all(), ROBUST_NOISE)
    problems, hmc = [Problem(model, x, y, x_test[:25], seed)], sampler_named("hmc")
    settings = HmcSettings(max_iterations=iterations, max_minutes=None)
    hmc.start(problems, settings, FOLD_DRAWS, Hardware()).advance(0)  # compiles
    began = time.process_time()
    (fit,) = finish(hmc.start(problems, settings, FOLD_DRAWS, Hardware()))
    seconds = time.process_time() - began
    found = network_predictive(model, fit.weights, x, y, x_test, y_test, fit.hyperparameters)
    densities, errors = found.mixture.log_densities(y_test), found.mixture.means - y_test
    nll = np.log(scaling.target_scale) - found.log_density.mean()
    return seconds, nll, Stability.of(densities, errors, settings.chains)


if __name__ == "__main__":
    print("table,iterations,cpu_seconds,nll,error,gain_from_chains,drift,settled")
    for name in sys.argv[2:]:
        values = pd.read_csv(Path(sys.argv[1]) / f"{name}.csv").to_numpy(float)
        folds = np.array_split(np.random.default_rng(0).permutation(len(values)), 5)
        for iterations in (400, 800, 1600):
            fits = [
                scored(np.delete(values, own, 0), values[own], iterations, n) for n, own in enumerate(folds)
            ]
            seconds, nlls, stabilities = zip(*fits, strict=True)
            mean = Stability.of_mean(stabilities)
            numbers = sum(seconds), np.mean(nlls), mean.error, mean.gain_from_chains, mean.drift
            is_settled = mean.standing(_GAP, wins=False).settled
            print(name, iterations, *np.round(numbers, 3), is_settled, sep=",", flush=True)
            if is_settled:
                break
