"""`widthwise.load`: a model to predict with, from a command's folder or from a sweep's store."""

import json
import math
import os
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from widthwise.cells.sources import TableSource
from widthwise.cells.span import Span
from widthwise.data.scaling import Scaling
from widthwise.data.splits import SplitDataset
from widthwise.errors import OptionError, WidthwiseError, check_whole
from widthwise.fitting.fitted import Fitted, Training, choose_model, unconverged
from widthwise.fitting.of_limits import LimitPredictor
from widthwise.fitting.of_networks import NetworkPredictor
from widthwise.fitting.posterior import Posterior
from widthwise.models.activations import activation_named
from widthwise.plugins.loading import FilePaths, load_plugins
from widthwise.reader.new_rows import Layout
from widthwise.remedies import Setting
from widthwise.store import earlier
from widthwise.store.datasets import read_datasets
from widthwise.store.files import DamagedFile, read_bytes, sha256_of
from widthwise.store.hdf5 import VerifiedFile
from widthwise.store.layout import RunPaths, Store
from widthwise.store.posteriors import PosteriorFile
from widthwise.store.records import record_that_wrote
from widthwise.tables.folder import RUN, checked, layout_of, open_model, stored_rows

_RUN_AGAIN = "Delete it if it is there, and run the same command again, which samples only what is lost"
_WANTED = (
    "give the output folder of `compare`, `regress` or `classify`, or a file that the `posterior` column of "
    "a sweep's fits.csv names"
)
_SYNTHETIC = Layout(["x", "y"], unnamed_columns=1)


def load(
    path: str | os.PathLike[str],
    *,
    model: str | None = None,
    width: float | None = None,
    dataset: int | None = None,
    split: int = 0,
    plugins: FilePaths = (),
) -> Any:
    """Opens a fitted model to predict with, and warns if its fit is doubtful. No stored code is run.

    Parameters
    ----------
    path : str or path
        The output folder of `compare`, `regress` or `classify`, or a file that the `posterior` column of a
        sweep's fits.csv names.
    model : str, optional
        The model's name in summary.csv, such as "nngp plain". By default a folder gives the recommended
        model, and a file its network.
    width : float, optional
        The model's width, in place of its name. `math.inf` is the NNGP.
    dataset : int, optional
        The number of the dataset whose fit to take, if a sweep's file holds several.
    split : int, default 0
        Which split to take, from 0, if an older comparison kept a model per split.
    plugins : list of paths, optional
        The files that define the model's activation, if it came from a plugin.

    Returns
    -------
    Posterior
        A model of labels has `classes`, `predict` and `predict_proba` instead of a Posterior's methods.

    Examples
    --------
    >>> mean, sd = widthwise.load("out").predict(new_rows, return_std=True)
    >>> nngp = widthwise.load("out", width=math.inf)
    >>> of_a_sweep = widthwise.load("results/store/posteriors/CELL/0-49.h5", dataset=3)
    """
    source, wanted = Path(path), width if model is None else model
    if model is not None and width is not None:
        raise OptionError("model", f"and {Setting('width')} each choose a model; leave one out")
    if not source.exists():
        raise WidthwiseError(f"{source} does not exist; {_WANTED}")
    load_plugins(plugins)
    if source.is_dir():
        if dataset is not None:
            raise OptionError("dataset", "is for a sweep's file; leave it out for a folder")
        try:
            found = _of_folder(source, wanted, split)
        except DamagedFile as damage:
            raise WidthwiseError(f"{damage}. {_RUN_AGAIN}") from None
    elif source.suffix != ".h5" and not h5py.is_hdf5(source):
        raise WidthwiseError(f"{source} is no fitted model; {_WANTED}")
    elif split:
        raise OptionError("split", "is for a comparison's folder; choose among a file's fits by dataset")
    else:
        found = _of_sweep(source, wanted, dataset)
    found.warn_if_doubtful()
    return found


def _of_folder(folder: Path, wanted: float | str | None, split: int) -> Fitted:
    if not (folder / RUN).exists() or not (folder / "data").is_dir():
        raise WidthwiseError(f"{folder} holds no finished results with their models; {_WANTED}")
    if (record := record_that_wrote(RunPaths(folder), RUN, sha256_of(folder / RUN))) is None:
        raise DamagedFile(folder / RUN, "not as widthwise wrote it")
    run = json.loads(read_bytes(folder / RUN))
    if "models" not in run:
        return _of_a_split(folder, record, earlier.comparison_run(run), wanted, split)
    check_whole("split", split, 0, run["options"]["splits"] - 1)  # they all share the fit to every row
    widths = {name: float(saved["width"]) for name, saved in run["models"].items()}
    recommended = run["answer"]["model"] if "answer" in run else "nngp"
    rungs = {name: saved["rung"] for name, saved in run["models"].items()}
    return open_model(
        folder, record, run, choose_model(widths, recommended if wanted is None else wanted, rungs)
    )


