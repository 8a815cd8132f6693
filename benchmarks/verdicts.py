"""Can the verdict of `compare` be believed? Each part resumes from the folder that holds its results.

python -m benchmarks.verdicts simulated OUT [KINDS]  false wins, found wins, and how often intervals hold
python -m benchmarks.verdicts real OUT TABLES        the verdict at the defaults on six real tables
python -m benchmarks.verdicts planted OUT TABLES     whether chains that the rule trusts are the posterior's
python -m benchmarks.verdicts cost OUT TABLES PYTHON CPU time on boston, against the widthwise of that Python
python -m benchmarks.verdicts mixing OUT TABLES      hmc's effective draws per CPU second, under each prior
python -m benchmarks.verdicts wide OUT               the answer and its cost, with 200 inputs
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import widthwise
from widthwise.comparison import learned
from widthwise.comparison.answer import Answer, decide
from widthwise.comparison.contest import Contest
from widthwise.data.scaling import Scaling
from widthwise.fitting.stability import SETTLED
from widthwise.tables.methods.limit import Limit, ladder
from widthwise.tables.methods.network import networks_for
from widthwise.tables.options import FOLDS, Options
from widthwise.tables.path import Entry, Job
from widthwise.tables.rows import Rows
from widthwise.tables.trust import Gap

TARGETS = {
    "boston": "MEDV",
    "yacht": -1,
    "sic97": "rainfall",
    "energy": "heating_load",
    "concrete": -1,
    "wine": -1,
}
# All but the teacher's are from an NNGP: plain, with unequal inputs, or under another likelihood.
TABLES = {"nngp": 100, "teacher": 5, "unequal": 40, "labels": 30, "student": 30}
KINDS, FRESH_ROWS = list(TABLES), 400
WITH_FRESH_ROWS = 35  # of the tables of each kind
# These are near the posterior means of width 50 on each real table.
PLANTED = {
    "yacht": {"weight_variance": 1.0, "bias_variance": 10.0, "noise_sd": 0.01},
    "energy": {"weight_variance": 1.0, "bias_variance": 10.0, "noise_sd": 0.02},
    "concrete": {"weight_variance": 1.0, "bias_variance": 10.0, "noise_sd": 0.18},
}


def resumed(path: Path, keys: Iterable[Any], measure: Callable[[Any], list[dict[str, Any]]]) -> pd.DataFrame:
    """Measures each key that the file of JSON lines lacks, and returns all of their rows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
    for key in keys:
        if all(row["key"] != key for row in rows):
            began = time.process_time()
            found = measure(key)
            found = [{"key": key, "cpu_seconds": round(time.process_time() - began)} | row for row in found]
            with path.open("a") as file:
                file.writelines(json.dumps(row, default=lambda number: number.item()) + "\n" for row in found)
            rows += found
    return pd.DataFrame(rows)


def cross_validated(x: np.ndarray, y: np.ndarray, out: Path | None = None) -> tuple[Job, list[Entry]]:
    """As `compare` does at its defaults. Whole numbers are labels."""
    job = Job(Rows.of_arrays(x, y, are_classes=y.dtype.kind == "i"), Options(), out=out)
    job.options.suit(job.rows.are_classes)
    return job, Contest(job).cross_validate()


def verdict(entries: list[Entry]) -> Answer:
    return decide(entries, "", learned.relevance([]))


