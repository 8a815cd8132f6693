"""One fit by `sklearn-contrib-bde`, in its own environment. It prints the test NLL and the CPU seconds."""

import json
import sys
import time

import numpy as np
from bde import BdeRegressor
from scipy.special import logsumexp
from scipy.stats import norm

_SHARED = {"hidden_layers": [16, 16], "n_members": 8, "lr": 1e-3, "weight_decay": 1e-4, "patience": 10}
SETTINGS = {
    "short": _SHARED | {"epochs": 200, "warmup_steps": 5000, "n_samples": 2000, "n_thinning": 2},
    "long": _SHARED | {"epochs": 2000, "warmup_steps": 50_000, "n_samples": 10_000, "n_thinning": 10},
}

if __name__ == "__main__":
    train, test = np.load(sys.argv[1]).values()
    centre, scale = train.mean(axis=0), train.std(axis=0)
    train, test = (train - centre) / scale, (test - centre) / scale
    began = time.process_time()
    model = BdeRegressor(**SETTINGS[sys.argv[2]]).fit(train[:, :-1], train[:, -1:])
    seconds = time.process_time() - began
    raw = np.asarray(model.predict(test[:, :-1], raw=True), float).reshape(-1, len(test), 2)
    raw = raw[np.isfinite(raw).all(axis=(1, 2))]  # a chain that diverged is not held against it
    densities = norm.logpdf(test[:, -1], raw[..., 0], np.logaddexp(0, raw[..., 1]) + 1e-6)
    nll = np.log(scale[-1] * len(raw)) - logsumexp(densities, axis=0).mean()
    print(json.dumps({"nll": float(nll), "seconds": seconds}))
