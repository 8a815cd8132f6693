"""`compare` on a large table, with every threshold lowered so that a small one takes the same path."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from plugins.plugin_support import blank_pictures

import widthwise
import widthwise.comparison.run  # before the patches, so that no module copies a lowered threshold
from widthwise.errors import WidthwiseError
from widthwise.fitting import of_limits
from widthwise.models import blockwise, drawn_limit, limit
from widthwise.tables import path

RNG = np.random.default_rng(0)
OPTIONS = {"target": "y", "widths": [8], "max_iterations": 200, "baselines": ["matern", "ntk"]}
pytestmark = pytest.mark.xdist_group("large tables")


def table(rows):
    x = pd.DataFrame(RNG.normal(size=(rows, 2)), columns=["a", "b"])
    return x.assign(y=np.sin(x["a"]) + 0.2 * RNG.normal(size=rows))


TRAIN, NEW = table(300), table(400)


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    out = tmp_path_factory.mktemp("large")
    with (
        mock.patch.multiple(
            drawn_limit, ONE_BLOCK_ROWS=100, _BLOCK_ROWS=80, _DRAWS_TIMES_ROWS=1, _DRAWS_TIMES_CUBE=1
        ),
        mock.patch.multiple(limit, ONE_BLOCK_ROWS=100, CHOLESKY_UP_TO=200),
        mock.patch.multiple(blockwise, _LANDMARKS=40, _BLOCK_ROWS=50),
        mock.patch.multiple(path, _ALL_FOLDS_UP_TO=200),
        blank_pictures(),
    ):
        yield widthwise.compare(TRAIN, out=out, **OPTIONS), out


def test_one_fold_scores_every_model_on_the_same_rows(compared):
    result, _ = compared
    rows = result.predictions.groupby("model")["row"].apply(frozenset)
    assert (result.run["folds"], rows.nunique(), len(rows.iloc[0])) == (1, 1, 60)
    assert not result.answer.network_wins and "at 60 " in str(result)


def test_each_model_loads_without_solving_again_and_is_calibrated_on_fresh_rows(compared, monkeypatch):
    result, out = compared
    monkeypatch.delattr(blockwise.Blockwise, "solved")
    for name in result.models:
        model = widthwise.load(out, model=name)
        nll = -model.log_density(NEW, NEW["y"]).mean()
        assert nll == pytest.approx(np.log(0.2 * np.sqrt(2 * np.pi * np.e)), abs=0.1), name
        np.testing.assert_allclose(model.predict(NEW), result.model(name).predict(NEW), atol=1e-6)


def test_a_second_run_draws_only_the_limits_whose_files_are_damaged(compared, monkeypatch):
    (result, out), calls, real = compared, [], of_limits.draws_for
    first, second, *_ = sorted((out / "limits").iterdir())
    first.write_bytes(first.read_bytes()[:100])
    second.write_bytes(second.read_bytes().replace(b"NUMPY", b"NUMPZ"))
    monkeypatch.setattr(of_limits, "draws_for", lambda *given: calls.append(1) or real(*given))
    pd.testing.assert_frame_equal(widthwise.compare(TRAIN, out=out, **OPTIONS).summary, result.summary)
    assert len(calls) == 2


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (50_001, {}, "limit of 50,000"),
        (7000, {"select_by": "nll"}, "select_by needs the hyperparameters to be chosen beforehand"),
        (5001, {"likelihood": "categorical"}, "up to 5,000 rows of labels"),
    ],
)
def test_what_cannot_take_so_many_rows_is_refused_at_once(rows, options, message):
    frame = table(rows)
    frame["y"] = np.where(frame["y"] > 0, "up", "down") if "likelihood" in options else frame["y"]
    with pytest.raises(WidthwiseError, match=message):
        widthwise.compare(frame, target="y", **options)