def _of_a_split(
    folder: Path, record: dict[str, Any], run: dict[str, Any], wanted: float | str | None, split: int
) -> Posterior:
    """Up to 00ec17b, a comparison kept each width's fit to the training rows of each split."""
    options, splits = run["options"], run.get("rows_by_split", [run["rows"]])
    check_whole("split", split, 0, len(splits) - 1)
    widths = {f"width {width}": width for width in options["widths"]}
    name = choose_model(
        widths | {"nngp": math.inf}, float(run["answer"]["width"]) if wanted is None else wanted
    )
    link = record["posteriors"][split * len(widths) + (list(widths).index(name) if name in widths else 0)]
    # The stored table holds only the rows that were kept, and run.json numbers them as the user's file does.
    parts = splits[split]
    kept = np.sort(
        [*parts["train"], *parts["validation"], *(parts["test"] if len(record["data"]) == 1 else [])]
    )
    values = stored_rows(folder, record)[np.searchsorted(kept, parts["train"])]
    of_constants = math.sqrt(len(run["inputs"])) if options["input_scaling"] == "fan_in" else 1
    with checked(PosteriorFile(folder / link["path"]), link) as stored:
        problem = stored.problem(0)
        return _stored(
            stored, 0, name, Scaling.between(values, problem.x, problem.y, of_constants), layout_of(run)
        )


def _of_sweep(path: Path, wanted: float | str | None, dataset: int | None) -> Posterior:
    with PosteriorFile(path) as stored:
        source, width, numbers = stored.cell.source, stored.cell.network.width, stored.datasets
        if dataset is None and len(numbers) > 1:
            raise OptionError("dataset", f"is needed, since {path} holds {numbers[0]} to {numbers[-1]}")
        name = choose_model({f"width {width}": width, "nngp": math.inf}, width if wanted is None else wanted)
        number = numbers[0] if dataset is None else dataset
        problem = stored.problem(number)
        if not isinstance(source, TableSource):
            layout = (
                _SYNTHETIC
                if source.inputs == 1
                else Layout([*map(str, range(1, source.inputs + 1)), "y"], {}, source.inputs)
            )
            return _stored(stored, number, name, Scaling.none(source.inputs), layout)
        store = Store(Path(os.path.normpath(path.absolute() / "../../../..")))
        if not store.table(source.table).exists():
            raise WidthwiseError(
                f"{path} needs its table for the columns and their scaling; leave it in its results folder "
                "or, if `compare` made it, give the comparison's folder"
            )
        split = read_datasets(store, source, Span(number, number))[0][number]
        assert isinstance(split, SplitDataset)
        with VerifiedFile(store.table(source.table), "table") as table:
            values, names = table.file["values"][:][split.train_rows], table.file["names"].asstr()[:].tolist()
            facts = earlier.table_provenance(table.provenance)
        layout = Layout.of(names, facts["categories"], facts["target_column"], facts["unused"])
        return _stored(stored, number, name, Scaling.between(values, problem.x, problem.y, math.inf), layout)


def _stored(stored: PosteriorFile, dataset: int, name: str, scaling: Scaling, layout: Layout) -> Posterior:
    """Such a fit has no held-out score that was judged, so it is trusted only if its function converged."""
    problem, network = stored.problem(dataset), stored.cell.network
    activation_named(network.activation, network.plugin)  # refuses a plugin that is absent or has changed
    training = Training(problem.x, problem.y, scaling, problem.model)
    if name == "nngp":
        return Posterior(LimitPredictor(problem), training, layout, name)
    if (fit := stored.fit(dataset)).failure:
        raise WidthwiseError(f"the fit of {name} failed ({fit.failure}); choose another")
    doubt = (reason := stored.cell.method.doubt(network.width)) and f"it is so narrow that {reason}"
    return Posterior(
        NetworkPredictor(problem, fit), training, layout, name, network.width, unconverged(fit) or doubt
    )
