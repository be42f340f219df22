"""Mehrotra's predictor-corrector interior-point method for the problem in `pairs`.

It takes some tens of iterations however large C is, where SMO can take millions of steps.

Mehrotra (1992), "On the implementation of a primal-dual interior point method".
"""

from contextlib import suppress
from itertools import pairwise

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.solvers.hinge import interior_loops as loops
from ordinalkit.solvers.hinge.interior_systems import NewtonSystem
from ordinalkit.solvers.hinge.order_constraints import OrderConstraints
from ordinalkit.solvers.hinge.pairs import INDEPENDENT, ORDERED, PENALISED, Pairs

_FRACTION_TO_BOUNDARY = 0.99
_DAMPING = 1e-13  # a proximal term on the multipliers, which does not move the solution
# Where rounding defeats the factorisation, the diagonal is raised by these fractions in turn.
_REGULARISATIONS = (0.0, 1e-15, 1e-13, 1e-11, 1e-9, 1e-7)
_STALLED_STEP = 0.02  # an early step this short shows that the start was too near the bounds
# Among many pairs, a few outliers cut every early step short. A *bold* step goes further, and clips
# those pairs at a share of their distance from the bounds. Ordinary steps always finish.
_BOLD_PAIRS, _BOLD_ITERATIONS, _BOLD_GAP = 5000, 20, 3e-3
_BOLD_STRETCH, _BOLD_FLOOR = 2.0, 0.2


