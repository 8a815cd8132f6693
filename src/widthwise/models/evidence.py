"""Tuning an NNGP: finding the hyperparameters under which its training targets are most probable."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np
from scipy.optimize import minimize

from widthwise.errors import WidthwiseError
from widthwise.models.gp import gaussian_log_density, noisy_root
from widthwise.models.likelihoods import GaussianNoise
from widthwise.models.model import Model
from widthwise.models.rounding import MAX_SIGNAL_TO_NOISE
from widthwise.models.threads import one_blas_thread

# The search is over logarithms. The limits on the variances are only there to keep float64 sound.
_VARIANCE_LIMITS = (-14.0, 14.0)
_VARIANCE_STARTS = (-3.0, 0.0, 3.0)
_NOISE_STARTS = (0.1, 0.5)  # as shares of the targets' size
_ROUGH_ROWS = 250  # a larger table is first searched on a sample of this many rows


def tuned(model: Model, x: np.ndarray, y: np.ndarray, with_hyperprior: bool = False) -> Model:
    """Returns the model with each inferred hyperparameter fixed where the NNGP's evidence is highest.

    `with_hyperprior` takes the posterior's mode instead.
    The noise sd stays within the hyperprior's limits, taken as shares of the targets' size.
    """
    names = model.inferred
    if not names:
        return model

    def log_prior(at: Model) -> float:
        spreads = model.prior.inferred.items() if with_hyperprior else ()
        return -sum((math.log(at.hyperparameters[name]) / each.sd) ** 2 / 2 for name, each in spreads)

    best = np.exp(search(model, x, y, log_prior, float(np.sqrt(np.mean(y**2))) or 1.0)[0])
    # Rounded, because they may name a fit, which must not depend on a machine's last digits.
    return model.at(**{name: float(f"{value:.3g}") for name, value in zip(names, best, strict=True)})


@one_blas_thread()
def search(
    model: Model, x: np.ndarray, y: np.ndarray, log_prior: Callable[[Model], float], size: float
) -> list[np.ndarray]:
    """Returns local maxima of the log evidence plus `log_prior`, as logs of the inferred hyperparameters.

    The best comes first. `size` scales the limits on the noise sd.
    """
    model.likelihood.require("the NNGP", GaussianNoise)
    names, noise = list(model.inferred), model.inferred.get("noise_sd")
    noise_limits = (math.log(noise.lowest * size), math.log(noise.highest * size)) if noise else (0, 0)
    limits = [noise_limits if name == "noise_sd" else _VARIANCE_LIMITS for name in names]
    noise_starts = np.clip(np.log(np.multiply(_NOISE_STARTS, size)), *noise_limits)
    starts = np.array(
        list(product(*(noise_starts if name == "noise_sd" else _VARIANCE_STARTS for name in names)))
    )

    def loss(logs: np.ndarray, rows: np.ndarray) -> float:
        candidate = model.at(**dict(zip(names, np.exp(logs).tolist(), strict=True)))
        try:
            covariance = candidate.limit_kernel(x[rows], x[rows])
            root = noisy_root(covariance, candidate.noise_sd)
        except (
            WidthwiseError
        ):  # the kernel is singular, too rough or too large there, so the search turns back
            return math.inf
        variances, most = covariance.diagonal(), MAX_SIGNAL_TO_NOISE * candidate.noise.variance
        if variances.max() > most and np.median(variances) > most:  # the first test only saves time
            return math.inf
        taper = noise.log_taper(math.log(candidate.noise_sd / size)) if noise else 0
        return -float(gaussian_log_density(root, y[rows])) - log_prior(candidate) - taper

    def descend(start: np.ndarray, rows: np.ndarray, step: float) -> tuple[float, np.ndarray]:
        # Each first step points inward, since a simplex that is clipped to a limit would be flat.
        inward = [step if value < sum(ends) / 2 else -step for value, ends in zip(start, limits, strict=True)]
        options = {"initial_simplex": [start, *(start + np.diag(inward))], "xatol": 0.3, "fatol": 0.005}
        with np.errstate(invalid="ignore"):
            found = minimize(loss, start, (rows,), "Nelder-Mead", bounds=limits, options=options)
        return found.fun, found.x

    origin, plain = np.zeros_like(x[:1]), model.with_inferred_at(1.0)
    plain.limit_kernel(origin, origin)  # refuses a bad depth or variance outright
    every_row = np.arange(len(x))
    rough = np.sort(np.random.default_rng(0).permutation(every_row)[:_ROUGH_ROWS])
    ranked = sorted((loss(start, rough), index) for index, start in enumerate(starts))
    if not math.isfinite(ranked[0][0]):
        raise WidthwiseError(
            "the NNGP's covariance is singular or overflows at every variance tried; standardise the data, "
            "raise the noise sd or lower the depth"
        )
    # The evidence often has one peak for a smooth, noisy function and another for a rough, exact one.
    first = starts[ranked[0][1]]
    far = [starts[i] for value, i in ranked if math.isfinite(value) and abs(starts[i][0] - first[0]) > 1]
    peaks = sorted((descend(start, rough, 1.0) for start in [first, *far[:1]]), key=lambda peak: peak[0])
    if len(rough) < len(x):
        apart = [peak for peak in peaks[1:] if np.abs(peak[1] - peaks[0][1]).max() > 1.5]
        peaks = sorted(
            (descend(at, every_row, 0.4) for _, at in [peaks[0], *apart]), key=lambda peak: peak[0]
        )
    return [at for _, at in peaks]
