"""Which width to use, by how much it beats the NNGP, and how far to trust that."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from widthwise.comparison.candidate import SETTLED, Candidate, Difference

FEW_ROWS = 20


@dataclass(frozen=True)
class Answer:
    width: float  # to use; inf for the NNGP
    tied_with: list[float]  # the widths that the choosing rows cannot tell from it
    trusted: bool
    chosen_on: str
    headline: str
    reasons: dict[str, str]  # a question, and its answer
    table: pd.DataFrame  # one row per candidate, as differences from the NNGP
    # Whether the network that the choice ranks first beats the NNGP on the test rows, and the tuned one too.
    network_wins: bool = False

    def to_json(self) -> dict[str, Any]:
        widths = {"width": f"{self.width:g}", "tied_with": [f"{width:g}" for width in self.tied_with]}
        return widths | {
            name: getattr(self, name)
            for name in ("trusted", "chosen_on", "headline", "reasons", "network_wins")
        }


def decide(candidates: list[Candidate], leave_one_out: bool, tuned: Candidate | None = None) -> Answer:
    """The NNGP comes last. Nothing about the test rows touches the choice.

    `tuned` is the NNGP with its hyperparameters tuned, where the user has set them another way.
    """
    *networks, nngp = candidates
    ranked = sorted(candidates, key=lambda candidate: candidate.choosing_nll.mean())
    best, rows = ranked[0], len(nngp.choosing_nll)
    tied = [other for other in ranked[1:] if not Difference.of(best, other, "choosing_nll").clear]
    where = f"{rows} training rows, each left out in turn" if leave_one_out else f"{rows} validation rows"
    chosen_on = "leave-one-out" if leave_one_out else "validation"
    if nngp.folds:
        where, chosen_on = (
            f"{rows} training rows, refitted without each of {nngp.folds} folds",
            "cross-validation",
        )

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

    reasons, wins = {}, False
    if networks:
        rival = next(candidate for candidate in ranked if candidate is not nngp)
        choice = Difference.of(rival, nngp, "choosing_nll")
        # One split's test rows are another's training rows, so with several splits they sway the choice.
        among = len(networks) if nngp.splits > 1 else 1
        reasons["How was it chosen?"] = (
            f"It has the lowest NLL on the {where}. There, {rival.name} minus the NNGP is {choice}. "
            + ("The test rows had no say." if nngp.splits == 1 else "Each row counts once.")
        )
        reasons["By how much?"] = _on_test_rows(rival, nngp, among)
        wins = _beats(rival, nngp, among)
        if tuned:
            reasons["And against the NNGP at its best?"] = (
                f"Your settings apply to the NNGP too. With its own hyperparameters tuned, its test NLL is "
                f"{tuned.test_nll.mean():.3f} in place of {nngp.test_nll.mean():.3f}, and {rival.name} minus "
                f"it is {Difference.of(rival, tuned, 'test_nll', among)}."
            )
            if wins and not (wins := _beats(rival, tuned, among)):
                headline += f" But {rival.name} does not beat an NNGP whose hyperparameters are tuned."
        reasons["Have the scores settled?"] = _settled(networks)
        reasons["Can the fits be trusted?"] = _trust(ranked, best)
    table = pd.DataFrame([_row(candidate, nngp, best, tied) for candidate in candidates])
    return Answer(
        best.width, [other.width for other in tied], not best.doubt, chosen_on, headline, reasons, table, wins
    )


def _listed(candidates: list[Candidate], word: str) -> str:
    *others, last = (
        candidate.name for candidate in sorted(candidates, key=lambda candidate: candidate.width)
    )
    return f"{', '.join(others)} {word} {last}" if others else last


def _beats(network: Candidate, nngp: Candidate, among: int) -> bool:
    # With few rows, losses are too skewed for Student's interval.
    return len(nngp.test_nll) >= FEW_ROWS and Difference.of(network, nngp, "test_nll", among).high < 0


def _on_test_rows(network: Candidate, nngp: Candidate, among: int) -> str:
    gap, errors = (Difference.of(network, nngp, loss, among) for loss in ("test_nll", "test_squared_error"))
    own, limit = (math.sqrt(candidate.test_squared_error.mean()) for candidate in (network, nngp))
    rows = f"{len(nngp.test_nll)} test rows" + (f" of {nngp.splits} splits" if nngp.splits > 1 else "")
    if len(nngp.test_nll) < FEW_ROWS:
        return (
            f"The {rows} are too few to say. On them, {network.name} minus the NNGP "
            f"is {gap} in NLL, and its RMSE is {own:.4g} against {limit:.4g}."
        )
    outcome = "cannot be told from" if not gap.clear else "beats" if gap.mean < 0 else "loses to"
    verdict = (
        "within the noise" if not errors.clear else "clearly better" if errors.mean < 0 else "clearly worse"
    )
    interval = "95% interval" + (f", widened for the choice among {among} widths" if among > 1 else "")
    return (
        f"On the {rows}, {network.name} {outcome} the NNGP: its NLL differs by "
        f"{gap.mean:+.3f} ({interval}: {gap.low:+.3f} to {gap.high:+.3f}). "
        f"Its RMSE is {own:.4g} against {limit:.4g}, which is {verdict}."
    )


def _settled(networks: list[Candidate]) -> str:
    errors = {network.name: network.sampling_errors.get("test_nll", 0.0) for network in networks}
    unsettled = [f"{error:.3f} at {name}" for name, error in errors.items() if not error <= SETTLED]
    if unsettled:
        found = f"Not all. The sampling error of the test NLL is {', '.join(unsettled)}, over {SETTLED}."
    else:
        found = f"Yes. The sampling error of each test NLL is at most {max(errors.values()):.3f}."
    if networks[0].splits > 1:
        found += " That is for the mean over splits."
    return f"{found} The intervals include it."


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
            0,
            "The chosen one can, but not all its rivals."
            if doubted
            else "Yes: every one converged, even at its worst probe.",
        )
    for candidate in ranked:
        if candidate.unreliable_rows:
            sentences.append(
                f"At {candidate.name}, leaving one out is unreliable for {candidate.unreliable_rows} of the "
                "rows (Pareto k above 0.7), which can flatter it in the choice."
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
        gap = Difference.of(candidate, nngp, losses)
        row |= {name: gap.mean, f"{name}_low": gap.low, f"{name}_high": gap.high}
    return row
