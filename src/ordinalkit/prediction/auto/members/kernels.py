"""What the kernel members share.

Each is stored as an expansion on synthetic inducing points, so that it holds no training row, and
is scored in that form. With ``keep_rows``, the points are training rows.
"""

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.solvers.kernel.inducing_points import synthetic_inducing_points

_POINTS_PER_ROW, _FEWEST_POINTS, _MOST_POINTS = 1.5, 200, 800


def inducing_points(validation: CrossValidation, Z: Floats) -> Floats:
    """Return as many inducing points as the rows `Z` need and the time allows."""
    most = validation.affordable(_MOST_POINTS, 300, _FEWEST_POINTS)
    n_points = int(np.clip(_POINTS_PER_ROW * len(Z), _FEWEST_POINTS, most))
    if validation.keeps_rows:
        distinct = np.unique(Z, axis=0)
        return np.random.default_rng(validation.seed).permutation(distinct)[:most]
    return synthetic_inducing_points(Z, n_points, validation.seed)


def unit_norm_factor(X: Floats) -> float:
    """Return the factor that gives centred rows the mean squared norm 1."""
    return float(1 / np.sqrt(max(np.vdot(X, X) / len(X), 1e-12)))
