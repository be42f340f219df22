"""The conditional modes of the random effects, by Newton's method with a line search."""

from typing import NamedTuple

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.solvers.conjugate_gradients import conjugate_gradients
from ordinalkit.solvers.mixed.components import Component
from ordinalkit.solvers.mixed.factor import SparseLDL
from ordinalkit.solvers.mixed.fixed_part import FixedPart, RowLosses

_MAX_STEPS = 60
_MAX_CG_STEPS = 8


class Mode(NamedTuple):
    """The u that minimises `value` = Σρ + ½‖u‖², and what was found on the way.

    Attributes
    ----------
    scores, curvatures : arrays of shape (n,)
        g = ∂ℓ/∂η and w = −∂²ℓ/∂η².
    residual : array
        Aᵀg − u, which is 0 at the exact mode.
    """

    u: Floats
    value: float
    losses: RowLosses
    scores: Floats
    curvatures: Floats
    residual: Floats
    factor: SparseLDL


class ConditionalDensity:
    """The distribution of a component's random effects given its rows, at one set of parameters."""

    def __init__(
        self, fixed: FixedPart, component: Component, position: Floats, root: Floats
    ) -> None:
        self.fixed, self.component = fixed, component
        self.intervals = fixed.ends(position[: fixed.size])
        self.loadings = component.loadings(root)

    def warm_start(self, near: Mode) -> Floats:
        """Predict the mode to first order, from that at other parameters."""
        precision, losses = self.intervals.precision, near.losses
        moves = self.intervals.ends - self.loadings.times(near.u) * precision - losses.ends
        first_derivatives = losses.first_derivatives + losses.second_derivatives * moves
        scores = (first_derivatives[0] + first_derivatives[1]) * precision
        return near.u + near.factor.solve(self.loadings.transposed_times(scores) - near.u)

    def mode(self, near: Mode | None, tol: float) -> Mode | None:
        """Find the mode within `tol` standard deviations. Return None if there is none."""
        u = np.zeros(self.component.pattern.size) if near is None else self.warm_start(near)
        value, losses = self._evaluate(u)
        if near is not None and not value < near.value + 0.1 * len(u):
            other = self._evaluate(near.u)  # the prediction may have overshot
            if not value < other[0]:
                u, (value, losses) = near.u, other
        if not value < np.inf:
            return None
        factor, previous = None if near is None else near.factor, np.inf
        for _ in range(_MAX_STEPS):
            precision = self.intervals.precision
            scores = (losses.first_derivatives[0] + losses.first_derivatives[1]) * precision
            curvatures = (
                losses.second_derivatives[0] + losses.second_derivatives[1]
            ) * precision**2
            residual = self.loadings.transposed_times(scores) - u
            step = (
                None
                if factor is None
                else self._preconditioned_step(factor, curvatures, residual, tol)
            )
            exact = False
            if factor is None or step is None:
                try:
                    factor, exact = SparseLDL(self.loadings, curvatures), True
                except np.linalg.LinAlgError:  # cauchit's curvatures can be negative
                    if self.fixed.link.convex:
                        return None
                    factor = SparseLDL(self.loadings, np.maximum(curvatures, 0))
                step = factor.solve(residual)
            decrement = float(step @ residual)
            stalled = previous / 4 < decrement < 1e-12  # rounding allows no better
            if exact and (decrement <= tol**2 or stalled):
                return Mode(u, value, losses, scores, curvatures, residual, factor)
            if (found := self._line_search(u, value, step, decrement)) is None:
                return None
            u, value, losses = found
            previous = decrement
            if stalled:
                factor = None
        return None

    def _line_search(
        self, u: Floats, value: float, step: Floats, decrement: float
    ) -> tuple[Floats, float, RowLosses] | None:
        """Halve the step until Armijo's condition holds. Return the new u, value and losses."""
        for step_size in 0.5 ** np.arange(30):
            trial = u + step_size * step
            trial_value, losses = self._evaluate(trial)
            if trial_value <= value - 0.1 * step_size * decrement + 1e-13 * abs(value):
                return trial, trial_value, losses
        return None

    def _evaluate(self, u: Floats) -> tuple[float, RowLosses]:
        losses = self.fixed.row_losses(self.intervals, self.loadings.times(u))
        return float(losses.loss.sum() + u @ u / 2), losses

    def _preconditioned_step(
        self, factor: SparseLDL, curvatures: Floats, residual: Floats, tol: float
    ) -> Floats | None:
        """Solve for Newton's step by CG, preconditioned by an old factor, if that is cheaper."""
        if self.component.pattern.cost < 1:
            return None
        direction = factor.solve(residual)
        squared_norm = float(direction @ residual)
        if squared_norm <= tol**2:
            return None
        loadings = self.loadings
        step, is_definite = conjugate_gradients(
            lambda vector: vector + loadings.transposed_times(curvatures * loadings.times(vector)),
            factor.solve,
            residual,
            direction,
            target=max(squared_norm * min(squared_norm / 1e4, 1e-3), tol**2 / 10),
            max_iter=_MAX_CG_STEPS,
        )
        return step if is_definite else None
