"""From the compiled sampler's state to one draw per chain, as a fit holds it."""

import numpy as np

from widthwise.models.hyperparameters import Drawn
from widthwise.samplers.hmc.layout import STUDENT, Model, State


def hyperparameters_of(model: Model, state: State) -> Drawn:
    """Returns more than the model may have. Under the paper's prior, `output_variance` repeats the first."""
    weight_sd, bias_sd, noise_sd = (np.exp(state.status[f"log_{n}_sd"]) for n in ("weight", "bias", "noise"))
    drawn = {"weight_variance": weight_sd**2, "bias_variance": bias_sd**2, "noise_sd": noise_sd}
    drawn["output_variance"] = (state.rows["sd"][:, -1] if state.rows.size else weight_sd) ** 2
    if state.rows.size:
        spread = state.rows["prior_sd"][:, :1]
        drawn |= {"spread": 2 * spread, "input_offsets": state.rows["log_sd"][:, :-2] / spread}
    if model.likelihood == STUDENT:
        sd, lowest, excess = model.constants[0]
        drawn["degrees_of_freedom"] = lowest + excess * np.exp(sd * state.outputs["freedom"][:, 0])
    return drawn


def weights_of(model: Model, state: State, axes: np.ndarray, drawn: Drawn) -> dict[str, np.ndarray]:
    weight_sd, bias_sd, output_sd = (
        np.sqrt(drawn[f"{n}_variance"])[:, None, None] for n in ("weight", "bias", "output")
    )
    sizes = [len(axes), 1, *[model.width, 1] * (model.depth - 1)]
    first, *hidden, last = np.split(state.weights[..., : model.width], np.cumsum(sizes), axis=1)
    input_sds = state.rows["sd"][:, :-2, None] if state.rows.size else 1
    named = {"w0": weight_sd * input_sds * np.einsum("ik,ckj->cij", axes, first)}
    named |= {f"b{layer}": (bias_sd * own)[:, 0] for layer, own in enumerate(hidden[::2])}
    named |= {f"w{layer}": output_sd * own for layer, own in enumerate(hidden[1::2], 1)}
    unit_sds = state.unit_sds[..., None] if state.unit_sds.size else 1
    biases = state.outputs["bias"] if state.outputs.size else state.status["output_bias"]
    return named | {f"w{model.depth}": output_sd * unit_sds * last.mT, f"b{model.depth}": biases}
