"""Mehrotra's predictor-corrector method for the problem in `pairs`.

It takes some tens of iterations however large C is, where SMO can take millions of steps.
"""

from contextlib import suppress
from itertools import pairwise

import numpy as np

from ordinalkit._types import Floats
from ordinalkit.solvers import interior_loops as loops
from ordinalkit.solvers.newton_systems import System
from ordinalkit.solvers.order_constraints import OrderConstraints
from ordinalkit.solvers.pairs import INDEPENDENT, ORDERED, PENALISED, Pairs

_TO_BOUNDARY = 0.99
# A proximal term on the multipliers, relative to the kernel. It keeps the system within what
# double precision can factorise, and does not move the solution.
_DAMPING = 1e-13


class InteriorPoint:
    """A primal-dual point inside the bounds.

    Attributes
    ----------
    relative_gap : float
        The duality gap over the objective, or the share of the starting infeasibility that is
        left, whichever is larger.
    movement : float
        The largest change of f that the last Newton direction asked for.
    unsettled : float
        A bound on the change of f if the multipliers of the pairs that lie more than `near` from
        their margin were put on their bounds.
    """

    def __init__(
        self, pairs: Pairs, C: float, system: System, theta: Floats, mu: float, near: float
    ) -> None:
        """Start at the system's f and at `theta`, with each pair at `mu` on its central path."""
        self.pairs, self.system, self.near = pairs, system, near
        self.bound = C * pairs.signed_weight
        size, n_thresholds = len(pairs), pairs.n_thresholds
        self.f, self.theta = system.values(), theta.copy()
        cost = np.abs(self.bound)
        self._total_cost = 2 * float(cost.sum())
        self._damping = _DAMPING * system.largest_kernel
        self._order = None
        if pairs.coupling == ORDERED:
            self.theta += mu * np.linspace(-0.5, 0.5, n_thresholds)
            typical = float(np.median(cost))
            self._order = OrderConstraints(self.theta, mu, typical, self._damping)
            self._total_cost += typical * (n_thresholds - 1)
        self._penalty = (pairs.coupling == PENALISED) * (np.eye(n_thresholds) - 1 / n_thresholds)

        self._state = alpha, room, slack, loss = np.empty((4, size))
        margin = pairs.margins(self.f, self.theta)
        loss[:] = mu + mu**2 / (np.hypot(mu, margin / 2) + np.abs(margin) / 2)
        slack[:] = loss + np.maximum(margin, 0)
        loss -= np.minimum(margin, 0)
        alpha[:], room[:] = mu * cost / slack, mu * cost / loss
        self._move, self._terms = np.zeros((3, size)), np.empty((3, size))
        self._links = np.empty((n_thresholds, pairs.n_rows))
        self._by_row, self._by_threshold = np.empty((2, pairs.n_rows)), np.empty((2, n_thresholds))
        self._infeasibility = 1.0
        self.n_iter, self.movement = 0, np.inf
        self._measure(0.0)

    def iterate(self) -> bool:
        """Take one step. Return False if rounding allows no more."""
        with suppress(np.linalg.LinAlgError):
            _, reach, curvature = self._direction(0.0)
            gap = max(self._gap * (1 - reach) + reach**2 * curvature, 0.0)
            centring = max((gap / self._gap) ** 3, 1e-6)
            (d_f, d_theta), reach, _ = self._direction(centring * self._gap / self._total_cost)
            self.movement = float(np.abs(d_f).max())
            if not (np.isfinite(self.movement) and reach > 1e-12):
                return False
            step = reach * max(_TO_BOUNDARY, 1 - centring) if reach < 1 else 1 - 1e-6
            self.f += step * d_f
            self.theta += step * d_theta
            self.system.advance(step)
            self._infeasibility *= 1 - step
            self._measure(step)
            self.n_iter += 1
            return self._gap > 1e-22 * self._total_cost
        return False

    def tied(self) -> Floats:
        """Return 1 for each threshold that the order constraint holds to the next, else 0."""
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
            _balance(dual[first:stop], self.bound[first:stop])
        return dual

    def _direction(self, mu: float) -> tuple[tuple[Floats, Floats], float, float]:
        """Solve for the predictor, if `mu` is 0, or the corrector.

        Returns Δf and Δθ, the longest step up to 1, and the second-order change of the gap.
        """
        pairs, order = self.pairs, self._order
        loops.eliminate(
            self._state, self._move, self.bound, pairs.row, pairs.target, pairs.start, self.f,
            self.theta, mu, self._damping, self._terms, self._links, self._by_row,
            self._by_threshold,
        )  # fmt: skip
        if mu == 0:
            block = np.diag(self._by_threshold[0]) + (order.stiffness() if order else self._penalty)
            self.system.factorise(self._by_row[0], self._links, block)
        force = order.force(mu) if order else -self._penalty @ self.theta
        d_f, d_theta = self.system.solve(self._by_row[1], force - self._by_threshold[1])
        rate, curvature = loops.substitute(
            self._state, self._move, self.bound, pairs.row, pairs.start, d_f, d_theta, mu > 0,
            self._terms,
        )  # fmt: skip
        own_rate, own_curvature = order.substitute(d_theta) if order else (0.0, 0.0)
        return (d_f, d_theta), 1 / max(rate, own_rate, 1.0), curvature + own_curvature

    def _measure(self, step: float) -> None:
        self._gap, hinge, unsettled = loops.advance(self._state, self._move, step, self.near)
        if order := self._order:
            order.advance(step)
            self._gap += float(order.gaps @ order.ties)
            unsettled += float(order.ties @ (order.gaps > self.near))
        self.unsettled = unsettled * self.system.largest_kernel
        objective = hinge + self.system.squared_norm(self.f) / 2
        objective += 1e-9 * min(self._total_cost, 1.0)  # the optimum can be 0
        self.relative_gap = max(self._gap / objective, self._infeasibility)


def _balance(dual: Floats, bound: Floats) -> None:
    """Make the variables sum to 0, by moving the free ones if they have the room."""
    excess = dual.sum()
    room = np.minimum(np.abs(dual), np.abs(bound - dual))
    if room.sum() <= abs(excess):
        if abs(excess) <= 1e-13 * np.abs(dual).sum():
            return
        room = np.maximum(dual * np.sign(excess), 0)
    dual -= excess / room.sum() * room
