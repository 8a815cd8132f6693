"""What a comparison's page says about its hyperparameters."""

from collections.abc import Iterator

from widthwise.data.selection import NOISE_SDS, VARIANCES
from widthwise.fitting.fitted import Fitted, Training
from widthwise.models.model import Hyperparameters
from widthwise.remedies import Setting
from widthwise.tables.options import Options
from widthwise.tables.trust import FEW_ROWS


def on_edges(models: list[Fitted], options: Options) -> Iterator[str]:
    at_edge: dict[tuple[str, str], list[str]] = {}
    for model in models:
        for place in model.predictor.edges.items():
            at_edge.setdefault(place, []).append(model.label)
    for (name, edge), labels in at_edge.items():
        advice = f"To see how much that matters, fix it with {Setting(name)}."
        advice = advice if name in Hyperparameters._fields else ""  # the others have no option
        if not options.standardize:
            advice = f"It is meant for standardised data, so try without {Setting('standardize', False)}."
        elif (name, edge) == ("noise_sd", "lower"):
            advice = f"So little noise is hard to sample; {Setting(name, 0.1)} is easier."
        yield (
            f"The {name.replace('_', ' ')} sits at the {edge} edge of its hyperprior for "
            f"{', '.join(labels)}, so the hyperprior, and not only the "
            f"data, decides it. {advice}"
        ).rstrip()


def on_selection(training: Training, options: Options) -> Iterator[str]:
    selected, values = options.to_select, training.model.hyperparameters
    if "noise_sd" in selected and values["noise_sd"] == NOISE_SDS[0]:
        yield (
            "The selected noise sd is the smallest of its grid. The NNGP can fit that closely, but a narrow "
            f"network that inherits it is overconfident and hard to sample; try "
            f"{Setting('noise_sd', 0.1)} too."
        )
    if "noise_sd" in selected and values["noise_sd"] == NOISE_SDS[-1]:
        yield f"The selected noise sd is at the end of its grid; try a larger {Setting('noise_sd')}."
    if "weight_variance" in selected and values["weight_variance"] in (VARIANCES[0], VARIANCES[-1]):
        yield f"The selected weight variance is at the end of its grid; see {Setting('weight_variance')}."
    if selected and (rows := round(len(training.y) / 10)) < FEW_ROWS:
        yield (
            f"The prior was selected on only {rows} rows, so it may be far off; give "
            f"{Setting('noise_sd')} if you know it."
        )
