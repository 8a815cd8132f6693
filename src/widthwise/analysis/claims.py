"""The paper's ten claims, each as comparisons that `verdicts` then judges."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from widthwise.analysis.curves import most_trusted
from widthwise.analysis.jackknife import Jackknife, combine
from widthwise.analysis.likelihood import Likelihoods
from widthwise.analysis.spectra import Spectrum, over_octaves
from widthwise.analysis.verdicts import MIN_DATASETS, MIN_SPLITS, Claim, Comparison, judge
from widthwise.models.spectral import LowPass
from widthwise.samplers.settings import NARROW_WIDTH

_SOURCE = ["generator", "generator_param", "generator_bias_variance"]
_PRIOR = ["activation", "weight_variance", "bias_variance"]
_SCORES = {"delta_nll": "NLL", "delta_mse": "MSE"}
_MODERATE_WIDTH = 10  # from here up, a network has units enough to fit the data at all
_FLOOR = 1e-10  # of a coefficient, below which histograms see nothing


@dataclass(frozen=True)
class Evidence:
    fits: pd.DataFrame
    mismatch: pd.DataFrame
    likelihoods: list[Likelihoods]
    spectra: list[Spectrum]

    def fits_of(self, study: str) -> pd.DataFrame:
        """With one hidden layer, and not by NUTS where it is known to be wrong."""
        fits = most_trusted(self.fits[(self.fits["study"] == study) & (self.fits["depth"] == 1)])
        return fits[(fits["sampler"] != "nuts") | (fits["width"] > NARROW_WIDTH)]

    def posterior_spectra(self, study: str) -> list[Spectrum]:
        return [
            spectrum
            for spectrum in self.spectra
            if spectrum.fits and spectrum.columns["study"] == study
            if spectrum.columns["sampler"] != "nuts" or spectrum.columns["width"] > NARROW_WIDTH
        ]


def _name(row: Any, *more: str, source: bool = True) -> str:
    def numbers(first: float | None, second: float | None) -> str:
        values = dict.fromkeys(value for value in (first, second) if not pd.isna(value))
        return f" {'/'.join(f'{value:.12g}' for value in values)}".rstrip()

    data = [row["generator"] + numbers(row["generator_param"], row["generator_bias_variance"])] * source
    return ", ".join(
        [*data, row["activation"] + numbers(row["weight_variance"], row["bias_variance"]), *more]
    )


def _groups(rows: pd.DataFrame, keys: list[str]) -> Iterator[pd.DataFrame]:
    return (group for _, group in rows.groupby(keys, dropna=False, sort=False))


def _by_width(rows: pd.DataFrame, score: str) -> pd.DataFrame:
    return rows.pivot(index="dataset", columns="width", values=score)


def _mean(case: str, values: pd.Series, behind: pd.DataFrame, width: int | None = None) -> Comparison:
    """Of paired values, one a dataset; `behind` are the fits that they come from."""
    count, missed = int(values.count()), int((~behind["converged"].astype(bool)).sum())
    return Comparison(
        case, values.mean(), values.sem(), count - 1, count >= MIN_DATASETS, len(behind), missed, width
    )


def _jackknifed(case: str, estimate: Jackknife, *behind: Spectrum, width: int | None = None) -> Comparison:
    return Comparison(
        case,
        float(estimate.value),
        float(estimate.error),
        len(estimate.replicates) - 1,
        all(spectrum.fits >= MIN_DATASETS for spectrum in behind),
        sum(spectrum.fits for spectrum in behind),
        sum(spectrum.unconverged for spectrum in behind),
        width,
    )


def _gaps(fits: pd.DataFrame) -> Iterator[Comparison]:
    for rows in _groups(fits, [*_SOURCE, *_PRIOR, "width"]):
        for score, label in _SCORES.items():
            yield _mean(_name(rows.iloc[0], label), rows[score], rows, int(rows["width"].iloc[0]))


def _wins_under_mismatch(evidence: Evidence) -> Iterator[Comparison]:
    return _gaps(evidence.fits_of("widths").query("not matched"))


def _wins_without(evidence: Evidence) -> Iterator[Comparison]:
    return _gaps(evidence.fits_of("widths").query("matched"))


def _gap_closes(evidence: Evidence) -> Iterator[Comparison]:
    wide = evidence.fits_of("wide")
    for rows in _groups(
        (wide if len(wide) else evidence.fits_of("widths")).query("not matched"), _SOURCE + _PRIOR
    ):
        for score, label in _SCORES.items():
            table = _by_width(rows, score)
            widest, means = table.columns.max(), table.mean()
            # Signed so that the difference's mean is |gap at the widest| - |gap where the network wins|.
            for width in means.index[(means < 0) & (means.index < widest)]:
                change = np.sign(means[widest]) * table[widest] + table[width]
                behind = rows[rows["width"].isin([width, widest])]
                yield _mean(_name(rows.iloc[0], label), change, behind, int(width))


def _gap_grows(evidence: Evidence) -> Iterator[Comparison]:
    divergences = evidence.mismatch.query("depth == 1").drop_duplicates(_SOURCE + _PRIOR)
    fits = evidence.fits_of("widths").query("width >= @_MODERATE_WIDTH")
    for rows in _groups(fits.merge(divergences[[*_SOURCE, *_PRIOR, "divergence"]]), _PRIOR):
        sources = list(_groups(rows, _SOURCE))
        if len(sources) < 3:
            continue
        x = np.log10([1 + source["divergence"].iloc[0] for source in sources])
        weights = (x - x.mean()) / np.sum((x - x.mean()) ** 2)  # of least squares' slope
        for score, label in _SCORES.items():
            gaps = [
                _mean("", _by_width(source, score).mean(axis=1, skipna=False), source) for source in sources
            ]
            yield Comparison(
                _name(rows.iloc[0], label, source=False),
                float(weights @ [gap.value for gap in gaps]),
                float(np.linalg.norm(weights * [gap.error for gap in gaps])),
                min(gap.degrees_of_freedom for gap in gaps),
                all(gap.enough for gap in gaps),
                len(rows),
                sum(gap.missed for gap in gaps),
            )


def _diverse_datasets(evidence: Evidence) -> Iterator[Comparison]:
    by_case: dict[str, list[Likelihoods]] = {}
    for found in sorted(evidence.likelihoods, key=lambda found: found.columns["width"]):
        by_case.setdefault(_name(found.columns), []).append(found)
    for case, (narrowest, *_, nngp) in by_case.items():
        ratio = combine(lambda own, limit: np.log10(own[1] / limit[1]), narrowest.moments, nngp.moments)
        yield _jackknifed(case, ratio, width=narrowest.columns["width"])


def _log(sizes: np.ndarray) -> np.ndarray:
    return np.log10(np.maximum(sizes, _FLOOR))


def _heavier_tails(evidence: Evidence) -> Iterator[Comparison]:
    priors = sorted((s for s in evidence.spectra if not s.fits), key=lambda s: -s.columns["width"])
    for case, narrowest in {_name(s.columns, source=False): s for s in priors}.items():
        ratio = combine(
            lambda own, limit: over_octaves(_log(own[-1]) - _log(limit[-1])),
            narrowest.network,
            narrowest.nngp,
        )
        yield _jackknifed(case, ratio, width=narrowest.columns["width"])


def _nearer_the_generator(evidence: Evidence) -> Iterator[Comparison]:
    for spectrum in evidence.posterior_spectra("spectra"):
        if spectrum.columns["matched"]:
            continue

        def gain(own: np.ndarray, limit: np.ndarray, truth: np.ndarray = spectrum.generator) -> float:
            return over_octaves(np.abs(_log(own) - _log(truth)) - np.abs(_log(limit) - _log(truth)))

        estimate = combine(gain, spectrum.network, spectrum.nngp)
        yield _jackknifed(_name(spectrum.columns), estimate, spectrum, width=spectrum.columns["width"])


def _filtering_hurts(evidence: Evidence) -> Iterator[Comparison]:
    for rows in _groups(evidence.fits_of("filtered_networks"), _SOURCE + _PRIOR):
        control = rows[rows["threshold"] == 0]
        for filtered in _groups(rows[rows["threshold"] > 0], ["threshold"]):
            change = (_by_width(filtered, "mse") - _by_width(control, "mse")).mean(axis=1, skipna=False)
            case = _name(rows.iloc[0], f"t = {filtered['threshold'].iloc[0]:g}")
            yield _mean(case, change, pd.concat([filtered, control]))


def _adapts_to_filtered_data(evidence: Evidence) -> Iterator[Comparison]:
    spectra = evidence.posterior_spectra("filtered_data")
    controls = {(_name(s.columns), s.columns["width"]): s for s in spectra if not s.columns["threshold"]}
    for spectrum in spectra:
        threshold, width = spectrum.columns["threshold"], spectrum.columns["width"]
        points = spectrum.generator.shape[1]
        control, cut = controls.get((_name(spectrum.columns), width)), LowPass(threshold, points).kept
        if control is None or cut == points:
            continue

        def extra_drop(*parts: np.ndarray, cut: int = cut) -> float:
            own, own_control, limit, limit_control = (_log(part[0]) for part in parts)
            return over_octaves(own - own_control - (limit - limit_control), cut)

        estimate = combine(extra_drop, spectrum.network, control.network, spectrum.nngp, control.nngp)
        yield _jackknifed(
            _name(spectrum.columns, f"t = {threshold:g}"), estimate, spectrum, control, width=width
        )


def _wins_on_real_data(evidence: Evidence) -> Iterator[Comparison]:
    for gap in _gaps(evidence.fits_of("real_data")):
        # Splits share rows, so Nadeau and Bengio's correction adds the ratio of test to training rows.
        splits = gap.degrees_of_freedom + 1
        yield replace(gap, error=gap.error * math.sqrt(1 + splits / 8), enough=splits >= MIN_SPLITS)


_BEST_GAP = "network minus NNGP in test score, at the best width"
CLAIMS: dict[Claim, Callable[[Evidence], Iterator[Comparison]]] = {
    Claim("wins_under_mismatch", "A finite network wins under mismatch", _BEST_GAP, -1): _wins_under_mismatch,
    Claim("never_wins_matched", "It never wins without mismatch", _BEST_GAP, -1, denies=True): _wins_without,
    Claim(
        "gap_closes",
        "The gap closes with width",
        "size of the gap at the widest width minus that at the best",
        -1,
    ): _gap_closes,
    Claim(
        "gap_grows",
        "The gap grows with mismatch",
        "slope of the gap, averaged over widths from 10, on log10(1 + KL divergence)",
        -1,
    ): _gap_grows,
    Claim(
        "diverse_datasets",
        "Narrow priors give more diverse datasets",
        "log10 of the sd of LDL, narrowest width over NNGP",
        1,
    ): _diverse_datasets,
    Claim(
        "heavier_tails",
        "Their prior spectra have heavier tails",
        "log10 of the 99th percentile of coefficients, narrowest width over NNGP",
        1,
    ): _heavier_tails,
    Claim(
        "nearer_generator",
        "Their posterior spectra are nearer the generator's",
        "log10 distance of the percentiles from the generator's, best width minus NNGP",
        -1,
    ): _nearer_the_generator,
    Claim(
        "filtering_hurts",
        "Filtering the network hurts",
        "MSE with the filter minus without, averaged over widths",
        1,
    ): _filtering_hurts,
    Claim(
        "adapts_to_filtered_data",
        "Finite networks adapt to filtered data",
        "log10 change from the control in the removed frequencies' median, best width minus NNGP",
        -1,
    ): _adapts_to_filtered_data,
    Claim("wins_on_real_data", "A finite network wins on real data", _BEST_GAP, -1): _wins_on_real_data,
}
_CASE_COLUMNS = ["claim", "case", "width", "value", "low", "high", "finding", "fits", "unconverged"]


_FITS_OF = {
    "wins_under_mismatch": ["widths"],
    "never_wins_matched": ["widths"],
    "gap_closes": ["wide", "widths"],
    "gap_grows": ["widths"],
    "nearer_generator": ["spectra"],
    "filtering_hurts": ["filtered_networks"],
    "adapts_to_filtered_data": ["filtered_data"],
    "wins_on_real_data": ["real_data"],
}


def claim_tables(evidence: Evidence, planned: Mapping[str, int] | None = None) -> dict[str, pd.DataFrame]:
    """`planned` counts each study's fits, so that a verdict on some of them can say so."""
    rows, cases = zip(
        *(judge(claim, list(compare(evidence))) for claim, compare in CLAIMS.items()), strict=True
    )
    for row in rows:
        for study in _FITS_OF.get(row["claim"], []):
            done, wanted = (evidence.fits["study"] == study).sum(), (planned or {}).get(study, 0)
            if done < wanted:
                row["reason"] += f"; PARTIAL: {done} of the {wanted} fits of {study}"
    every_case = pd.DataFrame([case for own in cases for case in own], columns=_CASE_COLUMNS)
    return {"claims": pd.DataFrame(rows), "claim_cases": every_case.astype({"width": "Int64"})}
