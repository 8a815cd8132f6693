"""A Bayesian network of one width, whose posterior is sampled."""

import hashlib
from dataclasses import replace
from typing import Any

from widthwise.cells import identity
from widthwise.cells.cell import Cell
from widthwise.cells.sources import TableSource
from widthwise.data.splits import probes_among
from widthwise.errors import WidthwiseError, check_whole
from widthwise.fitting.fitted import Training
from widthwise.fitting.of_networks import OfNetwork, of_network
from widthwise.hashing import seed_for
from widthwise.models.network import MAX_DEPTH, MAX_WEIGHTS
from widthwise.plugins.loading import check_under
from widthwise.remedies import Setting
from widthwise.samplers.interface import Fit, Problem
from widthwise.samplers.registry import PAPERS, best_for
from widthwise.samplers.sampler import Sampler, Workload
from widthwise.tables.methods.method import Method, Occasion
from widthwise.tables.options import Options
from widthwise.tables.rows import Rows
from widthwise.tables.sampling import TableFit

_MANY_INPUTS = 100  # With more, longer runs of the folds take tens of minutes, so the user must ask for them.


class FiniteNetwork(Method):
    kind = "network"
    width: int

    def __init__(self, options: Options, width: int, sampler: Sampler[Any]) -> None:
        super().__init__(options)
        self.width, self.sampler = width, sampler
        if reason := sampler.doubt(width):
            self.doubt = f"it is so narrow that {reason}"

    @property
    def name(self) -> str:
        return f"width {self.width}{self.of_depth}"

    def why_not(self, rows: Rows) -> str | None:
        size = rows.model(self.options, self.width).network.size
        if size > MAX_WEIGHTS:
            return (
                f"it has {size:,} weights, over the limit of {MAX_WEIGHTS:,}; choose a smaller width or depth"
            )
        return None

    def to_sample(self, training: Training, occasion: Occasion) -> TableFit:
        (x, y, _, shared), options, sampler = training, self.options, self.sampler
        network = replace(shared.network, width=self.width)
        probes = probes_among(occasion.held_out, occasion.seed)
        source = TableSource(
            generator="table",
            sha256=hashlib.sha256(x.tobytes() + y.tobytes() + probes.tobytes()).hexdigest(),
            rows=len(x),
            inputs=network.inputs,
            activation=network.activation,
            depth=network.depth,
            select_by=options.select_by or "nll",  # the data and the prior already tell the fits apart
            input_scaling=options.input_scaling,
            seed=occasion.seed,
            method_version=identity.SPLITS_VERSION,
        )
        settings, keep = sampler.for_table(Workload(network, len(x)), options.flags)
        if occasion.effort is not None:
            may_go_on = network.inputs <= _MANY_INPUTS or options.flags
            settings, keep = sampler.for_score(settings, keep, 3**occasion.effort if may_go_on else 1)
        parts = shared.prior, shared.likelihood
        cell = Cell(source, network, *parts, sampler.name, settings, keep, sampler.method_version)
        seed = identity.comparison_seed(occasion.seed, network)
        if occasion.fold is None:
            return TableFit(cell, Problem(cell.model, x, y, probes, seed), self.name)
        # Each fold has chains of its own, so that the folds' sampling errors are independent.
        problem = Problem(cell.model, x, y, probes, seed_for("fold", seed, occasion.fold))
        return TableFit(cell, problem, f"{self.name}, fold {occasion.fold + 1}", "folds")

    def fit(self, training: Training, sampled: tuple[Problem, Fit] | None) -> OfNetwork:
        assert sampled
        return of_network(*sampled)


def networks_for(rows: Rows, options: Options) -> list[FiniteNetwork]:
    """Returns a network of each width, all with the one sampler that the options choose for every depth."""
    check_whole("depth", options.depth, 1, MAX_DEPTH)
    count, selected = len(rows.values), dict.fromkeys(options.to_select, 1.0)
    depths = [options.at_depth(depth) for depth in options.depths] or [options]
    models = [rows.model(own, width).at(**selected) for own in depths for width in options.widths]
    best = best_for(models, count, options.device == "gpu")
    # With the paper's grid goes the paper's sampler, so that its whole procedure can be repeated.
    sampler = options.named_sampler or (PAPERS if options.to_select else best)
    for model in models:  # a sampler that cannot infer is given tuned values
        if reason := sampler.why_not(model if sampler.can_infer else model.with_inferred_at(1.0), count):
            flags = "".join(f", without {Setting(flag)}" for flag in options.flags)
            raise WidthwiseError(f"{reason}; use {Setting('sampler', best.name)}{flags}")
    sampler.prepare(options.device)
    check_under(sampler, options.activation)
    return [FiniteNetwork(options, width, sampler) for width in options.widths]
