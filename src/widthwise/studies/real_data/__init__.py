"""Does a finite network win on real tables? (The paper's Figure 9.)"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from widthwise.cells.cell import Cell
from widthwise.cells.design import Design
from widthwise.cells.factors import DEPTH, PRIOR
from widthwise.cells.identity import SPLITS_VERSION
from widthwise.cells.sources import TableSource
from widthwise.data.benchmarks import BENCHMARKS, TableFacts
from widthwise.data.selection import MOST_ROWS_TO_SELECT
from widthwise.errors import WidthwiseError
from widthwise.models.likelihoods import GaussianNoise
from widthwise.models.model import INFER, ROBUST_NOISE, TABLE_NOISE
from widthwise.samplers.registry import SAMPLERS
from widthwise.samplers.sampler import Check
from widthwise.studies.outputs import Claim, Figure, Table, one_per
from widthwise.studies.real_data.own_tables import own_tables
from widthwise.studies.real_data.section import RealDataSection
from widthwise.studies.shared.declaring import BEST_GAP
from widthwise.studies.study import Study


class RealData(Study):
    name = "real_data"
    section = RealDataSection.model_construct()
    can_infer = True
    follows = (DEPTH.key, PRIOR.key)
    tables = (
        Table(
            "real_data",
            f"{__name__}.table:verdicts",
            "The verdict on each real table and width: its test scores, those of each rung and of the Matérn "
            "GP, and its gap in NLL to the best rung.",
        ),
    )
    figures = (
        Figure(
            "real_data",
            "width_curves",
            f"{__name__}.figure:draw",
            "Test NLL and MSE against width on real tables, in the target's units and averaged over "
            "splits. The dashed line is the NNGP, and the dotted one the best rung of the ladder of NNGPs. "
            "The key says how the priors were set. Bands are "
            "one standard error of the paired difference, widened because splits share rows. "
            "An empty marker, off the line, is not trusted: its scores may not be the posterior's.",
            one_per("depth"),
        ),
    )
    claims = (
        Claim(
            "wins_on_real_data",
            "A finite network wins on real data",
            BEST_GAP,
            sign=-1,
            compare=f"{__name__}.claims:wins_on_real_data",
            fits_of=("real_data",),
            number=10,
        ),
    )

    def resolved(self, section: RealDataSection) -> RealDataSection:
        tables = own_tables(section)
        facts = {name: TableFacts.of(columns.values) for name, columns in tables.items()}
        notes = [f"table {name}: {note}" for name, columns in tables.items() for note in columns.notes]
        return section.model_copy(update={"facts": facts, "notes": notes})

    def notes(self, config: Design) -> list[str]:
        notes = list(config.real_data.notes)
        if skipped := _skipped_widths(config):
            notes.append(
                f"{self.name} skips the main sweep's widths up to {max(skipped)}, since every sampler that "
                f"can infer a prior may miss modes there. Widths in `{self.name}.widths` are always fitted."
            )
        return notes

    def design(self, config: Design) -> Design:
        own, skipped = super().design(config), _skipped_widths(config)
        return own.model_copy(update={"widths": [width for width in own.widths if width not in skipped]})

    def sources(self, design: Design) -> list[TableSource]:
        real = design.real_data
        facts = {name: benchmark.facts for name, benchmark in BENCHMARKS.items()} | real.facts
        rules = {
            "select_by": real.select_by,
            "input_scaling": real.input_scaling,
            "standard": real.standard_splits,
        }
        shared: dict[str, Any] = rules | {
            "activation": "",
            "depth": 1,
            "seed": design.seed,
            "method_version": SPLITS_VERSION,
        }
        return [TableSource(name, **facts[name]._asdict(), **shared) for name in real.by_name]

    def variants(self, design: Design, model: Cell) -> Iterator[Cell]:
        """A split holds the prior that one NNGP selects on it, so each network has its own splits.

        Where the models infer their own priors, they all share one set.
        """
        if design.real_data.select_by == INFER:
            # Fits under `gaussian` keep the usual floor on the noise, since it is part of their names.
            own = (
                replace(model, likelihood=GaussianNoise(TABLE_NOISE))
                if model.infers
                else model.inferring_all()
            )
            is_robust = model.source.generator in design.real_data.student_noise
            yield replace(own, likelihood=ROBUST_NOISE) if is_robust else own
            return
        if model.source.train_rows > MOST_ROWS_TO_SELECT:
            raise WidthwiseError(
                f"config: real_data.select_by is {design.real_data.select_by}, which takes up to "
                f"{MOST_ROWS_TO_SELECT:,} training rows, and {model.source.generator} has more; "
                "set it to infer"
            )
        if model.infers:
            raise WidthwiseError(
                f"config: real_data.select_by is {design.real_data.select_by}, which selects the gaussian "
                "prior's variances; set it to infer, or real_data.priors to [gaussian]"
            )
        network = model.network
        limit: dict[str, Any] = {
            "activation": network.activation,
            "depth": network.depth,
            "plugin": network.plugin,
        }
        yield replace(model, source=replace(model.source, **limit))

    def checks(self, design: Design) -> dict[str, Check]:
        return {}  # tables have too many rows for them

    def finished(self, design: Design, cell: Cell) -> Cell:
        real, minutes = design.real_data, design.real_data.minutes_a_fit
        cell = replace(cell, study=self.name, datasets=real.splits_of.get(cell.source.generator, real.splits))
        if minutes is None:
            return cell
        settings, width = cell.method.within(60 * minutes, cell.settings, cell.workload), cell.network.width
        if settings is None:
            raise WidthwiseError(
                f"config: real_data.minutes_a_fit is {minutes:g}, too short even to warm up at width "
                f"{width} on the {cell.source.train_rows:,} training rows of {cell.source.generator}; "
                "raise it, or leave that width out"
            )
        keep = cell.method.kept_per_chain(settings, design.draws_to_keep(width))
        return replace(cell, settings=settings, keep=keep)


def _skipped_widths(config: Design) -> list[int]:
    """Returns the main sweep's widths whose fits could never be trusted, unless that would leave none."""
    if config.real_data.widths or config.real_data.select_by != INFER:
        return []
    able = [sampler for sampler in SAMPLERS.values() if sampler.can_infer]
    doubtful = [width for width in config.widths if all(sampler.doubt(width) for sampler in able)]
    return doubtful if len(doubtful) < len(config.widths) else []
