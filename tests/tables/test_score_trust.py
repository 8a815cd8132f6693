"""The rule of trust, the intervals, and the verdict that rests on them, on scores that are made up."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from widthwise.comparison import learned
from widthwise.comparison.answer import decide as decide_with_relevance
from widthwise.fitting.stability import Stability
from widthwise.samplers.registry import SAMPLERS
from widthwise.tables.methods.limit import Limit, Plain, WithDirections
from widthwise.tables.methods.network import FiniteNetwork
from widthwise.tables.options import Options
from widthwise.tables.path import Entry
from widthwise.tables.trust import Gap, Scored, standing

OPTIONS = Options()


def scored(nll, seed=0, spread=0.1, rows=100, folds=1, cluster=1, **stability):
    losses = nll + spread * stats.zscore(np.random.default_rng(seed).normal(size=rows))
    numbers = np.arange(rows)
    table = {"row": numbers, "cluster": numbers // cluster, "split": 0, "fold": numbers % folds}
    sampled = {(0, 0): Stability(rows, 15, 0, 0, 0, 0)._replace(**stability)} if stability else {}
    return Scored(pd.DataFrame(table | {"nll": losses, "squared_error": losses**2}), sampled)


LIMIT = scored(0, spread=0)


def decide(found, longer):
    return decide_with_relevance(found, longer, learned.relevance([]))


def entries(*networks, plain=None, directions=None):
    made = [Entry(FiniteNetwork(OPTIONS, w, SAMPLERS["hmc"]), s, standing(s, LIMIT)) for w, s in networks]
    return [
        *made,
        *(Entry(kind(OPTIONS), own) for kind, own in [(Plain, plain), (WithDirections, directions)] if own),
        Entry(Limit(OPTIONS), LIMIT),
    ]


def test_stability_is_the_jackknife_over_chains_and_the_difference_of_halves():
    rng = np.random.default_rng(0)
    means, y = rng.normal(size=(3, 1, 7)) + np.linspace(1, 0, 10)[:, None], rng.normal(size=7)
    flat = means.reshape(30, 7)
    found = Stability.of(stats.norm.logpdf(y, flat), flat - y, 3)

    def nll(part):
        return -np.log(stats.norm.pdf(y, part).mean(axis=(0, 1))).mean()

    without = np.array([nll(np.delete(means, chain, axis=0)) for chain in range(3)])
    assert found.error == pytest.approx(np.sqrt(2 / 3 * np.sum((without - without.mean()) ** 2)))
    assert found.gain_from_chains == pytest.approx(2 * (without.mean() - nll(means)))
    assert found.drift == pytest.approx(nll(means[:, 5:]) - nll(means[:, :5]))
    both = Stability.of_mean([found, found])
    assert (both.error, both.drift, both.freedom) == pytest.approx((found.error / 2**0.5, found.drift, 4))


@pytest.mark.parametrize(
    ("gap", "stability", "doubt", "settled", "improving"),
    [
        (0, {"error": 0.015, "drift": 0.015}, "", True, False),
        (0, {"error": 0.03}, "chains disagree", False, False),
        (0, {"gain_from_chains": 0.03}, "chains disagree", False, True),
        (0.5, {"error": 0.09, "drift": -0.09}, "", True, True),  # within a fifth of the gap
        (0.5, {"drift": -0.2}, "still fell", False, True),  # behind and improving, so undecided
        (-0.5, {"drift": -0.2}, "", False, True),  # a bound
        (-0.5, {"drift": 0.2}, "still rose", False, False),
        (-0.5, {"error": 0.11}, "chains disagree", False, False),
        (-0.5, {"error": np.nan}, "chains disagree", False, False),
    ],
)
def test_the_rule(gap, stability, doubt, settled, improving):
    found = standing(scored(gap, **stability), LIMIT)
    assert (doubt in found.doubt, bool(found.doubt)) == (True, bool(doubt))
    assert (found.settled, found.improving) == (settled, improving)


def test_intervals_are_students_on_a_test_file_and_wider_over_folds():
    first, second = scored(1), scored(0, seed=1)
    expected = stats.ttest_rel(first.rows["nll"], second.rows["nll"]).confidence_interval()
    assert Gap.of(first, second)[1:3] == pytest.approx(tuple(expected))
    over_folds = np.hypot((expected.high - 1) * 2**0.5, stats.t.ppf(0.975, 99) / 100)
    assert Gap.of(scored(1, folds=5), second).high - 1 == pytest.approx(over_folds)
    twice = [
        Scored(pd.concat([s.rows, s.rows.assign(split=1)], ignore_index=True), {}) for s in (first, second)
    ]
    assert Gap.of(*twice) == pytest.approx(Gap.of(scored(1, folds=5), second))  # each row counts once


def test_a_group_counts_as_one_observation():
    grouped = scored(1, cluster=10)
    means = grouped.rows.groupby("cluster")["nll"].mean()
    assert Gap.of(grouped, LIMIT)[1:3] == pytest.approx(
        tuple(stats.ttest_1samp(means, 0).confidence_interval())
    )


def test_only_a_trusted_model_is_recommended_or_wins():
    answer = decide(entries((10, scored(-1, error=0.5)), (50, scored(-0.3, error=0))), "--longer")
    assert (answer.model, answer.network_wins, answer.trusted) == ("width 50", True, True)
    assert answer.trust.startswith("Width 10 is set aside, since its chains disagree")
    assert answer.trust.endswith("raise --longer.")
    alone = decide(entries((10, scored(-1, error=0.5))), "")
    assert (alone.width, alone.network_wins, alone.trusted) == (np.inf, False, False)
    assert alone.headline == "Use the NNGP for now." and "decides nothing" in alone.margin


def test_a_winner_that_is_still_improving_wins_by_at_least_that_much():
    answer = decide(entries((50, scored(-1, drift=-0.1))), "")
    assert answer.network_wins and answer.margin.startswith("Width 50 beats the NNGP by at least 1.000")


def test_a_win_allows_for_the_choice_among_widths_for_sampling_error_and_for_few_rows():
    marginal = scored(-0.021, error=0)  # t is 2.09
    assert decide(entries((10, marginal)), "").network_wins
    answer = decide(entries((10, marginal), (50, scored(0.5, error=0))), "")
    assert not answer.network_wins and answer.table["delta_nll_high"][0] > 0
    assert not decide(entries((10, scored(-0.021, error=0.01))), "").network_wins
    assert not Gap.of(scored(-1, rows=19), scored(0, rows=19)).wins


def test_a_network_must_beat_every_infinite_width_model():
    answer = decide(entries((10, scored(-0.3, error=0)), directions=scored(-0.5, seed=1)), "")
    assert (answer.model, answer.network_wins) == ("nngp directions", False)
    assert answer.margin.startswith("The NNGP with directions beats the best network, width 10, by 0.200")
    answer = decide(entries((10, scored(-0.3, error=0)), directions=scored(0.1, seed=1, spread=5)), "")
    assert not answer.network_wins and answer.margin.endswith("clearly beat the NNGP with directions.")


def test_a_win_must_exceed_what_more_draws_would_gain_for_the_limit():
    for gain, wins in [(0.0, True), (0.09, False)]:
        rung = scored(-0.2, seed=1, gain_from_chains=gain)
        assert decide(entries((10, scored(-0.3, error=0)), directions=rung), "").network_wins == wins


def test_each_step_is_measured_from_the_best_one_below_it():
    found = decide(
        entries((10, scored(-0.25, error=0)), plain=scored(0.75, 1), directions=scored(0.1, 2)), ""
    )
    steps = found.steps.set_index("step")
    assert list(steps["against"][1:]) == ["nngp plain", "nngp", "nngp"]
    assert list(steps["gain"][1:]) == pytest.approx([0.75, -0.1, 0.25])
    assert list(steps["share"][1:]) == pytest.approx([0.75, 0, 0.25])
    assert "lowers the NLL by 0.750 (0.730 to 0.770) and finite width by a further 0.250" in found.why
    assert found.why.endswith("no clear gain from learning mixtures of inputs.")
    assert "finite width is undecided" in decide(entries((10, scored(-1, error=0.5))), "").why


def test_an_nngp_that_is_held_up_by_its_noise_floor_is_not_beaten():
    found = entries((10, scored(-1, error=0)))
    found[-1].model = SimpleNamespace(predictor=SimpleNamespace(edges={"noise_sd": "lower"}))
    assert not decide(found, "").network_wins


def test_ties_are_named():
    answer = decide(entries((10, scored(-0.002, error=0)), (50, scored(0.002, 1, error=0))), "")
    assert answer.headline == "Use width 10, though these data cannot tell it from the NNGP or width 50."
    assert answer.tied_with == [np.inf, 50]
