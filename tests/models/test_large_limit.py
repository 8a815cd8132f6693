"""The limit on many rows, at small sizes: its blocks, its solver and its thinning, against exact answers."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm
from scipy.stats import t as student_t

from widthwise.errors import WidthwiseError
from widthwise.models import blockwise, drawn_limit
from widthwise.models.blockwise import Blockwise
from widthwise.models.gp import leave_one_out
from widthwise.models.likelihoods import GaussianNoise, StudentNoise
from widthwise.models.limit import fit_limit
from widthwise.models.marginal import Marginal
from widthwise.models.matern import MaternModel
from widthwise.models.model import ROBUST_NOISE, Model
from widthwise.models.modes import point_at
from widthwise.models.neighbourhoods import neighbourhoods
from widthwise.models.network import Network
from widthwise.models.priors import DirectionsPrior, GaussianPrior, RelevancePrior
from widthwise.models.thinning import probes_near, thinned

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(900, 3)), RNG.normal(size=(200, 3))
NETWORK = Network("relu", 1, 3)


def truth(x):
    return np.sin(2 * x[:, 0]) + 0.5 * np.abs(x[:, 1])


Y = truth(X) + 0.1 * RNG.normal(size=len(X))


@pytest.mark.parametrize("x", [X, np.zeros((50, 2)), X[:7]], ids=["spread", "equal", "few"])
def test_blocks_hold_each_row_once_and_are_of_one_size(x):
    blocks = neighbourhoods(x, 13)
    assert sorted(np.concatenate(blocks)) == list(range(len(x)))
    assert max(map(len, blocks)) <= min(13, min(map(len, blocks)) + 1)


def test_blocks_on_a_line_are_its_stretches():
    order = RNG.permutation(30)
    blocks = neighbourhoods(np.outer(order, [1.0, 2.0]), 10)
    assert [sorted(order[rows]) for rows in blocks] == np.arange(30).reshape(3, 10).tolist()


def test_the_density_of_blocks_is_the_product_of_theirs_and_has_that_gradient():
    model = Model(NETWORK, DirectionsPrior.inferring_all(), GaussianNoise(0.3))
    marginal = Marginal(model, X[:50], Y[:50], [20, 30])

    def expected(position):
        kernel = model.at(**marginal.values_at(position)).limit_kernel
        return -position @ position / 2 + sum(
            multivariate_normal.logpdf(Y[own], cov=kernel(X[own], X[own]) + 0.09 * np.eye(len(Y[own])))
            for own in (slice(20), slice(20, 50))
        )

    position = 0.5 * np.random.default_rng(1).normal(size=marginal.size)
    point, nudges = marginal.at(position), 1e-5 * np.eye(marginal.size)
    assert point.log_density - 25 * np.log(2 * np.pi) == pytest.approx(expected(position))
    slopes = [(expected(position + each) - expected(position - each)) / 2e-5 for each in nudges]
    np.testing.assert_allclose(point.gradient, slopes, rtol=1e-4, atol=1e-4)


@pytest.fixture
def small_solver(monkeypatch):
    monkeypatch.setattr(blockwise, "_LANDMARKS", 100)
    monkeypatch.setattr(blockwise, "_BLOCK_ROWS", 100)


@pytest.mark.parametrize("noise_sd", [0.1, RNG.uniform(0.05, 0.5, len(X))], ids=["one noise", "one per row"])
def test_the_blockwise_solver_agrees_with_a_direct_solve(noise_sd, small_solver):
    kernel = Model(NETWORK, GaussianPrior(2.0, 1.0), GaussianNoise(0.1)).limit_kernel
    weights = np.linalg.solve(kernel(X, X) + noise_sd**2 * np.eye(len(X)), kernel(X, NEW)).T
    variance = np.diag(kernel(NEW, NEW) - weights @ kernel(X, NEW))
    solver = Blockwise(kernel, X, noise_sd, X)
    mean, found = solver.predict(solver.solved(Y), NEW)
    assert np.sqrt(np.mean((mean - weights @ Y) ** 2)) < 0.02 * 0.1
    ratios = (found + 0.01) / (variance + 0.01)
    assert np.mean(np.log(ratios) + 1 / ratios - 1) / 2 < 0.005  # which is the expected cost in NLL


def test_the_residuals_of_rows_left_out_are_exact_where_every_row_is_a_landmark(small_solver):
    kernel, x, y = Model(NETWORK, GaussianPrior(2.0, 1.0), GaussianNoise(0.1)).limit_kernel, X[:90], Y[:90]
    mean, variance = leave_one_out(kernel, x, y, 0.1)
    np.testing.assert_allclose(Blockwise(kernel, x, 0.1, x).left_out(y), [y - mean, variance], atol=1e-6)


def test_a_matching_weight_gives_the_posterior_mean_of_f_under_student_noise():
    residuals, variances, f = (
        np.array([0.1, 1.0, -6.0]),
        np.array([0.01, 1.0, 0.5]),
        np.linspace(-9, 9, 20_001)[:, None],
    )
    density = norm.pdf(f, 0, variances**0.5) * student_t.pdf(residuals - f, 3, scale=0.2)
    weights = StudentNoise(3.0, 0.2).matching_weights(residuals, variances)
    found = residuals * variances / (variances + 0.04 / weights)
    np.testing.assert_allclose(found, np.sum(f * density, axis=0) / density.sum(axis=0), rtol=2e-3)


def test_a_solve_that_does_not_converge_is_refused(small_solver, monkeypatch):
    monkeypatch.setattr(blockwise, "_MOST_ITERATIONS", 1)
    kernel = Model(NETWORK, GaussianPrior(2.0, 1.0), GaussianNoise(0.1)).limit_kernel
    with pytest.raises(WidthwiseError, match="did not converge on 900 rows"):
        Blockwise(kernel, X, 0.01, X).solved(Y)


@pytest.mark.parametrize("has_outliers", [False, True])
def test_a_chain_that_learns_from_some_blocks_predicts_as_well_as_one_of_all_rows(has_outliers, monkeypatch):
    x, y = X[:400], Y[:400] + has_outliers * 3.0 * (np.arange(400) % 20 == 0)
    noise = ROBUST_NOISE if has_outliers else GaussianNoise.inferring_all()
    model = Model(NETWORK, RelevancePrior.inferring_all(), noise)
    whole = fit_limit(model, x, y, NEW).predictive
    for name, value in {"ONE_BLOCK_ROWS": 100, "_BLOCK_ROWS": 100, "_MOST_BLOCKS": 3}.items():
        monkeypatch.setattr(drawn_limit, name, value)
    in_blocks = fit_limit(model, x, y, NEW).predictive
    targets = truth(NEW) + 0.1 * np.random.default_rng(2).normal(size=len(NEW))
    assert in_blocks.log_density(targets).mean() > whole.log_density(targets).mean() - 0.03
    if has_outliers:
        weights = in_blocks.hyperparameters["row_weights"].mean(axis=0)
        assert set(np.argsort(weights)[:20]) == set(range(0, 400, 20))


def test_a_start_at_which_float64_cannot_resolve_the_noise_is_raised():
    marginal = Marginal(
        Model(NETWORK, GaussianPrior(1.0, 1.0), ROBUST_NOISE.at({"degrees_of_freedom": 4})), X[:9], Y[:9]
    )
    position = np.log([3e-5])
    assert marginal.at(position) is None
    assert position < point_at(marginal, position).position < position + 1.5


def test_a_few_components_stand_for_a_whole_lattice_at_other_rows():
    model, probes = (
        Model(NETWORK, GaussianPrior.inferring_all(), GaussianNoise.inferring_all()),
        probes_near(X[:60]),
    )
    mixture = fit_limit(model, X[:60], Y[:60], np.concatenate([NEW, probes])).predictive
    of_means, of_variances = thinned(mixture.at_rows(slice(len(NEW), None)))
    assert np.count_nonzero(of_means) + np.count_nonzero(of_variances) < 40 < len(of_means) / 10
    mean = of_means @ mixture.means
    sd = np.sqrt(of_means @ (mixture.means - mean) ** 2 + of_variances @ mixture.variances)
    assert np.max(np.abs([mean - mixture.mean, sd - mixture.sd]) / mixture.sd) < 0.01


def test_a_matern_lengthscale_too_short_for_float64_is_beyond_the_chains_reach():
    """An input with a few levels can ask for any short lengthscale, at which distances lose their digits."""
    marginal = Marginal(
        MaternModel.beside(Model(NETWORK, GaussianPrior(1, 1), GaussianNoise(0.03))), X[:9], Y[:9]
    )
    position = np.zeros(marginal.size)
    assert marginal.at(position)
    position[marginal.places["weight_variance"]] = np.log(5e7) / 2
    assert marginal.at(position) is None
