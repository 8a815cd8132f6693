"""Predictions at many rows take short cuts, which must stay within 2% of an sd of the exact ones."""

import numpy as np
import pandas as pd
import pytest
from harness import command
from scipy.stats import norm

import widthwise

pytestmark = [pytest.mark.usefixtures("compiled_hmc"), pytest.mark.filterwarnings("ignore:The fit of")]

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(40, 2)), 1.5 * RNG.uniform(-2, 2, size=(2300, 2))
Y = np.abs(X[:, 0]) + 0.2 * RNG.normal(size=40)
BRIEF = {"max_iterations": 1000, "random_state": 0}


@pytest.mark.parametrize(
    "estimator",
    [
        widthwise.BNNRegressor(12, **BRIEF),
        widthwise.BNNRegressor(50, activation="erf", prior="student", **BRIEF),
        widthwise.BNNRegressor(8, activation="gelu", likelihood="student", **BRIEF),
        widthwise.NNGPRegressor(prior="gaussian"),
    ],
    ids=repr,
)
def test_many_rows_get_what_few_would(estimator):
    model, last = estimator.fit(X, Y).posterior_, slice(-400, None)
    mean, sd = model.predict(NEW[last], return_std=True)
    found = np.array(model.predict(NEW, return_std=True))[:, last]
    assert np.max(np.abs(found - [mean, sd]) / sd) < 0.02


def test_predict_writes_quantiles(tmp_path):
    pd.DataFrame(X, columns=["a", "b"]).assign(y=Y).to_csv(table := tmp_path / "table.csv", index=False)
    given = ["--weight-variance=1", "--bias-variance=1", "--noise-sd=0.3"]
    command("regress", table, "--target=y", f"--out={tmp_path / 'out'}", *given)
    predict = ["predict", tmp_path / "out", table, f"--out={tmp_path / 'p.csv'}"]
    for flags in ([], ["--noise"]):
        command(*predict, "--quantiles=0.025,.5,0.9", *flags)
        found = pd.read_csv(tmp_path / "p.csv")
        expected = norm.ppf([0.025, 0.5, 0.9], found[["mean"]], found[["sd"]])
        np.testing.assert_allclose(found[["q_0.025", "q_0.5", "q_0.9"]], expected, atol=1e-9)
    for wrong in ("2.5,97.5", "low", "nan", ""):
        assert "give levels between 0 and 1" in command(*predict, f"--quantiles={wrong}", code=1)
