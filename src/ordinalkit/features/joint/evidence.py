"""The test by which a joint feature earns its place."""

import numpy as np

from ordinalkit.core.types import Floats

_LEAST_Z = 2.5


def clear_gain(before: Floats, after: Floats, weights: Floats, least_gain: float) -> float:
    """Return the share by which held-out errors' mean square falls, or 0 if that is not enough.

    It must reach `least_gain`, and pass a one-sided paired test.
    """
    gains = weights * (before**2 - after**2)
    share = float(gains.sum() / max(weights @ before**2, 1e-300))
    is_clear = gains.mean() * np.sqrt(len(gains)) > _LEAST_Z * gains.std()
    return share if is_clear and share >= least_gain else 0.0
