"""Every option of the path, declared once. Flags, keywords and estimators' parameters are made from these.

An option's metadata has its flag's `help`. Where a command line gives it in another form than Python, it also
has the flag's `type` and `default`, and the function to `parse` it.
"""

import copy
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

from widthwise.errors import OptionError, check_choice, check_number, check_whole
from widthwise.fields import limits_of
from widthwise.models.activations import ACTIVATIONS, activation_named
from widthwise.models.kernels import MAX_KERNEL_DEPTH
from widthwise.models.likelihoods import LIKELIHOODS, Categorical, GaussianNoise, StudentNoise
from widthwise.models.model import INFER, ROBUST_NOISE, TABLE_NOISE, Hyperparameters, Model
from widthwise.models.network import LARGEST_SCALE, MAX_DEPTH, MAX_SEED, MAX_WIDTH, SMALLEST_SCALE, Network
from widthwise.models.priors import NETWORK_PRIORS, PRIORS, GaussianPrior, RelevancePrior
from widthwise.plugins.loading import load_plugins
from widthwise.plugins.registering import refresh_activation
from widthwise.remedies import Setting
from widthwise.samplers.registry import SAMPLERS, sampler_named
from widthwise.samplers.sampler import Sampler

AUTO = "auto"
FOLDS = 5
_MOST_REPEATS = 100  # of folds, and of splits
_OF_ESTIMATORS = ("fit", "predict", "get_params")
_OWNERS = {flag: sampler for sampler in SAMPLERS.values() for flag in sampler.flags}
_CHOICES = {
    "sampler": (AUTO, *SAMPLERS),
    "device": ("auto", "cpu", "gpu"),
    "input_scaling": ("none", "fan_in"),
    "likelihood": (AUTO, *LIKELIHOODS),
}


def _option(default: Any, help: str, /, **flag: Any) -> Any:
    return field(default=default, metadata={"help": help} | flag)


def _hyperparameter(what: str) -> Any:
    text = f"{what}, on the data as the models see it. By default each model finds its own."
    return _option(None, text, type=str | None, parse=_number, metavar="NUMBER|infer")


