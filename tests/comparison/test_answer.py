"""The answer that `compare` ends with, its page, and resuming."""

import re
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from harness import (
    ROOT,
    attempts,
    collapsed_settings,
    flip_byte,
    noted_progress,
    sample,
    wait_until,
)
from scipy import stats

import widthwise
from widthwise.audit.chain import trace
from widthwise.comparison.answer import decide
from widthwise.comparison.candidate import Candidate
from widthwise.models import leave_one_out
from widthwise.models.gp import gp_regression
from widthwise.models.kernels import limit_kernel
from widthwise.models.model import Hyperparameters, Model
from widthwise.models.network import Network
from widthwise.models.predictive import network_predictive
from widthwise.samplers.interface import Problem

QUICK = {"widths": [6, 12], "sampler": "collapsed", "max_sweeps": 200}
GIVEN = {"weight_variance": 1.0, "bias_variance": 0.5, "noise_sd": 0.3}
HOSTILE = "<script>$x^$</script>{{ 1 + 1 }}"


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 30)
    frame = pd.DataFrame({"=a": x, HOSTILE: np.abs(x) + 0.1 * rng.normal(size=30)})
    frame.to_csv(tmp_path / "all.csv", index=False)
    return frame


def candidate(width, choosing, test=0.0, doubt=""):
    noise = np.random.default_rng(int(min(width, 999))).normal(size=(3, 100))
    return Candidate(width, choosing + noise[0] - noise[0].mean(), test + noise[1], noise[2] ** 2, doubt)


def test_over_splits_a_win_allows_for_the_choice_among_widths():
    by_split = -1 + 0.9 * stats.zscore(np.arange(10), ddof=1)
    t = -by_split.mean() / (by_split.std(ddof=1) * (1 / 10 + 10 / 200) ** 0.5)
    assert stats.t.ppf(0.975, 9) < t < stats.t.ppf(1 - 0.025 / 4, 9)
    nngp, *networks = (
        replace(
            candidate(width, -1 / width),
            test_nll=np.repeat(by_split, 10) * (width < np.inf),
            splits=10,
            train_rows=200,
        )
        for width in (np.inf, 6, 10, 20, 50)
    )
    assert decide([networks[0], nngp], leave_one_out=True).network_wins
    answer = decide([*networks, nngp], leave_one_out=True)
    assert not answer.network_wins
    assert "width 6 cannot be told from" in answer.reasons["By how much?"]
    assert "widened for the choice among 4 widths" in answer.reasons["By how much?"]


def test_the_choice_ignores_the_test_rows_and_they_give_the_interval():
    models = [candidate(10, -2, test=1), candidate(50, -1, test=-5), candidate(np.inf, 0)]
    answer = decide(models, leave_one_out=False)
    assert (answer.width, answer.headline, answer.trusted) == (10, "Use width 10.", True)
    assert "width 10 loses to the NNGP" in answer.reasons["By how much?"]
    interval = stats.ttest_rel(models[0].test_nll, models[2].test_nll).confidence_interval()
    assert list(answer.table.loc[0, ["delta_nll_low", "delta_nll_high"]]) == pytest.approx(list(interval))


def test_it_says_when_the_data_cannot_tell_and_when_a_fit_is_doubtful():
    level = decide([candidate(10, -0.01), candidate(50, 0.01), candidate(np.inf, 0)], leave_one_out=False)
    assert level.headline.startswith("These data cannot tell width 10, width 50 and the NNGP apart")
    doubtful = decide(
        [candidate(10, -2, doubt="did not converge"), candidate(50, -1.99), candidate(np.inf, 0)], False
    )
    assert doubtful.headline.startswith(
        "Use width 10, though these data cannot tell it from width 50. Treat that as"
    )
    assert doubtful.headline.endswith("the fit at width 10 may be wrong. The safer choice is width 50.")
    assert not doubtful.trusted
    assert "that can be trusted is width 50" in doubtful.reasons["Can the fits be trusted?"]
    assert "every network's fit failed" in decide([candidate(np.inf, 0)], False).headline


@pytest.mark.parametrize("width", [4, 12, np.inf])  # fewer and more units than rows
def test_leaving_a_row_out_matches_fitting_without_it(width):
    x, prior = np.linspace(-2, 2, 8)[:, None], Hyperparameters(2, 1, 0.3)
    y, network, settings = (
        np.sin(2 * x[:, 0]),
        Network("erf", int(min(width, 99))),
        collapsed_settings(4000, 10**5),
    )

    def weights(rows):
        return sample([Problem(Model.of(network, prior), x[rows], y[rows], x, 0)], settings, keep=1000)[
            0
        ].weights

    if width == np.inf:
        found = leave_one_out.of_gp(limit_kernel("erf", prior.prior), x, y, 0.3)
    else:
        found = leave_one_out.of_network(Model.of(network, prior), weights(slice(None)), x, y).log_density
    for row in (2, 4):
        others, own = np.arange(8) != row, slice(row, row + 1)
        if width == np.inf:
            gp = gp_regression(limit_kernel("erf", prior.prior), x[others], y[others], x[own], prior.noise_sd)
            assert found[own] == pytest.approx(
                stats.norm.logpdf(y[own], gp.mean, np.sqrt(gp.variance + 0.09))
            )
        else:
            refitted = network_predictive(
                Model.of(network, prior), weights(others), x[others], y[others], x[own], y[own]
            )
            assert found[own] == pytest.approx(refitted.log_density, abs=0.05)