def simulated_table(key: str) -> tuple[np.ndarray, np.ndarray, int]:
    """Returns inputs and targets, of which the first so many are the table and the rest are fresh."""
    kind, number = key.split()
    rng = np.random.default_rng([KINDS.index(kind), int(number)])
    if kind == "teacher":  # three ReLU units in eight inputs
        x = rng.normal(size=(150 + FRESH_ROWS, 8))
        f = np.maximum(x @ rng.normal(size=(8, 3)) + rng.normal(size=3), 0) @ rng.normal(size=3)
        return x, f / f.std() + 0.2 * rng.normal(size=len(x)), 150
    rows = round(np.exp(rng.uniform(np.log(30), np.log(200))))
    x = rng.normal(size=(rows + FRESH_ROWS, rng.integers(1 + (kind == "unequal"), 7)))
    seen = x * np.exp(1.5 * rng.normal(size=x.shape[1])) if kind == "unequal" else x
    kernel = widthwise.nngp_kernel(seen, seen, activation="relu", weight_variance=2, bias_variance=1)
    root = np.linalg.cholesky(kernel + 1e-8 * kernel.max() * np.eye(len(x)))
    if kind == "labels":
        f = root @ rng.normal(size=(len(x), 2 + int(number) % 3))
        f = rng.uniform(1, 4) * (f - f.mean(axis=0)) / f.std(axis=0).mean()
        return x, np.argmax(f + rng.gumbel(size=f.shape), axis=1), rows
    f, noise_sd = root @ rng.normal(size=len(x)), rng.uniform(0.2, 0.6)
    noise = 0.6 * rng.standard_t(3, len(x)) if kind == "student" else rng.normal(size=len(x))
    return x, f / f.std() + noise_sd * noise, rows


def one_simulated(key: str) -> list[dict[str, Any]]:
    """The verdict is that of `compare` at its defaults. The fits to every row are as brief as the folds'."""
    x, y, rows = simulated_table(key)
    job, entries = cross_validated(x[:rows], y[:rows])
    answer = verdict(entries)
    *fresh, of_limit = np.full(len(entries), np.nan)
    if key.split()[0] in KINDS[:3] and int(key.split()[1]) < WITH_FRESH_ROWS:
        job.fit_every_row(entries, briefly=entries)
        *fresh, of_limit = (-entry.model.log_density(x[rows:], y[rows:]).mean() for entry in entries)
    plain = next(entry for entry in entries if entry.method.rung == "plain")
    return [
        {"model": entry.method.name, "wins": answer.network_wins, "trusted": not entry.standing.doubt}
        | Gap.of(entry.scored, entries[-1].scored)._asdict()
        | {"beats_plain": Gap.of(entry.scored, plain.scored, among=2).wins, "is_limit": entry.method.is_limit}
        | {"fresh": nll - of_limit, "effort": entry.effort, "error": entry.scored.stability.error}
        for entry, nll in zip(entries, fresh, strict=False)
    ]


def simulated(out: Path, *kinds: str) -> None:
    # The kinds take turns, so that a part of the run shows them all.
    turns = sorted((n / count, f"{kind} {n}") for kind, count in TABLES.items() for n in range(count))
    keys = [key for _, key in turns if key.split()[0] in map(str, kinds or KINDS)]
    found = resumed(out / "simulated.jsonl", keys, one_simulated)
    found["covered"] = found["fresh"].between(found["low"], found["high"])
    for kind, own in found.groupby(found["key"].str.split().str[0]):
        plain, own = own.query("model == 'nngp plain'")["fresh"], own[~own["is_limit"]]
        wins, of_plain = (own.groupby("key")[name].any() for name in ("wins", "beats_plain"))
        print(
            f"{kind}: a network wins on {wins.sum()} of {len(wins)} tables, and beats the plain NNGP on "
            f"{of_plain.sum()}. Of {len(own)} networks, {own['trusted'].sum()} are trusted."
        )
        if plain.count():
            print(
                f"On fresh rows, relevance costs the limit {-plain.mean():+.4f} (standard error "
                f"{plain.sem():.4f}), and {own['covered'].sum()} of {own['fresh'].count()} intervals hold."
            )


def real_table(tables: Path, name: str) -> pd.DataFrame:
    """Returns the inputs, and then the target."""
    table = pd.read_csv(tables / f"{name}.csv").drop(columns=["cooling_load"], errors="ignore").astype(float)
    return table.assign(target=table.pop(table.columns[-1] if TARGETS[name] == -1 else TARGETS[name]))


