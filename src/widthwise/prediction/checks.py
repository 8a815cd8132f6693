"""Checks of the arrays that a caller hands in."""

import numpy as np
from numpy.typing import ArrayLike

from widthwise.errors import WidthwiseError


def checked_inputs(
    x: ArrayLike, y: np.ndarray, x_test: ArrayLike, max_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    inputs, test = np.asarray(x, float), np.asarray(x_test, float)
    for name, array in [("x", inputs), ("x_test", test)]:
        if array.ndim != 2 or not array.size or array.shape[1:] != inputs.shape[1:]:
            raise WidthwiseError(
                f"{name} has shape {array.shape}; give x and x_test as (n, d) arrays with one d"
            )
        if not np.isfinite(array).all():
            raise WidthwiseError(f"{name} holds NaN or infinity; remove or fill in those rows")
    if y.shape != inputs.shape[:1]:
        raise WidthwiseError(
            f"x has {len(inputs)} rows and its targets have shape {y.shape}; give one for each row"
        )
    if len(inputs) > max_rows:
        raise WidthwiseError(
            f"x has {len(inputs):,} rows, over the limit of {max_rows:,}; give a sample of them"
        )
    return inputs, test