@pytest.mark.parametrize(
    ("given", "chosen_on"),
    [({"select_by": "nll"}, "validation"), ({}, "leave-one-out"), (GIVEN, "leave-one-out")],
)
def test_test_targets_never_move_the_choice(table, tmp_path, given, chosen_on):
    answers = []
    for shift in (0, 100):
        (table[:5] + np.array([0, shift])).to_csv(tmp_path / "test.csv", index=False)
        answers.append(
            widthwise.compare(tmp_path / "all.csv", tmp_path / "test.csv", target=2, **QUICK, **given).answer
        )
    assert answers[0].chosen_on == chosen_on
    assert list(answers[0].table["choosing_nll"]) == list(answers[1].table["choosing_nll"])
    assert (
        answers[0].width == answers[1].width == answers[0].table.set_index("width")["choosing_nll"].idxmin()
    )


def test_a_win_over_a_handicapped_nngp_is_measured_against_its_best_too(table, tmp_path):
    free, fixed = (
        widthwise.compare(tmp_path / "all.csv", target=2, **QUICK, noise_sd=sd) for sd in (None, 3)
    )
    best, handicapped = (result.summary["nll"].iloc[-1] for result in (free, fixed))
    question = "And against the NNGP at its best?"
    assert f"{best:.3f} in place of {handicapped:.3f}" in fixed.answer.reasons[question]
    assert question not in free.answer.reasons


def test_the_page_stands_alone_keeps_names_as_text_and_its_figures_audit(table, tmp_path):
    out = tmp_path / "out"
    result = widthwise.compare(tmp_path / "all.csv", target=HOSTILE, out=out, **QUICK)
    page = (out / "report.html").read_text()
    assert result.answer.headline in page
    assert "The 3 test rows are too few to say" in page
    assert "<script" not in page
    assert "&lt;script&gt;$x^$&lt;/script&gt;{{ 1 + 1 }}" in page
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"] * 4

    (tmp_path / "all.csv").rename(tmp_path / "moved.csv")
    chain = trace(out / "figures" / "gaps.png")
    assert chain.verdict == "verified"
    assert {"posteriors", "data", "table", "config"} <= {link.kind for link in chain.links()}
    for link in chain.links()[1:]:
        flip_byte(out / link.path, -3)
        assert [bad.path for bad in trace(out / "figures" / "gaps.png").links() if bad.status != "ok"] == [
            link.path
        ]
        flip_byte(out / link.path, -3)

    (out / "figures" / "gaps.png").rename(tmp_path / "old.png")
    before = {path: path.read_bytes() for path in out.glob("fits/*")}
    widthwise.compare(tmp_path / "moved.csv", target=2, out=out, **QUICK | {"widths": [12, 13]})
    assert before.items() < {path: path.read_bytes() for path in out.glob("fits/*")}.items()
    assert trace(tmp_path / "old.png").verdict == "superseded"


@pytest.mark.signals
def test_an_interrupted_comparison_resumes_to_the_same_numbers(table, tmp_path):
    options = {"widths": 8, "chains": 2, "warmup": 200, "draws": 4000} | GIVEN
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command = [
        sys.executable,
        "-m",
        "widthwise",
        "compare",
        tmp_path / "all.csv",
        "--target=2",
        f"--out={tmp_path / 'out'}",
    ]
    with subprocess.Popen(command + flags, cwd=ROOT / "src", stderr=subprocess.PIPE, text=True) as child:
        wait_until(lambda: any(noted_progress(path) > 0 for path in tmp_path.glob("out/running/*.json")))
        child.send_signal(signal.SIGTERM)
        assert "the same command goes on" in child.stderr.read()
    resumed = widthwise.compare(tmp_path / "all.csv", target=2, out=tmp_path / "out", **options)
    (path,) = tmp_path.glob("out/fits/*")
    assert attempts(path)[1]["from_progress"] > 0
    whole = widthwise.compare(tmp_path / "all.csv", target=2, **options)
    pd.testing.assert_frame_equal(resumed.predictions, whole.predictions, check_exact=True)
