"""A finite network's posterior predictive, with the output layer integrated out.

Given a draw's hidden weights the model is linear and Gaussian, so each draw gives a Gaussian
predictive, and the posterior predictive is their mixture.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from widthwise.models.hyperparameters import Drawn
from widthwise.models.likelihoods import GaussianNoise, StudentNoise
from widthwise.models.mixture import MAX_COMPONENTS, Mixture, sum_logs
from widthwise.models.model import Model
from widthwise.models.network import Network

_NUMBERS_AT_ONCE = 200_000  # keeps a batch of features in cache
_MOST_RESOLVED = 1e12  # times the noise variance, in an entry of a Gram matrix


class Predictive(NamedTuple):
    """Each array ends in an axis of test points. Densities are those of the noisy test targets."""

    mean: np.ndarray
    sd: np.ndarray  # of f, without noise
    log_density: np.ndarray
    log_density_quarter: np.ndarray  # from every fourth draw, which shows what bias is left
    log_density_draws: np.ndarray  # from the drawn output layer
    # Chains are independent, so the spread between these gives a score's sampling error.
    chain_log_densities: np.ndarray
    mixture: Mixture  # of evenly spaced draws


class Draws(NamedTuple):
    """Posterior draws in one list, chain after chain."""

    weights: np.ndarray  # (draws, parameters)
    hyperparameters: Drawn  # all of the model's
    chains: int

    @classmethod
    def of(cls, model: Model, weights: np.ndarray, inferred: Drawn) -> "Draws":
        """`inferred` holds each draw's values of the hyperparameters that the model does not fix."""
        flat = weights.reshape(-1, model.network.size)
        return cls(flat, model.with_fixed(inferred, len(flat)), len(weights) if weights.ndim == 3 else 1)

    def scales(self, model: Model) -> np.ndarray:
        """Returns a row per draw: the sds of the output weights, of the output bias and of the noise."""
        drawn, depth = model.at(**self.hyperparameters), model.network.depth
        *scales, _ = np.broadcast_arrays(
            *map(np.sqrt, drawn.prior.variances(depth, depth)), drawn.noise_sd, self.weights[:, 0]
        )
        return np.column_stack(scales)


# A batch of draws: f's mean and variance given the hidden weights, f as drawn, and the noise variance.
Conditional = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
Conditionals = Callable[[Model, Draws, np.ndarray, np.ndarray, np.ndarray], Iterator[Conditional]]