def real(out: Path, tables: Path, *names: str) -> None:
    """The verdict rests on the folds alone, so the fits to every row are left out."""

    def measure(name: str) -> list[dict[str, Any]]:
        values = real_table(tables, name).to_numpy()
        job, entries = cross_validated(values[:, :-1], values[:, -1], out / name)
        answer = verdict(entries)
        print(
            f"{name}, {len(job.rows.values)} rows, Student-t in {sum(job.robust)} of {len(job.robust)}:",
            answer.headline,
            answer.margin,
            answer.why,
            answer.trust,
            flush=True,
        )
        found = [{"nll": e.scored.nll, "effort": e.effort} | e.scored.stability._asdict() for e in entries]
        table = answer.table.join(pd.DataFrame(found))
        return table.assign(verdict_trusted=answer.trusted, wins=answer.network_wins).to_dict("records")

    shown = "key model nll delta_nll delta_nll_low delta_nll_high error gain_from_chains drift effort trusted"
    found = resumed(out / "real.jsonl", map(str, names or TARGETS), measure)
    print(found[[*shown.split(), "verdict_trusted", "wins", "cpu_seconds"]].round(3).to_string(index=False))


def one_planted(tables: Path, key: str) -> list[dict[str, Any]]:
    """Targets come from a network drawn from the prior, which is then an exact draw from their posterior.

    So it must be exchangeable with the draws of chains that start cold. Each draw, and the planted network,
    is scored by the NLL that the other chains expect of its noisy targets at the held-out rows.
    """
    name, seed = key.split()
    values, rng = real_table(tables, name).to_numpy(), np.random.default_rng(int(seed))
    x = Scaling.of(values).inputs(values[:, :-1])
    options = Options(widths=[50], standardize=False, seed=int(seed), **PLANTED[name])
    model, noise = options.model(x.shape[1], 50), PLANTED[name]["noise_sd"] ** 2
    f = model.network.output(model.network.draw_prior(model.prior, 1, rng)[0], x)
    job = Job(Rows.of_arrays(x, f + noise**0.5 * rng.normal(size=len(f))), options)
    entries = job.enter([*networks_for(job.rows, options), Limit(options)])
    entry, (trial, *_) = entries[0], job.trials(FOLDS)
    with tempfile.TemporaryDirectory() as folder:
        job = replace(job, out=Path(folder))
        job.cross_validate(entries, [trial])
        fit = job.models({entry: entry.effort}, [trial])[entry][0].predictor.fit
    rows = trial.held_out.numbers
    drawn = np.array([model.network.output(chain.astype(float), x[rows]) for chain in fit.weights])
    planted, own = [], []
    for chain in range(len(drawn)):
        others = np.delete(drawn, chain, axis=0).reshape(-1, len(rows))
        mean, variance = others.mean(axis=0), others.var(axis=0) + noise
        planted.append(np.mean((f[rows] - mean) ** 2 / variance) / 2)
        own.append(np.mean((drawn[chain] - mean) ** 2 / variance, axis=1) / 2)
    gap, rank = Gap.of(entry.scored, entries[-1].scored), np.mean(np.array(own) < np.array(planted)[:, None])
    found = {
        "trusted": not entry.standing.doubt,
        "improving": entry.standing.improving,
        "effort": entry.effort,
    }
    found |= {"gap": gap.mean, "rhat": fit.rhat, "rank": rank, "excess": np.mean(planted) - np.mean(own)}
    return [found | {"sd_of_draws": np.std(own), "tolerance": max(SETTLED, abs(gap.mean) / 5)}]


def planted(out: Path, tables: Path) -> None:
    keys = [f"{name} {seed}" for seed in range(2) for name in PLANTED]
    found = resumed(out / "planted.jsonl", keys, lambda key: one_planted(tables, key))
    found["passes"] = found["rank"].between(0.005, 0.995) | ~found["trusted"]
    print(found.round(3).to_string(index=False))


def cost(out: Path, tables: Path, other_python: Path) -> None:
    """Each runs a tiny table first, so that neither is charged for compiling."""

    def seconds(python: str) -> list[dict[str, Any]]:
        with tempfile.TemporaryDirectory() as folder:
            pd.read_csv(tables / "boston.csv")[:30].to_csv(tiny := Path(folder, "tiny.csv"), index=False)
            for table, brief in [(tiny, ["--max-iterations=100"]), (tables.resolve() / "boston.csv", [])]:
                before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                command = [
                    python,
                    "-m",
                    "widthwise",
                    "compare",
                    table,
                    "--target=MEDV",
                    f"--out={table.stem}",
                ]
                subprocess.run([*command, *brief], cwd=folder, check=True)
            return [{"cpu_seconds": sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before}]

    pythons = [sys.executable, str(other_python.absolute())]
    ours, theirs = resumed(out / "cost.jsonl", pythons, seconds).set_index("key")["cpu_seconds"][pythons]
    print(f"boston: {ours:.0f} CPU seconds against {theirs:.0f}, a ratio of {ours / theirs:.2f}")

    def of_rung(name: str) -> list[dict[str, Any]]:
        values = real_table(tables, "boston").to_numpy()
        job = Job(Rows.of_arrays(values[:, :-1], values[:, -1]), Options())
        trials, _, began = job.trials(FOLDS), job.every_row, time.process_time()
        (entry,) = own = job.enter([rung for rung in ladder(job.options, 2, True) if rung.name == name])
        job.cross_validate(own, trials)
        job.fit_every_row(own)
        return [{"noise_sd": entry.model.predictor.facts["noise_sd"], "seconds": time.process_time() - began}]

    rungs = resumed(out / "rungs.jsonl", ["nngp plain", "nngp relevance", "nngp directions"], of_rung)
    print(rungs[["key", "seconds"]].round().to_string(index=False))
    print(f"Those rungs add {rungs['seconds'].sum() / (ours - rungs['seconds'].sum()):.0%}")


def mixing(out: Path, tables: Path) -> None:
    """Width 50 on boston's first fold, for the same number of iterations under each prior."""

    def measure(key: str) -> list[dict[str, Any]]:
        (prior, seed), values = key.split(), real_table(tables, "boston").to_numpy()
        options = Options(
            widths=[50], prior=prior, likelihood="gaussian", max_iterations=1350, seed=int(seed)
        )
        job = Job(Rows.of_arrays(values[:, :-1], values[:, -1]), options)
        (entry,) = job.enter(networks_for(job.rows, options))
        fit = job.models({entry: 1}, job.trials(FOLDS)[:1])[entry][0].predictor.fit
        return [{"prior": prior, "median_ess": np.median(fit.diagnostics.ess), "least_ess": fit.ess}]

    keys = [f"{prior} {seed}" for seed in range(3) for prior in ("gaussian", "relevance")]
    found = resumed(out / "mixing.jsonl", keys, measure).groupby("prior").sum(numeric_only=True)
    print(found.div(found["cpu_seconds"], axis=0).round(1))


def wide(out: Path) -> None:
    """Three of 200 inputs matter, on fewer rows than inputs."""

    def measure(rows: int) -> list[dict[str, Any]]:
        rng = np.random.default_rng(0)
        x = rng.normal(size=(rows, 200))
        y = np.abs(x[:, 0]) + x[:, 1] - 0.7 * x[:, 2] + 0.25 * rng.normal(size=rows)
        result = widthwise.compare(pd.DataFrame(x).add_prefix("x").assign(y=y), target="y")
        return [{"answer": str(result)}]

    for row in resumed(out / "wide.jsonl", [100], measure).itertuples():
        print(f"{row.answer}\n\n{row.cpu_seconds} CPU seconds")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (simulated, real, planted, cost, mixing, wide)}
    parts[sys.argv[1]](*map(Path, sys.argv[2:]))
