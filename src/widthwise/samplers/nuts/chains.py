"""What both engines of NUTS share: a fit's chains as they start, and the fit that they make."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from widthwise.samplers.diagnostics import diagnose
from widthwise.samplers.interface import Fit, Problem, processor_name
from widthwise.samplers.nuts.settings import NutsSettings
from widthwise.samplers.nuts.target import ChainData, Target


class Tallies(NamedTuple):
    """Each field has one value per chain."""

    has_density: np.ndarray
    divergences: np.ndarray
    full_trees: np.ndarray
    steps: np.ndarray
    step_size: np.ndarray
    acceptance: np.ndarray


def keys_and_data(problems: Sequence[Problem], chains_per_fit: int) -> tuple[np.ndarray, ChainData]:
    """Chains are the first axis. A chain's random key depends only on its fit's seed and its own number."""
    chains = [(problem, chain) for problem in problems for chain in range(chains_per_fit)]
    models = [p.model.with_inferred_at(1.0) for p in problems]
    scales = [(model.prior_sd, model.hyperparameters.get("noise_sd", 1.0)) for model in models]
    rows = [(p.x, p.y, p.probes, *own) for p, own in zip(problems, scales, strict=True)]
    with np.errstate(over="ignore"):  # data beyond float32 fails its own fit, later
        columns = [np.array(column, np.float32) for column in zip(*rows, strict=True)]
    keys = np.array([np.random.SeedSequence([p.seed, chain]).generate_state(2) for p, chain in chains])
    return keys, ChainData(*(column.repeat(chains_per_fit, axis=0) for column in columns))


def make_fit(
    target: Target, settings: NutsSettings, draws: int, kept: np.ndarray, values: np.ndarray, tallies: Tallies
) -> Fit:
    """`draws` is the length that each chain reached. `values` are f at the probes in each thinned draw."""
    weights, inferred = target.split(kept)
    if not (tallies.has_density.all() and np.isfinite(values).all()):
        reason = "the log density is not finite; check the scale of the data, the variances and the noise"
        return Fit.failed(reason, weights.shape, values.shape[-1])
    if (tallies.divergences == draws).all():
        reason = "every draw diverged; lengthen the warm-up or raise target_accept"
        return Fit.failed(reason, weights.shape, values.shape[-1])
    statistics = {
        "divergences": tallies.divergences.sum(),
        "max_depth_share": tallies.full_trees.mean() / draws,
        "leapfrog_steps": tallies.steps.sum(),
        "step_size": tallies.step_size.mean(),
        "acceptance": tallies.acceptance.mean(),
    }
    numbers = {name: float(value) for name, value in statistics.items()}
    if settings.target_ess:
        numbers["draws"] = draws
    return Fit(weights, diagnose(values), numbers, hyperparameters=inferred)


def hardware_name(device: Any) -> str:
    return processor_name() if device.platform == "cpu" else f"gpu: {device.device_kind}"
