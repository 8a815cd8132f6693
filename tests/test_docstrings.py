"""The public functions, classes and methods describe each parameter, and show an example."""

import doctest
import inspect
import re

import numpy as np
import pytest

import widthwise
from widthwise.comparison.result import Comparison
from widthwise.fitting.labels import LabelPosterior
from widthwise.prediction.functions import Classification

METHODS = {
    widthwise.Posterior: "predict quantiles draws log_density to_arviz",
    LabelPosterior: "predict predict_proba to_arviz",
    Comparison: "model",
    Classification: "scores",
    widthwise.NNGPRegressor: "fit predict",  # the networks' estimators inherit the same methods
    widthwise.NNGPClassifier: "fit predict predict_proba predict_log_proba",
}
PUBLIC = {name: getattr(widthwise, name) for name in widthwise.__all__} | {
    f"{owner.__name__}.{name}": getattr(owner, name)
    for owner, names in METHODS.items()
    for name in names.split()
}
NEVER_CONSTRUCTED = ("Posterior", "WidthwiseError")  # by a user
CHEAP = re.compile(r"nngp_|NNGP|Classification|WidthwiseError|(Label)?Posterior\.(?!to_arviz)")


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_describes_each_parameter_and_has_an_example(name):
    text = inspect.getdoc(PUBLIC[name])
    sections = dict(re.findall(r"^(\w+)\n-+\n(.*?)(?=^\w+\n-+\n|\Z)", text, re.MULTILINE | re.DOTALL))
    assert ">>> " in sections["Examples"]
    if name not in NEVER_CONSTRUCTED:
        entries = re.findall(r"^\**(\w[\w, ]*?)(?: : .*)?\n    \S", sections.get("Parameters", ""), re.M)
        described = [each for entry in entries for each in entry.split(", ")]
        assert sorted(described) == sorted(inspect.signature(PUBLIC[name]).parameters.keys() - {"self"})


@pytest.fixture(scope="module")
def names():
    """What the examples take for granted."""
    x = np.linspace(-2, 2, 20)[:, None]
    regressor = widthwise.NNGPRegressor(prior="gaussian").fit(x, np.sin(x[:, 0]))
    return {
        "np": np,
        "widthwise": widthwise,
        "regressor": regressor,
        "model": regressor.posterior_,
        "classifier": widthwise.NNGPClassifier().fit(x, x[:, 0] > 0),
        "new_rows": x[:3],
        "new_targets": np.sin(x[:3, 0]),
    }


@pytest.mark.parametrize("name", list(filter(CHEAP.match, PUBLIC)))
def test_a_cheap_example_runs_and_prints_what_it_shows(name, names):
    if name.startswith("LabelPosterior"):
        names = names | {"classifier": names["classifier"].posterior_}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), names, name, None, None)
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0
