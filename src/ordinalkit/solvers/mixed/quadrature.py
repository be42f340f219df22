"""Choose the number of adaptive Gauss-Hermite points for the random effects of one grouping."""

from typing import NamedTuple

import numpy as np

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.linear_algebra import inverse_root
from ordinalkit.solvers.mixed.fit import MixedFit, fit_mixed
from ordinalkit.solvers.mixed.likelihood import MixedLikelihood

#: The points for each effect, by the number of effects. The last only checks the one before it.
_POINTS = {1: (3, 7, 13, 25, 49, 99, 199), 2: (3, 7, 11, 15, 21, 29, 41, 57)}
#: Changes of the log-likelihood, or of the estimates in standard errors.
TOLERANCE = 0.005
#: A move of the estimates, in standard errors, past which the finest rule is too coarse for errors.
_UNSETTLED = 0.2
#: Past so many groups, a grid keeps its accuracy for each group, so that time stays linear in them.
_MANY_GROUPS = 250


class QuadratureFit(NamedTuple):
    """A fit and its likelihood. If not `settled`, even the most points were too few for it."""

    objective: MixedLikelihood
    fit: MixedFit
    settled: bool


def fit_with_adaptive_quadrature(
    objective: MixedLikelihood,
    start: Floats,
    free: Array,
    *,
    errors: bool = True,
    tol: float = TOLERANCE,
) -> QuadratureFit:
    """Fit, and fit again with more points for as long as more would change the result."""
    has_errors = errors and objective.quadrature_points > 1  # a Laplace fit is seldom the last
    fit = fit_mixed(objective, start, free, errors=has_errors)
    while True:
        points, settled = _points_needed(objective, fit, tol)
        if points == objective.quadrature_points and has_errors == errors:
            return QuadratureFit(objective, fit, settled)
        objective, has_errors = objective.with_points(points), errors
        # A standard deviation that starts at 0 stays there.
        is_regular = fit.ranks == objective.random.widths
        fit = fit_mixed(objective, fit.position if is_regular else start, free, errors=errors)


def finest(objective: MixedLikelihood) -> MixedLikelihood:
    """Return the likelihood under the rule that checks all the others, if it takes quadrature."""
    rules = _POINTS.get(sum(objective.random.widths))
    return (
        objective.with_points(rules[-1])
        if rules and objective.random.has_one_grouping
        else objective
    )


def _points_needed(objective: MixedLikelihood, fit: MixedFit, tol: float) -> tuple[int, bool]:
    """Return the first number of points at which the next gives the same value and optimum.

    Failing that, return the most that a fit takes. Also say whether they are enough.
    """
    root = inverse_root(fit.hessian[np.ix_(fit.free, fit.free)], reflect=True)
    rules, points = _POINTS[sum(objective.random.widths)], objective.quadrature_points
    growth = 1.0
    if sum(objective.random.widths) > 1:
        growth = max(objective.random.n_groups[0] / _MANY_GROUPS, 1)
    value_tol, step_tol = tol * growth, min(tol * np.sqrt(growth), _UNSETTLED / 2)
    point, step = objective(fit.position, fit.point), 0.0
    for more in (rule for rule in rules if rule > objective.quadrature_points):
        finer = objective.with_points(more)(fit.position, point)
        if not finer.modes:
            return points, True
        step = float(np.linalg.norm((finer.gradient - point.gradient)[fit.free] @ root))
        if (abs(finer.value - point.value) < value_tol and step < step_tol) or more == rules[-1]:
            break
        points, point = more, finer
    return points, step < _UNSETTLED
