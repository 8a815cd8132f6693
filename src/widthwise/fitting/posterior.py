"""The fitted model that users predict with, where the target is a quantity."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from widthwise.errors import WidthwiseError, check_number, check_whole
from widthwise.fitting.fitted import Assessment, Fitted, Tick
from widthwise.fitting.predictors import Predictor
from widthwise.fitting.stability import Stability
from widthwise.models.network import MAX_SEED
from widthwise.reader.arrays import read_targets

LEVELS = 1e-9, 1 - 1e-9  # the lowest and the highest of a quantile
_MAX_DRAWS = 1_000_000
_FEW_ROWS = 2000  # up to this many, predictions take no short cut


class Posterior(Fitted[Predictor]):
    """A fitted model of a quantity. It predicts in the target's units, at rows in the inputs' own units.

    `widthwise.load` and `Comparison.model` return one, and a regressor keeps one as `posterior_`.
    Predictions are of the function f. With `noise=True` they are of a new observation, f plus noise.

    Attributes
    ----------
    name : str
        The model's name, such as "width 50" or "nngp".
    width : float
        The hidden units per layer: infinite for the NNGP, and NaN for any other model.
    inputs : list of str
        The columns that it predicts from, in order.
    target : str
        The column that it predicts.
    categories : dict
        The categories of each categorical input.
    converged : bool
        Whether the function converged, if the model was sampled.
    doubt : str or None
        The reason why its predictions may not be the posterior's, if there is one.

    Examples
    --------
    >>> model = widthwise.load("out")
    >>> mean, sd = model.predict(new_rows, return_std=True)
    """

    @property
    def converged(self) -> bool:
        return not self.predictor.fit or self.predictor.fit.converged

    def predict(self, x: Any, return_std: bool = False, *, noise: bool = False) -> Any:
        """Returns the mean at each row or, with `return_std`, the means and the standard deviations.

        Parameters
        ----------
        x : DataFrame or array
            The rows to predict at. A DataFrame is matched by name, and an array has the order of `inputs`.
        return_std : bool, default False
            Whether to return the standard deviations too.
        noise : bool, default False
            Whether to describe a new observation, which is the function plus noise.

        Examples
        --------
        >>> mean, sd = model.predict(new_rows, return_std=True, noise=True)
        """
        mean, sd = self.moments(self._rows(x).values, noise)
        return (mean, sd) if return_std else mean

    def moments(self, values: np.ndarray, noise: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Is `predict` for rows that are numbers already, with one column per category."""
        mean, sd = self._summary(values, noise)
        return mean, sd

    def quantiles(
        self, x: Any, levels: float | Sequence[float] = (0.025, 0.5, 0.975), *, noise: bool = False
    ) -> np.ndarray:
        """Returns a row of quantiles per level, or one row if `levels` is a number.

        Parameters
        ----------
        x : DataFrame or array
            The rows to predict at. A DataFrame is matched by name, and an array has the order of `inputs`.
        levels : float or list of float, default (0.025, 0.5, 0.975)
            The probabilities, each between 0 and 1.
        noise : bool, default False
            Whether to describe a new observation, which is the function plus noise.

        Examples
        --------
        >>> low, high = model.quantiles(new_rows, [0.025, 0.975], noise=True)
        """
        listed = np.ravel(levels).tolist()
        for level in listed or [None]:
            check_number("levels", level, *LEVELS)
        found = self._summary(self._rows(x).values, noise, listed)[2:]
        return found if np.ndim(levels) else found[0]

    def draws(self, x: Any, count: int = 100, *, seed: int = 0, noise: bool = False) -> np.ndarray:
        """Returns functions drawn from the posterior, one per row of the result.

        Parameters
        ----------
        x : DataFrame or array
            The rows to predict at. A DataFrame is matched by name, and an array has the order of `inputs`.
            The NNGP draws at up to 3,000 rows.
        count : int, default 100
            The number of functions.
        seed : int, default 0
            The seed of the draws.
        noise : bool, default False
            Whether to describe a new observation, which is the function plus noise.

        Examples
        --------
        >>> model.draws(new_rows, count=20).shape == (20, len(new_rows))
        True
        """
        check_whole("count", count, 1, _MAX_DRAWS)
        check_whole("seed", seed, 0, MAX_SEED)
        rng = np.random.default_rng(seed)
        f, hyperparameters = self.predictor.draw(self.scaling.inputs(self._rows(x).values), count, rng)
        each = {name: values[:, None] for name, values in hyperparameters.items()}
        return self._in_target_units(self.training.model.noise.at(each).draw(f, rng) if noise else f)

    def log_density(self, x: Any, y: Any) -> np.ndarray:
        """Returns the log predictive density of each observed target. Minus their mean is the NLL.

        Parameters
        ----------
        x : DataFrame or array
            The rows to predict at. A DataFrame is matched by name, and an array has the order of `inputs`.
        y : array
            The observed target of each row.

        Examples
        --------
        >>> nll = -model.log_density(new_rows, new_targets).mean()
        """
        rows, scale = self._rows(x), self.scaling.target_scale
        targets = (read_targets("y", y, rows) - self.scaling.target_mean) / scale
        parts = zip(self._parts(self.scaling.inputs(rows.values)), self._parts(targets), strict=True)
        return np.concatenate([self.predictor.at(*part).log_density for part in parts]) - math.log(scale)

    def to_arviz(self) -> Any:
        """Returns ArviZ's inference data, on the scale that the models see, with `f` at the probes.

        Judge convergence on `f` alone, since hidden units can swap places.

        Examples
        --------
        >>> arviz.summary(model.to_arviz(), var_names="f")
        """
        return self.predictor.to_arviz(self.layout.names[:-1])

    def table(self, values: np.ndarray, noise: bool, levels: Sequence[float], tick: Tick) -> pd.DataFrame:
        names = ["mean", "sd", *(f"q_{level}" for level in levels)]
        return pd.DataFrame(self._summary(values, noise, levels, tick).T, columns=names)

    def assess(self, values: np.ndarray, y: np.ndarray) -> Assessment:
        (x, targets), scale = self.scaling.rows(np.column_stack([values, y])), self.scaling.target_scale
        chains, parts, stability = self.predictor.chains, [], None
        step = len(x) if chains else self.predictor.rows_at_once
        for own in (slice(start, start + step) for start in range(0, len(x), step)):
            mean, sd, log_density, mixture = self.predictor.at(x[own], targets[own])
            with np.errstate(over="ignore"):
                columns = {
                    "mean": self._in_target_units(mean),
                    "sd": scale * sd,
                    "observed": y[own],
                    "nll": math.log(scale) - log_density,
                    "squared_error": (scale * (mean - targets[own])) ** 2,
                }
                if not np.isfinite(columns["nll"].sum() + np.sum(columns["squared_error"] ** 2)):
                    raise WidthwiseError(
                        "a score is too large for a float; check for extreme values, and the noise sd"
                    )
            columns["noisy_sd"] = scale * np.sqrt(sd**2 + mixture.noise_variance)
            # This is the level of the narrowest central interval that holds the target.
            columns["level"] = 2 * np.abs(mixture.cdf(targets[own]) - 0.5)
            parts.append(pd.DataFrame(columns | {"crps": scale * mixture.crps(targets[own])}))
            if chains:
                stability = Stability.of(
                    mixture.log_densities(targets), scale * (mixture.means - targets), chains
                )
        return Assessment(pd.concat(parts, ignore_index=True), stability)

    def _in_target_units(self, values: np.ndarray) -> np.ndarray:
        return self.scaling.target_mean + self.scaling.target_scale * values

    def _parts(self, values: np.ndarray) -> list[np.ndarray]:
        step = self.predictor.rows_at_once
        return np.split(values, range(step, len(values), step))

    def _summary(
        self, values: np.ndarray, noise: bool, levels: Sequence[float] = (), tick: Tick = lambda _: None
    ) -> np.ndarray:
        """Returns a row of means, one of sds, and one for each level's quantiles."""
        parts, found = self._parts(self.scaling.inputs(values)), []
        are_many = len(values) > _FEW_ROWS
        for mean, sd, mixture in (
            self.predictor.at_many(parts) if are_many else map(self.predictor.summary, parts)
        ):
            quantiles = (self._in_target_units(mixture.quantile(level, noise)) for level in levels)
            spread = np.sqrt(sd**2 + self.predictor.noise_variance) if noise else sd
            found.append([self._in_target_units(mean), self.scaling.target_scale * spread, *quantiles])
            tick(len(mean))
        return np.concatenate(found, axis=1)
