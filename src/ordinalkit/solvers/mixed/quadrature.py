"""Choose the number of adaptive Gauss-Hermite points for a single random intercept."""

from itertools import pairwise

import numpy as np

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.linear_algebra import inverse_root
from ordinalkit.solvers.mixed.fit import MixedFit, fit_mixed
from ordinalkit.solvers.mixed.likelihood import MixedLikelihood

_POINTS = (1, 3, 7, 13, 25, 49, 99)
_TOLERANCE = 0.005  # a change of the log-likelihood, or of the estimates in standard errors


def fit_with_adaptive_quadrature(
    objective: MixedLikelihood, start: Floats, free: Array
) -> tuple[MixedLikelihood, MixedFit]:
    """Fit, and fit again with more points for as long as more would change the result."""
    fit = fit_mixed(objective, start, free, errors=False)
    has_errors = False
    while (
        points := _points_needed(objective, fit)
    ) > objective.quadrature_points or not has_errors:
        objective = objective.with_points(points)
        # A standard deviation that starts at 0 stays there.
        fit = fit_mixed(objective, fit.position if all(fit.ranks) else start, free)
        has_errors = True
    return objective, fit


def _points_needed(objective: MixedLikelihood, fit: MixedFit) -> int:
    """Return the first number of points at which the next gives the same value and optimum."""
    root = inverse_root(fit.hessian[np.ix_(fit.free, fit.free)], reflect=True)
    point = objective(fit.position, fit.point)
    for points, more in pairwise(_POINTS[_POINTS.index(objective.quadrature_points) :]):
        finer = objective.with_points(more)(fit.position, fit.point)
        step = np.linalg.norm((finer.gradient - point.gradient)[fit.free] @ root)
        if not finer.modes or max(abs(finer.value - point.value), float(step)) < _TOLERANCE:
            return points
        point = finer
    return _POINTS[-1]
