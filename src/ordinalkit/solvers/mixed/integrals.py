"""The integral over a piece's random effects, with its exact gradient.

At the mode û, with H = I + AᵀWA, Laplace's approximation of minus its logarithm is
Σρ + ½‖û‖² + ½ log det H. The gradient follows û and H as the parameters move, for about the cost of
one more Newton step, however many parameters there are.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ordinalkit.core.types import Floats
from ordinalkit.solvers.mixed.modes import Conditional, Mode


class _Held(NamedTuple):
    """The integral with û and H held still.

    Attributes
    ----------
    value : float
        Minus its logarithm, less ½ log det H.
    by_ends, by_precision, by_loadings : arrays
        The derivatives by the rows' ends, by the logarithm of their precision, and by A.
    by_mode, by_spread : array or float
        The derivative by û, and the factor by which log det H counts in each row.
    """

    value: float
    by_ends: Floats
    by_precision: Floats | None
    by_loadings: Floats
    by_mode: Floats | float
    by_spread: Floats | float


def integrate(given: Conditional, mode: Mode, n_points: int) -> tuple[float, Floats, Floats]:
    """Return minus the log-likelihood, and its derivatives by the fixed parameters and by Λ."""
    fixed, loadings, terms = given.fixed, given.loadings, mode.terms
    effects, precision = given.piece.pattern.effects, given.placed.precision
    held = _laplace(given, mode) if n_points == 1 else _quadrature(given, mode, n_points)
    by_loadings, leverages = mode.factor.leverages(loadings.values)
    leverages *= held.by_spread

    # First through log det H, as the ends change W. Then through û, which they also move.
    by_ends = fixed.twists(terms)
    by_ends *= leverages * (precision**2 / 2)
    by_shift = (by_ends[0] + by_ends[1]) * -precision
    response = mode.factor.solve(loadings.gather(by_shift) + held.by_mode)
    shifts = loadings.spread(response)
    by_ends += terms.bends * (shifts * precision)
    by_shift -= mode.curvatures * shifts

    by_precision = held.by_precision
    if by_precision is not None:
        by_precision += leverages * mode.curvatures + shifts * mode.pulls
        by_precision += (by_ends * terms.ends).sum(axis=0)
    by_ends += held.by_ends
    by_loadings *= (mode.curvatures * held.by_spread)[:, None]
    by_loadings += held.by_loadings
    by_loadings += by_shift[:, None] * mode.u.take(effects)
    by_loadings += mode.pulls[:, None] * response.take(effects)
    # The last term is what the remaining step to the exact mode would change.
    value = held.value + np.log(mode.factor.pivots).sum() / 2 + response @ mode.residual
    return (
        value,
        fixed.pull(given.placed, by_ends, by_precision),
        given.piece.columns.T @ by_loadings,
    )


def information(given: Conditional, mode: Mode, changes: list[Floats]) -> tuple[Floats, Floats]:
    """Approximate the Hessian as if the model were Gaussian, without factoring anything.

    For the fixed parameters this is Gauss and Newton's matrix, with the effects profiled out. For
    these `changes` of ΛΛᵀ it is the average information, as REML programs use it.
    """
    fixed, placed, loadings, piece = given.fixed, given.placed, given.loadings, given.piece
    terms, precision = mode.terms, placed.precision

    def absorbed(pulls: Floats) -> Floats:
        return loadings.spread(mode.factor.solve(loadings.gather(pulls)))

    by_fixed = np.empty((fixed.size, fixed.size))
    for p, unit in enumerate(np.eye(fixed.size)):
        moves = fixed.push(placed, terms.ends, unit)
        by_ends = terms.bends * moves + terms.coupling * (moves[::-1] - moves)
        by_ends -= terms.bends * (absorbed(by_ends.sum(axis=0) * precision) * precision)
        by_precision = (by_ends * terms.ends).sum(axis=0) if fixed.has_scale else None
        by_fixed[p] = fixed.pull(placed, by_ends, by_precision)

    sums = loadings._replace(values=piece.columns).gather(mode.pulls).take(piece.pattern.effects)
    shifts = np.array([np.einsum("ij,ij->i", sums @ change, piece.columns) for change in changes])
    left = np.array([shift - absorbed(mode.curvatures * shift) for shift in shifts])
    return by_fixed, (left * mode.curvatures) @ shifts.T / 2


def _laplace(given: Conditional, mode: Mode) -> _Held:
    terms = mode.terms
    by_precision = (terms.slopes * terms.ends).sum(axis=0) if given.fixed.has_scale else None
    by_loadings = -mode.pulls[:, None] * mode.u.take(given.piece.pattern.effects)
    return _Held(mode.value, terms.slopes, by_precision, by_loadings, 0.0, 1.0)


def _quadrature(given: Conditional, mode: Mode, n_points: int) -> _Held:
    """Integrate each group at Gauss-Hermite nodes, centred on û and scaled by H^(−½)."""
    fixed, loadings = given.fixed, given.loadings
    groups, n_groups = given.piece.pattern.effects[:, 0].astype(np.intp), len(mode.u)
    spread = mode.factor.pivots**-0.5
    fallen = fixed.falling(mode.terms.ends)
    fall_per_unit = loadings.spread(spread) * given.placed.precision
    total, by_mode, by_spread = np.zeros((3, n_groups))
    by_precision, pulls_by_node = np.zeros((2, len(groups)))
    by_ends = np.zeros((2, len(groups)))
    for node, log_weight in zip(*_rule(n_points), strict=True):
        u = mode.u + node * spread
        fall = node * fall_per_unit
        growth, slopes = fallen(fall)
        mass = np.exp(log_weight - np.bincount(groups, growth, n_groups) - (u**2 - mode.u**2) / 2)
        mass[np.isnan(mass)] = 0  # so far in a tail that the loss overflows
        total += mass
        masses = mass[groups]
        slopes *= masses
        if not mass.all():
            slopes[:, masses == 0] = 0
        pulls = (slopes[0] + slopes[1]) * given.placed.precision
        by_ends += slopes
        pulls_by_node += node * pulls
        if fixed.has_scale:
            by_precision += (slopes * (mode.terms.ends - fall)).sum(axis=0)
        by_u = mass * u - loadings.gather(pulls)
        by_mode += by_u
        by_spread += by_u * node
    all_pulls = (by_ends[0] + by_ends[1]) * given.placed.precision
    by_loadings = -(all_pulls * mode.u[groups] + pulls_by_node * spread[groups])
    totals = total[groups]
    return _Held(
        mode.value - float(np.log(total).sum()),
        by_ends / totals,
        by_precision / totals if fixed.has_scale else None,
        (by_loadings / totals)[:, None],
        by_mode / total,
        (1 - by_spread * spread / total)[groups],
    )


@cache
def _rule(n_points: int) -> tuple[Floats, Floats]:
    """Return the nodes, and the logarithms of their weights over the normal density's shape."""
    nodes, weights = hermegauss(n_points)
    return nodes, np.log(weights / weights.sum()) + nodes**2 / 2
