"""The end of the path: a command's folder, from which its figures can be audited and its models loaded."""

import io
import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from widthwise.cells import identity
from widthwise.data.benchmarks import TableFacts
from widthwise.data.scaling import Scaling
from widthwise.fitting.fitted import Fitted, Training
from widthwise.fitting.of_limits import OfLimit
from widthwise.fitting.of_networks import of_network
from widthwise.models.activations import activation_named
from widthwise.models.hyperparameters import Drawn
from widthwise.reader.new_rows import Layout
from widthwise.reader.options import Reading
from widthwise.store.figures import figure_record
from widthwise.store.files import DamagedFile, read_bytes, sha256_of, write_bytes
from widthwise.store.folders import held_for_a_comparison
from widthwise.store.hdf5 import VerifiedFile, verify
from widthwise.store.kept import as_npz
from widthwise.store.layout import RunPaths, Store
from widthwise.store.outputs import Outputs
from widthwise.store.plugins import plugin_record
from widthwise.store.posteriors import PosteriorFile
from widthwise.store.provenance import begin_record, finished
from widthwise.store.records import keep_record
from widthwise.store.tables import write_stored_table
from widthwise.tables.methods.method import fitted_as
from widthwise.tables.methods.registry import method_of_kind
from widthwise.tables.options import Options
from widthwise.tables.path import Entry, Job
from widthwise.tables.rows import Rows
from widthwise.wording import counted

RUN = "run.json"
_DRAWN = "limits.npz"  # a chain would give other draws on another machine, so loading must not run it again
_STORES = ("fits", "folds", "limits", "data", "plugins", "provenance", "running")
# This writes figures into a draft folder, each with this record, and returns their hashes by their paths.
Draw = Callable[[Path, dict[str, Any]], dict[str, str | None]]


@contextmanager
def working(job: Job, names: Sequence[str], notes: Sequence[str]) -> Iterator[None]:
    """Checks that these files may be written, holds the folder, and shows progress meanwhile."""
    if job.out:
        _outputs(job, job.out, names).check()
    with held_for_a_comparison(job.out), job.progress.running():
        layout = job.rows.layout
        size = f"{counted(len(job.rows.values), 'row')} of {counted(len(layout.inputs), 'input')}"
        # Now, since a note may be a reason to stop and start again.
        job.progress.say("\n".join([f"Fitting {layout.names[-1]!r} to {size}.", *notes]))
        yield


def run_record(job: Job, entries: list[Entry], reading: Reading, began: dict[str, Any]) -> dict[str, Any]:
    """Returns what every command puts in run.json, which is all that `open_model` needs of it."""
    table, models = job.rows.source, {}
    for entry in entries:
        if model := entry.model:
            shared = model.training.model
            if model.name == "nngp":
                scaling = model.scaling
            models[model.name] = {
                "kind": entry.method.kind,
                "width": f"{model.width:g}",
                "rung": entry.method.rung,
                "depth": entry.method.options.depth,
                "target_scale": model.scaling.target_scale,
                "prior": identity.model_settings(shared.prior, shared.likelihood),
                "doubt": model.doubt,
                "posterior": entry.sampled and entry.sampled.files(Path()).posterior.as_posix(),
            }
    assert table
    plugins = job.out and plugin_record(
        job.out / "plugins", job.out, [("activation", job.options.activation)]
    )
    record = {
        "files": {str(rows.source.path): rows.source.sha256 for rows in job.tables if rows.source},
        "target": table.names[-1],
        "target_column": table.target_column,
        "inputs": table.names[:-1],
        "unused": table.unused,
        "categories": table.categories,
        "classes": job.rows.classes,
        "options": asdict(reading) | job.options.to_json(),
        "plugin": shared.network.plugin,
        "input_centres": scaling.centres,
        "input_scales": [scale if scale < math.inf else None for scale in scaling.scales],
        "target_mean": scaling.target_mean,
        "target_scale": scaling.target_scale,
        "models": models,
        "provenance": finished(began | (plugins or {})),
    }
    return json.loads(json.dumps(record, default=lambda numbers: numbers.tolist()))


