"""A baseline: the Matérn Gaussian process."""

from widthwise.models.matern import MaternModel
from widthwise.models.model import Model
from widthwise.models.priors import RelevancePrior
from widthwise.tables.methods.limit import FreeProcess


class Matern(FreeProcess):
    kind, prior, is_limit = "matern", RelevancePrior, False

    def with_own_kernel(self, model: Model) -> Model:
        return MaternModel.beside(model)
