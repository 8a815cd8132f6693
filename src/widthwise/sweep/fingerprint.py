"""A hash of what a stage's code does, so that a real change reruns it and a comment does not."""

import ast
from functools import cache
from pathlib import Path
from typing import Any

from widthwise.hashing import digest

_PACKAGE = Path(__file__).parents[1]
# These decide where and when things run. Their effect on results is in the settings' hash.
_PLUMBING = ("store", "sweep", "errors", "hashing")


@cache
def fingerprint(*modules: str) -> str:
    """Of `modules`, named as "jobs.score", and of all that they import from this package."""
    digests: dict[str, str | None] = {}
    pending = list(modules)
    while pending:
        if (module := pending.pop()) not in digests:
            digests[module], imported = _read(module)
            pending += imported
    return digest({module: found for module, found in digests.items() if found})[:12]


@cache
def _read(module: str) -> tuple[str | None, list[str]]:
    """The digest of one module's meaning, and what it imports."""
    path = _PACKAGE.joinpath(*module.split(".")).with_suffix(".py")
    if module.startswith(_PLUMBING) or not path.exists():
        return None, []
    tree, names = ast.parse(path.read_bytes()), []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            names += [f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    own = [name.removeprefix("widthwise.") for name in names if name.startswith("widthwise.")]
    return digest(_meaning(tree)), own


def _meaning(node: Any) -> Any:
    """The tree without docstrings, nor the empty fields that differ between Python versions."""
    if isinstance(node, list):
        return [_meaning(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.AST):
        fields = {name: _meaning(value) for name, value in ast.iter_fields(node) if value not in (None, [])}
        return [type(node).__name__, fields]
    return repr(node)


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
