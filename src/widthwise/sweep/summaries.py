"""The summaries that a config's studies need: small files of histograms or draws, which tables then merge.

Each is named by a hash of its settings and its code, so a stored one is never made twice.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from widthwise.hashing import digest
from widthwise.models.network import Prior
from widthwise.store.layout import Store
from widthwise.sweep.blocks import Block, blocks_by_study
from widthwise.sweep.cells import expand_sources, variance_pairs
from widthwise.sweep.schema import Science
from widthwise.sweep.versions import summary_version


@dataclass(frozen=True)
class Summary:
    kind: str  # a module of widthwise.summaries
    settings: dict[str, Any]
    study: str
    block: Block | None = None  # whose posteriors it reads

    @cached_property
    def place(self) -> tuple[str, str]:
        """Its folder and its name."""
        unique = digest([self.settings, summary_version(self.kind)])[:12]
        if self.block:
            return self.block.cell.name, f"{self.block.span}.{self.kind}.{unique}"
        return self.kind, f"{self.settings['activation']}_w{self.settings['width'] or 'inf'}.{unique}"

    def path(self, store: Store) -> Path:
        return store.summary(*self.place)


def plan_summaries(config: Science, blocks: list[Block]) -> list[Summary]:
    """Of priors, and of the posteriors in `blocks`. Two studies may list the same file."""
    return [*_of_priors(config), *_of_posteriors(config, blocks)]


def _of_priors(config: Science) -> Iterator[Summary]:
    kinds = {"data_likelihood": "data_likelihood", "spectra": "prior_spectrum", "gp_correspondence": "layers"}
    for study in filter(config.studies.__contains__, kinds):
        own = config.for_study(study)
        shared: dict[str, Any] = {"seed": config.seed, "draws": getattr(config, study).draws}
        # A width of None is the NNGP.
        widths: list[int | None] = [*sorted(own.widths), None]
        if study == "data_likelihood":
            shared["sources"] = [source.to_json() for source in expand_sources(own)]
        elif study == "spectra":
            shared["grid_points"] = config.data.grid_points
        else:
            shared["inputs"] = config.gp_correspondence.inputs
            widths.pop()
        for activation, variances, width in product(
            own.activations, variance_pairs(own, own.weight_variances), widths
        ):
            prior = Prior(*variances, config.data.noise_sd)._asdict()
            yield Summary(
                kinds[study], shared | {"activation": activation, "prior": prior, "width": width}, study
            )


def _of_posteriors(config: Science, blocks: list[Block]) -> Iterator[Summary]:
    widths = sorted(config.for_study("filtered_networks").widths)
    drawn_width = widths[len(widths) // 2]
    for block in blocks_by_study(config, blocks):
        cell = block.cell
        # Where both samplers ran, NUTS is the one that may have missed a mode.
        if cell.sampler == "nuts" and config.for_study(cell.study).has_collapsed(cell.network):
            continue
        settings = {"cell": cell.to_json(), "span": str(block.span), "datasets": list(block.datasets)}
        if cell.study in ("spectra", "filtered_data"):
            yield Summary("posterior_spectrum", settings, cell.study, block)
        elif cell.study == "filtered_networks" and cell.network.width == drawn_width and 0 in block.datasets:
            yield Summary("function_draws", settings | {"datasets": [0]}, cell.study, block)
