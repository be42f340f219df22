"""Adjustments for multiple testing."""

import numpy as np

from ordinalkit.core.types import Floats


def holm(p_values: Floats) -> Floats:
    """Adjust p-values to control the family-wise error rate (Holm, 1979)."""
    known = int(np.sum(~np.isnan(p_values)))
    order, adjusted = np.argsort(p_values)[:known], p_values.copy()
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(known, 0, -1))
    return np.minimum(adjusted, 1)
