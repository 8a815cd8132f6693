"""The density that NUTS samples, as a function of one unconstrained vector."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from widthwise.models.hyperparameters import Drawn, LogUniform
from widthwise.models.likelihoods import GaussianNoise, Likelihood
from widthwise.models.model import Hyperparameters, Model
from widthwise.models.network import Network
from widthwise.models.priors import GaussianPrior, Prior

_START_SD = 0.5  # of the hyperparameters' coordinates
# The noise starts high, where the posterior is smooth: this share of the way up its hyperprior's flat part.
_START_NOISE = 1 / (1 + math.exp(-1.5))


class ChainData(NamedTuple):
    """These are arguments of the program, so that new data and variances compile nothing."""

    x: Any
    y: Any
    probes: Any
    prior_sd: Any  # 1 for the weights whose variance is inferred
    noise_sd: Any


class Target(NamedTuple):
    """With nothing inferred, a position is the weights.

    Otherwise the weights whose variance is inferred are divided by their prior sd, so that the variance can
    move without them, and the inferred hyperparameters' coordinates follow.
    """

    network: Network
    # These have 1 for each fixed variance and noise sd, which the data then supply.
    prior: Prior = GaussianPrior(1.0, 1.0)
    likelihood: Likelihood = GaussianNoise(1.0)

    @classmethod
    def of(cls, model: Model) -> "Target":
        fixed = dict.fromkeys(set(Hyperparameters._fields) - model.inferred.keys(), 1.0)
        return cls(model.network, model.prior.at(fixed), model.likelihood.at(fixed))

    @property
    def inferring(self) -> Model | None:
        """The model, if it infers anything."""
        return model if (model := Model(*self)).inferred else None

    @property
    def inferred(self) -> dict[str, Any]:
        return self.inferring.inferred if self.inferring else {}

    @property
    def draw_size(self) -> int:
        return self.network.size + (len(self.inferring.pack({})) if self.inferring else 0)

    def start(self, key: Any, data: ChainData) -> Any:
        """Draws the weights from their prior."""
        weights = data.prior_sd * jax.random.normal(key, (self.network.size,), jnp.float32)
        if not self.inferring:
            return weights
        centres = np.zeros(sum(math.prod(self.inferring.shapes[name]) for name in self.inferred), np.float32)
        if noise := self.inferred.get("noise_sd"):
            centres[-1] = _noise_start(noise)
        return jnp.append(
            weights, centres + _START_SD * jax.random.normal(jax.random.fold_in(key, 1), centres.shape)
        )

    def potential(self, position: Any, data: ChainData) -> Any:
        weights, values = self._unpack(position, data)
        likelihood = self.likelihood.at(values)
        misfit = likelihood.misfit(self.network.output(weights, data.x), data.y)
        white = (position[: self.network.size] if self.inferred else position) / data.prior_sd
        potential = 0.5 * (misfit + jnp.sum(white**2))
        if self.prior.output_freedom:
            potential += self.prior.tail_energy(self.network.output_weights(white))
        if self.likelihood.inferred:
            potential += len(data.y) * likelihood.log_normaliser(jnp)
        for name, value in self._coordinates(position).items():
            if name == "noise_sd":  # its prior, seen through a sigmoid
                potential += (
                    jax.nn.softplus(value)
                    + jax.nn.softplus(-value)
                    - self.inferred[name].log_taper(jnp.log(values[name]), jnp)
                )
            else:
                potential += 0.5 * jnp.sum((value / self.inferred[name].sd) ** 2)
        return potential

    def draw(self, position: Any, data: ChainData) -> Any:
        """Returns the weights, followed by all the hyperparameters if any is inferred."""
        weights, values = self._unpack(position, data)
        if not self.inferring:
            return weights
        values = self.inferring.hyperparameters | values
        return jnp.concatenate([weights, *(jnp.ravel(values[name]) for name in self.inferring.shapes)])

    def split(self, draws: np.ndarray) -> tuple[np.ndarray, Drawn]:
        """Returns the weights in these results of `draw`, and the inferred hyperparameters."""
        weights, rest = np.split(draws, [self.network.size], axis=-1)
        return weights, self.inferring.unpack(rest.astype(np.float64)) if self.inferring else {}

    def _coordinates(self, position: Any) -> dict[str, Any]:
        free, start = {}, self.network.size
        for name, shape in self.inferring.shapes.items() if self.inferring else ():
            if name in self.inferred:
                free[name] = position[start : start + math.prod(shape)].reshape(shape)
                start += math.prod(shape)
        return free

    def _unpack(self, position: Any, data: ChainData) -> tuple[Any, dict[str, Any]]:
        # The first parameter is a weight and the last is a bias.
        given = Hyperparameters(data.prior_sd[0] ** 2, data.prior_sd[-1] ** 2, data.noise_sd)._asdict()
        if not self.inferring:
            return position, given
        free, prior = self._coordinates(position), self.prior
        values = {name: self.inferred[name].value_at(free[name], jnp) for name in free if name != "noise_sd"}
        if noise := self.inferred.get("noise_sd"):
            share = jax.nn.sigmoid(free["noise_sd"])
            values["noise_sd"] = noise.lowest * (noise.highest / noise.lowest) ** share
        return position[: self.network.size] * self.network.prior_sd(prior.at(values), jnp), given | values


def _noise_start(noise: LogUniform) -> float:
    """Returns the coordinate about which the noise starts."""
    above = (
        (1 - _START_NOISE)
        * math.log(noise.highest / noise.flat_from)
        / math.log(noise.highest / noise.lowest)
    )
    return math.log((1 - above) / above)
