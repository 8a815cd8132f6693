"""Writes the options' help into docstrings, so that `help()` and `--help` come from the same text."""

import inspect
import re
import textwrap
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any, TypeVar

T = TypeVar("T")

# Python takes a list where a command line takes commas or a repeated flag.
_FOR_A_COMMAND_LINE = re.compile(r", separated by commas|, as in a,b| Repeat it for more\.")
_MODULE_PREFIX = re.compile(r"(\w+\.)+")


def describing_options(*declared: type) -> Callable[[T], T]:
    """Replaces `{options}` in a docstring with a numpydoc entry for each option of these dataclasses.

    A decorated dataclass needs no argument. An option that the docstring describes itself is left out.
    """

    def decorate(target: Any) -> Any:
        text = inspect.cleandoc(target.__doc__ or "")
        entries = [
            _entry(option)
            for each in declared or [target]
            for option in fields(each)
            if "help" in option.metadata and f"\n{option.name} : " not in text
        ]
        target.__doc__ = text.replace("{options}", "\n".join(entries))
        return target

    return decorate


def _entry(option: Field[Any]) -> str:
    kind = _MODULE_PREFIX.sub("", inspect.formatannotation(option.type))
    meaning = _FOR_A_COMMAND_LINE.sub("", option.metadata["help"])
    lines = textwrap.indent(textwrap.fill(meaning, 100), "    ")
    return f"{option.name} : {kind}, default {option.default!r}\n{lines}"
