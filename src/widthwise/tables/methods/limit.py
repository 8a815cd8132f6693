"""The NNGP, and the other rungs of the ladder that a network must beat."""

import math
from dataclasses import replace

import numpy as np

from widthwise.data.scaling import Scaling
from widthwise.fitting.fitted import Training
from widthwise.fitting.of_limits import OfLimit, of_limit
from widthwise.models.likelihoods import GaussianNoise, Noise, StudentNoise
from widthwise.models.model import ROBUST_NOISE, TABLE_NOISE, Model
from widthwise.models.priors import LADDER, DirectionsPrior, GaussianPrior, Prior, RelevancePrior, rungs_for
from widthwise.reader.limits import MAX_LABELLED_ROWS
from widthwise.samplers.convergence import PROBE_COUNT
from widthwise.samplers.interface import Fit, Problem
from widthwise.tables.methods.method import Method
from widthwise.tables.options import Options
from widthwise.tables.rows import Rows


class Limit(Method):
    """The networks' own limit. It integrates over the hyperparameters that they infer."""

    kind = "nngp"
    width = math.inf
    is_limit = True
    is_robust = False
    times = 1  # its usual length, for the chain of its hyperparameters

    @property
    def rung(self) -> str | None:
        options = self.options
        if options.given or options.to_select or not options.standardize or options.must_tune:
            return None
        if self.is_robust:
            return StudentNoise.name
        return RelevancePrior.name if options.prior == RelevancePrior.name else "plain"

    def why_not(self, rows: Rows) -> str | None:
        if rows.are_classes and len(rows.values) > MAX_LABELLED_ROWS:
            return (
                f"it takes up to {MAX_LABELLED_ROWS:,} rows of labels, and there are {len(rows.values):,}; "
                "give a sample of them, or fit a network alone by BNNClassifier"
            )
        return None

    def fit(self, training: Training, sampled: tuple[Problem, Fit] | None) -> OfLimit:
        x, y, _, model = training
        return of_limit(
            Problem(model, x, y, x[:PROBE_COUNT], 0), self.times, self.out and self.out / "limits"
        )


class FreeProcess(Limit):
    """A Gaussian process that no option can handicap: it standardises, and infers every hyperparameter."""

    width = math.nan
    prior: type[Prior]
    may_be_robust = True  # whether it takes Student-t noise where the networks do

    @property
    def rung(self) -> str | None:
        return self.kind.removeprefix("nngp ") if self.is_limit else None

    def settle(self, training: Training, values: np.ndarray) -> Training:
        likelihood = training.model.likelihood
        scaling = Scaling.of(values, True, self.options.input_scaling, not isinstance(likelihood, Noise))
        if isinstance(likelihood, Noise):
            is_robust = self.may_be_robust and isinstance(likelihood, StudentNoise)
            likelihood = ROBUST_NOISE if is_robust else GaussianNoise(TABLE_NOISE)
        model = replace(training.model, prior=self.prior.inferring_all(), likelihood=likelihood)
        return Training(*scaling.rows(values), scaling, self.with_own_kernel(model))

    def with_own_kernel(self, model: Model) -> Model:
        return model


class Plain(FreeProcess):
    kind, prior, may_be_robust = "nngp plain", GaussianPrior, False


class WithRelevance(FreeProcess):
    kind, prior = "nngp relevance", RelevancePrior

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.may_be_robust = steps_for(options).index("student") < steps_for(options).index("relevance")


class WithStudentNoise(FreeProcess):
    kind = "nngp student"

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.prior = RelevancePrior if options.prior == RelevancePrior.name else GaussianPrior


class WithDirections(FreeProcess):
    kind, prior = "nngp directions", DirectionsPrior


RUNGS = (Plain, WithRelevance, WithStudentNoise, WithDirections)


def steps_for(options: Options) -> list[str]:
    """Student-t noise comes right above the networks' own prior, so that their own limit is a rung."""
    steps = list(LADDER)
    steps.insert(2 if options.prior == RelevancePrior.name else 1, StudentNoise.name)
    return steps


def ladder(options: Options, inputs: int, is_robust: bool = False) -> list[Method]:
    """Returns the rungs, with the networks' own limit last. That one stands for any rung that it equals.

    `is_robust` says whether the networks get Student-t noise on any training rows, which adds a rung.
    """
    own, wanted = Limit(options), [*rungs_for(inputs), *([StudentNoise.name] if is_robust else [])]
    own.is_robust, rungs = is_robust, [kind(options) for kind in RUNGS]
    return [*(each for each in rungs if each.rung != own.rung and each.rung in wanted), own]
