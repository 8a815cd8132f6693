"""The factor `priors`, and the gap to the best rung."""

from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from harness import tiny_config

from widthwise.cells.factors import CELL_COLUMNS, columns_of
from widthwise.errors import WidthwiseError
from widthwise.studies.registry import STUDIES
from widthwise.studies.shared.rungs import with_best_rung
from widthwise.studies.shared.verdicts import judge
from widthwise.sweep.planning import expand_cells

BOTH = ["gaussian", "relevance"]


def test_relevance_is_fitted_once_and_renames_no_other_fit():
    plain, both = (
        expand_cells(tiny_config(weight_variances=[1, 2], **more)) for more in ({}, {"priors": BOTH})
    )
    (added,) = set(both) - set(plain)
    assert len(both) == len(plain) + 1 and "-relevance-infer_" in added.name
    with pytest.raises(WidthwiseError, match=r"real_data\.priors to \[gaussian\]"):
        expand_cells(tiny_config(studies=["real_data"], priors=BOTH, real_data={"select_by": "mse"}))


def test_the_best_rung_is_chosen_by_its_mean_and_not_on_each_dataset():
    gaps = {"plain": [-1, -1, np.nan], "relevance": [0.5, -0.7, np.nan], "directions": [0, 0.1, np.nan]}
    fits = pd.DataFrame(
        {f"delta_{score}_{rung}": own for rung, own in gaps.items() for score in ("nll", "mse")}
    )
    found = with_best_rung(fits.assign(**dict.fromkeys(CELL_COLUMNS, np.nan) | {"width": [6, 6, 8]}))
    np.testing.assert_array_equal(found["delta_nll_best_rung"], gaps["directions"])
    assert list(found["best_rung"].dropna()) == ["directions"] * 2


def test_a_sweep_under_both_priors(project, compiled_hmc):
    project.configure(
        priors=BOTH,
        weight_variances=[1, "infer"],
        inputs=[2],
        datasets=2,
        samplers=["hmc"],
        hmc={"max_iterations": 200},
        studies=["widths", "mismatch"],
    )
    project.snakemake()
    fits = project.table().query("study == 'widths'")
    assert (fits["status"] == "ok").all()
    inferred = dict(list(fits.dropna(subset="delta_nll_plain").groupby("prior")))
    for prior, rung in zip(BOTH, ["plain", "relevance"], strict=True):
        assert list(inferred[prior]["delta_nll"]) == list(inferred[prior][f"delta_nll_{rung}"])
    curves = project.table("width_curves").dropna(subset="best_rung")
    assert len(curves) == 2 and (curves["delta_nll_best_rung"] >= curves["delta_nll"]).all()
    assert any(project.root.rglob("width_curves_priorrelevance.png"))


@pytest.mark.parametrize(("student_at_200", "verdicts"), [(-0.9, ["holds"] * 2), (-0.3, ["holds", "fails"])])
def test_the_claims_on_heavy_tails_count_only_cases_that_a_narrow_network_wins(student_at_200, verdicts):
    gaps = {
        ("gaussian", 10): -1,
        ("gaussian", 200): -0.1,
        ("student", 10): -1,
        ("student", 200): student_at_200,
    }
    rng, study = np.random.default_rng(0), STUDIES["heavy_tails"]
    cells = study.cells(
        tiny_config(datasets=20, heavy_tails={"generators": {"rbf": [0.5, 2]}, "widths": [10, 200]})
    )
    fits = pd.DataFrame(columns_of(cell) | {"dataset": n} for cell in cells for n in range(20))
    sign = np.where(fits["generator_param"] == 2, -1, 1)
    means = [gaps[pair] for pair in zip(fits["prior"], fits["width"], strict=True)]
    fits = fits.assign(delta_nll=sign * rng.normal(means, 0.05), converged=True, trusted=True)
    evidence = SimpleNamespace(fits_of=lambda _: fits)
    rows = [judge(claim, list(resolve_name(claim.compare)(evidence)))[0] for claim in study.claims]
    assert [(row["verdict"], row["cases"]) for row in rows] == [(verdict, 1) for verdict in verdicts]
