"""Dividing many rows into blocks of rows that lie near each other."""

import numpy as np


def neighbourhoods(x: np.ndarray, most: int) -> list[np.ndarray]:
    """Returns the places of each block's rows. The blocks are of about one size, and have at most `most`."""

    def divided(rows: np.ndarray, count: int) -> list[np.ndarray]:
        if count == 1:
            return [np.sort(rows)]
        centred = x[rows] - x[rows].mean(axis=0)
        axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
        ordered = rows[np.argsort(centred @ (axis * np.sign(axis[np.abs(axis).argmax()])), kind="stable")]
        first, cut = count // 2, len(rows) * (count // 2) // count
        return divided(ordered[:cut], first) + divided(ordered[cut:], count - first)

    return divided(np.arange(len(x)), -(-len(x) // most))