class InteriorPoint:
    """A primal-dual point inside the bounds.

    Attributes
    ----------
    relative_gap : float
        The duality gap over the objective, or the share of the starting infeasibility that is
        left, whichever is larger.
    movement : float
        The largest change of f that the last Newton direction asked for.
    rounding_bound : float
        A bound on the change of f if the multipliers of the pairs that lie more than `near` from
        their margin were put on their bounds.
    """

    def __init__(
        self, pairs: Pairs, C: float, system: NewtonSystem, theta: Floats, mu: float, near: float
    ) -> None:
        """Start at the system's f and at `theta`, with each pair at `mu` on its central path."""
        self.pairs, self.system, self.near = pairs, system, near
        self.bound = C * pairs.signed_weight
        size, n_thresholds = len(pairs), pairs.n_thresholds
        self.f, self.theta = system.values(), theta.copy()
        cost = np.abs(self.bound)
        self._damping = min(_DAMPING * system.largest_kernel, 1e-9 / float(cost.max()))
        self._penalty = (pairs.coupling == PENALISED) * (np.eye(n_thresholds) - 1 / n_thresholds)
        self._state, self._step, self._terms = np.empty((4, size)), *np.zeros((2, 3, size))
        self._cross_block = np.empty((n_thresholds, pairs.n_rows))
        self._by_row, self._by_threshold = np.empty((2, pairs.n_rows)), np.empty((2, n_thresholds))
        self.n_iter, self.movement = 0, np.inf
        self._centre(mu)

    @np.errstate(all="ignore")  # `iterate` stops at anything that is not finite
    def _centre(self, mu: float) -> None:
        """Put each pair at `mu` on its central path, for the present f and thresholds."""
        cost = np.abs(self.bound)
        self._mu, self._infeasibility, self._total_cost = mu, 1.0, 2 * float(cost.sum())
        self._order = None
        if self.pairs.coupling == ORDERED:
            spacing = mu * np.linspace(-0.5, 0.5, len(self.theta))
            self.theta = np.maximum.accumulate(self.theta) + spacing
            self._order = OrderConstraints(self.theta, mu, float(np.median(cost)))
        alpha, upper_slack, slack, loss = self._state
        margin = self.pairs.margins(self.f, self.theta)
        loss[:] = mu + mu**2 / (np.hypot(mu, margin / 2) + np.abs(margin) / 2)
        slack[:] = loss + np.maximum(margin, 0)
        loss -= np.minimum(margin, 0)
        alpha[:], upper_slack[:] = mu * cost / slack, mu * cost / loss
        self._advance(0.0, 0.0)

    @np.errstate(all="ignore")
    def iterate(self) -> bool:
        """Take one step. Return False if rounding allows no more."""
        bold = len(self.pairs) >= _BOLD_PAIRS and self.n_iter < _BOLD_ITERATIONS
        bold = bold and self._gap > _BOLD_GAP * self._objective
        stretch = _BOLD_STRETCH if bold else 1.0
        try:
            _, max_step, curvature = self._newton_direction(0.0, stretch)
        except np.linalg.LinAlgError:
            return False
        gap = max(self._gap * (1 - max_step) + max_step**2 * curvature, 0.0)
        centring = min(max((gap / self._gap) ** 3, 1e-6), 1.0)
        (d_f, d_theta), max_step, _ = self._newton_direction(
            centring * self._gap / self._total_cost, stretch
        )
        self.movement = float(np.abs(d_f).max())
        if not (np.isfinite(self.movement) and max_step > 1e-100):
            return False
        self.n_iter += 1
        if max_step < _STALLED_STEP and self._infeasibility > 0.5:
            self._centre(10 * self._mu)
            return True
        step = (
            min(max_step * max(_FRACTION_TO_BOUNDARY, 1 - centring), 1 - 1e-6)
            if max_step < 1
            else 1 - 1e-6
        )
        self.f += step * d_f
        self.theta += step * d_theta
        self.system.advance(step)
        self._infeasibility *= 1 - step
        if bold:  # the pairs that are held back leave residuals
            self._infeasibility = max(self._infeasibility, 0.1)
        self._advance(step, _BOLD_FLOOR if bold else 0.0)
        return self._gap > 1e-22 * min(self._total_cost, self._objective)

    def tied(self) -> Floats:
        """Return 1 for each threshold that an active order constraint ties to the next, else 0."""
        if self._order:
            return (self._order.gaps <= self.near).astype(float)
        return np.full(len(self.theta) - 1, float(self.pairs.coupling != INDEPENDENT))

    def dual(self) -> Floats:
        """Return a feasible dual point, on its bounds where a pair is not `near` its margin."""
        alpha, _, slack, loss = self._state
        dual = np.where(loss > self.near, self.bound, np.copysign(alpha, self.bound))
        dual[slack > self.near] = 0.0
        dual.clip(np.minimum(self.bound, 0), np.maximum(self.bound, 0), out=dual)
        edges = self.pairs.start[np.flatnonzero(np.concatenate(([0], self.tied(), [0])) == 0)]
        for first, stop in pairwise(edges):
            _restore_zero_sum(dual[first:stop], self.bound[first:stop])
        return dual

    def _newton_direction(
        self, mu: float, stretch: float
    ) -> tuple[tuple[Floats, Floats], float, float]:
        """Solve for the predictor, if `mu` is 0, or the corrector.

        Returns Δf and Δθ, the longest step up to 1, and the second-order change of the gap. The
        step may be `stretch` times as long as the pairs allow.
        """
        pairs, order = self.pairs, self._order
        loops.eliminate(
            self._state, self._step, self.bound, pairs.row, pairs.target, pairs.start, self.f,
            self.theta, mu, self._damping, self._terms, self._cross_block, self._by_row,
            self._by_threshold,
        )  # fmt: skip
        if mu == 0:
            block = np.diag(self._by_threshold[0]) + (
                order.hessian(self._damping) if order else self._penalty
            )
            self._factorise(block)
        rhs = order.rhs(mu) if order else -self._penalty @ self.theta
        d_f, d_theta = self.system.solve(self._by_row[1], rhs - self._by_threshold[1])
        rate, curvature = loops.substitute(
            self._state, self._step, self.bound, pairs.row, pairs.start, d_f, d_theta, mu > 0,
            self._terms,
        )  # fmt: skip
        own_rate, own_curvature = order.substitute(d_theta) if order else (0.0, 0.0)
        return (d_f, d_theta), 1 / max(rate / stretch, own_rate, 1.0), curvature + own_curvature

    def _factorise(self, block: Floats) -> None:
        for regularisation in _REGULARISATIONS[:-1]:
            with suppress(np.linalg.LinAlgError):
                return self.system.factorise(
                    self._by_row[0], self._cross_block, block, regularisation
                )
        return self.system.factorise(
            self._by_row[0], self._cross_block, block, _REGULARISATIONS[-1]
        )

    def _advance(self, step: float, floor: float) -> None:
        self._gap, hinge, rounding_bound = loops.advance(
            self._state, self._step, step, floor, self.near
        )
        if order := self._order:
            order.advance(step)
            self._gap += float(order.gaps @ order.multipliers)
            rounding_bound += float(order.multipliers @ (order.gaps > self.near))
        self.rounding_bound = rounding_bound * self.system.largest_kernel
        objective = hinge + self.system.squared_norm(self.f) / 2
        objective += 1e-9 * min(self._total_cost, 1.0)  # the optimum can be 0
        self._objective = objective
        self.relative_gap = max(self._gap / objective, self._infeasibility)


def _restore_zero_sum(dual: Floats, bound: Floats) -> None:
    """Make the variables sum to 0, by moving the free ones if they have the slack."""
    excess = dual.sum()
    slack = np.minimum(np.abs(dual), np.abs(bound - dual))
    if slack.sum() <= abs(excess):
        if abs(excess) <= 1e-13 * np.abs(dual).sum():
            return
        slack = np.maximum(dual * np.sign(excess), 0)
    dual -= excess / slack.sum() * slack
