"""Which width to use, by how much it beats the NNGP, and how far to trust that."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

FEW_ROWS = 20
_FEW_EFFECTIVE_DRAWS = 50


@dataclass(frozen=True)
class Candidate:
    """A network or the NNGP. Losses are in the target's units, one a row."""

    width: float  # inf for the NNGP
    choosing_nll: np.ndarray  # on validation rows, or on training rows left out in turn
    test_nll: np.ndarray
    test_squared_error: np.ndarray
    doubt: str = ""  # why its scores may not be the posterior's
    effective_draws: np.ndarray | None = None  # behind each row that was left out

    @property
    def name(self) -> str:
        return "the NNGP" if self.width == math.inf else f"width {self.width:g}"


class Difference(NamedTuple):
    """The mean of a paired difference over rows, with its 95% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, first: np.ndarray, second: np.ndarray) -> "Difference":
        gaps, rows = first - second, len(first)
        margin = (
            float(stdtrit(rows - 1, 0.975) * gaps.std(ddof=1) / math.sqrt(rows)) if rows > 1 else math.inf
        )
        return cls(float(gaps.mean()), gaps.mean() - margin, gaps.mean() + margin)

    @property
    def clear(self) -> bool:
        return self.low > 0 or self.high < 0

    def __str__(self) -> str:
        return f"{self.mean:+.3f} ({self.low:+.3f} to {self.high:+.3f})"


@dataclass(frozen=True)
class Answer:
    width: float  # to use; inf for the NNGP
    tied_with: list[float]  # the widths that the choosing rows cannot tell from it
    trusted: bool
    chosen_on: str
    headline: str
    reasons: dict[str, str]  # a question, and its answer
    table: pd.DataFrame  # a row a candidate, as differences from the NNGP

    def to_json(self) -> dict[str, Any]:
        widths = {"width": f"{self.width:g}", "tied_with": [f"{width:g}" for width in self.tied_with]}
        return widths | {
            name: getattr(self, name) for name in ("trusted", "chosen_on", "headline", "reasons")
        }


def decide(candidates: list[Candidate], leave_one_out: bool, tuned: Candidate | None = None) -> Answer:
    """The NNGP comes last. Nothing about the test rows touches the choice.

    `tuned` is the NNGP under the prior that it would select, where the user has set another.
    """
    *networks, nngp = candidates
    ranked = sorted(candidates, key=lambda candidate: candidate.choosing_nll.mean())
    best, rows = ranked[0], len(nngp.choosing_nll)
    tied = [other for other in ranked[1:] if not Difference.of(best.choosing_nll, other.choosing_nll).clear]
    where = f"{rows} training rows, each left out in turn" if leave_one_out else f"{rows} validation rows"

    headline = f"Use {best.name}"
    if not networks:
        headline += ", since every network's fit failed"
    elif len(tied) == len(networks):
        headline = (
            f"These data cannot tell {_listed(candidates, 'and')} apart. By a small margin, use {best.name}"
        )
    elif tied:
        headline += f", though these data cannot tell it from {_listed(tied, 'or')}"
    headline += "."
    if doubted := [network for network in networks if network.doubt]:
        fits = "fits" if len(doubted) > 1 else "fit"
        headline += f" Treat that as provisional: the {fits} at {_listed(doubted, 'and')} may be wrong."
    if best.doubt and (sound := [other for other in tied if not other.doubt]):
        headline += f" The safer choice is {sound[0].name}."

    reasons = {}
    if networks:
        rival = next(candidate for candidate in ranked if candidate is not nngp)
        choice = Difference.of(rival.choosing_nll, nngp.choosing_nll)
        reasons["How was it chosen?"] = (
            f"It has the lowest NLL on the {where}. There, {rival.name} minus the NNGP is {choice}. "
            "The test rows had no say."
        )
        reasons["By how much?"] = _on_test_rows(rival, nngp)
        if tuned:
            reasons["And against the NNGP at its best?"] = (
                f"Your settings apply to the NNGP too. Left to select its own, its test NLL is "
                f"{tuned.test_nll.mean():.3f} in place of {nngp.test_nll.mean():.3f}, and {rival.name} minus "
                f"it is {Difference.of(rival.test_nll, tuned.test_nll)}."
            )
        reasons["Can the fits be trusted?"] = _trust(ranked, best)
    table = pd.DataFrame([_row(candidate, nngp, best, tied) for candidate in candidates])
    chosen_on = "leave-one-out" if leave_one_out else "validation"
    return Answer(
        best.width, [other.width for other in tied], not best.doubt, chosen_on, headline, reasons, table
    )


def _listed(candidates: list[Candidate], word: str) -> str:
    *others, last = (
        candidate.name for candidate in sorted(candidates, key=lambda candidate: candidate.width)
    )
    return f"{', '.join(others)} {word} {last}" if others else last


def _on_test_rows(network: Candidate, nngp: Candidate) -> str:
    gap = Difference.of(network.test_nll, nngp.test_nll)
    outcome = "cannot be told from" if not gap.clear else "beats" if gap.mean < 0 else "loses to"
    own, limit = (math.sqrt(candidate.test_squared_error.mean()) for candidate in (network, nngp))
    errors_differ = Difference.of(network.test_squared_error, nngp.test_squared_error).clear
    if len(nngp.test_nll) < FEW_ROWS:  # losses are too skewed for Student's interval there
        return (
            f"The {len(nngp.test_nll)} test rows are too few to say. On them, {network.name} minus the NNGP "
            f"is {gap} in NLL, and its RMSE is {own:.4g} against {limit:.4g}."
        )
    return (
        f"On the {len(nngp.test_nll)} test rows, {network.name} {outcome} the NNGP: its NLL differs by "
        f"{gap.mean:+.3f} (95% interval: {gap.low:+.3f} to {gap.high:+.3f}). "
        f"Its RMSE is {own:.4g} against {limit:.4g}, which is "
        f"{'a clear difference' if errors_differ else 'within the noise'}."
    )


def _trust(ranked: list[Candidate], best: Candidate) -> str:
    doubted = sorted(
        (candidate for candidate in ranked if candidate.doubt), key=lambda candidate: candidate.width
    )
    sentences = [f"{candidate.name.capitalize()} {candidate.doubt}." for candidate in doubted]
    if best.doubt:
        sound = next(candidate for candidate in ranked if not candidate.doubt)
        sentences = ["Not the chosen one.", *sentences]
        sentences.append(
            "Those scores are of the draws that were made; the true posterior's may be better or worse. "
            f"The best of the models that can be trusted is {sound.name}."
        )
    else:
        sentences.insert(
            0, "The chosen one can, but not all its rivals." if doubted else "Yes: every one converged."
        )
    for candidate in ranked:
        if candidate.effective_draws is not None and (
            few := (candidate.effective_draws < _FEW_EFFECTIVE_DRAWS).sum()
        ):
            sentences.append(
                f"At {candidate.name}, leaving out {few} of the rows rests on under {_FEW_EFFECTIVE_DRAWS} "
                "effective draws, which flatters it in the choice."
            )
    return " ".join(sentences)


def _row(candidate: Candidate, nngp: Candidate, best: Candidate, tied: list[Candidate]) -> dict[str, Any]:
    row: dict[str, Any] = {
        "width": candidate.width,
        "recommended": candidate is best,
        "tied_with_recommended": any(candidate is other for other in tied),
        "trusted": not candidate.doubt,
        "choosing_nll": candidate.choosing_nll.mean(),
    }
    for name, losses in [
        ("choosing_delta_nll", "choosing_nll"),
        ("delta_nll", "test_nll"),
        ("delta_mse", "test_squared_error"),
    ]:
        gap = Difference.of(getattr(candidate, losses), getattr(nngp, losses))
        row |= {name: gap.mean, f"{name}_low": gap.low, f"{name}_high": gap.high}
    return row
