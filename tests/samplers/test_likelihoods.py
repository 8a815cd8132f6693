"""Labels, Student-t noise, the `student` prior and depth, against NumPyro models that are written here."""

from functools import cache

import numpy as np
import pytest
from harness import nuts_settings, sample, start
from scipy.special import softmax
from scipy.stats import chisquare

from widthwise.fitting.of_limits import of_limit
from widthwise.models import drawn_limit
from widthwise.models.drawn_limit import draw_hyperparameters
from widthwise.models.hyperparameters import INFER, LogNormal, LogUniform
from widthwise.models.likelihoods import Categorical, GaussianNoise, StudentNoise
from widthwise.models.model import Model
from widthwise.models.network import Network
from widthwise.models.predictive import network_predictive
from widthwise.models.priors import GaussianPrior, RelevancePrior, StudentPrior
from widthwise.samplers.hmc.settings import HmcSettings
from widthwise.samplers.interface import Problem, finish
from widthwise.samplers.registry import PAPERS
from widthwise.samplers.sampler import Hardware

WIDTH, ROWS = 7, 18
RNG = np.random.default_rng(2)
X, NEW = np.split(RNG.normal(size=(ROWS + 5, 2)), [ROWS])
QUANTITY = np.abs(X[:, 0]) - 0.8 + 0.3 * RNG.normal(size=ROWS) + 3 * (np.arange(ROWS) == 0)
NOISE, VARIANCE = LogUniform(0.3, 2.0), LogNormal(1.0)
GAUSSIAN, HEAVY = GaussianPrior(VARIANCE, VARIANCE), StudentPrior(VARIANCE, VARIANCE)
RELEVANCE = RelevancePrior(VARIANCE, VARIANCE, VARIANCE, INFER, INFER)
ROBUST = StudentNoise(INFER, NOISE)
CASES = {
    "student noise": (RELEVANCE, ROBUST, 1),
    "two classes": (GAUSSIAN, Categorical(2), 1),
    "three classes": (RELEVANCE, Categorical(3), 1),
    "student prior": (StudentPrior(0.3, 1.0), GaussianNoise(0.4), 1),
    "depth 2": (RELEVANCE, GaussianNoise(NOISE), 2),
    "all at once": (HEAVY, Categorical(4), 3),
    "deep and robust": (HEAVY, ROBUST, 2),
}


def problem_of(case, activation="erf"):
    prior, likelihood, depth = CASES[case]
    model = Model(Network(activation, WIDTH, 2, depth), prior, likelihood).with_likelihood(likelihood)
    classes = getattr(likelihood, "classes", 0)
    y = np.argsort(np.argsort(X[:, 0] + 0.5 * QUANTITY)) * classes // ROWS if classes else QUANTITY
    return Problem(model, X, 1.0 * y, NEW, 0)


@cache
def by_numpyro(case, is_limit):
    """Returns draws of the hyperparameters' logs, and of f or the probabilities at the new rows.

    It has one output per class, and draws Student-t weights and the limit's f directly.
    """
    import jax
    import jax.numpy as jnp
    import numpyro
    from jax.scipy.special import erf
    from numpyro import distributions as dist

    (prior, likelihood, depth), y = CASES[case], problem_of(case).y
    outputs, every = getattr(likelihood, "classes", 1), np.vstack([X, NEW])

    def normal(name, *shape):
        return numpyro.sample(name, dist.Normal().expand(shape))

    def model():
        inputs = later = jnp.exp(normal("weight_variance")) if prior.inferred else prior.weight_variance
        bias = jnp.exp(normal("bias_variance")) if prior.inferred else prior.bias_variance
        if prior is RELEVANCE:
            inputs *= jnp.exp(jnp.exp(normal("spread")) * normal("offsets", 2))
            later = jnp.exp(normal("output_variance"))
        if is_limit:
            kernel = every * inputs @ every.T + bias
            for _ in range(depth):
                lengths = jnp.sqrt(1 + 2 * kernel.diagonal())
                kernel = later * 2 / np.pi * jnp.arcsin(2 * kernel / jnp.outer(lengths, lengths)) + bias
            f = jnp.linalg.cholesky(kernel + 1e-8 * np.eye(len(every))) @ normal("z", len(every), outputs)
        else:
            hidden = erf(every * inputs**0.5 @ normal("w", 2, WIDTH) + bias**0.5 * normal("b", WIDTH))
            for n in range(1, depth):
                summed = (later / WIDTH) ** 0.5 * hidden @ normal(f"w{n}", WIDTH, WIDTH)
                hidden = erf(summed + bias**0.5 * normal(f"b{n}", WIDTH))
            last = normal("v", WIDTH, outputs)
            if isinstance(prior, StudentPrior):
                last /= numpyro.sample("chi", dist.Chi2(3).expand([WIDTH, 1])) ** 0.5
            f = (later / WIDTH) ** 0.5 * hidden @ last + bias**0.5 * normal("c", outputs)
        if outputs > 1:
            numpyro.deterministic("seen", jax.nn.softmax(f[ROWS:]))
            return numpyro.sample("y", dist.Categorical(logits=f[:ROWS]), obs=y.astype(int))
        numpyro.deterministic("seen", f[ROWS:, 0])
        sd = likelihood.noise_sd
        if likelihood.inferred:
            sd = jnp.exp(numpyro.sample("noise_sd", dist.Uniform(np.log(0.3), np.log(2))))
        if likelihood is not ROBUST:
            return numpyro.sample("y", dist.Normal(f[:ROWS, 0], sd), obs=y)
        freedom = 2.1 + 4 * jnp.exp(1.5 * normal("tails"))
        numpyro.deterministic("degrees_of_freedom", jnp.log(freedom))
        return numpyro.sample("y", dist.StudentT(freedom, f[:ROWS, 0], sd), obs=y)

    kernel = numpyro.infer.NUTS(model, target_accept_prob=0.85, max_tree_depth=7)
    run = numpyro.infer.MCMC(kernel, num_warmup=400, num_samples=4000, progress_bar=False)
    with jax.enable_x64():
        run.run(jax.random.key(0))
        return {name: np.asarray(values) for name, values in run.get_samples().items()}


