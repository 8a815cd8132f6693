"""Where a gain comes from: each step up the ladder, from the plain NNGP to the leading network."""

import math

import pandas as pd

from widthwise.tables.methods.limit import steps_for
from widthwise.tables.path import Entry, best_limit
from widthwise.tables.trust import Gap
from widthwise.wording import listed

FINITE_WIDTH = "finite width"
_CAUSES = {
    "plain": "letting the NNGP set its own prior",
    "relevance": "learning which inputs matter",
    "student": "allowing for outliers",
    "directions": "learning mixtures of inputs",
}
_MOST_NAMED, _NAMED_SHARE = 3, 0.9


def steps(entries: list[Entry], leader: Entry | None, among: int) -> pd.DataFrame:
    """Each step's gain is over the best model below it, so the positive gains add up to the whole.

    An NNGP that the options handicap is no rung, and stands at the foot. `among` is the number of networks
    that the scores picked the leader from.
    """
    limits = {entry.method.rung: entry for entry in entries if entry.method.is_limit}
    climb = {
        step or "as given": limits[step]
        for step in (None, *steps_for(entries[0].method.options))
        if step in limits
    }
    rows, below = [], list[Entry]()
    for step, entry in (climb | ({FINITE_WIDTH: leader} if leader else {})).items():
        row = {"step": step, "model": entry.method.name, "nll": entry.scored.nll, "clear": False}
        if below:
            against = best_limit(below)
            gap = Gap.of(entry.scored, against.scored, among=among if entry is leader else 1)
            row |= {"against": against.method.name, "gain": -gap.mean, "clear": gap.wins}
            row |= {"gain_low": -gap.high, "gain_high": -gap.low}
        rows.append(row | {"trusted": not (entry.standing.doubt or entry.test_standing.doubt)})
        below.append(entry)
    columns = ["step", "model", "nll", "against", "gain", "gain_low", "gain_high", "clear", "trusted"]
    table = pd.DataFrame(rows, columns=columns)
    gained = table["gain"].clip(lower=0).where(table["trusted"])
    return table.assign(share=gained / (gained.sum() or math.nan))


def sentence(table: pd.DataFrame, entries: list[Entry], relevance: pd.DataFrame, network_wins: bool) -> str:
    """Finite width counts as a cause only if the verdict calls it a win."""
    gains, idle, is_undecided = list[str](), [], False
    for row in table.iloc[1:].itertuples():
        cause, shares = _CAUSES.get(row.step, row.step), relevance[relevance["model"] == row.model]
        if row.step == "relevance" and len(shares) == 1:
            cause = "a variance for each layer"
        if network_wins if row.step == FINITE_WIDTH else row.clear:
            named = _mostly(shares) if row.step == "relevance" else ""
            size = f"{row.gain:.3f} ({row.gain_low:.3f} to {row.gain_high:.3f})"
            gains.append(f"{cause}{named} {'by a further' if gains else 'lowers the NLL by'} {size}")
        elif row.step == "student" and table["step"][0] != "plain":  # the NNGP as given has that noise too
            continue
        elif row.trusted:
            idle.append(cause)
        else:
            is_undecided = True
    clauses = [listed(gains, "and")] if gains else []
    scores = {entry.method.name: entry.scored for entry in entries if entry.method.is_limit}
    rungs = table[table["step"] != FINITE_WIDTH]
    foot, best = (scores[rungs["model"][place]] for place in (0, rungs["nll"].idxmin()))
    if not rungs["clear"].any() and (whole := Gap.of(best, foot, among=max(len(rungs) - 1, 1))).wins:
        size = f"{-whole.mean:.3f} ({-whole.high:.3f} to {-whole.low:.3f})"
        clauses.insert(0, f"the other NNGPs lower the NLL by {size} in all, but by no one clear step")
        idle = [cause for cause in idle if cause == FINITE_WIDTH]
    if idle:
        clauses.append(f"there is no clear gain {listed([f'from {cause}' for cause in idle], 'or')}")
    if is_undecided:
        clauses.append(f"{FINITE_WIDTH} is undecided")
    start = "the plain NNGP" if table["step"][0] == "plain" else "the NNGP as given"
    return f"Why: starting from {start}, {'; '.join(clauses)}."


def _mostly(shares: pd.DataFrame) -> str:
    """Names the few inputs that hold nearly all of the relevance, if there are such."""
    ordered = shares.sort_values("relevance", ascending=False)
    count = 1 + int((ordered["relevance"].cumsum() < _NAMED_SHARE).sum())
    if count > _MOST_NAMED or count >= len(shares):
        return ""
    return f" (mostly {listed([repr(name) for name in ordered['input'][:count].sort_index()], 'and')})"
