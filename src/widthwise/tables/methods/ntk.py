"""A baseline: the Gaussian process whose kernel is the networks' neural tangent kernel."""

from functools import partial

import numpy as np

from widthwise.fitting.fitted import Training
from widthwise.models.drawn_limit import ONE_BLOCK_ROWS
from widthwise.models.evidence import tuned
from widthwise.models.kernels import Kernel, layer_by_layer
from widthwise.models.limit import is_drawn
from widthwise.models.model import Model
from widthwise.models.priors import GaussianPrior
from widthwise.remedies import Setting
from widthwise.tables.methods.limit import FreeProcess
from widthwise.tables.rows import Rows


class Ntk(FreeProcess):
    kind, prior, is_limit = "ntk", GaussianPrior, False
    may_be_robust = False

    def why_not(self, rows: Rows) -> str | None:
        return f"it takes no labels; use {Setting('baselines', ['matern'])}" if rows.are_classes else None

    def settle(self, training: Training, values: np.ndarray) -> Training:
        """The chain that many rows need knows only the NNGP's kernel, so they get tuned values instead."""
        x, y, _, model = settled = super().settle(training, values)
        if not is_drawn(model, len(x)):
            return settled
        some = np.random.default_rng(0).permutation(len(x))[:ONE_BLOCK_ROWS]
        return settled._replace(model=tuned(model, x[some], y[some], with_hyperprior=True))

    def with_own_kernel(self, model: Model) -> Model:
        return _TangentModel(model.network, model.prior, model.likelihood)


class _TangentModel(Model):
    @property
    def limit_kernel(self) -> Kernel:
        return partial(layer_by_layer, layer=self.layer, prior=self.prior, depth=self.network.depth, ntk=True)