def assert_alike(found, expected, tolerance=0.2):
    levels = [0.25, 0.5, 0.75]
    errors = (np.quantile(found, levels, axis=0) - np.quantile(expected, levels, axis=0)) / expected.std(
        axis=0
    )
    assert np.abs(errors).max() < tolerance, errors


def seen(model, weights):
    f = model.network.output(weights.reshape(-1, model.network.size), NEW)
    return np.exp(model.likelihood.log_probabilities(f)) if isinstance(model.likelihood, Categorical) else f


def scalars(model):
    return [name for name in model.inferred if not model.shapes[name]]


@pytest.mark.parametrize(
    ("case", "engine"),
    [
        pytest.param(
            case, engine, marks=[pytest.mark.xdist_group("likelihoods"), *[pytest.mark.slow] * is_slow]
        )
        for case in CASES
        for engine, is_slow in [
            ("hmc", case not in ("student noise", "all at once")),
            ("numpyro", case != "all at once"),
            ("packed", True),
        ]
    ],
)
def test_the_networks_posterior(case, engine, cpu, compiled_hmc):
    problem, expected = problem_of(case), by_numpyro(case, False)
    if engine == "hmc":
        (fit,) = sample([problem], HmcSettings(target_ess=12_000), keep=1000)
    else:
        settings = nuts_settings(4, 300, 1000).model_copy(update={"max_tree_depth": 7})
        (fit,) = finish(PAPERS.start([problem], settings, 1000, Hardware("cpu", engine=engine)))
    assert_alike(seen(problem.model, fit.weights), expected["seen"])
    for name in scalars(problem.model):
        assert_alike(np.log(fit.hyperparameters[name]).ravel(), expected[name])
    watched = problem.model.network.watched(fit.weights, NEW)
    assert (np.abs(fit.diagnostics.mean - watched.mean(axis=(0, 1))) < 0.1 * fit.diagnostics.sd).all()


def test_the_scorer_integrates_out_heavy_tailed_output_weights(compiled_hmc):
    model, x, y, new, _ = problem = problem_of("student prior")
    (fit,) = sample([problem._replace(y=3 * y)], HmcSettings(target_ess=8000, max_iterations=4000), keep=1500)
    found, f = network_predictive(model, fit.weights, x, 3 * y, new, y[:5]), seen(model, fit.weights)
    assert fit.statistics["acceptance"] > 0.6  # though the outlier sends some units far into the prior's tail
    assert (np.abs(found.mean - f.mean(axis=0)) < 0.06 * found.sd).all()
    np.testing.assert_allclose(found.sd, f.std(axis=0), rtol=0.04)


@pytest.mark.parametrize(
    "case", ["student noise", pytest.param("two classes", marks=pytest.mark.slow), "three classes"]
)
def test_the_limits_posterior(case, cpu):
    problem, expected = problem_of(case), by_numpyro(case, True)
    limit = of_limit(problem)
    limit.restore(drawn := draw_hyperparameters(*problem[:3], gradients=9000))
    for name in scalars(problem.model):
        assert_alike(np.log(drawn[name]), expected[name], 0.3)
    assert_same_predictions(limit, expected["seen"])


