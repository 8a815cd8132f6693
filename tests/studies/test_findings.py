"""The published findings keep to the rules that the product applies to a run."""

import re
import runpy

import numpy as np
import pandas as pd
import pytest
from harness import ROOT

from widthwise.store.csv import read_csv
from widthwise.studies.real_data.table import verdicts
from widthwise.studies.shared.cases import case_name

FOLDER = ROOT / "docs" / "findings"
NUMBER = r"[-+]?\d+\.\d+"


def table(name):
    return read_csv((FOLDER / name).read_bytes())


def test_the_table_of_gaps_is_up_to_date_and_gives_no_interval_to_an_untrusted_cell():
    gaps = table("gaps.csv")
    fresh = runpy.run_path(FOLDER / "gaps.py")["gaps"]()
    np.testing.assert_allclose(gaps[["gap", "low", "high"]], fresh[["gap", "low", "high"]], atol=1e-5)
    assert list(gaps["low"].notna()) == list(gaps["trusted"])


@pytest.mark.parametrize(
    ("claim", "family"),
    [
        ("wins_under_mismatch", "mismatched"),
        ("never_wins_matched", "matched"),
        ("beats_tuned_nngp", "tuned"),
    ],
)
def test_a_gap_has_the_interval_that_its_claim_gave_it(claim, family):
    gaps = table("gaps.csv").query("family == @family")
    gaps["case"] = [case_name(row, "NLL") for _, row in gaps.iterrows()]
    cases = table("claim_cases.csv").query("claim == @claim and case.str.endswith('NLL')")
    both = cases.merge(gaps, on=["case", "width"], validate="1:1")
    assert len(both) == len(cases) > 0
    np.testing.assert_allclose(both[["low_x", "high_x"]], both[["low_y", "high_y"]], atol=1e-5)


def test_a_real_tables_gap_has_the_interval_that_its_claim_gave_it():
    cases = table("claim_cases.csv").query("claim == 'wins_on_real_data' and case.str.endswith('NLL')")
    cases["generator"] = cases["case"].str.partition(",")[0]
    both = cases.merge(table("real_data/real_data.csv"), on=["generator", "width"], validate="1:1")
    assert len(both) == len(cases) > 0
    np.testing.assert_allclose(both[["low_x", "high_x"]], both[["low_y", "high_y"]], atol=1e-9)


def test_the_verdicts_on_real_tables_are_those_of_the_published_fits_and_cover_their_preset():
    evidence = runpy.run_path(FOLDER / "real_tables.py")["evidence"]()
    published, section = table("real_data/real_data.csv"), evidence.config.real_data
    pd.testing.assert_frame_equal(published, verdicts(evidence), check_dtype=False)
    wanted = {name: section.splits_of.get(name, section.splits) for name in section.by_name}
    assert dict(zip(published["generator"], published["splits"], strict=True)) == wanted


def test_no_best_width_is_a_cell_whose_fits_mostly_missed():
    best = table("best_width/best_width.csv")
    assert (2 * best["unconverged_of_best"] <= best["fits_of_best"]).all()


@pytest.mark.parametrize("page", ["README.md", "docs/findings.md"])
def test_every_quoted_interval_is_one_from_the_tables(page):
    text = re.search(r"^(#+) Findings$.*?(?=^\1 |\Z)", (ROOT / page).read_text(), re.M | re.S)[0]
    claims = table("claim_cases.csv").rename(columns={"value": "gap"})
    known = (
        pd.concat([table("gaps.csv"), table("real_data/real_data.csv"), claims])[["gap", "low", "high"]]
        .dropna()
        .to_numpy()
    )
    known = np.vstack([known, -known[:, [0, 2, 1]]])  # a win by 0.1 is a gap of -0.1
    quoted = re.findall(rf"({NUMBER})\s\(({NUMBER}) to ({NUMBER})\)", text)
    assert len(quoted) >= 5
    for numbers in quoted:
        rounding = [0.51 * 10.0 ** -len(number.partition(".")[2]) for number in numbers]
        assert (np.abs(known - np.array(numbers, float)) <= rounding).all(axis=1).any(), numbers