def publish(
    job: Job,
    entries: list[Entry],
    names: Sequence[str],
    tables: dict[str, pd.DataFrame],
    run: dict[str, Any],
    draw: Draw | None = None,
) -> None:
    """Replaces all of `names` at once, by the tables, run.json and whatever `draw` makes."""
    if not (out := job.out):
        return
    began, job.progress.stage = begin_record(), "Writing the results"
    files = {name: table.to_csv(index=False).encode() for name, table in tables.items()}
    drawn = {f"{e.method.name}/{key}": own for e in entries for key, own in _drawn_by(e.model).items()}
    if drawn:
        files[_DRAWN] = as_npz(drawn)
    files[RUN] = f"{json.dumps(run, indent=1)}\n".encode()

    def link(path: Path) -> dict[str, str]:
        return {"path": Store(out).relative(path), "sha256": sha256_of(path)}

    with _outputs(job, out, names).drafted() as draft:
        store, paths = Store(draft), RunPaths(draft)
        content = {
            "kind": "comparison",
            "outputs": {name: write_bytes(draft / name, content) for name, content in files.items()},
            "config": keep_record(store, paths, {"kind": "config", "config": run["options"]}),
            "scores": [],
            "posteriors": [link(fit.files(out).posterior) for fit in job.sampled.values()],
            "data": [link(_keep_table(out, rows)) for rows in job.tables],
            "fits": len(job.sampled),
            "planned_fits": len(job.sampled),
            "provenance": finished(began),
        }
        record = keep_record(store, paths, content)
        if draw:
            outputs = draw(draft, figure_record(out, record, began))
            keep_record(store, paths, {"kind": "figure", "outputs": outputs, "provenance": finished(began)})


def open_model(folder: Path, record: dict[str, Any], run: dict[str, Any], name: str) -> Fitted:
    """Takes the record that lists run.json. A network's draws are read, and other models are refitted."""
    activation_named(run["options"]["activation"], run["plugin"])  # refuses an absent or changed plugin
    saved, values = run["models"][name], stored_rows(folder, record)
    options = Options.from_json(run["options"]).at_depth(saved["depth"])
    scales = np.array([math.inf if scale is None else scale for scale in run["input_scales"]])
    scaling = Scaling(np.array(run["input_centres"]), scales, run["target_mean"], saved["target_scale"])
    parts = identity.model_parts(saved["prior"])
    model = replace(options.model(len(scales)), prior=parts["prior"]).with_likelihood(parts["likelihood"])
    training = Training(*scaling.rows(values), scaling, model)
    rows = Rows(values, np.arange(len(values)), layout_of(run), run["classes"] and np.array(run["classes"]))
    if saved["posterior"]:
        (link,) = (link for link in record["posteriors"] if link["path"] == saved["posterior"])
        with checked(PosteriorFile(folder / link["path"]), link) as stored:
            predictor = of_network(stored.problem(0), stored.fit(0))
        return replace(fitted_as(predictor, training, rows, name, int(saved["width"])), doubt=saved["doubt"])
    method = method_of_kind(saved["kind"])(options)
    training = method.settle(training, values)
    fitted = method.fitted(method.fit(training, None), training, rows)
    if _DRAWN in record["outputs"]:
        if sha256_of(folder / _DRAWN) != record["outputs"][_DRAWN]:
            raise DamagedFile(folder / _DRAWN, "not as widthwise wrote it")
        stored = np.load(io.BytesIO(read_bytes(folder / _DRAWN)))
        if drawn := {key.partition("/")[2]: stored[key] for key in stored if key.startswith(f"{name}/")}:
            fitted.predictor.restore(drawn)
    return fitted


def _drawn_by(model: Fitted | None) -> Drawn:
    predictor = model and model.predictor
    return predictor.drawn if isinstance(predictor, OfLimit) and predictor.has_draws else {}


def layout_of(run: dict[str, Any]) -> Layout:
    return Layout.of([*run["inputs"], run["target"]], run["categories"], run["target_column"], run["unused"])


def stored_rows(folder: Path, record: dict[str, Any]) -> np.ndarray:
    with checked(VerifiedFile(folder / record["data"][0]["path"], "table"), record["data"][0]) as table:
        return table.file["values"][:]


@contextmanager
def checked(stored: VerifiedFile, link: dict[str, Any]) -> Iterator[Any]:
    with stored:
        if stored.sha256 != link["sha256"]:
            raise DamagedFile(stored.path, "not the file that these results were made from")
        yield stored


def _outputs(job: Job, out: Path, names: Sequence[str]) -> Outputs:
    inputs = [rows.source.path for rows in job.tables if rows.source]
    return Outputs(out, [*names, _DRAWN, RUN], inputs=inputs, stores=_STORES)


def _keep_table(out: Path, rows: Rows) -> Path:
    """Stores the numbers that were used, so that nothing later depends on where the user's file is."""
    table = rows.source
    assert table
    path = out / "data" / f"{table.sha256[:12]}_{TableFacts.of(rows.values).sha256[:12]}.h5"
    try:
        verify(path)
    except DamagedFile:
        origin = begin_record(file=table.path.name, file_sha256=table.sha256, notes=rows.notes)
        write_stored_table(path, table.names, rows.values, finished(origin))
    return path
