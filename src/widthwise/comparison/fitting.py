"""Sampling every width of a comparison, side by side, with a progress bar each."""

import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from tqdm import tqdm

from widthwise.comparison.options import Options
from widthwise.data.splits import Split
from widthwise.hashing import seed_for
from widthwise.models.network import Network, Prior
from widthwise.samplers.device import start_jax
from widthwise.samplers.interface import Fit, Problem
from widthwise.samplers.settings import PROBE_COUNT
from widthwise.samplers.start import start_run

_LOG_SECONDS = 30  # between lines of progress, where there is no terminal for a bar


def fit_networks(
    networks: list[Network], split: Split, prior: Prior, options: Options, progress: bool
) -> list[Fit]:
    probes = np.random.default_rng(seed_for("probes", options.seed)).permutation(split.test.x)[:PROBE_COUNT]
    if options.sampler == "nuts":
        start_jax(options.device)  # once, before threads race to do it
    stop = threading.Event()

    def fit(network: Network) -> Fit:
        seed = seed_for("compare", options.seed, network.activation, network.width, network.depth)
        problem = Problem(split.train.x, split.train.y, probes, prior, seed)
        run, _ = start_run(network, [problem], *options.run_length(network, len(problem.x)), options.device)
        label, logged = f"width {network.width}", time.monotonic()
        shape = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        with tqdm(
            total=1, desc=label, bar_format=shape, leave=False, disable=None if progress else True
        ) as bar:
            while run.progress < 1:
                if stop.is_set():
                    raise KeyboardInterrupt
                run.advance(0.5)
                bar.n = run.progress
                bar.set_postfix_str(run.stage)
                if progress and bar.disable and time.monotonic() - logged > _LOG_SECONDS:
                    logged = time.monotonic()
                    print(f"{label}: {run.progress:.0%}, {run.stage}", file=sys.stderr)
        return run.fits()[0]

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with ThreadPoolExecutor(cores) as pool:
        # The widest takes longest, so it starts first.
        futures = {network: pool.submit(fit, network) for network in sorted(networks, key=lambda n: -n.width)}
        try:
            return [futures[network].result() for network in networks]
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