def assert_same_predictions(limit, expected):
    if expected.ndim == 3:
        np.testing.assert_allclose(np.exp(limit.log_probabilities(NEW)), expected.mean(axis=0), atol=0.025)
    else:
        found = limit.at(NEW, np.zeros(len(NEW)))
        assert (np.abs(found.mean - expected.mean(axis=0)) < 0.12 * found.sd).all()
        np.testing.assert_allclose(found.sd, expected.std(axis=0), rtol=0.08)


@pytest.mark.parametrize("likelihood", [StudentNoise(3.0, 0.3), Categorical(3)], ids=lambda each: each.name)
def test_rows_beyond_those_that_the_chain_learns_from_still_count(likelihood, monkeypatch):
    """With fixed hyperparameters, it makes no difference which rows the chain saw."""
    problem = problem_of("three classes" if likelihood.outputs > 1 else "student noise")
    problem = problem._replace(model=Model(problem.model.network, GaussianPrior(2.0, 1.0), likelihood))
    whole, part, starting = of_limit(problem), of_limit(problem), drawn_limit._starting

    def of_five_rows(model, x, y, rng):
        return starting(model, x[:5], y[:5], rng)

    whole.restore(draw_hyperparameters(*problem[:3], gradients=1500))
    monkeypatch.setattr("widthwise.models.drawn_limit._starting", of_five_rows)
    part.restore(draw_hyperparameters(*problem[:3], gradients=1500))
    if likelihood.outputs > 1:
        assert_same_predictions(part, np.exp(whole.log_probabilities_by_draw(NEW)))
    else:
        assert_same_predictions(part, whole.draw(NEW, 20_000, RNG).f)


def smallest_p_value(case, datasets, truth_is=None):
    """Simulation-based calibration of hmc: the truth's rank among the posterior's draws is uniform."""
    model, rng, ranks = problem_of(case, "relu").model, np.random.default_rng(0), []
    for seed in range(datasets):
        truth = {name: np.exp(rng.normal()) for name in scalars(model)}
        drawn = {
            "input_offsets": rng.normal(size=2),
            "noise_sd": np.exp(rng.uniform(np.log(0.3), np.log(2))),
            "degrees_of_freedom": 2.1 + 4 * np.exp(1.5 * rng.normal()),
        }
        truth |= {name: value for name, value in drawn.items() if name in model.inferred} | (truth_is or {})
        at = model.at(**truth)
        weights = model.network.draw_prior(at.prior, 1, rng)
        y = at.likelihood.draw(model.network.output(weights[0], X), rng)
        (fit,) = sample([Problem(model, X, y, NEW, seed)], HmcSettings(max_iterations=500), keep=10)
        every = np.vstack([weights, *fit.weights])
        logs = [np.append(truth[name], fit.hyperparameters[name]) for name in scalars(model)]
        largest = np.abs(model.network.output_weights(every)).max(axis=(1, 2))
        statistics = np.column_stack([model.network.watched(every, NEW[:2]), largest, *logs])
        ranks.append(np.sum(statistics[1:40] < statistics[0], axis=0))
    return min(chisquare(np.bincount(column // 5, minlength=8)).pvalue for column in np.transpose(ranks))


@pytest.mark.parametrize("datasets", [60, pytest.param(500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", CASES)
def test_hmc_is_calibrated(case, datasets, compiled_hmc):
    assert smallest_p_value(case, datasets) > 0.0005


def test_calibration_catches_tails_that_the_prior_does_not_expect(compiled_hmc):
    assert smallest_p_value("student noise", 40, {"degrees_of_freedom": 2.2}) < 0.0005


@pytest.mark.parametrize("case", ["all at once", "deep and robust"])
def test_hmc_resumes_to_the_same_draws(case, compiled_hmc):
    def fresh():
        return start([problem_of(case)], HmcSettings(max_iterations=300))

    first, second = fresh(), fresh()
    for _ in range(3):
        first.advance(0)
    assert 0 < first.progress < 1
    second.restore({name: np.copy(array) for name, array in first.snapshot().items()})
    np.testing.assert_array_equal(finish(second)[0].weights, finish(fresh())[0].weights)


@pytest.mark.parametrize("classes", [2, 5])
def test_the_contrasts_give_a_softmax(classes):
    logits, likelihood = RNG.normal(size=(4, classes)), Categorical(classes)
    found = likelihood.log_probabilities((logits @ likelihood.contrasts.T).squeeze())
    np.testing.assert_allclose(np.exp(found), softmax(logits, axis=1))
