"""Merging stored summaries into the studies' tables. It holds one cell's histograms at a time."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from widthwise.analysis import spectra
from widthwise.analysis.likelihood import Likelihoods
from widthwise.analysis.spectra import Spectrum
from widthwise.store.files import DamagedFile, read_json
from widthwise.store.layout import Store
from widthwise.store.summaries import Arrays, SummaryFile
from widthwise.sweep.cells import Cell, expand_sources
from widthwise.sweep.schema import Science
from widthwise.sweep.sources import Source
from widthwise.sweep.summaries import Summary


class Summaries:
    def __init__(self, store: Store, config: Science, summaries: list[Summary]) -> None:
        self._store, self._config = store, config
        self._by_kind = defaultdict(list)
        for summary in summaries:
            self._by_kind[summary.kind].append(summary)
        self.links: dict[str, dict[str, str]] = {}  # to each file that was read

    def _read(self, summary: Summary) -> Arrays:
        with SummaryFile(summary.path(self._store)) as stored:
            if (
                summary.block
                and stored.inputs[0]["sha256"]
                != read_json(summary.block.paths(self._store).receipt)[0]["sha256"]
            ):
                raise DamagedFile(stored.path, "out of date: its block has been sampled again")
            path = self._store.relative(stored.path)
            self.links[path] = {"path": path, "sha256": stored.sha256}
            return stored.arrays(summary.settings)

    def likelihoods(self) -> Iterator[Likelihoods]:
        for summary in self._by_kind["data_likelihood"]:
            for source, ldl in zip(summary.settings["sources"], self._read(summary)["ldl"], strict=True):
                yield Likelihoods.of(
                    {"study": summary.study} | Source(**source).columns | _prior_columns(summary), ldl
                )

    def spectra(self) -> Iterator[Spectrum]:
        yield from self._prior_spectra()
        by_cell: dict[tuple[str, Cell], list[Summary]] = defaultdict(list)
        for summary in self._by_kind["posterior_spectrum"]:
            assert summary.block
            by_cell[summary.study, summary.block.cell].append(summary)
        for (_, cell), parts in by_cell.items():
            total = self._read(parts[0])
            for part in parts[1:]:
                total = {name: total[name] + array for name, array in self._read(part).items()}
            if total["fits"][0]:
                yield Spectrum(
                    cell.columns | {"matched": cell.matched},
                    spectra.pooled(total["counts"]),
                    spectra.pooled(total["nngp_counts"]),
                    spectra.of_generator(cell.columns, self._config.data.grid_points),
                    *total["fits"].tolist(),
                )

    def _prior_spectra(self) -> Iterator[Spectrum]:
        """Once beside each of the study's generators, though a prior does not depend on them."""
        found = [
            (_prior_columns(s), spectra.pooled(self._read(s)["counts"]))
            for s in self._by_kind["prior_spectrum"]
        ]
        limits = {tuple(columns.values()): pooled for columns, pooled in found}
        for source in expand_sources(self._config.for_study("spectra")) if found else ():
            named = {"study": "spectra", **source.columns, "depth": 1, "threshold": 0.0}
            generator = spectra.of_generator(named, source.grid_points)
            for columns, pooled in found:
                if columns["width"] < math.inf:
                    nngp = limits[tuple((columns | {"width": math.inf}).values())]
                    yield Spectrum(named | columns, pooled, nngp, generator)

    def function_draws(self) -> pd.DataFrame:
        frames = []
        for summary in self._by_kind["function_draws"]:
            assert summary.block
            arrays = self._read(summary)
            named = summary.block.cell.columns | {"dataset": 0, "converged": bool(arrays["converged"])}
            for series in ("prior", "posterior", "truth", "data"):
                x = arrays["x_train" if series == "data" else "x_grid"]
                frames += [
                    pd.DataFrame(named | {"series": series, "draw": draw, "x": x, "y": y})
                    for draw, y in enumerate(arrays[series])
                ]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=["study"])

    def layers(self) -> pd.DataFrame:
        frames = []
        for summary in self._by_kind["layers"]:
            arrays, (x1, x2) = self._read(summary), summary.settings["inputs"]
            for layer, samples, kernel, (distance, error) in zip(
                *(arrays[name] for name in ("layers", "samples", "kernels", "distances")), strict=True
            ):
                numbers = {"layer": layer, "x1": x1, "x2": x2, "distance": distance, "distance_se": error}
                numbers |= {"k11": kernel[0, 0], "k12": kernel[0, 1], "k22": kernel[1, 1]}
                numbers |= {"z1": samples[:, 0], "z2": samples[:, 1]}
                frames.append(pd.DataFrame({"study": summary.study} | _prior_columns(summary) | numbers))
        return pd.concat(frames, ignore_index=True)


def _prior_columns(summary: Summary) -> dict[str, Any]:
    settings = summary.settings
    variances = {name: settings["prior"][name] for name in ("weight_variance", "bias_variance")}
    return {"activation": settings["activation"], **variances, "width": settings["width"] or math.inf}
