"""Handing a stored fit to other tools."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from widthwise.errors import WidthwiseError
from widthwise.models.likelihoods import normal_log_density
from widthwise.samplers.interface import Fit, Problem
from widthwise.store.posteriors import PosteriorFile

_DIMENSIONS = {
    "f": ["probe"],
    "y": ["row"],
    "x": ["row", "input"],
    "w0": ["input", "unit"],
    "input_offsets": ["input"],
    "directions": ["input", "direction"],
}


def to_arviz(path: str | os.PathLike[str], dataset: int) -> Any:
    """Returns one fit of a posterior file as ArviZ's inference data: the kept weights, and `f` at the probes.

    Judge convergence on `f`. Hidden units can swap places, so the weights' R-hat means nothing. For a
    plugin's activation, import its file first.

    Parameters
    ----------
    path : str or path
        A file that the `posterior` column of a sweep's fits.csv names.
    dataset : int
        The number of the dataset whose fit to take.

    Examples
    --------
    >>> fit = widthwise.to_arviz("results/store/posteriors/CELL/0-49.h5", dataset=3)
    >>> arviz.summary(fit, var_names="f")
    """
    with PosteriorFile(Path(path)) as stored:
        fit, problem = stored.fit(dataset), stored.problem(dataset)
    if fit.failure:
        raise WidthwiseError(f"dataset {dataset} of {path} has no posterior: {fit.failure}")
    return network_inference_data(problem, fit)


def network_inference_data(problem: Problem, fit: Fit, inputs: list[str] | None = None) -> Any:
    """A fit keeps its sampler's statistics for the whole run, so each draw repeats them."""
    model, network, shape = problem.model, problem.model.network, fit.weights.shape[:2]
    drawn = network.unpack(fit.weights) | {"f": network.output(fit.weights, problem.probes)}
    densities, joint = np.empty((*shape, len(problem.x))), np.empty(shape)
    for place in np.ndindex(shape):
        at = model.at(**{name: values[place] for name, values in fit.hyperparameters.items()})
        weights = fit.weights[place].astype(float)
        densities[place] = at.likelihood.log_density(problem.y, network.output(weights, problem.x))
        joint[place] = densities[place].sum() + normal_log_density(weights, np.zeros(1), at.prior_sd**2).sum()
        joint[place] -= at.prior.tail_energy(network.output_weights(weights / at.prior_sd))
    statistics = {f"run_{name}": np.full(shape, value) for name, value in fit.statistics.items()}
    return inference_data(problem, drawn | fit.hyperparameters, densities, {"lp": joint} | statistics, inputs)


def inference_data(
    problem: Problem,
    drawn: dict[str, np.ndarray],
    log_likelihood: np.ndarray,
    statistics: dict[str, np.ndarray],
    inputs: list[str] | None,
) -> Any:
    """The first two axes of each array are the chain and the draw."""
    try:
        import arviz
    except ImportError:
        raise WidthwiseError("to_arviz needs ArviZ; install it with `pip install arviz`") from None
    groups = {
        "posterior": drawn,
        "log_likelihood": {"y": log_likelihood},
        "observed_data": {"y": problem.y},
        "constant_data": {"x": problem.x},
    } | ({"sample_stats": statistics} if statistics else {})
    count = problem.x.shape[1]
    coords = {
        "probe": problem.probes[:, 0] if count == 1 else range(len(problem.probes)),
        "input": inputs or [str(number + 1) for number in range(count)],
    }
    labels = {"coords": coords, "dims": _DIMENSIONS}
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, **labels)  # type: ignore[arg-type,unused-ignore]
    return arviz.from_dict(groups, **labels)  # type: ignore[arg-type,unused-ignore]
