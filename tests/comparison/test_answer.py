"""The answer that `compare` ends with, its page, and resuming."""

import re
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from harness import (
    ROOT,
    attempts,
    flip_byte,
    noted_progress,
    wait_until,
)

import widthwise
from widthwise.audit.chain import trace

QUICK = {"widths": [6, 12], "sampler": "collapsed", "max_sweeps": 200, "folds": 2}
GIVEN = {"weight_variance": 1.0, "bias_variance": 0.5, "noise_sd": 0.3}
HOSTILE = "<script>$x^$</script>{{ 1 + 1 }}"


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 30)
    frame = pd.DataFrame({"=a": x, HOSTILE: np.abs(x) + 0.1 * rng.normal(size=30)})
    frame.to_csv(tmp_path / "all.csv", index=False)
    return frame


def test_test_targets_never_move_the_choice(table):
    first, second = (
        widthwise.compare(table[5:], table[:5] + np.array([0, shift]), target=2, **QUICK).answer
        for shift in (0, 100)
    )
    assert list(first.table["choosing_nll"]) == list(second.table["choosing_nll"])
    assert (
        first.model
        == second.model
        == first.table.query("trusted").set_index("model")["choosing_nll"].idxmin()
    )
    assert "on too few rows to show a win" in first.margin


def test_a_win_over_a_handicapped_nngp_is_measured_against_its_best_too(table, tmp_path):
    free, fixed = (
        widthwise.compare(tmp_path / "all.csv", target=2, **QUICK, noise_sd=sd) for sd in (None, 3)
    )
    best, found = (result.summary.set_index("model")["nll"] for result in (free, fixed))
    assert best["nngp plain"] == found["nngp plain"] < found["nngp"]
    assert list(fixed.why["model"][:3]) == ["nngp", "nngp plain", "nngp relevance"]
    assert (
        fixed.answer.model != "nngp"
        and "letting the NNGP set its own prior lowers the NLL" in fixed.answer.why
    )


def test_the_page_stands_alone_keeps_names_as_text_and_its_figures_audit(table, tmp_path):
    out = tmp_path / "out"
    result = widthwise.compare(tmp_path / "all.csv", target=HOSTILE, out=out, **QUICK)
    page = (out / "report.html").read_text()
    assert result.answer.headline in page
    assert "Scores at 30 held-out rows (2 folds)" in page
    assert "<script" not in page
    assert "&lt;script&gt;$x^$&lt;/script&gt;{{ 1 + 1 }}" in page
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"] * 6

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
def test_an_interrupted_comparison_resumes_to_the_same_numbers(table, tmp_path, full_limits):
    options = {"widths": 8, "chains": 2, "warmup": 200, "draws": 4000, "folds": 2} | GIVEN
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
    assert any(attempts(path)[-1]["from_progress"] > 0 for path in tmp_path.glob("out/f*/*.h5"))
    whole = widthwise.compare(tmp_path / "all.csv", target=2, **options)
    pd.testing.assert_frame_equal(resumed.predictions, whole.predictions, check_exact=True)
