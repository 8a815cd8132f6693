"""`widthwise.compare`: from a table to scores and predictions at each width."""

import math
import os
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from widthwise.analysis.selection import NOISE_SDS, VARIANCES, select_prior
from widthwise.comparison.fitting import fit_networks
from widthwise.comparison.options import Options
from widthwise.comparison.result import OUTPUT_FILES, Comparison
from widthwise.data.splits import Split, split_table
from widthwise.data.table import Table, read_table
from widthwise.errors import WidthwiseError
from widthwise.models.gp import nngp_regression
from widthwise.models.network import Prior
from widthwise.models.predictive import network_predictive, normal_log_density
from widthwise.store.files import explaining_write_errors, sha256_of
from widthwise.store.provenance import begin_record, finished

FilePath = str | os.PathLike[str]
_FEW_ROWS = 20
_SUMMARY_COLUMNS = ["width", "nll", "mse", "rhat", "ess", "converged", "log_evidence", "log_evidence_se"]


def compare(
    train: FilePath,
    test: FilePath | None = None,
    *,
    target: str | int,
    out: FilePath | None = None,
    activation: str = "relu",
    widths: Sequence[int] = (2, 10, 50),
    depth: int = 1,
    sampler: str = "nuts",
    seed: int = 0,
    weight_variance: float | None = None,
    bias_variance: float | None = None,
    noise_sd: float | None = None,
    standardize: bool = True,
    chains: int | None = None,
    warmup: int | None = None,
    draws: int | None = None,
    max_sweeps: int | None = None,
    device: str = "auto",
    progress: bool = False,
) -> Comparison:
    """Fits a network at each width, and the NNGP, to a CSV file; with `out`, writes the results there.

    `target` is a column's name or its number from 1. The variances and `noise_sd` apply to the data as
    the models see it, which is standardised by default; those left as None are selected on a validation
    split. Given all three and `test`, every row of `train` is trained on.
    """
    record = begin_record()
    if not all(isinstance(path, str | os.PathLike | None) for path in (train, test)):
        raise WidthwiseError(
            "train and test are paths of CSV files; save a table with to_csv(path, index=False)"
        )
    options = Options(
        activation=activation,
        widths=tuple(widths) if np.iterable(widths) else (widths,),
        depth=depth,
        sampler=sampler,
        seed=seed,
        weight_variance=weight_variance,
        bias_variance=bias_variance,
        noise_sd=noise_sd,
        standardize=standardize,
        chains=chains,
        warmup=warmup,
        draws=draws,
        max_sweeps=max_sweeps,
        device=device,
    )
    files = [Path(path) for path in (train, test) if path is not None]
    table = read_table(files[0])
    column = table.column(target)
    test_values = None if test is None else read_table(Path(test)).in_order_of(table)
    selecting = len(options.given) < len(Prior._fields)
    split = split_table(
        table.values,
        test_values,
        column,
        validate=selecting or test is None,
        standardize=standardize,
        seed=seed,
    )
    networks = [options.network(width, split.train.x.shape[1]) for width in options.widths]
    if out is not None:
        _check_output_folder(Path(out), files)
    if options.warning:
        warnings.warn(options.warning, stacklevel=2)

    if selecting:
        prior = select_prior(split.train, split.validation, activation, depth, **options.given)
    else:
        prior = Prior(**options.given)
    x, y, x_test, y_test = *split.train[:2], *split.test[:2]
    limit = nngp_regression(x, y, x_test, activation, prior, depth)

    results, failures = [], {}
    for network, fit in zip(networks, fit_networks(networks, split, prior, options, progress), strict=True):
        if fit.failure:
            failures[network.width] = fit.failure
            results.append(({"width": network.width, "converged": False}, None))
            continue
        finite = network_predictive(network, prior, fit.weights, x, y, x_test, y_test)
        extras = {"rhat": fit.rhat, "ess": fit.ess, "converged": fit.converged} | fit.statistics
        results.append(
            _in_target_units(split, network.width, finite.mean, finite.sd, finite.log_density, extras)
        )
    density = normal_log_density(y_test, limit.mean, limit.variance + prior.noise_sd**2)
    exact = {"converged": True, "log_evidence": limit.log_evidence}
    results.append(_in_target_units(split, math.inf, limit.mean, np.sqrt(limit.variance), density, exact))

    run = {
        "files": {str(path): sha256_of(path) for path in files},
        "target": table.names[column],
        "target_column": column + 1,
        "options": asdict(options),
        "prior": prior._asdict(),
        "target_mean": split.target_mean,
        "target_scale": split.target_scale,
        "run_lengths": {n.width: asdict(options.run_length(n, len(x))[0]) for n in networks},
        "provenance": finished(record),
        "rows": {name: getattr(split, name).rows.tolist() for name in ("train", "validation", "test")},
    }
    summary = pd.DataFrame([row for row, _ in results], columns=_SUMMARY_COLUMNS)
    predictions = pd.concat([frame for _, frame in results if frame is not None], ignore_index=True)
    comparison = Comparison(summary, predictions, run, failures, _notes(table, column, split, prior, options))
    if out is not None:
        comparison.write(Path(out))
    return comparison


def _check_output_folder(folder: Path, inputs: list[Path]) -> None:
    """Now, rather than after minutes of sampling."""
    for path in inputs:
        if path.resolve() in [(folder / name).resolve() for name in OUTPUT_FILES]:
            raise WidthwiseError(f"the results would overwrite {path}; choose another --out")
    with explaining_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def _in_target_units(
    split: Split,
    width: float,
    mean: np.ndarray,
    sd: np.ndarray,
    log_density: np.ndarray,
    extras: dict[str, Any],
) -> tuple[dict[str, Any], pd.DataFrame | None]:
    scale = split.target_scale
    row = extras | {
        "width": width,
        "nll": -log_density.mean() + math.log(scale),
        "mse": np.mean((mean - split.test.y) ** 2) * scale**2,
        "log_evidence": extras.get("log_evidence", math.nan) - len(split.train.y) * math.log(scale),
    }
    columns = {
        "width": width,
        "row": range(len(mean)),
        "mean": split.target_mean + scale * mean,
        "sd": scale * sd,
    }
    return row, pd.DataFrame(columns)


def _notes(table: Table, target: int, split: Split, prior: Prior, options: Options) -> list[str]:
    notes = []
    inputs = [name for index, name in enumerate(table.names) if index != target]
    for name, values in zip(inputs, split.train.x.T, strict=True):
        if np.ptp(values) == 0:
            notes.append(
                f"Column {name!r} is the same in every training row, so it tells the models nothing."
            )
    if options.noise_sd is None and prior.noise_sd in (NOISE_SDS[0], NOISE_SDS[-1]):
        notes.append(
            "The selected noise sd is at the end of its grid; try a value beyond it with --noise-sd."
        )
    if options.weight_variance is None and prior.weight_variance in (VARIANCES[0], VARIANCES[-1]):
        notes.append("The selected weight variance is at the end of its grid; see --weight-variance.")
    if len(options.given) < len(prior) and len(split.validation.y) < _FEW_ROWS:
        notes.append(
            f"The prior was selected on only {len(split.validation.y)} rows, so it may be far off; "
            "give --noise-sd if you know it."
        )
    if len(split.test.y) < _FEW_ROWS:
        notes.append(f"{len(split.test.y)} test rows are too few to rank the widths; try other seeds.")
    if options.warning:
        notes.append(f"Do not rely on NUTS at width {min(options.widths)}, whatever its R-hat.")
    return notes
