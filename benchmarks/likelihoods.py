"""Labels, Student-t noise and depth: what they gain and cost. Each part resumes from its folder.

python -m benchmarks.likelihoods limits OUT           the limit's usual chain against one ten times as long
python -m benchmarks.likelihoods outliers OUT         the error in f with gross outliers, and the cost of auto
python -m benchmarks.likelihoods splits OUT TABLES    width 50 on the standard splits 0 to 2
python -m benchmarks.likelihoods labels OUT           compare on scikit-learn's tables, with its classifiers
python -m benchmarks.likelihoods depths OUT TABLES    compare's CPU time on 300 rows, at depths 1 and 2
python -m benchmarks.likelihoods gradients OUT        the time of hmc's leapfrog step under each likelihood
"""

import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widthwise
from benchmarks.verdicts import real_table, resumed, simulated_table
from widthwise.data.splits import standard_order
from widthwise.fitting.of_limits import of_limit
from widthwise.models.drawn_limit import draw_hyperparameters
from widthwise.models.likelihoods import Categorical
from widthwise.samplers.hmc.chains import Chains
from widthwise.samplers.hmc.kernel import advance
from widthwise.samplers.hmc.settings import HmcSettings
from widthwise.samplers.interface import Problem
from widthwise.tables.methods.network import networks_for
from widthwise.tables.options import ROBUST_NOISE, Options
from widthwise.tables.path import Job
from widthwise.tables.rows import Rows
from widthwise.tables.tails import has_heavy_tails

Found = list[dict[str, Any]]


def limits(out: Path) -> None:
    def measure(key: str) -> Found:
        x, y, _ = simulated_table(key)
        are_labels = y.dtype.kind == "i"
        model = (
            Options()
            .model(x.shape[1])
            .with_likelihood(Categorical(y.max() + 1) if are_labels else ROBUST_NOISE)
        )
        problem, nll = Problem(model, x[:200], 1.0 * y[:200], x[:1], 0), {}
        for name, gradients in [("usual", None), ("long", 7000)]:
            limit: Any = of_limit(problem)
            limit.restore(draw_hyperparameters(*problem[:3], gradients))
            if are_labels:
                nll[name] = -limit.log_probabilities(x[200:])[range(len(x) - 200), y[200:]].mean()
            else:
                nll[name] = -limit.at(x[200:], y[200:]).log_density.mean()
        return [nll | {"excess": nll["usual"] - nll["long"]}]

    keys = [f"{kind} {number}" for kind in ("labels", "student") for number in range(3)]
    print(resumed(out / "limits.jsonl", keys, measure).round(4).to_string(index=False))


def outliers(out: Path) -> None:
    def with_outliers(seed: int) -> Found:
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(700, 3))
        f = np.sin(1.5 * x[:, 0]) + 0.7 * np.abs(x[:, 1]) + 0.4 * x[:, 0] * x[:, 1]
        clean, found = f[:200] + 0.15 * rng.normal(size=200), []
        spoilt = clean + (np.arange(200) < 12) * rng.choice([-1, 1], 200) * rng.uniform(3, 10, 200)
        for model in widthwise.NNGPRegressor(), widthwise.BNNRegressor(max_iterations=600, random_state=0):
            errors = {}
            for name, y, likelihood in [
                ("clean", clean, "auto"),
                ("auto", spoilt, "auto"),
                ("gaussian", spoilt, "gaussian"),
            ]:
                model.set_params(likelihood=likelihood).fit(x[:200], y)
                errors[name] = np.sqrt(np.mean((model.predict(x[200:]) - f[200:]) ** 2))
            found.append({"model": type(model).__name__} | errors)
        return found

    def on_clean(key: str) -> Found:
        x, y, rows = simulated_table(key)
        if not has_heavy_tails(np.column_stack([x, y])[:rows]):  # so the two are the same model
            return [{"is_student": False, "cost": 0.0}]
        models = (
            widthwise.NNGPRegressor(likelihood=each).fit(x[:rows], y[:rows]) for each in ("auto", "gaussian")
        )
        auto, gaussian = (-model.posterior_.log_density(x[rows:], y[rows:]).mean() for model in models)
        return [{"is_student": True, "cost": auto - gaussian}]

    print(resumed(out / "outliers.jsonl", range(3), with_outliers).round(3).to_string(index=False))
    found = resumed(out / "clean.jsonl", [f"nngp {number}" for number in range(100)], on_clean)
    print(f"auto takes Student-t noise on {found['is_student'].sum()} of {len(found)} clean tables.")
    print(f"That costs {found['cost'].mean():.4f} nats on average, and {found['cost'].max():.4f} at most.")


