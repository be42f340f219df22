"""Solve the problem in `pairs` for explicit features, f = L w, in time linear in the rows."""

import numpy as np

from ordinalkit._types import Floats
from ordinalkit.kernels import squared_norms
from ordinalkit.solvers.interior import InteriorPoint
from ordinalkit.solvers.newton_systems import FeatureSystem
from ordinalkit.solvers.pairs import PENALISED, Pairs, Solution
from ordinalkit.solvers.smo import Optimality

_MOST_ITERATIONS = 300


def solve_linear(
    pairs: Pairs, L: Floats, C: float, jitter: float, tol: float, max_iter: int
) -> Solution:
    """Return the solution, with w as its `coef`."""
    centre = L.mean(axis=0)
    L = L - centre  # the thresholds absorb the shift, and a column of years keeps its precision
    system = FeatureSystem(L, jitter, float(squared_norms(L).max()) + jitter)
    point = InteriorPoint(pairs, C, system, near=tol)
    converged = False
    while not converged and point.n_iter < min(max_iter, _MOST_ITERATIONS):
        if not point.iterate():
            converged = point.relative_gap <= max(tol / 100, 1e-9)
            break
        resolution = max(tol * min(float(np.ptp(point.f)), 1.0), 1e-9)
        converged = point.relative_gap <= tol / 100 and point.movement <= resolution
    dual = point.dual()
    thresholds = _centred_thresholds(point, dual) if converged else point.theta
    thresholds = np.maximum.accumulate(thresholds) + centre @ system.w
    return Solution(pairs.by_row(dual), thresholds, point.n_iter, converged, system.w)


def _centred_thresholds(point: InteriorPoint, dual: Floats) -> Floats:
    """Move each threshold that the optimum leaves free to the middle of its interval."""
    optimality = Optimality(point.pairs)
    optimality.ties[:] = point.tied()
    if point.pairs.coupling == PENALISED:
        optimality.shift[:] = -point.theta
    optimality.check(point.f, dual, point.bound)
    lower, upper = optimality.limits
    return np.where(upper - lower > 2 * point.near, optimality.thresholds(), point.theta)
