"""Where the slow part of a limit's work is kept."""

import hashlib
from pathlib import Path

import numpy as np

from widthwise.cells import identity
from widthwise.fingerprint import fingerprint
from widthwise.hashing import digest
from widthwise.models.model import Model


def limit_file(folder: Path | None, model: Model, times: int, *data: np.ndarray) -> Path | None:
    """The name is a hash of the model, the length of its chain, the data and the code."""
    if not folder:
        return None
    settings = identity.named_settings(model.network), identity.model_settings(model.prior, model.likelihood)
    code = type(model).__name__, fingerprint("widthwise.fitting.scoring", type(model).__module__)
    content = hashlib.sha256(b"".join(each.tobytes() for each in data)).hexdigest()
    return folder / f"{digest([settings, times, content, code])[:20]}.npz"
