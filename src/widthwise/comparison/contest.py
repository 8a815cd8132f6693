"""Who takes part in a comparison: at each depth, a network of each width and a ladder of limits."""

from dataclasses import replace

from widthwise.comparison.answer import leading_network
from widthwise.fitting.fitted import in_prose
from widthwise.models.drawn_limit import TIMES_AGAINST_A_WIN
from widthwise.tables.methods.limit import Limit, WithDirections, ladder
from widthwise.tables.methods.network import networks_for
from widthwise.tables.methods.registry import baseline_named
from widthwise.tables.path import Entry, Job, Trial, best_limit
from widthwise.tables.trust import Gap


class Contest:
    """Making it refuses any model that cannot fit the rows, before any work."""

    def __init__(self, job: Job) -> None:
        rows, options = job.rows, job.options
        baselines = [baseline_named(name, options, rows) for name in options.baselines]
        # The jobs of further depths share the first one's record of what was sampled.
        further = [replace(job, options=options.at_depth(depth), robust=[]) for depth in options.depths[1:]]
        self._entries: dict[Job, list[Entry]] = {}
        for own in (job, *further):
            networks = networks_for(rows, own.options)
            self._entries[own] = own.enter(
                [*networks, *(baselines if own is job else []), Limit(own.options)]
            )[:-1]
            self.sampler = networks[0].sampler

    @property
    def entries(self) -> list[Entry]:
        return [entry for own in self._entries.values() for entry in own]

    def cross_validate(self) -> list[Entry]:
        """The ladder joins only now, since its rungs depend on the noise that the training rows call for."""
        for job, entries in self._entries.items():
            trials, inputs = job.usual_trials(), job.every_row.training.x.shape[1]
            entries += job.enter(ladder(job.options, inputs, any(job.robust)))
            job.cross_validate(entries, trials)
            _challenge_a_win(job, entries, trials)
        return self.entries

    def fit_every_row(self) -> None:
        """Only the leading network needs more than its score, unless a test file scores each on this fit."""
        leader = leading_network(self.entries)
        for job, entries in self._entries.items():
            job.fit_every_row(entries, briefly=[] if job.test else [e for e in entries if e is not leader])


def _challenge_a_win(job: Job, entries: list[Entry], trials: list[Trial]) -> None:
    """Draws the rung with directions for longer, if a network may win."""
    if not (leader := leading_network(entries)):
        return
    gap = Gap.of(leader.scored, best_limit(entries).scored)
    may_win = gap.mean < 0 if job.test else gap.wins  # with a test file, the folds do not decide
    for entry in entries:
        if may_win and isinstance(entry.method, WithDirections):
            job.progress.say(f"Drawing {in_prose(entry.method.name)} for longer, since a network is ahead.")
            entry.method.times = TIMES_AGAINST_A_WIN
            job.score([entry], trials)
