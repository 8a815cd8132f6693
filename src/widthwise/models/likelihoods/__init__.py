"""Likelihoods of the targets. To add one, write its module and list it here.

Every Slurm job loads these modules, so they import SciPy only on use.
"""

from widthwise.models.likelihoods.categorical import Categorical
from widthwise.models.likelihoods.gaussian import GaussianNoise, normal_log_density
from widthwise.models.likelihoods.likelihood import Likelihood, Noise
from widthwise.models.likelihoods.student import StudentNoise

__all__ = ["Categorical", "GaussianNoise", "Likelihood", "Noise", "StudentNoise", "normal_log_density"]

_KINDS: list[type[Likelihood]] = [GaussianNoise, StudentNoise, Categorical]
LIKELIHOODS = {kind.name: kind for kind in _KINDS}
