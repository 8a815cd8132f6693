"""Which model to use, by how much a network beats the NNGP, and how far to trust that."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from widthwise.comparison import why
from widthwise.fitting.fitted import in_prose
from widthwise.tables.path import Entry, best_limit
from widthwise.tables.trust import FEW_ROWS, Gap, Scored, stays_ahead
from widthwise.wording import listed

_MOST_LISTED = 2
_MORE_DRAWS = "more draws of that NNGP's hyperparameters could close the gap"


@dataclass(frozen=True)
class Answer:
    model: str  # the name of the one to use, whose own score can always be trusted
    width: float  # of that model: infinite for the NNGP, and NaN for a baseline
    tied_with: list[float]  # the widths that the held-out rows cannot tell from it
    network_wins: bool  # whether a trusted network beats every infinite-width model
    trusted: bool  # whether no doubtful score could overturn that
    headline: str
    margin: str  # the sentence on how much the leading network gains
    by_depth: list[str]  # with several depths, that sentence for each against its own limits
    why: str  # the sentence on where any gain comes from
    trust: str  # the sentence on the scores' trust
    leader: str | None  # the network that ranks first, with doubtful ones last
    table: pd.DataFrame  # one row per model, as differences from the NNGP of its depth
    steps: pd.DataFrame  # up the ladder

    def to_json(self) -> dict[str, Any]:
        widths = {"width": f"{self.width:g}", "tied_with": [f"{width:g}" for width in self.tied_with]}
        return {name: value for name, value in vars(self).items() if name not in ("table", "steps")} | widths


def ranked(entries: list[Entry]) -> list[Entry]:
    """Ranks by the folds alone, so a test file has no say. Doubtful models come after all others."""
    return sorted(
        (entry for entry in entries if not entry.failure and not math.isnan(_folds(entry).nll)),
        key=lambda entry: (bool(entry.standing.doubt), _folds(entry).nll),
    )


def leading_network(entries: list[Entry]) -> Entry | None:
    return next((entry for entry in ranked(entries) if entry.method.width < math.inf), None)


def own_limit(entries: list[Entry]) -> Entry:
    """Returns the NNGP of the first depth among these."""
    return next(entry for entry in entries if entry.method.width == math.inf)


def _at_depth_of(one: Entry, entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.method.options.depth == one.method.options.depth]


def decide(entries: list[Entry], longer: str, relevance: pd.DataFrame) -> Answer:
    """`longer` names the options that lengthen a run, if the sampler has any."""
    nngp, leader = own_limit(entries), leading_network(entries)
    networks = [entry for entry in entries if entry.method.width < math.inf]
    best, *others = (e for e in ranked(entries) if e.method.may_be_recommended and not e.standing.doubt)
    # The folds pick the leading network, so their intervals allow for that choice, unlike a test file's.
    among = len(networks)
    tied = [other for other in others if not Gap.of(_folds(best), _folds(other), among=among).is_clear]
    among_scored = 1 if nngp.tested else among
    margin, wins = (
        _margin(leader, entries, among_scored) if leader else ("Every network's fit failed.", False)
    )
    steps = why.steps(_at_depth_of(leader or nngp, entries), leader, among_scored)
    depths = [_at_depth_of(entry, entries) for entry in entries if entry.method.width == math.inf]
    by_depth = [
        f"At depth {first.method.options.depth} alone: {_margin(first, own, among_scored)[0]}"
        for own in depths
        if len(depths) > 1 and (first := leading_network(own))
    ]
    doubted = [entry for entry in networks if entry.failure or entry.standing.doubt]
    trusted = wins or all(entry.is_beaten for entry in doubted)
    headline = f"Use {_label(best)}" + ("" if trusted else " for now")
    if tied:
        headline += f", though these data cannot tell it from {_listed(tied, 'or')}"
    return Answer(
        best.method.name,
        float(best.method.width),
        [float(other.method.width) for other in tied if not math.isnan(other.method.width)],
        wins,
        trusted,
        f"{headline}.",
        margin,
        by_depth,
        why.sentence(steps, entries, relevance, wins),
        _trust(doubted, longer),
        leader.method.name if leader else None,
        pd.DataFrame(
            [
                _row(entry, own_limit(_at_depth_of(entry, entries)), best, tied, among)
                for entry in entries
                if not entry.failure
            ]
        ),
        steps,
    )


def _margin(leader: Entry, entries: list[Entry], among: int) -> tuple[str, bool]:
    """Returns the sentence on the leading network's gain over the best limit, and whether it wins."""
    name, nngp = _label(leader).capitalize(), best_limit(entries)
    limits, rival = [entry for entry in entries if entry.method.is_limit], _label(nngp)
    gap = Gap.of(leader.scored, nngp.scored, among=among)
    # On a test file the score is that of another fit than the folds', so it must settle too.
    if leader.standing.doubt or (leader.test_standing.doubt and gap.is_clear):
        side = "ahead of" if gap.mean < 0 else "behind"
        return (
            f"{name} is {side} {rival} by {abs(gap.mean):.3f} in NLL so far, which decides nothing.",
            False,
        )
    if gap.rows < FEW_ROWS:
        return (
            f"{name} differs from {rival} by {gap.mean:+.3f} in NLL, on too few rows to show a win.",
            False,
        )
    if not gap.is_clear:
        return (
            f"No network clearly beats {rival}: the best trusted one, {_label(leader)}, differs from it by "
            f"{gap.mean:+.3f} in NLL (95% interval: {gap.low:+.3f} to {gap.high:+.3f})."
        ), False
    low, high = sorted([abs(gap.low), abs(gap.high)])
    size = f"{abs(gap.mean):.3f} in NLL (95% interval: {low:.3f} to {high:.3f})"
    if not gap.wins:
        return f"T{rival[1:]} beats the best network, {_label(leader)}, by {size}.", False
    is_bound = (leader.test_standing if leader.tested else leader.standing).improving
    sentence = f"{name} beats {rival} by {'at least ' if is_bound else ''}{size}"
    if nngp.model and nngp.model.predictor.edges.get("noise_sd") == "lower":
        return (
            f"{sentence}, but that shows nothing: the target has less noise than the NNGP can resolve.",
            False,
        )
    if unbeaten := [each for each in limits if not stays_ahead(leader.scored, each.scored, among)]:
        others = [each for each in unbeaten if each is not nngp]
        reason = f"it does not clearly beat {_listed(others, 'or')}" if others else _MORE_DRAWS
        return f"{sentence}, but that is no win for finite width: {reason}.", False
    return sentence + (", and more sampling would still improve it." if is_bound else "."), True


