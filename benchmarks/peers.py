"""`BNNRegressor` against `sklearn-contrib-bde`, on the literature's first splits of five small tables.

python -m benchmarks.peers TABLES PYTHON

PYTHON has the peer installed. Each result is kept, so a run that was stopped goes on.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import widthwise
from benchmarks.common import OUTPUT, ROOT, pin_to_one_core
from widthwise.data.splits import standard_order

TABLES = ["boston", "concrete", "energy", "wine", "yacht"]
ITERATIONS = [100, 200, 400, 800, 1600, 3200, 6400]  # Ours goes up these until it takes as long as the peer.


def theirs(python: Path, setting: str, train: np.ndarray, test: np.ndarray) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(rows := Path(folder) / "rows.npz", train, test)
        command = [python, "-P", ROOT / "benchmarks" / "peer_fit.py", rows, setting]
        quiet = os.environ | {"TQDM_DISABLE": "1"}  # its progress bar would count against it
        printed = subprocess.run(command, env=quiet, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(printed.splitlines()[-1])


def ours(iterations: int, train: np.ndarray, test: np.ndarray) -> dict[str, float]:
    model, began = widthwise.BNNRegressor(max_iterations=iterations, random_state=0), time.process_time()
    # A fit that has not converged would go on to check itself on a fold. The peer checks nothing.
    with mock.patch("widthwise.estimators.unconverged", return_value=None):
        model.fit(train[:, :-1], train[:, -1])
    seconds = time.process_time() - began
    return {"nll": -model.posterior_.log_density(test[:, :-1], test[:, -1]).mean(), "seconds": seconds}


def mean_over(splits: list[list[np.ndarray]], name: str, fit: Callable[..., dict[str, float]]) -> pd.Series:
    files = [OUTPUT / "peers" / f"{name}_{number}.json" for number in range(len(splits))]
    for file, (test, train) in zip(files, splits, strict=True):
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(fit(train, test)))
    found = pd.DataFrame([json.loads(file.read_text()) for file in files]).mean()
    print(f"{name}: NLL {found.nll:.3f} in {found.seconds:.1f} CPU seconds", flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="It holds boston.csv and the others, with the target last.")
    parser.add_argument("python", type=Path)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--setting", default="short", help="One of those in peer_fit.py.")
    parser.add_argument("--only-theirs", action="store_true")
    given = parser.parse_args()
    pin_to_one_core()
    for table in TABLES:
        values = pd.read_csv(given.folder / f"{table}.csv").to_numpy(float)
        tenth = len(values) - round(0.9 * len(values))
        splits = [np.split(values[standard_order(len(values), k)], [tenth]) for k in range(given.splits)]
        fit = partial(theirs, given.python.absolute(), given.setting)
        peer = mean_over(splits, f"{table}_bde_{given.setting}", fit)
        if given.only_theirs:
            continue
        ours(ITERATIONS[0], values[:50], values[:1])  # Ours is compiled once, when it is first used.
        for iterations in ITERATIONS:
            if (
                mean_over(splits, f"{table}_{iterations}", partial(ours, iterations)).seconds
                > peer.seconds / 2
            ):
                break


if __name__ == "__main__":
    main()