def splits(out: Path, tables: Path, *names: str) -> None:
    """Each fit has the length of a fold's second run."""

    def measure(key: str) -> Found:
        name, number = key.split()
        values = real_table(tables, name).to_numpy()
        test, train = np.split(
            values[standard_order(len(values), int(number))], [len(values) - round(0.9 * len(values))]
        )
        options = Options(widths=[50], max_iterations=1350)
        job = Job(Rows.of_arrays(train[:, :-1], train[:, -1]), options)
        model: Any = job.fit(networks_for(job.rows, options)[0])
        nll = -model.log_density(test[:, :-1], test[:, -1]).mean()
        return [{"table": name, "likelihood": model.training.model.likelihood.name, "nll": nll}]

    keys = [f"{name} {number}" for name in names or ["boston"] for number in range(3)]
    print(resumed(out / "splits.jsonl", keys, measure).round(3).to_string(index=False))


def labels(out: Path) -> None:
    """The two classifiers run on the comparison's own folds. Their time is taken out."""

    def measure(name: str) -> Found:
        began, table = time.process_time(), getattr(datasets, f"load_{name}")(as_frame=True).frame
        result = widthwise.compare(table, target="target", likelihood="categorical", out=out / name)
        seconds, x, y = time.process_time() - began, table.drop(columns="target").to_numpy(), table["target"]
        print(result, flush=True)
        folds = PredefinedSplit(result.predictions.query("model == 'nngp'")["fold"])
        found = {
            "seconds": seconds,
            "recommended": result.summary.set_index("model")["nll"][result.answer.model],
        }
        for label, rival in [
            ("logistic", LogisticRegression()),
            ("gp", GaussianProcessClassifier(1.0 * RBF(3.0))),
        ]:
            shares = cross_val_predict(
                make_pipeline(StandardScaler(), rival), x, y, cv=folds, method="predict_proba"
            )
            found[label] = log_loss(y, shares)
        return [found]

    print(resumed(out / "labels.jsonl", ["wine", "breast_cancer"], measure).round(4).to_string(index=False))


def depths(out: Path, tables: Path) -> None:
    def measure(depth: int) -> Found:
        table = real_table(tables, "boston").sample(300, random_state=0)
        result = widthwise.compare(table, target="target", depth=depth, out=out / f"depth{depth}")
        print(result, flush=True)
        return [{"trusted": result.answer.trusted}]

    print(resumed(out / "depths.jsonl", [1, 2], measure).to_string(index=False))


def gradients(out: Path) -> None:
    """Times one long trajectory of width 50 on 455 rows of 13 inputs. The kinds take turns."""
    x = np.random.default_rng(0).normal(size=(455, 13))
    gaussian = Options().model(13, 50)
    models = [gaussian, gaussian.with_likelihood(ROBUST_NOISE), gaussian.with_likelihood(Categorical(2))]
    best = dict.fromkeys([model.likelihood.name for model in models], np.inf)
    for model in 7 * models:
        chains = Chains(HmcSettings(), 10, Problem(model, x, 1.0 * (x[:, 0] > 0), x[:1], 0))
        chains.advance()
        chains._state.status["steps_left"], began = 10**9, time.process_time()
        advance(chains._model, chains._works[0], chains._state, 10**9, 5000)
        best[model.likelihood.name] = min(best[model.likelihood.name], (time.process_time() - began) / 5000)
    print({name: f"{1e6 * own:.1f} us, {own / best['gaussian']:.2f} times" for name, own in best.items()})


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # of fits that are brief by design
    parts = {part.__name__: part for part in (limits, outliers, splits, labels, depths, gradients)}
    parts[sys.argv[1]](*map(Path, sys.argv[2:]))
