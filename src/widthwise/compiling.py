"""Keeping Numba's compiled code on disk without ever serving a stale copy."""

from contextlib import suppress
from typing import Any

import llvmlite.binding
import numba

from widthwise.fingerprint import fingerprint
from widthwise.hashing import digest

# For AMD's processors LLVM unrolls loops many times over, which slows loops over a few dozen rows by a tenth.
# This is the limit that it uses for Intel's. It holds for the whole process, and changes no result.
llvmlite.binding.set_option("widthwise", "-partial-unrolling-threshold=50")

# These are for functions that only compiled code calls. None allocates, so none need count references.
_INNER: Any = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
inner: Any = numba.njit(**_INNER)
inline: Any = numba.njit(**_INNER, forceinline=True)
fused: Any = numba.njit(**_INNER, forceinline=True, fastmath={"contract"})  # a * b + c is one instruction


def cache_key(module: str) -> str:
    """Hashes the module, all that it imports, and the processor's features.

    Numba itself watches only the file that defines a function. It would miss an edit to a function that
    this one calls, or to a constant that it inlines. With the processor in the key, different nodes never
    race for one file.
    """
    return digest([fingerprint(module), llvmlite.binding.get_host_cpu_features().flatten()])[:12]


def cached(function: Any) -> Any:
    function.__qualname__ += f"_{cache_key(function.__module__)}"
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # Numba raises this if it can write neither beside the package nor in the home folder, as in a container.
    # Each process then compiles for itself.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled
