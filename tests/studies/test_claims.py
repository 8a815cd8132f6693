"""The verdicts, on made-up evidence whose answer is known."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from widthwise.cells.factors import CELL_COLUMNS
from widthwise.studies.data_likelihood.table import Likelihoods, likelihoods
from widthwise.studies.mismatch.table import with_divergences
from widthwise.studies.outputs import Claim
from widthwise.studies.registry import CLAIMS
from widthwise.studies.shared.claim_tables import claim_tables
from widthwise.studies.shared.evidence import Evidence
from widthwise.studies.shared.jackknife import Jackknife
from widthwise.studies.shared.verdicts import Comparison, judge
from widthwise.studies.spectra.table import Spectrum, all_spectra

MODEL = dict.fromkeys(CELL_COLUMNS, 1.0) | {
    "generator": "rbf",
    "generator_bias_variance": np.nan,
    "activation": "relu",
    "threshold": 0.0,
    "sampler": "collapsed",
}


def case(name, value, **changes):
    return Comparison(
        name, value, **{"error": 1, "degrees_of_freedom": 99, "enough": True, "fits": 100} | changes
    )


@pytest.mark.parametrize(
    ("comparisons", "verdict", "if_denied"),
    [
        ([case("a", -9), case("b", -9)], "holds", "fails"),
        ([case("a", -9), case("a", 9), case("b", -9)], "holds", "fails"),
        ([case("a", -9), case("b", 0)], "holds in part", "holds in part"),
        ([case("a", 9), case("b", 0)], "fails", "holds"),
        ([case("a", -1), case("b", 1)], "too little data", "holds"),
        ([case("a", -9, missed=51)], "too little data", "too little data"),
        ([case("a", -9, missed=51), case("b", -9)], "holds in part", "fails"),
        ([case("a", -9, missed=100), case("b", -9, missed=10)], "too little data", "too little data"),
        ([case("a", -9, enough=False)], "too little data", "too little data"),
        ([case("a", -9, error=np.nan)], "too little data", "too little data"),
        ([], "too little data", "too little data"),
    ],
)
def test_the_rule(comparisons, verdict, if_denied):
    assert judge(Claim("", "", "", -1), comparisons)[0]["verdict"] == verdict
    assert judge(Claim("", "", "", -1, denies=True), comparisons)[0]["verdict"] == if_denied


def test_intervals_widen_with_the_comparisons_and_the_weakest_case_is_shown():
    row, _ = judge(Claim("", "", "", -1), [case("a", -9), case("b", -2.1), case("b", 5)])
    assert (row["weakest_case"], row["strongest_case"], row["verdict"]) == ("b", "a", "holds in part")
    assert (row["low"], row["high"]) == pytest.approx(stats.t.interval(1 - 0.05 / 3, 99, -2.1))


def test_a_case_that_is_not_trusted_has_no_interval_and_never_stands_for_its_claim():
    row, cases = judge(Claim("", "", "", -1), [case("a", -99, trusted=False), case("b", -9)])
    assert (row["weakest_case"], row["strongest_case"]) == ("b", "b")
    assert np.isnan([cases[0]["low"], cases[0]["high"]]).all()


def made_up(fits, mismatch, spreads, spectra):
    found = Evidence(None, fits, [], None)
    found.derived |= {with_divergences: mismatch, likelihoods: spreads, all_spectra: spectra}
    return found


def evidence(truth, **changes):
    """A world in which every effect has its claim's sign times `truth`."""
    rng, frames, widths = np.random.default_rng(0), [], (10, 50, 200)

    def add(study, gap, count=30, **cell):
        noisy = gap + 0.01 * rng.normal(size=count)
        scores = dict.fromkeys(["delta_nll", "delta_mse", "mse"], noisy) | {"dataset": range(count)}
        scores |= dict.fromkeys(["delta_nll_tuned", "delta_mse_tuned"], noisy - gap - truth)
        scores |= {"prior": "gaussian"}
        frames.append(
            pd.DataFrame(
                MODEL | {"study": study, "converged": True, "matched": False} | cell | scores | changes
            )
        )

    for parameter, width in product([0, 1, 2, 3], widths):
        add(
            "widths",
            -truth * (parameter or -1) * 10 / width,
            generator_param=parameter,
            width=width,
            matched=not parameter,
        )
    for width in widths:
        add("wide", -((width / 50) ** -truth), width=width)
        add("filtered_networks", 0, width=width)
        add("filtered_networks", truth, width=width, threshold=0.9)
        add(
            "real_data",
            -truth,
            3,
            width=width,
            generator="boston",
            generator_param=np.nan,
            weight_variance=np.nan,
        )
        for size, best in zip((10, 40, 160), widths[::truth], strict=True):
            add("best_width", -(width == best), width=width, train_points=size)
    fits = pd.concat(frames, ignore_index=True)

    def about(value, shape=(3, 20)):
        return Jackknife(np.full(shape, value), value * np.exp(0.001 * rng.normal(size=(10, *shape))))

    def spectrum(study, network, fits=30, **cell):
        return Spectrum(
            MODEL | {"study": study, "matched": False, "width": 10} | cell,
            about(network),
            about(1.0),
            np.full((3, 20), 3.0),
            fits,
        )

    spectra = [
        spectrum("spectra", 2.0**truth, fits=0),
        spectrum("spectra", 2.0**-truth, fits=0, width=50),
        spectrum("spectra", 2.0**truth),
        spectrum("filtered_data", 0.1),  # small on any data, which is not adapting
        spectrum("filtered_data", 0.1 * 2.0**-truth, threshold=0.5),
    ]
    spreads = [
        Likelihoods(MODEL | {"width": w}, None, about(sd, (2,))) for w, sd in [(np.inf, 1.0), (2, 2.0**truth)]
    ]
    return made_up(
        fits,
        fits[fits["study"] == "widths"].assign(divergence=lambda rows: 10 ** rows["generator_param"]),
        spreads,
        spectra,
    )


