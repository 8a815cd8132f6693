"""A fingerprint must notice every change to what code does, and nothing else."""

import shutil

import pytest
from harness import tiny_config

from widthwise import fingerprint
from widthwise.compiling import cache_key
from widthwise.errors import WidthwiseError
from widthwise.fingerprint import PACKAGE, Code
from widthwise.sweep.versions import figure_version, scoring_version, tables_version

LEAF = '"""A docstring."""\n\n\ndef f(x):\n    """Another."""\n    return x + 1  # a comment\n'
LAZY = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from toy.inner.leaf import f\n"
# Each way for toy/top.py to reach toy/inner/leaf.py, with any other files that it takes.
ROUTES = {
    "absolute": ("from toy.inner.leaf import f", {}),
    "plain": ("import toy.inner.leaf", {}),
    "submodule": ("from toy.inner import leaf", {}),
    "relative": ("from .inner.leaf import f", {}),
    "relative submodule": ("from .inner import leaf as other", {}),
    "upward": ("from .inner import middle", {"inner/middle.py": "from ..inner.leaf import f"}),
    "sibling": ("from .inner import middle", {"inner/middle.py": "from . import leaf"}),
    "in a function": ("def g():\n    try:\n        pass\n    finally:\n        import toy.inner.leaf", {}),
    "re-export": ("from toy.inner import f", {"inner/__init__.py": "from .leaf import f"}),
    "star": ("from toy.inner import f", {"inner/__init__.py": "from .leaf import *"}),
    "lazy re-export": ("from toy import f", {"__init__.py": LAZY}),
    "lazy attribute": ("import toy\ntoy.f(1)", {"__init__.py": LAZY}),
}


def toy(root, top, more):
    files = {"__init__.py": "", "inner/__init__.py": "", "inner/leaf.py": LEAF, "top.py": top} | more
    (root / "toy" / "inner").mkdir(parents=True)
    for name, text in files.items():
        (root / "toy" / name).write_text(text)
    return root / "toy" / "inner" / "leaf.py", lambda: Code(root, {"toy"}).fingerprint("toy.top")


@pytest.mark.parametrize("route", ROUTES)
def test_a_change_is_noticed_however_it_is_imported(tmp_path, route):
    leaf, now = toy(tmp_path, *ROUTES[route])
    before = now()
    leaf.write_text(
        LEAF.replace("A docstring", "Prose").replace("Another", "More").replace("a comment", "\n")
    )
    assert now() == before
    leaf.write_text(LEAF.replace("x + 1", "x + 2"))
    assert now() != before
    leaf.unlink()
    with pytest.raises(WidthwiseError, match=r"toy\.inner\.leaf is missing"):
        now()


@pytest.mark.parametrize("top", ["import toy.inner", "from toy import other"])
def test_a_module_that_never_runs_does_not_count(tmp_path, top):
    leaf, now = toy(tmp_path, top, {"__init__.py": LAZY, "other.py": ""})
    before = now()
    leaf.write_text("x = 1")
    assert now() == before


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("x = 1", "x = 1.0"),
        ("x = 0", "x = False"),
        ("x = ''", "x = None"),
        ("x = a[1:]", "x = a[:1]"),
        ("def f(*, a=1, b): ...", "def f(*, a, b=1): ..."),
        ("if a:\n    b()\n    c()", "if a:\n    b()\nc()"),
        ("match a:\n    case None: b()", "match a:\n    case False: b()"),
    ],
)
def test_small_differences_in_meaning_count(tmp_path, first, second):
    assert toy(tmp_path / "a", first, {})[1]() != toy(tmp_path / "b", second, {})[1]()


def test_asking_for_a_missing_module_is_an_error():
    with pytest.raises(WidthwiseError, match=r"widthwise\.absent is missing"):
        fingerprint.fingerprint("widthwise.absent")


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    root = tmp_path_factory.mktemp("copy")
    shutil.copytree(PACKAGE, root / "widthwise", ignore=shutil.ignore_patterns("project", "__pycache__"))
    return root


def versions():
    config = tiny_config()
    return {
        "compiled": cache_key("widthwise.samplers.collapsed.kernel"),
        "scores": scoring_version(),
        "tables": tables_version(config),
        "figure": figure_version(config, "width_curves"),
        "public": fingerprint._OWN_CODE.digests([fingerprint.Import("widthwise", "nngp_classify")]),
    }


@pytest.mark.parametrize(
    ("file", "old", "new", "noticed", "unchanged"),
    [
        ("cells/cell.py", "return same_family and", "return same_family or", {"tables"}, {"compiled"}),
        ("models/expectations.py", "LEAK = 0.01", "LEAK = 0.02", {"compiled", "scores", "public"}, set()),
        ("samplers/simd/__init__.py", "LANES = 8", "LANES = 4", {"compiled"}, set()),
        ("studies/widths/width_curves.py", "[0] for", "[-1] for", {"figure"}, {"scores", "tables"}),
        ("models/expectations.py", "# the slope", "# our slope", set(), {"compiled", "figure", "public"}),
    ],
    ids=["matched", "LEAK", "LANES", "figure", "comment"],
)
def test_the_packages_own_versions(copy, monkeypatch, file, old, new, noticed, unchanged):
    before, path = versions(), copy / "widthwise" / file
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
    monkeypatch.setattr(fingerprint, "_OWN_CODE", Code(copy, {"widthwise"}))
    try:
        changed = {name for name, version in versions().items() if version != before[name]}
    finally:
        path.write_text(text)
    assert noticed <= changed
    assert not unchanged & changed
