"""The rule that turns a claim's comparisons into a verdict. docs/studies.md states it in words."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scipy.special import stdtrit

from widthwise.studies.outputs import Claim

HOLDS, IN_PART, FAILS, TOO_LITTLE = "holds", "holds in part", "fails", "too little data"
CONFIDENCE = 0.95  # for all of a claim's intervals together
MIN_DATASETS, MIN_SPLITS = 20, 3
_FINDINGS = ("for", "against", "open", "unusable")


@dataclass(frozen=True)
class Comparison:
    """One estimate. Where a case has several, one for each width, the claim needs only one of them."""

    case: str
    value: float
    error: float
    degrees_of_freedom: int
    enough: bool  # whether it rests on enough datasets or splits
    fits: int = 0
    missed: int = 0  # the fits that failed or did not converge
    width: int | None = None
    trusted: bool = True  # whether every cell that it rests on is
    settled: bool = False  # whether its score is trusted even where its fits missed convergence

    @property
    def usable(self) -> bool:
        return self.enough and self.converged and math.isfinite(self.value + self.error)

    @property
    def converged(self) -> bool:
        return self.trusted and 2 * self.in_doubt <= self.fits

    @property
    def in_doubt(self) -> int:
        return 0 if self.settled else self.missed


def standard_errors(degrees_of_freedom: int, comparisons: int) -> float:
    """Returns the half-width, in standard errors, at which this many intervals all hold together.

    This is Bonferroni's correction, which also pays for picking the best width.
    """
    return float(stdtrit(degrees_of_freedom, 1 - (1 - CONFIDENCE) / 2 / comparisons))


def judge(claim: Claim, comparisons: Sequence[Comparison]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Returns the claim's row, and a row for each of its cases."""
    by_case = defaultdict(list)
    for comparison in comparisons:
        by_case[comparison.case].append(comparison)
    cases = [_judge_case(claim, options, len(comparisons)) for options in by_case.values()]
    fits, missed = sum(c.fits for c in comparisons), sum(c.missed for c in comparisons)
    count = {side: sum(case["finding"] == side for case in cases) for side in ("for", "against")}

    if 2 * sum(c.in_doubt for c in comparisons) > fits or not any(count.values()):
        verdict = TOO_LITTLE
    else:
        verdict = HOLDS if count["for"] == len(cases) else IN_PART if count["for"] else FAILS
    ranked = sorted((case for case in cases if not math.isnan(case["low"])), key=lambda case: case["support"])
    weakest, strongest = (ranked[0], ranked[-1]) if ranked else ({}, {})
    row = {
        "claim": claim.name,
        "statement": claim.statement,
        "verdict": verdict,
        "reason": _reason(comparisons, cases),
        "statistic": claim.statistic,
        "claimed": ("not " if claim.denies else "") + ("above 0" if claim.sign > 0 else "below 0"),
        **{name: weakest.get(name) for name in ("value", "low", "high")},
        "weakest_case": weakest.get("case"),
        **{f"strongest_{name}": strongest.get(name) for name in ("value", "low", "high", "case")},
        "cases": len(cases),
        "cases_for": count["for"],
        "cases_against": count["against"],
        "unconverged_share": missed / fits if fits else None,
        "ours": claim.ours,
    }
    return row, [{name: value for name, value in case.items() if name != "support"} for case in cases]


def _reason(comparisons: Sequence[Comparison], cases: list[dict[str, Any]]) -> str:
    if not cases:
        return "this run has no case of it"
    findings = Counter(case["finding"] for case in cases)
    parts = ["cases: " + ", ".join(f"{findings[name]} {name}" for name in _FINDINGS if findings[name])]
    if findings["unusable"] and not all(c.enough for c in comparisons):
        parts.append(f"a case needs {MIN_DATASETS} datasets or {MIN_SPLITS} splits")
    fits, missed = sum(c.fits for c in comparisons), sum(c.in_doubt for c in comparisons)
    if 2 * missed > fits:
        parts.append(f"{missed / fits:.0%} of its fits missed convergence")
    elif findings["unusable"] and not all(c.converged for c in comparisons):
        parts.append("a case needs at least half of the fits to converge in each of its cells")
    return "; ".join(parts)


def _judge_case(claim: Claim, options: list[Comparison], comparisons: int) -> dict[str, Any]:
    def margin(option: Comparison) -> float:
        """An error over datasets says nothing of a sampler's own, so untrusted cells get no interval."""
        error = option.error if option.converged else math.nan
        return error * standard_errors(option.degrees_of_freedom, comparisons)

    def surest_effect(option: Comparison) -> tuple[float, float]:
        bound = claim.sign * option.value - margin(option)
        return -math.inf if math.isnan(bound) else bound, claim.sign * option.value

    usable = [option for option in options if option.usable]
    chosen = max(usable or options, key=surest_effect)
    shown = claim.sign * chosen.value > margin(chosen)
    if not usable:
        finding = "unusable"
    elif claim.denies:
        finding = "against" if shown else "for"
    elif shown:
        finding = "for"
    else:
        finding = "against" if all(claim.sign * o.value < -margin(o) for o in usable) else "open"
    support = claim.sign * chosen.value / margin(chosen) if margin(chosen) > 0 else 0
    return {
        "claim": claim.name,
        "case": chosen.case,
        "width": chosen.width,
        "value": chosen.value,
        "low": chosen.value - margin(chosen),
        "high": chosen.value + margin(chosen),
        "finding": finding,
        "fits": chosen.fits,
        "unconverged": chosen.missed,
        "support": -support if claim.denies else support,
    }