def _number(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text  # which is refused with the other options, unless it is `infer`


def _whole_numbers(text: str) -> list[int | str]:
    return [int(part) if part.strip().isdecimal() else part for part in text.split(",")]


def _sizes(name: str, given: Sequence[Any], most: int, example: str) -> tuple[int, ...]:
    for size in given:
        if not (isinstance(size, Integral) and 1 <= int(size) <= most):
            raise OptionError(f"{name}s", f"holds {size!r}; a {name} is a whole number from 1 to {most:,}")
    if not given or len(set(given)) < len(given):
        raise OptionError(f"{name}s", f"is {list(given)}; give one or more, each once, as in {example}")
    return tuple(map(int, given))


# scikit-learn's estimators inherit the next four, and bring their own equality and text.
@dataclass(kw_only=True, eq=False, repr=False)
class ModelOptions:
    activation: str = _option(
        "relu", f"The hidden units' function: {', '.join(ACTIVATIONS)}, or one from a plugin."
    )
    plugins: Sequence[str | PathLike[str]] = _option(
        (),
        "A Python file that defines an activation of your own. Repeat it for more.",
        type=list[Path] | None,
        default=None,
    )
    depth: int = _option(1, "The number of hidden layers.")
    weight_variance: float | str | None = _hyperparameter("The prior variance of each weight")
    bias_variance: float | str | None = _hyperparameter("The prior variance of each bias")
    noise_sd: float | str | None = _hyperparameter("The standard deviation of the noise")
    standardize: bool = _option(
        True, "Whether to scale each column to mean 0 and sd 1 over the training rows."
    )


@dataclass(kw_only=True, eq=False, repr=False)
class PriorOptions(ModelOptions):
    prior: str | None = _option(
        None,
        "relevance gives each input's weights their own variance, gaussian gives all weights one, and "
        "student is gaussian with heavy-tailed output weights. The default is relevance, or gaussian if a "
        "hyperparameter is fixed or selected.",
    )
    likelihood: str = _option(
        AUTO,
        "gaussian noise, student noise that allows for outliers, or categorical for labels. auto goes by the "
        "target, and by the training rows' residuals.",
    )


@dataclass(kw_only=True, eq=False, repr=False)
class RegressionOptions(PriorOptions):
    input_scaling: str = _option(
        "none", "Give fan_in to divide the inputs by the square root of their number."
    )


@dataclass(kw_only=True, eq=False, repr=False)
class SamplerOptions:
    sampler: str = _option(AUTO, f"How to sample the networks: {', '.join(SAMPLERS)}, or auto to choose one.")
    max_iterations: int | None = _option(
        None, "The most iterations per chain that hmc may take in one fit. The default goes by size."
    )
    max_sweeps: int | None = _option(
        None, "The most sweeps that collapsed may take in one fit. The default is a few minutes' work."
    )
    chains: int | None = _option(None, "The number of NUTS chains. The default is 4.")
    warmup: int | None = _option(None, "The most NUTS warm-up steps per chain: 1,000 to 2,000 by default.")
    draws: int | None = _option(None, "The most NUTS draws per chain: 1,000 to 10,000 by default.")
    device: str = _option("auto", "Where a sampler that can use a GPU runs: auto, cpu or gpu.")


@dataclass(kw_only=True, eq=False)
class RowOptions:
    folds: int | None = _option(
        None,
        f"The number of folds to cross-validate on. By default compare takes {FOLDS}, or one fold of a "
        "table of over 5,000 rows, and the other commands hold out a tenth of the rows.",
    )
    in_order: bool = _option(False, "Score each model on rows that come later in the file than those it saw.")
    keep_copies: bool = _option(
        False, "Count rows that repeat others exactly, even if they look like copies."
    )
    seed: int = _option(0, "The seed of the division into folds, and of any draws.")


@dataclass(kw_only=True, eq=False)
class ComparingOptions:
    widths: Sequence[int] = _option(
        (10, 50),
        "The numbers of hidden units per layer to try, separated by commas.",
        type=str,
        default="10,50",
        parse=_whole_numbers,
    )
    depths: Sequence[int] = _option(
        (),
        "Several numbers of hidden layers to try, separated by commas. Each gets its own limit.",
        type=str | None,
        default=None,
        parse=lambda text: text and _whole_numbers(text),
    )
    baselines: Sequence[Any] | Mapping[str, Any] = _option(
        (),
        "Another model to score on the same folds: linear, matern or ntk. Separate several by commas.",
        type=list[str] | None,
        default=None,
    )
    splits: int = _option(1, "The number of random divisions into folds to repeat the comparison on.")
    select_by: str | None = _option(
        None, "Select the hyperparameters from the paper's grid, by the NNGP's validation nll or mse."
    )


@dataclass(frozen=True)
class Solving:
    """How `regress` solves the NNGP."""

    solver: str = _option("auto", "cholesky, cg (conjugate gradients), or auto to choose by size.")
    max_iterations: int = _option(300, "The most iterations that cg may take.")
    memory_mb: float = _option(1500, "The megabytes that cg may use for its arrays. More is faster.")

    def __post_init__(self) -> None:
        check_choice("solver", self.solver, ("auto", "cholesky", "cg"))
        check_number("max_iterations", self.max_iterations, 1, 1e9)
        check_number("memory_mb", self.memory_mb, 1e-6, 1e9)


@dataclass(kw_only=True, eq=False)
class Options(SamplerOptions, RegressionOptions, RowOptions, ComparingOptions):
    """Making these loads the plugins and checks every value, so that a fault shows before any work."""

    solving: Solving = field(default_factory=Solving)

    def __post_init__(self) -> None:
        for name in ("plugins", "widths", "depths", "baselines"):
            given = getattr(self, name)
            is_one = isinstance(given, str | PathLike | Real | Mapping) or hasattr(given, "fit")
            setattr(self, name, (given,) if is_one else () if given is None else tuple(given))
        self._take_estimators()
        load_plugins(self.plugins)
        refresh_activation(str(self.activation))
        activation_named(self.activation)
        for name, known in (_CHOICES | ({"select_by": ("nll", "mse")} if self.select_by else {})).items():
            check_choice(name, getattr(self, name), known)
        self.widths = _sizes("width", self.widths, MAX_WIDTH, "10,50")
        check_whole("depth", self.depth, 1, MAX_KERNEL_DEPTH)
        if self.depths:
            self.depths = tuple(sorted(_sizes("depth", self.depths, MAX_DEPTH, "1,2")))
            if self.depth not in (1, self.depths[0]):
                raise OptionError("depths", f"and {Setting('depth')} each set the depth; leave one out")
            self.depth = self.depths[0]
        check_whole("seed", self.seed, 0, MAX_SEED)
        check_whole("splits", self.splits, 1, _MOST_REPEATS)
        if self.folds is not None:
            check_whole("folds", self.folds, 2, _MOST_REPEATS)
        if self.in_order and self.splits > 1:
            raise OptionError("splits", "needs random folds, and rows in order have none; leave one out")
        for name, value in self.flags.items():
            named = self.named_sampler or _OWNERS[name]
            if name not in named.flags:
                raise OptionError(
                    name, f"is a setting of {_OWNERS[name].name}, not {named.name}; leave it out"
                )
            check_whole(name, value, *limits_of(named.settings, name))
        for name, value in self.given.items():
            if not (isinstance(value, Real) and float(value) > 0):
                raise OptionError(name, f"is {value}; give a number above 0, or `infer`")
            check_number(name, float(value), SMALLEST_SCALE, LARGEST_SCALE)
            setattr(self, name, float(value))
        self._choose_prior()
        self._check_likelihood()
        # NumPy's numbers would name fits differently, and JSON cannot hold them.
        for name, value in list(vars(self).items()):
            setattr(self, name, value.item() if hasattr(value, "item") else value)

    def _take_estimators(self) -> None:
        """Leaves only names in `baselines`, and keeps the user's own estimators apart by those names."""
        self.estimators: dict[str, Any] = {}
        names: list[str] = []
        for each in self.baselines:
            if not isinstance(each, str | Mapping):
                raise OptionError(
                    "baselines", "takes an estimator with its name, as in {'forest': estimator}"
                )
            names += each.split(",") if isinstance(each, str) else list(each)
            self.estimators |= {} if isinstance(each, str) else each
        for name, estimator in self.estimators.items():
            if not re.fullmatch(r"(?!width|nngp|.* depth )[A-Za-z][A-Za-z0-9 _-]{0,39}", str(name)):
                raise OptionError(
                    "baselines",
                    f"has the name {name!r}; give up to 40 letters, digits, spaces or dashes, which start "
                    "with a letter, but not with width or nngp",
                )
            if isinstance(estimator, type) or not all(hasattr(estimator, need) for need in _OF_ESTIMATORS):
                raise OptionError("baselines", f"has no estimator for {name!r}; give one such as Ridge()")
        self.baselines = tuple(dict.fromkeys(names))

    def _choose_prior(self) -> None:
        """The paper's two variances, its grid and the samplers that cannot infer all belong to its prior."""
        of_gaussian = [name for name in self.given if name != "noise_sd"]
        of_gaussian += ["select_by"] * bool(self.select_by) + ["sampler"] * self.must_tune
        if self.prior is None:
            self.prior = GaussianPrior.name if of_gaussian or self.given else RelevancePrior.name
        check_choice("prior", self.prior, NETWORK_PRIORS)
        if self.prior == RelevancePrior.name and of_gaussian:
            raise OptionError(
                "prior",
                f"is {self.prior}, whose variances must be inferred, and {Setting(of_gaussian[0])} rules "
                "that out; give only one of the two",
            )

    def suit(self, are_classes: bool) -> None:
        """Settles `auto` for a target of labels."""
        if are_classes and self.likelihood not in (AUTO, Categorical.name):
            raise OptionError("likelihood", f"is {self.likelihood}, and the target holds labels; use auto")
        self.likelihood = Categorical.name if are_classes else self.likelihood
        self._check_likelihood()

    def _check_likelihood(self) -> None:
        """Labels have no noise, and the paper's grid is for Gaussian noise."""
        name = self.likelihood
        if self.select_by and name not in (AUTO, GaussianNoise.name):
            raise OptionError(
                "select_by", f"is for Gaussian noise, and the likelihood is {name}; leave it out"
            )
        if "noise_sd" in self.given and name == Categorical.name:
            raise OptionError("noise_sd", "is for a quantity, and the target holds labels; leave it out")

    def at_depth(self, depth: int) -> "Options":
        own = copy.copy(self)
        own.depth = depth
        return own

    def to_json(self) -> dict[str, Any]:
        """Leaves out the plugins' paths, since a folder may be sent on."""
        return {name: value for name, value in asdict(self).items() if name != "plugins"}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Options":
        known = {each.name: values[each.name] for each in fields(cls) if each.name in values}
        known["solving"] = Solving(**values["solving"])
        return cls(**known)

    def model(self, inputs: int, width: int = 1) -> Model:
        """Returns the model of a quantity that infers every hyperparameter which the user has not fixed."""
        network = Network.of(self.activation, width, inputs, self.depth)
        noise = ROBUST_NOISE if self.likelihood == StudentNoise.name else GaussianNoise(TABLE_NOISE)
        return Model(network, PRIORS[str(self.prior)].inferring_all(), noise).at(**self.given)

    @property
    def chooses_likelihood(self) -> bool:
        """Whether the target and its residuals decide. A fixed or selected number means Gaussian noise."""
        return self.likelihood == AUTO and not (self.given or self.select_by or self.must_tune)

    @property
    def given(self) -> dict[str, float]:
        """The hyperparameters that the user has fixed."""
        values = {name: getattr(self, name) for name in Hyperparameters._fields}
        return {name: value for name, value in values.items() if value is not None and value != INFER}

    @property
    def to_select(self) -> list[str]:
        """The hyperparameters that are left to the paper's grid."""
        return [name for name in Hyperparameters._fields if self.select_by and getattr(self, name) is None]

    @property
    def to_infer(self) -> list[str]:
        return [name for name in Hyperparameters._fields if name not in (*self.given, *self.to_select)]

    @property
    def must_tune(self) -> bool:
        """Whether the user asked for a sampler that cannot infer hyperparameters."""
        return bool(self.named_sampler and not self.named_sampler.can_infer)

    @property
    def flags(self) -> dict[str, Any]:
        """The settings of a sampler that the user gave."""
        return {name: value for name in sorted(_OWNERS) if (value := getattr(self, name, None)) is not None}

    @property
    def named_sampler(self) -> Sampler[Any] | None:
        """The one that the user asked for, by its name or by one of its flags."""
        if self.sampler != AUTO:
            return sampler_named(self.sampler)
        return next((_OWNERS[name] for name in self.flags), None)
