"""A faulty plugin gets one line that names it, before any job."""

import re

import pytest
from harness import TINY, tiny_config
from plugins.plugin_support import write_plugin

from widthwise.errors import WidthwiseError
from widthwise.store.layout import Store
from widthwise.sweep.blocks import plan_blocks
from widthwise.sweep.preflight import preflight
from widthwise.sweep.resources import scoring_is_small


def activation(body, name="mine", arguments="z, xp"):
    return f"@widthwise.activation\ndef {name}({arguments}):\n    {body}\n", {"activations": ["mine"]}


def generator(body, name="mine"):
    return f"@widthwise.generator\ndef {name}(x, scale, rng):\n    {body}\n", {"generators": {"mine": [2]}}


SOUND = activation("return xp.tanh(z)")[0]
FAULTS = {
    "missing library": (("import no_such_library", {}), "mine.py failed on line 5: ModuleNotFoundError"),
    "syntax": (("def (", {}), "mine.py failed on line 5: SyntaxError"),
    "exits": (("raise SystemExit(3)", {}), "mine.py failed on line 5: SystemExit"),
    "nothing": (("", {}), "mine.py defines nothing"),
    "brackets": (("@widthwise.activation('a')\ndef mine(z, xp): ...", {}), "with no brackets"),
    "built-in activation": (activation("return z", "relu"), "relu in mine.py takes a built-in name"),
    "built-in generator": (generator("return x", "rbf"), "rbf in mine.py takes a built-in name"),
    "benchmark's name": (generator("return x", "boston"), "boston in mine.py takes a built-in name"),
    "twice": ((SOUND + SOUND, {}), "has the name of the activation mine in mine.py"),
    "lambda": (("widthwise.activation(lambda z, xp: z)", {}), "call it by a letter"),
    "arguments": (activation("return z", arguments="z"), "write `def mine(z, xp)`"),
    "misspelt": ((SOUND, {"activations": ["mien"]}), "did you mean 'mine'?"),
    "raises": (activation("return 1 / 0"), "mine in mine.py failed on line 7: ZeroDivisionError"),
    "if": (activation("return z if z > 0 else 0"), "ambiguous; write `where(test, a, b)`"),
    "no return": (activation("xp.tanh(z)"), "returned NoneType"),
    "complex": (activation("return xp.exp(1j * z)"), "return real numbers"),
    "shape": (activation("return z.sum()"), "mine in mine.py returned shape ()"),
    "NaN": (activation("return xp.sqrt(z)"), "mine in mine.py gave NaN or infinity at -"),
    "not elementwise": (activation("return z - z.mean()"), "is not elementwise"),
    "in place": (activation("z[z < 0] = 0; return z"), "changes its argument"),
    "constant": (activation("return 0 * z"), "is constant"),
    "no kernel": (activation("return xp.exp(z)"), "kernel cannot be computed accurately"),
    "NumPy under nuts": (activation("return np.tanh(z)"), "under nuts, the activation mine in mine.py"),
    "slope under nuts": (activation("return xp.sqrt(xp.maximum(z, 0))"), "derivative under JAX"),
    "generator's shape": (generator("return x"), "with scale 2, returned shape (24, 1)"),
    "generator's NaN": (generator("return np.log(x[:, 0])"), "with scale 2, gave NaN"),
    "own randomness": (generator("return np.random.rand(len(x))"), "different values for one seed"),
    # Seeds 0 and 1, at which the fingerprint is taken, give 0.64 and 0.51.
    "NaN at some seeds": (generator("return x[:, 0] * np.sqrt(rng.random() - 0.1)"), "gave NaN"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_one_line_that_names_its_cause(tmp_path, cpu, fault):
    (code, settings), message = FAULTS[fault]
    with pytest.raises(WidthwiseError, match=re.escape(message)) as caught:
        preflight(tiny_config(plugins=[write_plugin(tmp_path / "mine.py", code)], **settings))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("plugins", "message"), [(["absent.py"], "absent.py: No such file"), ([3], "give a list of Python files")]
)
def test_a_wrong_list_of_plugins_is_refused(plugins, message):
    with pytest.raises(WidthwiseError, match=message):
        tiny_config(plugins=plugins)


def test_scoring_a_plugins_fits_is_kept_off_the_submit_host(tmp_path):
    plugins = [write_plugin(tmp_path / "mine.py", SOUND)]
    for name, is_small in [("relu", True), ("mine", False)]:
        config = tiny_config(plugins=plugins, activations=[name], datasets=30)
        assert scoring_is_small(plan_blocks(config, Store(tmp_path))) == is_small


def test_code_that_only_numpy_can_run_is_fine_without_nuts(tmp_path):
    code, settings = activation("return np.tanh(z)")
    plugins = [write_plugin(tmp_path / "mine.py", code)]
    assert preflight(tiny_config(plugins=plugins, samplers=["collapsed"], **settings)) == []


def test_the_workflow_starts_no_job_with_a_faulty_plugin(project):
    (code, settings), _ = FAULTS["NaN at some seeds"]
    write_plugin(project.root / "mine.py", code)
    project.configure(**TINY | settings, plugins=["mine.py"])
    output = project.snakemake(code=1)
    assert "the generator mine in mine.py, with scale 2, gave NaN" in output
    assert "Traceback" not in output
    assert not (project.results / "store").exists()
