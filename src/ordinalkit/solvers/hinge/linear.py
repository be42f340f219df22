"""Solve the problem in `pairs` for explicit features, f = L w, in time linear in the rows."""

import numpy as np

from ordinalkit.core.kernels import squared_norms
from ordinalkit.core.types import Floats
from ordinalkit.solvers.hinge import screening
from ordinalkit.solvers.hinge.interior import InteriorPoint
from ordinalkit.solvers.hinge.interior_systems import FeatureSystem
from ordinalkit.solvers.hinge.pairs import PENALISED, Pairs, Solution
from ordinalkit.solvers.hinge.smo import KKTConditions

_MAX_ITERATIONS = 300
_FEWEST_SCREENED = 20_000
_STRIDE = 8
_BAND = 2.5  # the share of pairs to keep, in units of √(unknowns / rows in the sample)
_MAX_KEPT = 0.4  # screening pays while it keeps no more pairs than this share of the rows


def solve_linear(
    pairs: Pairs, L: Floats, C: float, jitter: float, tol: float, max_iter: int
) -> Solution:
    """Return the solution, with w as its `coef`. Given very many rows, screen the pairs first."""
    share = _BAND * np.sqrt((L.shape[1] + pairs.n_thresholds) * _STRIDE / len(L))
    worthwhile = len(L) >= _FEWEST_SCREENED and share * len(pairs) <= _MAX_KEPT * len(L)
    if jitter or not worthwhile or (smaller := screening.sample(pairs, L, _STRIDE)) is None:
        return _solve_unscreened(pairs, L, C, jitter, tol, max_iter)

    solution = solve_linear(*smaller, C, 0.0, max(tol, 0.1), max_iter)
    margins = pairs.margins(L @ solution.coef, solution.thresholds)
    kept = np.zeros(len(pairs), dtype=bool)
    for attempt in range(4):
        band = float(np.quantile(np.abs(margins[::_STRIDE]), share))
        kept |= np.abs(margins) <= band
        violating = margins < 0
        if not solution.converged or kept.sum() > 2 * _MAX_KEPT * len(L):
            break
        condensed, features, places = screening.condense(pairs, L, kept, violating)
        mu = max(band / 3, 1e-6)
        solution = _solve_unscreened(condensed, features, C, 0.0, tol, max_iter, (solution, mu))
        margins = pairs.margins(L @ solution.coef, solution.thresholds)
        crossed = ~kept & ((margins < 0) != violating)
        if solution.converged and not crossed.any():
            shares = solution.dual / condensed.signed_weight
            return solution._replace(dual=shares[places] * pairs.signed_weight)
        if attempt == 0 and crossed.mean() < share / 100:  # this is nearly the solution
            kept[:], share = False, share / 4
        kept |= crossed
    return _solve_unscreened(pairs, L, C, jitter, tol, max_iter)


def _solve_unscreened(
    pairs: Pairs,
    L: Floats,
    C: float,
    jitter: float,
    tol: float,
    max_iter: int,
    start: tuple[Solution, float] | None = None,
) -> Solution:
    """Solve from f = 0, or from `start`: a solution, and about how far its margins are off."""
    centre = L.mean(axis=0)
    L = L - centre  # the thresholds absorb the shift, and a column of years keeps its precision
    system = FeatureSystem(L, jitter, float(squared_norms(L).max()) + jitter)
    theta, mu = np.zeros(pairs.n_thresholds), 1.0
    if start:
        system.w += start[0].coef
        theta, mu = start[0].thresholds - centre @ system.w, start[1]
    point = InteriorPoint(pairs, C, system, theta, mu, near=tol)
    converged = False
    while not converged and point.n_iter < min(max_iter, _MAX_ITERATIONS):
        if not point.iterate():
            converged = point.relative_gap <= max(tol / 100, 1e-9)
            break
        resolution = max(tol * min(float(np.ptp(point.f)), 1.0), 1e-9)
        converged = point.relative_gap <= tol / 100 and point.movement <= resolution
    dual = point.dual()
    thresholds = _midpoint_thresholds(point, dual) if converged else point.theta
    thresholds = np.maximum.accumulate(thresholds) + centre @ system.w
    return Solution(dual, thresholds, point.n_iter, converged, system.w)


def _midpoint_thresholds(point: InteriorPoint, dual: Floats) -> Floats:
    """Move each threshold that the optimum leaves free to the middle of its interval."""
    kkt = KKTConditions(point.pairs)
    kkt.ties[:] = point.tied()
    if point.pairs.coupling == PENALISED:
        kkt.shift[:] = -point.theta
    share = dual / point.bound  # near its margin, a multiplier never quite reaches its bound
    dual = np.where(np.minimum(share, 1 - share) < 1e-6, np.round(share) * point.bound, dual)
    kkt.check(point.f, dual, point.bound)
    lower, upper = kkt.limits
    return np.where(upper - lower > 2 * point.near, kkt.thresholds(), point.theta)
