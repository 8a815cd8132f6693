"""A Parquet file reads as its CSV would."""

import numpy as np
import pandas as pd
import pytest
from reader_support import PLAIN, assert_reads_as_plain, refusal

from widthwise.reader import limits
from widthwise.reader.columns import Reading, read_training


@pytest.fixture
def parquet(saved):
    return lambda frame: saved(pd.DataFrame(frame).to_parquet(), "t.parquet")


def test_a_frame_reads_as_the_csv_whatever_its_index(parquet):
    frame = pd.read_csv(PLAIN)
    assert not assert_reads_as_plain(parquet(frame)).notes
    frame.index = np.arange(len(frame)) % 7
    assert assert_reads_as_plain(parquet(frame), target=3).notes == ["Left out the index that pandas stored."]


def test_stored_numbers_are_exact_and_nulls_are_missing(parquet):
    path = parquet({"a": [1.234, 0.1 + 0.2, None], "y": [1, 2, 3]})
    assert "row 2, column 'a': the value is missing" in refusal(path)
    assert read_training(path, Reading("y", drop_missing=True)).values.tolist() == [
        [1.234, 1],
        [0.1 + 0.2, 2],
    ]


@pytest.mark.parametrize("column", [["x", "z"], pd.to_datetime(["2020-01-01"] * 2), [[1], [2]]])
def test_other_types_are_text(parquet, column):
    assert "is text, as is the whole column" in refusal(parquet({"a": column, "y": [1, 2]}))


def test_limits_count_what_is_unpacked(parquet, monkeypatch):
    assert "limit of 50,000" in refusal(parquet({"a": np.zeros(50_001), "y": 0}))
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    assert "MB, over the limit" in refusal(parquet({"a": ["x" * 1000] * 500, "y": 0}))


def test_a_cut_file_is_refused_and_a_column_may_be_named_like_the_format(parquet, saved):
    assert "not a whole Parquet file" in refusal(saved(parquet({"a": [1], "y": 2}).read_bytes()[:-9]))
    assert read_training(saved("PAR1,y\n1,2\n3,4"), Reading("y")).names == ["PAR1", "y"]