@pytest.mark.parametrize(("truth", "verdict"), [(1, "holds"), (-1, "fails")])
def test_every_claim_follows_the_evidence(truth, verdict):
    claims = claim_tables(CLAIMS, evidence(truth), {})["claims"]
    assert list(claims["verdict"]) == [verdict] * 12 + ["too little data"] * 2  # it has no heavy tails


def test_unconverged_fits_decide_nothing():
    claims = claim_tables(CLAIMS, evidence(1, converged=False), {})["claims"].set_index("claim")
    on_fits = [
        "wins_under_mismatch",
        "never_wins_matched",
        "gap_closes",
        "gap_grows",
        "filtering_hurts",
        "wins_on_real_data",
        "beats_tuned_nngp",
        "best_width_grows",
    ]
    assert set(claims["verdict"][on_fits]) == {"too little data"}
    assert claims["reason"][on_fits].str.endswith("unusable; 100% of its fits missed convergence").all()


def test_a_few_unusable_cases_are_explained_by_their_own_fits():
    found = evidence(1)
    found.fits.loc[found.fits["generator_param"] == 3, "converged"] = False
    reason = claim_tables(CLAIMS, found, {})["claims"].set_index("claim")["reason"]["wins_under_mismatch"]
    assert reason.endswith("at least half of the fits to converge in each of its cells")


def test_nuts_at_narrow_widths_is_no_evidence():
    found = evidence(1, sampler="nuts")
    flattering = found.fits.query("study == 'widths' and matched and width == 10").assign(
        width=2, delta_nll=-5.0
    )
    claims = claim_tables(
        CLAIMS,
        made_up(pd.concat([found.fits, flattering], ignore_index=True), found.once(with_divergences), [], []),
        {},
    )["claims"]
    assert claims.set_index("claim")["verdict"]["never_wins_matched"] == "holds"