def _trust(doubted: list[Entry], longer: str) -> str:
    if not doubted:
        return "Every score can be trusted, since the sampler's chains agree on it, as do their two halves."
    clauses = [
        f"{_label(entry)} failed ({entry.failure})"
        if entry.failure
        else f"{_label(entry)} is set aside, since {entry.standing.doubt}"
        + (", and it is too far behind to matter" if entry.is_beaten else "")
        for entry in doubted
    ]
    if longer and any(not (entry.failure or entry.method.doubt or entry.is_beaten) for entry in doubted):
        clauses.append(f"to sample for longer, raise {longer}")
    text = "; ".join(clauses)
    return f"{text[0].upper()}{text[1:]}."


def _folds(entry: Entry) -> Scored:
    assert entry.held_out
    return entry.held_out


def _label(entry: Entry) -> str:
    return in_prose(entry.method.name)


def _listed(entries: list[Entry], word: str) -> str:
    labels = [_label(entry) for entry in entries]
    if len(labels) > _MOST_LISTED + 1:
        labels[_MOST_LISTED:] = [f"{len(labels) - _MOST_LISTED} other models"]
    return listed(labels, word)


def _row(entry: Entry, nngp: Entry, best: Entry, tied: list[Entry], among: int) -> dict[str, Any]:
    row: dict[str, Any] = {
        "width": float(entry.method.width),
        "recommended": entry is best,
        "tied_with_recommended": entry in tied,
        "trusted": not entry.standing.doubt,
        "choosing_nll": _folds(entry).nll,
    }
    among = among if entry.method.width < math.inf else 1  # only a network was picked from several
    among_scored = 1 if nngp.tested else among
    gaps = {
        "choosing_delta_nll": Gap.of(_folds(entry), _folds(nngp), among=among),
        "delta_nll": Gap.of(entry.scored, nngp.scored, among=among_scored),
        "delta_mse": Gap.of(entry.scored, nngp.scored, "squared_error", among_scored),
    }
    for name, gap in gaps.items():
        row |= {name: gap.mean, f"{name}_low": gap.low, f"{name}_high": gap.high}
    return row | {"model": entry.method.name, "depth": entry.method.options.depth, "rung": entry.method.rung}