def network_predictive(
    model: Model,
    weights: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    x_test: np.ndarray,
    y_test: np.ndarray,
    inferred: Drawn | None = None,
    batches: Conditionals | None = None,
) -> Predictive:
    """Predicts from `weights` of shape (chains, draws, parameters), a batch of draws at a time."""
    model.likelihood.require("the scorer", GaussianNoise, StudentNoise)
    draws = Draws.of(model, weights, inferred or {})
    if type(model.likelihood) is StudentNoise:
        return _as_drawn(model, draws, x_test, y_test)
    count, points = len(draws.weights), len(x_test)
    per_chain, stride = count // draws.chains, -(-count // MAX_COMPONENTS)
    first, second = np.zeros((2, points))
    origin: Any = None
    by_chain, (quarter, drawn) = np.full((draws.chains, points), -np.inf), np.full((2, points), -np.inf)
    components, done = [], 0
    for mean, variance, f, noise in (batches or conditionals)(model, draws, x, y, x_test):
        numbers, done = done + np.arange(len(mean)), done + len(mean)
        origin = mean[0] if origin is None else origin  # moments about a nearby point lose no digits
        offsets = mean - origin
        first += offsets.sum(axis=0)
        second += np.einsum("dp,dp->p", offsets, offsets) + variance.sum(axis=0)
        noisy = variance + noise
        for chain in range(numbers[0] // per_chain, numbers[-1] // per_chain + 1):
            own = slice(max(chain * per_chain - numbers[0], 0), (chain + 1) * per_chain - numbers[0])
            by_chain[chain] = np.logaddexp(by_chain[chain], _log_sum_densities(y_test, mean[own], noisy[own]))
        quarter = np.logaddexp(quarter, _log_sum_densities(y_test, mean[::4], noisy[::4]))
        drawn = np.logaddexp(drawn, _log_sum_densities(y_test, f, noise))
        kept = slice(-numbers[0] % stride, None, stride)
        components.append((mean[kept], variance[kept]))
    means, variances = map(np.concatenate, zip(*components, strict=True))
    thinned = {name: values[::stride] for name, values in draws.hyperparameters.items()}
    offset = first / count
    return Predictive(
        origin + offset,
        np.sqrt(second / count - offset**2),
        np.logaddexp.reduce(by_chain) - np.log(count),
        quarter - np.log(-(-count // 4)),
        drawn - np.log(count),
        by_chain - np.log(per_chain),
        Mixture(np.full(len(means), -np.log(len(means))), means, variances, thinned, model.noise),
    )


def _as_drawn(model: Model, draws: Draws, x: np.ndarray, y: np.ndarray) -> Predictive:
    """Only under Gaussian noise can the output layer be integrated out, so here each component is a point."""
    f, count = outputs_of(model.network, draws.weights, x), len(draws.weights)
    shares, variances = np.full(count, -np.log(count)), np.broadcast_to(0.0, f.shape)
    mixture = Mixture(shares, f, variances, draws.hyperparameters, model.noise)
    densities = mixture.log_densities(y)
    parts = densities, densities[::4], *np.split(densities, draws.chains)
    whole, quarter, *by_chain = (sum_logs(part) - np.log(len(part)) for part in parts)
    return Predictive(mixture.mean, mixture.sd, whole, quarter, whole, np.array(by_chain), mixture)


def outputs_of(network: Network, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Returns each draw's f, from batches that fit in the cache."""
    parts = np.array_split(weights, min(len(weights), 1 + len(weights) * len(x) * network.width // 100_000))
    return np.concatenate([network.output(part.astype(float), x) for part in parts])


def _log_sum_densities(y: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Sums Gaussian densities over draws. It works in place, and takes no logarithm of a single draw's."""
    precisions = 1 / variances
    terms = means - y
    terms *= terms
    terms *= precisions
    least = terms.min(axis=0)
    np.subtract(least, terms, out=terms)
    terms *= 0.5
    np.exp(np.fmax(terms, -600, out=terms), out=terms)  # underflow is slow
    terms *= np.sqrt(precisions, out=precisions)
    return np.log(np.ones(len(terms)) @ terms) - (least + np.log(2 * np.pi)) / 2


def designs(model: Model, draws: Draws, x: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Yields batches of the features at `x`, the output layer, the noise variance and that layer's prior sds.

    Each has a row per draw. The first two are scaled so that the output layer's prior is N(0, I).
    """
    network, scales = model.network, draws.scales(model)
    units = network.width + 1
    white = network.output_weights(draws.weights) / scales[:, :1, None]
    # Heavy-tailed output weights are Gaussian given a factor per unit, which is drawn here.
    unit_sds = scales[:, :1] * model.prior.unit_sds(white, np.random.default_rng(0))
    batch = 4 * max(_NUMBERS_AT_ONCE // (4 * len(x) * units), 1)
    for start in range(0, len(draws.weights), batch):
        weights = draws.weights[start : start + batch].astype(np.float64)
        values = scales[start : start + batch]
        output_sd = np.column_stack([unit_sds[start : start + batch], values[:, 1]])
        design = np.empty((len(weights), len(x), units))
        np.multiply(
            network.features(weights, x), output_sd[:, None, :-1] / network.width**0.5, out=design[..., :-1]
        )
        design[..., -1] = output_sd[:, -1:]
        yield design, weights[:, -units:] / output_sd, values[:, 2:] ** 2, output_sd


def conditionals(
    model: Model, draws: Draws, x: np.ndarray, y: np.ndarray, x_test: np.ndarray
) -> Iterator[Conditional]:
    rows, units = len(x), model.network.width + 1
    for design, output_layer, noise, _ in designs(model, draws, np.concatenate([x, x_test])):
        train, test = design[:, :rows], design[:, rows:]
        if units <= rows:
            inverse_root = noisy_inverse_root(train, noise)
            projected, whitened = test @ inverse_root.mT, inverse_root @ (y @ train)[..., None]
            variance = noise * squared_norm(projected)
        else:
            inverse_root = noisy_inverse_root(train.mT, noise)
            projected, whitened = test @ (inverse_root @ train).mT, inverse_root @ y[:, None]
            variance = np.maximum(squared_norm(test) - squared_norm(projected), 0)
        f = test @ output_layer[..., None]
        yield (projected @ whitened)[..., 0], variance, f[..., 0], noise


def noisy_inverse_root(columns: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Inverts a lower root of the columns' Gram matrix, with the noise variance added to its diagonal."""
    gram, ridge = columns.mT @ columns, noise[..., None] * np.eye(columns.shape[-1])
    if np.all(gram.diagonal(axis1=-2, axis2=-1) < _MOST_RESOLVED * noise):
        return np.linalg.inv(np.linalg.cholesky(gram + ridge))
    # Rounding in the Gram matrix would swamp this noise. The slower QR factorisation does not form it.
    upper = np.linalg.qr(np.concatenate([columns, ridge**0.5], axis=-2), "r")
    return np.linalg.inv(np.asarray(upper).mT)


def squared_norm(rows: np.ndarray) -> np.ndarray:
    return np.einsum("...k,...k->...", rows, rows)
