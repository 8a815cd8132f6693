"""The methods that need no draws, by kind. To add a baseline, write its module and list it below."""

from widthwise.errors import WidthwiseError, check_choice
from widthwise.tables.methods.classifier import IndicatorRegression
from widthwise.tables.methods.estimator import Estimator
from widthwise.tables.methods.limit import RUNGS, Limit
from widthwise.tables.methods.linear import Linear
from widthwise.tables.methods.matern import Matern
from widthwise.tables.methods.method import Method
from widthwise.tables.methods.ntk import Ntk
from widthwise.tables.methods.solved import SolvedLimit
from widthwise.tables.options import Options
from widthwise.tables.rows import Rows

_BASELINES: list[type[Method]] = [Linear, Matern, Ntk]
BASELINES = {method.kind: method for method in _BASELINES}


def baseline_named(name: str, options: Options, rows: Rows) -> Method:
    if name in options.estimators:
        return Estimator(options, name, rows)
    check_choice("baselines", name, BASELINES)
    return BASELINES[name](options)


def method_of_kind(kind: str) -> type[Method]:
    if kind == Estimator.kind:
        raise WidthwiseError(
            "that model is an estimator of your own, and a folder holds no code; fit it to your table, or "
            "take it from the result of `compare` by `result.model(name)`"
        )
    known = BASELINES | {method.kind: method for method in (Limit, *RUNGS, SolvedLimit, IndicatorRegression)}
    if kind not in known:
        raise WidthwiseError(f"this version of widthwise has no {kind} model; upgrade it")
    return known[kind]
