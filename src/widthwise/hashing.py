"""Digests and seeds that depend on names and values, never on a position in a list."""

import hashlib
import json
from typing import Any


def digest(value: Any) -> str:
    """SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def seed_for(*names: Any) -> int:
    """A 63-bit seed, so that it fits a signed integer in HDF5 and pandas."""
    return int(digest(names)[:16], 16) >> 1
