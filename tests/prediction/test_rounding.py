"""Each solver meets its stated bound or says that it has not, by arithmetic with 80 digits."""

import json
import warnings

import mpmath
import numpy as np
import pandas as pd
import pytest
from harness import ROOT, command

import widthwise

INPUTS = ROOT / "tests" / "inputs"
MODEL = {"activation": "relu", "weight_variance": 1, "bias_variance": 1, "noise_sd": 0.1}
AS_IT_IS = [
    "--target",
    "y",
    "--no-standardize",
    "--weight-variance",
    "1",
    "--bias-variance",
    "1",
    "--noise-sd",
    "0.1",
]


def precise_kernel(rows, activation, weight_variance, bias_variance, depth):
    def expectation(cov, var1, var2):
        if activation == "erf":
            return 2 / mpmath.pi * mpmath.asin(2 * cov / mpmath.sqrt((1 + 2 * var1) * (1 + 2 * var2)))
        angle = mpmath.acos(max(min(cov / mpmath.sqrt(var1 * var2), 1), -1))
        return (
            mpmath.sqrt(var1 * var2)
            * (mpmath.sin(angle) + (mpmath.pi - angle) * mpmath.cos(angle))
            / (2 * mpmath.pi)
        )

    kernel = [
        [weight_variance * mpmath.fdot(a, b) + bias_variance for b in rows.tolist()] for a in rows.tolist()
    ]
    for _ in range(depth):
        kernel = [
            [
                weight_variance * expectation(cov, kernel[i][i], kernel[j][j]) + bias_variance
                for j, cov in enumerate(row)
            ]
            for i, row in enumerate(kernel)
        ]
    return mpmath.matrix(kernel)


@mpmath.workdps(80)
def precise_posterior(x, y, x_test, noise_sd, depth=1, **model):
    kernel, n = precise_kernel(np.vstack([x, x_test]), depth=depth, **model), len(x)
    gain = kernel[n:, :n] * mpmath.inverse(kernel[:n, :n] + mpmath.mpf(noise_sd) ** 2 * mpmath.eye(n))
    covariance = kernel[n:, n:] - gain * kernel[:n, n:]
    variances = [covariance[i, i] for i in range(len(x_test))]
    return np.array(list(gain * mpmath.matrix(y.tolist())), float), np.array(variances, float)


def outcome(x, y, x_test, model, solver, exact):
    try:
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            found = widthwise.nngp_regress(x, y, x_test, **model, solver=solver)
    except widthwise.WidthwiseError as error:
        assert "standardise" in str(error)
        return "refused"
    if not found.converged:
        assert said
        return "not converged"
    noise_sd = model["noise_sd"]
    error = max(
        np.abs(found.mean - exact[0]).max() / noise_sd, np.abs(found.variance - exact[1]).max() / noise_sd**2
    )
    assert error <= found.error_bound <= 1e-3, (model, solver)
    return "converged"


def test_rounding_that_shows_in_few_entries_of_the_kernel_is_found():
    """Far from 0, erf's kernel between close rows is either exact or off by 1e-10, by the luck of a bit."""
    rng, model = (
        np.random.default_rng(0),
        MODEL | {"activation": "erf", "noise_sd": 2e-4, "weight_variance": 0.39},
    )
    for _ in range(300):
        x, y = 0.1 * rng.normal(size=(4, 3)) + [4.3e6, 0, 0], np.array([0.14])
        exact = precise_posterior(x[:1], y, x[1:], **model)
        assert outcome(x[:1], y, x[1:], model, "cholesky", exact) != "converged"


