"""The time to predict many rows like boston's, against the widthwise of another Python, and the error.

python -m benchmarks.prediction TABLES PYTHON
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import widthwise

_CHECKED = 2000  # rows, which are few enough to be predicted with no short cut


def measure(tables: Path, is_ours: bool) -> dict[str, list[float]]:
    """Returns CPU seconds, and the largest errors of a mean and of an sd, in sds.

    The other release's time for a network is that of a twentieth of the rows, multiplied up.
    """
    values, rng, found = pd.read_csv(tables / "boston.csv").to_numpy(), np.random.default_rng(0), {}
    x, y = values[:, :-1], values[:, -1]
    new = x[rng.integers(len(x), size=100_000)] + 0.2 * x.std(axis=0) * rng.normal(size=(100_000, x.shape[1]))
    same = {"prior": "gaussian", "likelihood": "gaussian"} if is_ours else {}
    cases = {"width 50": widthwise.BNNRegressor(max_iterations=2000, random_state=0, **same)}
    cases |= {"nngp": widthwise.NNGPRegressor(**same)} | (
        {"default nngp": widthwise.NNGPRegressor()} if is_ours else {}
    )
    for name, model in cases.items():
        rows = 100_000 if name == "width 50" else 10_000
        timed = rows if is_ours or "nngp" in name else rows // 20
        exact, began = np.array(model.fit(x, y).predict(new[:_CHECKED], return_std=True)), time.process_time()
        many = np.array(model.predict(new[:timed], return_std=True))
        errors = np.max(np.abs(many[:, :_CHECKED] - exact) / exact[1], axis=1)
        found[name] = [(time.process_time() - began) * rows / timed, *errors]
    return found


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    if len(sys.argv) == 2:
        print(json.dumps(measure(folder, False)))
        sys.exit()
    with tempfile.TemporaryDirectory() as elsewhere:
        command = [Path(sys.argv[2]).absolute(), "-P", Path(__file__).resolve(), folder]
        theirs = json.loads(subprocess.run(command, cwd=elsewhere, check=True, stdout=subprocess.PIPE).stdout)
    for name, (seconds, of_mean, of_sd) in measure(folder, True).items():
        ratio = theirs[name.removeprefix("default ")][0] / seconds
        print(f"{name}: {seconds:.1f} CPU s, {ratio:.1f} times as fast, errors {of_mean:.2%} and {of_sd:.2%}")
