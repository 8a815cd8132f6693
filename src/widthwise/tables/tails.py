"""Whether a table's residuals call for Student-t noise, which is what `--likelihood auto` asks."""

import numpy as np

from widthwise.data.scaling import Scaling
from widthwise.models.drawn_limit import roughly_fitted
from widthwise.models.gp import gp_regression, leave_one_out
from widthwise.models.likelihoods import GaussianNoise, StudentNoise, normal_log_density
from widthwise.models.model import Model
from widthwise.models.network import Network
from widthwise.models.priors import RelevancePrior
from widthwise.models.threads import one_blas_thread

_FEWEST_ROWS, _FITTED_ROWS, _JUDGED_ROWS = 20, 500, 5000
_FREEDOMS, _SCALES = np.geomspace(2.1, 16, 6)[:, None, None], np.geomspace(0.05, 1.2, 40)[:, None]
# Student-t noise must gain this many nats in all, which chance seldom gives, and this many more per row.
_NATS, _NATS_PER_ROW = 2.5, 0.01


@one_blas_thread()
def has_heavy_tails(values: np.ndarray) -> bool:
    """Takes training rows with the target last, and judges their residuals from a fit to the other rows.

    That fit is always by the same quick NNGP, so the answer depends on no option.
    """
    if len(values) < _FEWEST_ROWS:
        return False
    x, y = Scaling.of(values).rows(np.random.default_rng(0).permutation(values)[:_JUDGED_ROWS])
    free = Model(
        Network("relu", 1, x.shape[1]), RelevancePrior.inferring_all(), GaussianNoise.inferring_all()
    )
    (x, others), targets = np.split(x, [_FITTED_ROWS]), y[:_FITTED_ROWS]
    model = roughly_fitted(free, x, targets)
    means, variances = leave_one_out(model.limit_kernel, x, targets, model.noise_sd)
    if len(others):
        further = gp_regression(model.limit_kernel, x, targets, others, model.noise_sd)
        means, variances = np.append(means, further.mean), np.append(variances, further.variance)
    residuals = (y - means) / np.sqrt(variances + model.noise_sd**2)
    residuals /= np.sqrt(np.mean(residuals**2)) or 1
    heavy = StudentNoise(_FREEDOMS, _SCALES).log_density(residuals, np.zeros(1)).sum(axis=-1).max()
    return bool(
        heavy - normal_log_density(residuals, np.zeros(1), 1.0).sum() > _NATS + _NATS_PER_ROW * len(y)
    )