@pytest.mark.parametrize("cases", [60, pytest.param(1500, marks=pytest.mark.slow)])
def test_bounds_hold_over_offsets_scales_duplicates_small_noise_and_depth(cases):
    rng, outcomes = np.random.default_rng(cases), []
    for _ in range(cases):
        rows, inputs = rng.integers(1, 16), rng.integers(1, 4)
        x = rng.normal(size=(rows + 3, inputs))
        x = x[rng.integers(0, len(x) // 2, len(x))] if rng.random() < 0.3 else x
        y = np.sin(2 * x[:rows, 0]) + 0.1 * rng.normal(size=rows)
        x = x * 10 ** rng.choice([0, rng.uniform(-4, 6)]) + rng.choice([0, 10 ** rng.uniform(0, 8)]) * (
            np.arange(inputs) == 0
        )
        model = {
            "activation": str(rng.choice(["relu", "erf"])),
            "weight_variance": 10 ** rng.uniform(-1, 2),
            "bias_variance": 10 ** rng.uniform(-2, 1),
            "noise_sd": 10 ** rng.uniform(-6, 0),
            "depth": int(rng.choice([1, 1, 2, 5, 20])),
        }
        exact = precise_posterior(x[:rows], y, x[rows:], **model)
        outcomes += [outcome(x[:rows], y, x[rows:], model, solver, exact) for solver in ("cholesky", "cg")]
    print(pd.Series(outcomes).value_counts())
    assert set(outcomes) == {"refused", "not converged", "converged"}
    assert outcomes.count("converged") > len(outcomes) / 3


@pytest.mark.parametrize("solver", ["cholesky", "cg"])
@pytest.mark.parametrize("name", ["cg_small", "offset3e6"])
def test_years_areas_and_map_coordinates(name, solver):
    *inputs, y = pd.read_csv(INPUTS / f"{name}.csv").to_numpy().T
    x = np.column_stack(inputs)[:30]
    problem = x[:25], y[:25], x[25:]
    found = outcome(*problem, MODEL, solver, precise_posterior(*problem, **MODEL))
    assert name == "cg_small" or found != "converged"


@pytest.mark.parametrize("name", ["regress", "compare"])
def test_a_map_coordinate_is_refused_with_the_remedy(name, tmp_path):
    files = INPUTS / "offset3e6.csv", "--test", INPUTS / "offset3e6_test.csv"
    assert "standardise" in command(name, *files, *AS_IT_IS, "--out", tmp_path, code=1)


@pytest.mark.parametrize("size", [1e160, 1e300, 1e-170])
@pytest.mark.parametrize(("name", "score"), [("regress", "mse"), ("classify", "log_loss")])
def test_a_columns_units_do_not_matter(name, score, size, tmp_path):
    table, scores = pd.read_csv(INPUTS / "x1e160.csv"), []
    table["y"] = table["y"] > table["y"].median() if name == "classify" else table["y"]
    for a in (table["a"] / 1e160, table["a"] / 1e160 * size):
        table.assign(a=a).to_csv(tmp_path / "t.csv", index=False)
        command(name, tmp_path / "t.csv", "--target", "y", "--out", tmp_path / "out")
        scores.append(json.loads((tmp_path / "out" / "run.json").read_text())[score])
    assert scores[0] == pytest.approx(scores[1], rel=1e-3)


@pytest.mark.parametrize(
    ("name", "change", "options", "cause"),
    [
        ("classify", {}, "--depth 100 --weight-variance 256", "overflows"),
        ("classify", {}, "--depth 12 --weight-variance 256 --noise-sd 0.1", "rounding"),
        ("regress", {"y": 1e160}, "", "other units"),
        ("compare", {"y": 1e-170}, "", "other units"),
        ("regress", {"a": 1e160}, "--no-standardize", "standardise"),
        ("regress", {"y": 1e90}, "--no-standardize --noise-sd 1e-90", "standardise"),
    ],
)
def test_no_score_that_is_not_finite_comes_with_success(name, change, options, cause, tmp_path):
    table = pd.read_csv(INPUTS / ("kinds.csv" if name == "classify" else "s40.csv")).set_axis(
        list("aby"), axis=1
    )
    table.assign(**{column: table[column] * factor for column, factor in change.items()}).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert cause in command(
        name, tmp_path / "t.csv", "--target", "y", "--out", tmp_path, *options.split(), code=1
    )


def test_a_class_that_training_never_saw_leaves_the_log_loss_finite(tmp_path):
    table = pd.read_csv(INPUTS / "kinds.csv")
    table[:5].assign(kind=["new", *table["kind"][1:5]]).to_csv(tmp_path / "test.csv", index=False)
    given = INPUTS / "kinds.csv", "--test", tmp_path / "test.csv", "--target", "kind", "--out", tmp_path
    assert "left out of the log loss" in command("classify", *given)
    run, rows = json.loads((tmp_path / "run.json").read_text()), pd.read_csv(tmp_path / "predictions.csv")[1:]
    assert run["log_loss"] == pytest.approx(
        -np.mean([np.log(row[f"p_{row['class']}"]) for _, row in rows.iterrows()])
    )
    assert run["accuracy"] <= 0.8


@pytest.mark.parametrize(
    ("name", "option"),
    [
        *(
            ("regress", o)
            for o in ["--seed -1", "--noise-sd 1e200", "--depth 100000", "--memory-mb nan", "--solver x"]
        ),
        *(
            ("classify", o)
            for o in ["--seed -1", "--weight-variance 1e200", "--depth 0", "--noise-sd 1e-200"]
        ),
        *(("compare", o) for o in ["--max-sweeps 1", "--noise-sd 1e200", "--widths 0", "--input-scaling x"]),
    ],
)
def test_a_number_past_its_limit_is_refused_in_the_flags_name(name, option, tmp_path):
    table, target = ("kinds.csv", "kind") if name == "classify" else ("s40.csv", "y")
    printed = command(name, INPUTS / table, "--target", target, "--out", tmp_path, *option.split(), code=1)
    assert printed.splitlines()[-1].startswith(f"error: {option.split()[0]} ")
