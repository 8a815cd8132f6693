"""The Hamiltonian sampler, against finite differences, exact draws of the prior and importance sampling."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numba
import numpy as np
import pytest
from scipy import special, stats

from widthwise.models.hyperparameters import LogNormal, LogUniform
from widthwise.models.model import Hyperparameters, Model
from widthwise.models.network import Network
from widthwise.samplers.hmc import conditionals, density, trajectory, unit_moves
from widthwise.samplers.hmc.chains import Chains
from widthwise.samplers.hmc.layout import new_work
from widthwise.samplers.hmc.settings import HmcSettings
from widthwise.samplers.hmc.start import new_model, new_state
from widthwise.samplers.interface import Problem

INFER = (None, None, None)


class Hyperprior(NamedTuple):
    log_variance_sd: float = 2.0
    lowest_noise_sd: float = 0.01
    highest_noise_sd: float = 2.0
    tapers_below: float = 0.0


NARROW = Hyperprior(1.0, 0.2, 1.5)
NAMES = ["erf", "relu", "tanh", "gelu", "leaky_relu", "sine"]
FUNCTIONS = [
    special.erf,
    lambda z: np.maximum(z, 0),
    np.tanh,
    lambda z: z * special.ndtr(z),
    lambda z: np.maximum(z, 0.01 * z),
    lambda z: np.sin(z + 0.5),
]


class SimpleActivation(NamedTuple):
    apply: object


class NetworkOfFunctions(Network):
    """Its activation need not be registered."""

    @property
    def phi(self):
        return SimpleActivation(FUNCTIONS[NAMES.index(self.activation)])


def problem_of(x, y, probes, width, code, fixed=INFER, hyperprior=NARROW, seed=0):
    hyperpriors = LogNormal(hyperprior[0]), LogNormal(hyperprior[0]), LogUniform(*hyperprior[1:])
    values = Hyperparameters(*(value or other for value, other in zip(fixed, hyperpriors, strict=True)))
    return Problem(Model.of(NetworkOfFunctions(NAMES[code], width, x.shape[1]), values), x, y, probes, seed)


def toy(rows=21, inputs=2, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, inputs)) @ rng.standard_normal((inputs, inputs)) + 0.5
    return x, np.sin(x[:, 0]) + 0.3 * rng.standard_normal(rows) + 1


def start(x, y, probes, width, code=1, fixed=INFER, hyperprior=NARROW, keep=50, seed=0, **settings):
    settings = HmcSettings.model_construct(**{"max_iterations": 20_000, "max_minutes": None} | settings)
    return Chains(settings, keep, problem_of(x, y, probes, width, code, fixed, hyperprior, seed))


def finish(chains):
    while (result := chains.step()) is None:
        pass
    return result


def output(code, weights, x, width):
    named = Network("relu", width, x.shape[1]).unpack(np.asarray(weights, float))
    hidden = FUNCTIONS[code](x @ named["w0"] + named["b0"][..., None, :])
    return (hidden @ named["w1"][..., None])[..., 0] / width**0.5 + named["b1"][..., None]


def draw_prior(rng, count, inputs, width, hyperprior, fixed=INFER):
    sd, low, high, _ = hyperprior
    logs = [*rng.normal(0, sd, (2, count)), rng.uniform(np.log(low), np.log(high), count)]
    drawn = np.exp(np.column_stack(logs))
    for index, value in enumerate(fixed):
        if value is not None:
            drawn[:, index] = value
    variance = drawn[:, np.repeat([0, 1, 0, 1], [inputs * width, width, width, 1])]
    return np.sqrt(variance) * rng.standard_normal(variance.shape), drawn


@numba.njit
def force(model, work, state, rounding):
    status = state.status[0]
    status.log_noise_sd, status.rounding = np.log(0.5), rounding
    density.scale(model, work, state.weights[0], 0.0, 0.0)
    return density.likelihood_force(model, work, status, 0.7)


@pytest.mark.parametrize("code", range(6))
@pytest.mark.parametrize(("rows", "inputs", "width"), [(21, 1, 2), (530, 4, 7)])
def test_force_matches_finite_differences(code, rows, inputs, width):
    x, y = toy(rows, inputs)
    problem = problem_of(x, y, x[:1], width, code)
    model = new_model(problem, 0, np.eye(inputs))
    work = new_work(model)
    on_bias = force(model, work, new_state(model, problem, 1), density.SHARP)
    point = work.scaled[:, :width].astype(float)

    def log_likelihood(w, bias=0.7):
        residual = y - FUNCTIONS[code](x @ w[:-2] + w[-2]) @ w[-1]
        of_mean = 0.25 + rows * bias
        return -0.5 * ((residual @ residual - bias * residual.sum() ** 2 / of_mean) / 0.25 + np.log(of_mean))

    nudges = 1e-6 * np.eye(point.size).reshape(-1, *point.shape)
    expected = np.array([log_likelihood(point + d) - log_likelihood(point - d) for d in nudges]) / 2e-6
    assert work.gradient[:, :width].ravel() == pytest.approx(expected, abs=2e-4 * np.abs(expected).max())
    up, down = (log_likelihood(point, 0.7 * np.exp(2 * d)) for d in (1e-4, -1e-4))
    assert on_bias == pytest.approx((up - down) / 2e-4, abs=1e-3)


@numba.njit(_nrt=False)
def repeat_move(move, model, work, state, ys):
    """Applies one move several times to each chain, which has targets of its own."""
    for chain in range(len(ys)):
        status, weights = state.status[chain], state.weights[chain]
        trial, momentum, steps = state.trial[chain], state.momentum[chain], state.steps[chain]
        for i in range(model.rows):
            model.y[i] = ys[chain, i]
        for _ in range(6):
            density.scale(model, work, weights, status.log_weight_sd, status.log_bias_sd)
            mean, squares = density.residual_sums(model, work)
            if move == 0:
                trajectory.begin(model, work, status, weights, trial, momentum, steps)
                while status.steps_left:
                    trajectory.leap(model, work, status, trial, momentum, steps)
                trajectory.finish(model, work, status, weights, trial, momentum)
            elif move == 1:
                conditionals.move_weight_sd(model, status, weights)
            elif move == 2:
                conditionals.move_bias_sd(model, work, status, weights, mean)
            elif move == 3:
                conditionals.move_noise_sd(model, status, mean, squares)
            elif move == 4:
                unit_moves.rescale_units(model, status, weights)
            else:
                unit_moves.redraw_units(model, work, status, weights, trial, move == 5)
        density.scale(model, work, weights, status.log_weight_sd, status.log_bias_sd)
        conditionals.draw_output_bias(model, status, density.residual_sums(model, work)[0])


@pytest.mark.parametrize(("move", "code"), [(0, 1), (0, 0), (1, 1), (2, 1), (3, 1), (4, 4), (5, 1), (6, 2)])
def test_each_move_alone_keeps_the_joint_distribution(move, code):
    """Parameters drawn from the prior are a posterior draw for the targets that they generate (Geweke)."""
    rng, count, width, x = np.random.default_rng(move), 6000, 3, toy(6)[0]
    weights, drawn = draw_prior(rng, count, 2, width, NARROW)
    ys = output(code, weights, x, width) + drawn[:, 2:] * rng.standard_normal((count, len(x)))
    problem = problem_of(x, x[:, 0], x[:1], width, code)
    model = new_model(problem, 0, np.eye(2))
    state, sds = new_state(model, problem, count), drawn ** [0.5, 0.5, 1]
    status, names = state.status, ["log_weight_sd", "log_bias_sd", "log_noise_sd"]
    state.weights[..., :width] = weights[:, :-1].reshape(count, 4, width) / sds[:, [0, 0, 1, 0], None]
    for name, sd in zip(names, sds.T, strict=True):
        status[name] = np.log(sd)
    before = state.weights.copy()
    repeat_move(move, model, new_work(model), state, ys)

    moved = np.exp(np.column_stack([status[name] for name in names]))
    assert np.mean((state.weights != before).any(axis=(1, 2)) | ~np.isclose(moved, sds).all(axis=1)) > 0.8
    whitened = state.weights[..., :width]
    hidden = (whitened * moved[:, [0, 0, 1, 0], None]).reshape(count, -1)
    f = output(code, np.column_stack([hidden, status["output_bias"]]), x, width)
    normals = [
        *whitened.swapaxes(0, 1),
        status["output_bias"] / moved[:, 1],
        (ys - f) / moved[:, 2:],
        *(2 * np.log(moved[:, :2].T)),
        special.ndtri(np.log(moved[:, 2] / 0.2) / np.log(1.5 / 0.2)),
    ]
    for values in normals:
        assert stats.kstest(values.ravel(), "norm").pvalue > 2e-4
        assert abs(np.mean(values.astype(float) ** 2) - 1) < 4 * np.sqrt(2 / values.size)


@pytest.mark.parametrize(
    ("code", "fixed"),
    [(0, INFER), (1, INFER), (2, (2.0, None, 0.5)), (3, (None, 0.5, None)), (4, (1.0, 2.0, 0.6)), (5, INFER)],
)
def test_matches_importance_sampling(code, fixed):
    (x, y), probes, width = toy(4), toy(3, seed=1)[0], 2
    weights, drawn = draw_prior(np.random.default_rng(0), 300_000, 2, width, NARROW, fixed)
    misfits = np.sum((y - output(code, weights, x, width)) ** 2, axis=1) / (2 * drawn[:, 2] ** 2)
    shares = special.softmax(-misfits - len(y) * np.log(drawn[:, 2]))
    values = np.column_stack([output(code, weights, probes, width), np.log(drawn)])
    mean = shares @ values
    sd = np.sqrt(shares @ (values - mean) ** 2)

    result = finish(start(x, y, probes, width, code, fixed, keep=1500))
    f = output(code, result.weights, probes, width)
    model = problem_of(x, y, probes, width, code, fixed).model
    sampled = np.concatenate([f, np.log(model.pack(result.hyperparameters, f.shape[:2]))], axis=-1).reshape(
        -1, 6
    )
    assert np.all(np.abs(sampled.mean(axis=0) - mean) <= 0.1 * sd + 1e-9)
    assert sampled.std(axis=0) == pytest.approx(sd, rel=0.12, abs=1e-9)
    assert np.all(np.abs(result.diagnostics.mean - mean[:3]) < 0.1 * sd[:3])


def test_the_noise_follows_a_tapered_hyperprior():
    """The variances are so small that f is 0, which leaves the noise a posterior of one dimension."""
    x, y, logs = toy(3)[0], np.array([0.05, -0.1, 0.02]), np.linspace(np.log(1e-3), np.log(2), 2000)
    densities = stats.norm.logpdf(y[:, None], 0, np.exp(logs)).sum(axis=0) + np.minimum(logs - np.log(0.2), 0)
    result = finish(start(x, y, x[:1], 1, 1, (1e-8, 1e-8, None), Hyperprior(1, 1e-3, 2, 0.2), keep=1000))
    drawn = np.log(result.hyperparameters["noise_sd"])
    assert drawn.mean() == pytest.approx(special.softmax(densities) @ logs, abs=0.04)


def assert_same(first, second):
    assert np.array_equal(first.weights, second.weights)
    np.testing.assert_equal(first.hyperparameters, second.hyperparameters)
    assert np.array_equal(first.diagnostics, second.diagnostics)
    assert first.statistics == second.statistics


def test_pausing_and_restoring_change_nothing():
    x, y = toy()

    def fresh():
        return start(x, y, x[:3], 7, chains=2, keep=10, target_ess=500, max_iterations=600)

    chains, result, paused_in_flight = fresh(), None, False
    while result is None:
        # A checkpoint's file gives its arrays back in the order of their names.
        saved = {name: array.copy() for name, array in sorted(chains.snapshot().items())}
        chains = fresh()
        chains.restore(saved)
        chains._budget = 97
        result = chains.step()
        paused_in_flight |= chains._state.status["steps_left"].any()
    assert paused_in_flight
    assert_same(result, finish(fresh()))


def test_draws_depend_only_on_the_seed_even_in_threads():
    x, y = toy()
    with ThreadPoolExecutor(3) as pool:
        first, second, other = pool.map(lambda s: finish(start(x, y, x[:3], 5, seed=s)), [1, 1, 2])
    assert_same(first, second)
    assert not np.array_equal(first.weights, other.weights)


def test_stops_at_the_cap_with_bounded_memory_and_distinct_draws():
    x, y = toy(8)
    chains = start(x, y, x[:2], 1, chains=2, keep=30, target_ess=400, max_iterations=9000)
    chains.target_ess = 1e9
    result = finish(chains)
    assert (result.statistics["sweeps"], chains.progress) == (9000, 1)
    assert (result.weights.shape, result.weights.dtype) == ((2, 30, 5), np.float32)
    assert len(np.unique(result.weights[..., -1])) == 60
    assert max(len(array) for array in chains.snapshot().values()) < 2048


def test_a_cap_on_work_stops_the_run_at_the_same_sweep_every_time():
    x, y = toy()
    first, second = (finish(start(x, y, x[:2], 3, target_ess=10**5, max_minutes=0.005)) for _ in range(2))
    assert 250 < first.statistics["sweeps"] < 5000
    assert_same(first, second)


def test_a_tiny_cap_still_gives_the_draws_asked_for():
    x, y = toy()
    result = finish(start(x, y, x[:2], 3, max_iterations=1))
    assert result.weights.shape == (4, 50, 13)
    assert np.isfinite(result.weights).all()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_overflow_is_a_failure():
    x, y = toy()
    assert "not finite" in finish(start(1e60 * x, y, x[:2], 3, max_iterations=30)).failure


def calibration_p_value(truth, assumed, fits, max_iterations, code=1, rows=10, width=3):
    """The smallest p-value that the true values' ranks among the draws are uniform."""
    rng, x, ranks = np.random.default_rng(0), toy(rows + 1, 1)[0], []
    for seed, (weights, drawn) in enumerate(zip(*draw_prior(rng, fits, 1, width, truth), strict=True)):
        f = output(code, weights, x, width)
        y = f[1:] + drawn[2] * rng.standard_normal(rows)
        settings = {
            "chains": 1,
            "keep": 19,
            "max_iterations": max_iterations,
            "target_ess": 2000,
            "seed": seed,
        }
        result = finish(start(x[1:], y, x[:1], width, code, hyperprior=assumed, **settings))
        inferred = [values[0] for values in result.hyperparameters.values()]
        sampled = np.column_stack([*inferred, output(code, result.weights[0], x[:1], width)])
        ranks.append(np.sum(sampled < [*drawn, f[0]], axis=0))
    return min(stats.chisquare(np.bincount(each // 4, minlength=5)).pvalue for each in np.transpose(ranks))


def test_calibration_passes_and_catches_a_wrong_hyperprior():
    assert calibration_p_value(NARROW, NARROW, 100, 300) > 0.002
    assert calibration_p_value(NARROW, NARROW._replace(log_variance_sd=0.2), 60, 300) < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("code", [0, 1])
def test_calibration_under_the_real_hyperprior(code):
    assert calibration_p_value(Hyperprior(), Hyperprior(), 400, 600, code) > 0.002
    assert calibration_p_value(Hyperprior(), Hyperprior(log_variance_sd=0.7), 150, 600, code) < 1e-4


def test_chains_that_share_the_cores_give_the_draws_of_one_core(monkeypatch):
    x, y = toy(40, 2)
    problem, settings, fits = problem_of(x, y, x[:3], 7, 0), HmcSettings(max_iterations=120), []
    for slow_step in (1, 0):
        monkeypatch.setattr("widthwise.samplers.hmc.chains._SLOW_STEP", slow_step)
        chains = Chains(settings, 20, problem)
        while not (fit := chains.step()):
            pass
        fits.append(fit.weights)
    np.testing.assert_array_equal(*fits)
