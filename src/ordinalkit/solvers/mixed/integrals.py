"""The Laplace approximation and adaptive Gauss-Hermite quadrature, with exact gradients.

At the mode û, with H = I + AᵀWA, Laplace's approximation of minus its logarithm is
Σρ + ½‖û‖² + ½ log det H. The adjoint method differentiates through û and H, for about the cost of
one more Newton step, however many parameters there are.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ordinalkit.core.types import Floats
from ordinalkit.solvers.mixed.modes import ConditionalDensity, Mode


class _Partials(NamedTuple):
    """The integral and its partial derivatives, with û and H held fixed.

    Attributes
    ----------
    value : float
        Minus its logarithm, less ½ log det H.
    by_ends, by_precision, by_loadings : arrays
        The derivatives by the rows' ends, by the logarithm of their precision, and by A.
    by_mode, by_scale : array or float
        The derivative by û, and the factor by which log det H counts in each row.
    """

    value: float
    by_ends: Floats
    by_precision: Floats | None
    by_loadings: Floats
    by_mode: Floats | float
    by_scale: Floats | float


def integrate(given: ConditionalDensity, mode: Mode, n_points: int) -> tuple[float, Floats, Floats]:
    """Return minus the log-likelihood, and its derivatives by the fixed parameters and by Λ."""
    fixed, loadings, losses = given.fixed, given.loadings, mode.losses
    effects, precision = given.component.pattern.effects, given.intervals.precision
    partials = (
        _laplace(given, mode) if n_points == 1 else _adaptive_quadrature(given, mode, n_points)
    )
    by_loadings, leverages = mode.factor.leverages(loadings.values)
    leverages *= partials.by_scale

    # First through log det H, as the ends change W. Then through û, which they also move.
    by_ends = fixed.third_derivatives(losses)
    by_ends *= leverages * (precision**2 / 2)
    by_shift = (by_ends[0] + by_ends[1]) * -precision
    adjoint = mode.factor.solve(loadings.transposed_times(by_shift) + partials.by_mode)
    shifts = loadings.times(adjoint)
    by_ends += losses.second_derivatives * (shifts * precision)
    by_shift -= mode.curvatures * shifts

    by_precision = partials.by_precision
    if by_precision is not None:
        by_precision += leverages * mode.curvatures + shifts * mode.scores
        by_precision += (by_ends * losses.ends).sum(axis=0)
    by_ends += partials.by_ends
    by_loadings *= (mode.curvatures * partials.by_scale)[:, None]
    by_loadings += partials.by_loadings
    by_loadings += by_shift[:, None] * mode.u.take(effects)
    by_loadings += mode.scores[:, None] * adjoint.take(effects)
    # The last term is what the remaining step to the exact mode would change.
    value = partials.value + np.log(mode.factor.pivots).sum() / 2 + adjoint @ mode.residual
    return (
        value,
        fixed.transposed_jacobian_product(given.intervals, by_ends, by_precision),
        given.component.columns.T @ by_loadings,
    )


def information(
    given: ConditionalDensity, mode: Mode, changes: list[Floats]
) -> tuple[Floats, Floats]:
    """Approximate the Hessian as if the model were Gaussian, without factoring anything.

    For the fixed parameters this is the Gauss-Newton matrix, with the effects profiled out. For
    these `changes` of ΛΛᵀ it is the average information, as REML programs use it.
    """
    fixed, intervals, loadings, component = (
        given.fixed,
        given.intervals,
        given.loadings,
        given.component,
    )
    losses, precision = mode.losses, intervals.precision

    def projected(scores: Floats) -> Floats:
        return loadings.times(mode.factor.solve(loadings.transposed_times(scores)))

    by_fixed = np.empty((fixed.size, fixed.size))
    for p, unit in enumerate(np.eye(fixed.size)):
        moves = fixed.jacobian_product(intervals, losses.ends, unit)
        by_ends = losses.second_derivatives * moves + losses.cross_derivative * (
            moves[::-1] - moves
        )
        by_ends -= losses.second_derivatives * (
            projected(by_ends.sum(axis=0) * precision) * precision
        )
        by_precision = (by_ends * losses.ends).sum(axis=0) if fixed.has_scale else None
        by_fixed[p] = fixed.transposed_jacobian_product(intervals, by_ends, by_precision)

    sums = (
        loadings._replace(values=component.columns)
        .transposed_times(mode.scores)
        .take(component.pattern.effects)
    )
    shifts = np.array(
        [np.einsum("ij,ij->i", sums @ change, component.columns) for change in changes]
    )
    left = np.array([shift - projected(mode.curvatures * shift) for shift in shifts])
    return by_fixed, (left * mode.curvatures) @ shifts.T / 2


def _laplace(given: ConditionalDensity, mode: Mode) -> _Partials:
    losses = mode.losses
    by_precision = (
        (losses.first_derivatives * losses.ends).sum(axis=0) if given.fixed.has_scale else None
    )
    by_loadings = -mode.scores[:, None] * mode.u.take(given.component.pattern.effects)
    return _Partials(mode.value, losses.first_derivatives, by_precision, by_loadings, 0.0, 1.0)


def _adaptive_quadrature(given: ConditionalDensity, mode: Mode, n_points: int) -> _Partials:
    """Integrate each group at Gauss-Hermite nodes, centred on û and scaled by H^(−½)."""
    fixed, loadings = given.fixed, given.loadings
    groups, n_groups = given.component.pattern.effects[:, 0].astype(np.intp), len(mode.u)
    scale = mode.factor.pivots**-0.5
    at_shift = fixed.shifted_loss(mode.losses.ends)
    shift_per_unit = loadings.times(scale) * given.intervals.precision
    total, by_mode, by_scale = np.zeros((3, n_groups))
    by_precision, scores_by_node = np.zeros((2, len(groups)))
    by_ends = np.zeros((2, len(groups)))
    for node, log_weight in zip(*_gauss_hermite(n_points), strict=True):
        u = mode.u + node * scale
        shift = node * shift_per_unit
        loss_change, first_derivatives = at_shift(shift)
        mass = np.exp(
            log_weight - np.bincount(groups, loss_change, n_groups) - (u**2 - mode.u**2) / 2
        )
        mass[np.isnan(mass)] = 0  # so far in a tail that the loss overflows
        total += mass
        masses = mass[groups]
        first_derivatives *= masses
        if not mass.all():
            first_derivatives[:, masses == 0] = 0
        scores = (first_derivatives[0] + first_derivatives[1]) * given.intervals.precision
        by_ends += first_derivatives
        scores_by_node += node * scores
        if fixed.has_scale:
            by_precision += (first_derivatives * (mode.losses.ends - shift)).sum(axis=0)
        by_u = mass * u - loadings.transposed_times(scores)
        by_mode += by_u
        by_scale += by_u * node
    total_scores = (by_ends[0] + by_ends[1]) * given.intervals.precision
    by_loadings = -(total_scores * mode.u[groups] + scores_by_node * scale[groups])
    totals = total[groups]
    return _Partials(
        mode.value - float(np.log(total).sum()),
        by_ends / totals,
        by_precision / totals if fixed.has_scale else None,
        (by_loadings / totals)[:, None],
        by_mode / total,
        (1 - by_scale * scale / total)[groups],
    )


@cache
def _gauss_hermite(n_points: int) -> tuple[Floats, Floats]:
    """Return the nodes, and the logarithms of their weights over the normal density's shape."""
    nodes, weights = hermegauss(n_points)
    return nodes, np.log(weights / weights.sum()) + nodes**2 / 2
