"""The columns of fits.csv."""

from widthwise.cells.factors import CELL_COLUMNS
from widthwise.models.priors import LADDER
from widthwise.samplers.registry import SAMPLERS

_NUMBERS, _OTHER = "float64", None
_RESULTS = {
    "dataset": _OTHER,
    "status": _OTHER,
    **dict.fromkeys(["nll", "nll_draws", "mse", "delta_nll", "delta_mse", "rhat", "ess"], _NUMBERS),
    "converged": "bool",
    "divergences": "Int64",
    **dict.fromkeys(
        ["max_depth_share", "nll_quarter", "nngp_nll", "nngp_mse", "nngp_log_evidence"], _NUMBERS
    ),
    **dict.fromkeys(["log_evidence", "log_evidence_se", "sweeps"], _NUMBERS),
    "matched": "bool",
    **dict.fromkeys(["seed", "failure", "posterior"], _OTHER),
    **dict.fromkeys(["delta_nll_own", "delta_mse_own"], _NUMBERS),
    **dict.fromkeys(["selected_weight_variance", "selected_bias_variance", "selected_noise_sd"], _NUMBERS),
    **dict.fromkeys(["nll_mc_se", "delta_nll_tuned", "delta_mse_tuned"], _NUMBERS),
    **dict.fromkeys(["posterior_weight_variance", "posterior_bias_variance", "posterior_noise_sd"], _NUMBERS),
    **dict.fromkeys(["rescaled_delta_nll", "rescaled_delta_mse"], _NUMBERS),
    **{f"delta_{score}_{rung}": _NUMBERS for rung in LADDER for score in ("nll", "mse")},
    **dict.fromkeys(["posterior_output_variance", "posterior_spread"], _NUMBERS),
    **dict.fromkeys(["delta_nll_matern", "delta_mse_matern", "posterior_degrees_of_freedom"], _NUMBERS),
    **dict.fromkeys(["nll_chain_gain", "nll_drift", "delta_nll_row_se", "delta_mse_row_se"], _NUMBERS),
    **dict.fromkeys(["copied_share", "nll_with_copies"], _NUMBERS),
}
_STATISTICS = [name for sampler in SAMPLERS.values() for name in sampler.columns if name not in _RESULTS]
_MAY_BE_EMPTY = ["generator_param", "generator_bias_variance", "noise_sd"]

FIT_COLUMNS = [*CELL_COLUMNS, *_RESULTS, *dict.fromkeys(_STATISTICS)]
FIT_TYPES = {name: kind for name, kind in _RESULTS.items() if kind} | dict.fromkeys(
    [*_STATISTICS, *_MAY_BE_EMPTY], _NUMBERS
)
