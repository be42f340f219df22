"""Profile likelihood confidence intervals, which invert the likelihood-ratio test."""

import numpy as np

from ordinalkit.core.types import Array
from ordinalkit.solvers.linear_algebra import inverse_root
from ordinalkit.solvers.mixed.bfgs import ConstrainedBFGS
from ordinalkit.solvers.mixed.fit import MixedFit
from ordinalkit.solvers.mixed.likelihood import MixedLikelihood, MixedPoint

_TOLERANCE = 1e-4  # in the root of the likelihood-ratio statistic
_FAR = 50.0  # a limit further than this from the estimate, in the solver's units, is infinite


def fixed_limits(
    objective: MixedLikelihood, fit: MixedFit, index: int, critical: float
) -> tuple[float, float]:
    """Return where the root of the statistic reaches `critical`, for a fixed parameter.

    A limit that could not be found is NaN.
    """
    lower, upper = (_limit(objective, fit.point, fit.free, index, s, critical) for s in (-1, 1))
    return lower, upper


def standard_deviation_limits(
    objective: MixedLikelihood, fit: MixedFit, term: int, column: int, critical: float
) -> tuple[float, float]:
    """Return the limits for the standard deviation of one of a term's effects."""
    split, reordered = objective.fixed.size, objective.reordered(term, column)
    parameters = reordered.random.parameters(objective.random.root(fit.position[split:]))
    best = reordered(np.concatenate((fit.position[:split], parameters)))
    if not best.modes:
        return np.nan, np.nan
    index, own = (
        split + reordered.random.own_parameters[term].start,
        reordered.random.own_columns[term],
    )
    unit = reordered.random.basis[own, own][column, 0]
    lower, upper = (_limit(reordered, best, fit.free, index, s, critical) for s in (-1, 1))
    return unit * lower, unit * upper


def _limit(
    objective: MixedLikelihood,
    best: MixedPoint,
    free: Array,
    index: int,
    side: int,
    critical: float,
) -> float:
    """Find the limit on one `side` by bracketed Newton steps on the likelihood ratio's root."""
    centre, split = best.position[index], objective.fixed.size
    max_distance = centre if index >= split and side < 0 else _FAR
    diagonal = np.pad(objective.random.start(1.0) > 0, (split, 0))
    is_profiled = np.arange(len(free)) == index
    point, hessian = best, objective.metric(best)
    # How the other parameters follow this one, were the likelihood quadratic.
    root = np.zeros((len(free), free.sum()))
    root[free] = inverse_root(hessian[np.ix_(free, free)], reflect=True)
    variance = root[index] @ root[index]
    tangent = root @ root[index] / variance

    inside, outside = 0.0, np.inf
    distance = min(critical * np.sqrt(variance), 0.5, max_distance)
    for _ in range(60):
        if max_distance == 0:
            break
        target = centre + side * distance
        start = point.position + (target - point.position[index]) * np.clip(tangent, -3, 3)
        # A variance that is at 0 would never leave it.
        start[diagonal & (np.abs(start) < 0.05)] = 0.05
        start[index] = target
        trial = objective(start, point, 1e-3)
        if not trial.modes:  # the step crossed two cuts
            distance = (distance + abs(point.position[index] - centre)) / 2
            continue
        search = ConstrainedBFGS(objective, trial, hessian, free & ~is_profiled)
        converged = search.run(10 * _TOLERANCE, rescale=True)
        point, hessian = search.point, search.hessian
        statistic = np.sqrt(2 * max(point.value - best.value, 0))
        if not converged and statistic > critical:
            return np.nan  # the loss may be the search's, not the likelihood's
        if statistic < critical and distance == max_distance:
            break
        inside, outside = (distance, outside) if statistic < critical else (inside, distance)
        slope = side * point.gradient[index]
        step = (critical - statistic) * statistic / slope if min(slope, statistic) > 0 else np.inf
        if abs(statistic - critical) < _TOLERANCE or outside - inside < 1e-7:
            return float(target)
        proposal = min(distance + step, 3 * distance + 0.1, max_distance)
        distance = (
            proposal if inside < proposal < outside else min((inside + outside) / 2, max_distance)
        )
    else:
        return np.nan
    return 0.0 if max_distance != _FAR else side * np.inf
