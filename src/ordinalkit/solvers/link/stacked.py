"""Many small cumulative models at once, one for each row of weights, as resampling needs."""

from typing import NamedTuple

import numpy as np

from ordinalkit.core.links import Derivatives, Link
from ordinalkit.core.types import Array, Floats, Ints

_MOST_STEPS = 10
_SMALL_STEP = 1e-4  # after which the error is about its square
_LEAST_CURVATURE = 1e-8


class StackedFits(NamedTuple):
    """Each fit's parameters, whether they are its optimum, and the Hessian of its mean loss."""

    positions: Floats
    reached: Array
    hessians: Floats


def fit_stacked(
    X: Floats, ranks: Ints, weights: Floats, start: Floats, link: Link, offset: Floats | None = None
) -> StackedFits:
    """Take full Newton steps from a good `start`, and mark the fits that reached their optimum.

    The others, which lack a level or are aliased or separated, need the careful solver.

    Parameters
    ----------
    X : float array of shape (m, n, p), or (1, n, p) for all
        Columns of about unit size.
    weights : float array of shape (m, n)
    start : float array
        The thresholds, then the slopes: for all, or a row for each fit.
    link : Link
        One with a convex loss.
    offset : float array of shape (n,) or (m, n), optional
    """
    n_cuts, shares = start.shape[-1] - X.shape[2], weights / weights.sum(axis=1, keepdims=True)
    levels = np.eye(n_cuts + 1)[ranks]
    positions = np.broadcast_to(start, (len(shares), start.shape[-1])).copy()
    reached = np.zeros(len(shares), dtype=bool)
    hessians = np.zeros((*positions.shape, positions.shape[1]))
    active = np.flatnonzero((shares @ levels).min(axis=1) > 0)
    for _ in range(_MOST_STEPS):
        if not len(active):
            break
        columns = X if len(X) == 1 else X[active]
        projection = (columns @ positions[active, n_cuts:, None])[:, :, 0]
        if offset is not None:
            projection += offset if offset.ndim == 1 else offset[active]
        cuts = np.pad(
            positions[active, :n_cuts], ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf)
        )
        with np.errstate(all="ignore"):  # a step may cross two thresholds
            terms = link.derivatives(cuts[:, ranks] - projection, cuts[:, ranks + 1] - projection)
            row = Derivatives(*np.array(terms) * shares[active])
            gradient, hessian = _derivatives(row, columns, levels)
        sound = np.isfinite(row.loss.sum(axis=1) + hessian.sum(axis=(1, 2)))
        sound[sound] = np.linalg.eigvalsh(hessian[sound])[:, 0] > _LEAST_CURVATURE
        steps = np.linalg.solve(hessian[sound], gradient[sound, :, None])[:, :, 0]
        active = active[sound]
        positions[active] -= steps
        hessians[active] = hessian[sound]
        reached[active] = np.abs(steps).max(axis=1) < _SMALL_STEP
        active = active[~reached[active]]
    return StackedFits(positions, reached, hessians)


def _derivatives(row: Derivatives, X: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """Sum the rows' derivatives by their two ends to gradients (m, size) and Hessians."""
    lower, upper = levels[:, 1:], levels[:, :-1]  # whether each threshold is a row's lower or upper
    n_cuts, cut = lower.shape[1], np.arange(lower.shape[1])
    by_slope = -((row.lower + row.upper)[:, None] @ X)[:, 0]
    gradient = np.hstack((row.lower @ lower + row.upper @ upper, by_slope))

    hessian = np.zeros((len(gradient), gradient.shape[1], gradient.shape[1]))
    hessian[:, cut, cut] = row.lower_lower @ lower + row.upper_upper @ upper
    beside = row.lower_upper @ levels[:, 1:-1]
    hessian[:, cut[1:], cut[:-1]] = hessian[:, cut[:-1], cut[1:]] = beside
    by_lower = X * (row.lower_lower + row.lower_upper)[:, :, None]
    by_upper = X * (row.upper_upper + row.lower_upper)[:, :, None]
    hessian[:, :n_cuts, n_cuts:] = border = -(lower.T @ by_lower + upper.T @ by_upper)
    hessian[:, n_cuts:, :n_cuts] = border.swapaxes(1, 2)
    hessian[:, n_cuts:, n_cuts:] = X.swapaxes(1, 2) @ (by_lower + by_upper)
    return gradient, hessian
