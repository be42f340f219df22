"""Row weights."""

from typing import Any

import numpy as np

from ordinalkit.core.types import Floats


def check_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Return one finite, non-negative weight for each row, in a new array."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight).astype(np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has the shape {weights.shape}. Give one weight for each of the "
            f"{n_rows} rows."
        )
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise ValueError("sample_weight has negative or missing values. Weights must be 0 or more.")
    if not weights.any():
        raise ValueError("Every sample weight is zero. Give at least one row a positive weight.")
    return weights
