"""What a model learned about the inputs: which of them matter, in which directions, and with what kernel."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from widthwise.fitting.fitted import Fitted
from widthwise.models.likelihoods import Categorical
from widthwise.samplers.interface import evenly_spaced
from widthwise.tables.rows import Rows

_LITTLE_WEIGHT = 0.2
_ROWS, _FEWEST_ROWS, _ROWS_TIMES_INPUTS = 200, 30, 4000
_STEP = 0.1  # of an input's sd, for a slope


def relevance(models: Iterable[Fitted]) -> pd.DataFrame:
    """Returns each input's share of the total effects on each model's mean (Jansen 1999).

    An input's total effect is the mean squared change in the prediction when it is taken from another row.
    Weights would not do, since a straight line needs only small ones, however steep it is.
    """
    found = []
    for model in (model for model in models if model.predictor.has_draws):
        x, rng = model.training.x, np.random.default_rng(0)
        rows, others = x[_some_rows(x)], x[rng.permutation(_some_rows(x))]
        varied = np.tile(rows, (1 + len(model.inputs), 1, 1))
        for own, name in zip(varied[1:], model.inputs, strict=True):
            columns = model.layout.columns_of(name)
            own[:, columns] = others[:, columns]
        means = _mean_at(model, varied)
        effects = np.mean((means[1:] - means[0]) ** 2, axis=1)
        shares = effects / (effects.sum() or 1)
        found += [(model.name, name, share) for name, share in zip(model.inputs, shares, strict=True)]
    return pd.DataFrame(found, columns=["model", "input", "relevance"])


def slope_moments(model: Fitted) -> np.ndarray:
    """Returns the mean outer product of the prediction's slopes per sd, with a trace of 1."""
    x = model.training.x
    rows, steps = x[_some_rows(x)], _STEP * np.diag(x.std(axis=0))[:, None]
    slopes = _mean_at(model, rows + steps) - _mean_at(model, rows - steps)
    return np.asarray(slopes @ slopes.T / (np.sum(slopes**2) or 1))


def mean_kernel(model: Fitted) -> np.ndarray:
    """Returns the posterior mean of a network's or a limit's kernel at some rows, centred and of norm 1."""
    x = model.training.x
    rows = x[evenly_spaced(len(x), min(len(x), _ROWS))]
    return _centred(sum(map(_centred, model.predictor.kernels(rows))))


def discounted(limit: Fitted, rows: Rows) -> pd.DataFrame:
    """Returns the rows that Student-t noise gives little weight, with the least first. A usual row has 1."""
    weights = limit.predictor.drawn.get("row_weights", np.ones((1, len(rows.values)))).mean(axis=0)
    table = pd.DataFrame({"row": rows.numbers, "target": rows.values[:, -1], "weight": weights})
    return table[weights < _LITTLE_WEIGHT].sort_values("weight", ignore_index=True)


def _some_rows(x: np.ndarray) -> np.ndarray:
    count = np.clip(_ROWS_TIMES_INPUTS // x.shape[1], _FEWEST_ROWS, _ROWS)
    return np.arange(count) * len(x) // count


def _mean_at(model: Fitted, tables: np.ndarray) -> np.ndarray:
    """Takes a stack of tables of rows, and returns a row for each. For labels it holds probabilities."""
    mean, likelihood = model.predictor.rough_mean(np.concatenate(tables)), model.training.model.likelihood
    if isinstance(likelihood, Categorical):
        mean = np.exp(likelihood.log_probabilities(mean))
    return np.reshape(mean, (len(tables), -1))


def _centred(kernel: np.ndarray | int) -> np.ndarray:
    kernel = kernel - np.mean(kernel, axis=0)
    kernel = kernel - np.mean(kernel, axis=1, keepdims=True)
    return np.asarray(kernel / (np.linalg.norm(kernel) or 1))
