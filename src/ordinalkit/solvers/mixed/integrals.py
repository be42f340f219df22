"""The Laplace approximation and adaptive Gauss-Hermite quadrature, with exact gradients.

At the mode û, with H = I + AᵀWA, Laplace's approximation of minus its logarithm is
Σρ + ½‖û‖² + ½ log det H. The adjoint method differentiates through û and H, for about the cost of
one more Newton step, however many parameters there are.
"""

from typing import NamedTuple

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.solvers.mixed.grid import posterior_moments
from ordinalkit.solvers.mixed.modes import ConditionalDensity, Mode


class _Partials(NamedTuple):
    """The integral and its partial derivatives, with û and H held fixed.

    Attributes
    ----------
    value : float
        Minus its logarithm, less ½ log det H.
    by_ends, by_precision, by_loadings : arrays
        The derivatives by the rows' ends, by the logarithm of their precision, and by A.
    by_mode : array or float
        The derivative by û.
    by_hessian : array
        Twice the derivative by H, with that of ½ log det H, on the factor's pattern. For the
        Laplace approximation it is H⁻¹.
    """

    value: float
    by_ends: Floats
    by_precision: Floats | None
    by_loadings: Floats
    by_mode: Floats | float
    by_hessian: Floats


def integrate(given: ConditionalDensity, mode: Mode, n_points: int) -> tuple[float, Floats, Floats]:
    """Return minus the log-likelihood, and its derivatives by the fixed parameters and by Λ."""
    fixed, loadings, losses = given.fixed, given.loadings, mode.losses
    effects, precision = given.component.pattern.effects, given.intervals.precision
    partials = (
        _laplace(given, mode) if n_points == 1 else _adaptive_quadrature(given, mode, n_points)
    )
    by_loadings, leverages = loadings.leverages(partials.by_hessian)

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
    by_loadings *= mode.curvatures[:, None]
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
    return _Partials(
        mode.value, losses.first_derivatives, by_precision, by_loadings, 0.0, mode.factor.inverse()
    )


def _adaptive_quadrature(given: ConditionalDensity, mode: Mode, n_points: int) -> _Partials:
    """Integrate each group at u = û + Cz, for the grid's nodes z and the Cholesky factor of H⁻¹."""
    loadings, precision = given.loadings, given.intervals.precision
    blocks, width = loadings.pattern.blocks, loadings.values.shape[1]
    inverse, centres = mode.factor.inverse(), mode.u[blocks.effects]
    roots = np.asarray(np.linalg.cholesky(inverse[blocks.slots]), dtype=np.float64)
    row_roots = roots[blocks.groups]
    shifts = np.einsum("ia,iab->bi", loadings.values, row_roots) * precision
    posterior = posterior_moments(
        given.fixed.shifted_loss(mode.losses.ends), shifts, blocks.groups, centres, roots, n_points
    )

    by_precision = None
    if given.fixed.has_scale:
        by_precision = (posterior.by_ends * mode.losses.ends).sum(axis=0)
        by_precision -= (posterior.by_shift * shifts).sum(axis=0)
    scores, node_scores = posterior.by_ends.sum(axis=0) * precision, posterior.by_shift * precision
    by_loadings = -scores[:, None] * centres[blocks.groups]
    by_loadings -= np.einsum("iab,bi->ia", row_roots, node_scores)
    by_mode = mode.u - loadings.transposed_times(scores)
    by_mode[blocks.effects] += np.einsum("gab,gb->ga", roots, posterior.means)

    by_roots = centres[:, :, None] * posterior.means[:, None] + roots @ posterior.squares
    by_roots -= np.stack([loadings.transposed_times(s)[blocks.effects] for s in node_scores], -1)
    # dC = −C Φ(Cᵀ dH C), where Φ keeps the lower triangle and halves the diagonal.
    lower = np.tril(roots.swapaxes(1, 2) @ by_roots)
    symmetric = lower + np.tril(lower, -1).swapaxes(1, 2)
    inverse[blocks.slots] = roots @ (np.eye(width) - symmetric) @ roots.swapaxes(1, 2)
    value = mode.value - float(np.log(posterior.totals).sum())
    return _Partials(value, posterior.by_ends, by_precision, by_loadings, by_mode, inverse)
