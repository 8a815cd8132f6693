"""A few functions from a low-pass network's prior, and from its posterior on one dataset."""

from collections.abc import Iterable

import numpy as np

from widthwise.data.synthetic import Dataset
from widthwise.hashing import seed_for
from widthwise.jobs.block import StoredFit
from widthwise.samplers.interface import evenly_spaced
from widthwise.summaries.drawing import from_weights
from widthwise.sweep.cells import Cell

_PRIOR_DRAWS, _POSTERIOR_DRAWS = 5, 12


def summarize(cell: Cell, fits: Iterable[StoredFit]) -> dict[str, np.ndarray]:
    ((_, data, problem, fit),) = fits
    assert isinstance(data, Dataset)
    network = cell.network
    # The same weights at every threshold, so that only the filter differs.
    rng = np.random.default_rng(seed_for("prior draws", cell.source.seed, network.activation, network.width))
    kept = fit.weights.reshape(-1, network.size)
    chosen = {
        "prior": network.draw_prior(problem.prior, _PRIOR_DRAWS, rng),
        "posterior": kept[evenly_spaced(len(kept), min(_POSTERIOR_DRAWS, len(kept)))],
    }
    functions = {
        name: np.concatenate(list(from_weights(network, weights, data.x_grid)))
        for name, weights in chosen.items()
    }
    return functions | {
        "truth": data.f_grid[None],
        "data": data.y_train[None],
        "x_grid": data.x_grid[:, 0],
        "x_train": data.x_train[:, 0],
        "converged": np.array(fit.converged),
    }
