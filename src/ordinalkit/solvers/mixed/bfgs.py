"""Damped BFGS under the linear constraints that every row's cuts are in order.

Each step solves a quadratic programme, as in sequential quadratic programming (SQP), and adds the
constraints that it finds violated.

Nocedal and Wright (2006), "Numerical optimization", chapter 18.
"""

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import nnls

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.linear_algebra import inverse_root
from ordinalkit.solvers.mixed.likelihood import MixedLikelihood, MixedPoint

#: The search ends when the next step, measured in standard errors, is shorter than this.
TOLERANCE = 2e-4
_MAX_ITER = 200
_FINITE_DIFFERENCE = 1e-4  # in standard errors
# With cauchit a mode can flatten and split in two, and there Laplace's likelihood has a false peak.
_MIN_PIVOT = 0.05
_MAX_STEP_LENGTH = 2.0  # no parameter moves further in one step than this, plus its own size


class ConstrainedBFGS:
    """Minimise an objective over the `free` parameters, from a point and a guess of its Hessian."""

    def __init__(
        self, objective: MixedLikelihood, point: MixedPoint, hessian: Floats, free: Array
    ) -> None:
        self.objective, self.point, self.hessian, self.free = objective, point, hessian, free
        self.n_iter = 0
        #: Gaps between two cuts, as linear forms, that a step would have made negative.
        self._gaps = np.empty((0, objective.size))
        self._active = np.zeros(0, dtype=bool)

    @property
    def constraints(self) -> Floats:
        """The constraints that were active in the last step."""
        return self._gaps[self._active]

    def run(self, tol: float = TOLERANCE, *, rescale: bool = False) -> bool:
        """Take BFGS steps, and return whether they reached the minimum.

        With `rescale`, the objective's own metric replaces the Hessian after each large gain.
        """
        fresh, kept = False, np.ix_(self.free, self.free)
        inverse = np.linalg.inv(inverse_root(self.hessian[kept], reflect=True))
        self.hessian = self.hessian.copy()
        self.hessian[kept] = inverse.T @ inverse  # BFGS needs it positive definite
        while self.n_iter < _MAX_ITER:
            step, length = self.direction()
            if length <= tol:
                return True
            if min(mode.factor.pivots.min() for mode in self.point.modes) < _MIN_PIVOT:
                return False
            self.n_iter += 1
            previous = self.point
            if not self.line_search(step, min(1e-3 * length, 1e-2)):
                if fresh:
                    return False
                self.point = self.refined()
                self.hessian, fresh = self.objective.metric(self.point), True
            elif rescale and previous.value - self.point.value > 0.005 * abs(self.point.value):
                self.hessian = self.objective.metric(self.point)
            else:
                fresh = False
                self._damped_bfgs_update(previous)
        return False

    def direction(self) -> tuple[Floats, float]:
        """Return the step to the quadratic model's minimum, and its length in standard errors."""
        position, fixed = self.point.position, self.objective.fixed
        root = self._root(np.eye(len(position))[:, self.free])
        whitened = unconstrained = -(self.point.gradient @ root)
        for _ in range(100):
            if len(self._gaps):
                # Project onto the constraints: least-distance programming, by NNLS on the dual.
                forms, slack = self._gaps @ root, self._gaps @ (position + root @ unconstrained)
                multipliers = nnls(np.vstack((forms.T, -slack)), np.eye(len(root.T) + 1)[-1])[0]
                whitened = unconstrained + multipliers @ forms / max(
                    1 + multipliers @ slack, 1e-300
                )
                self._active = multipliers > 0
            if not fixed.nonproportional.shape[1]:
                break
            target = (position + root @ whitened)[: fixed.size]
            gaps = fixed.tightest_constraints(target)
            crossed = np.pad(gaps[gaps @ target < -1e-8], ((0, 0), (0, len(position) - fixed.size)))
            gaps = np.unique(np.vstack((self._gaps, crossed)), axis=0)
            if len(gaps) == len(self._gaps):
                break
            self._gaps, self._active = gaps, np.zeros(len(gaps), dtype=bool)
        return root @ whitened, float(np.linalg.norm(whitened))

    def line_search(self, step: Floats, tol: float) -> bool:
        """Backtrack along `step` until Armijo's condition holds, and say whether it did."""
        start = self.point
        step_size = min(1.0, 1 / np.max(np.abs(step) / (_MAX_STEP_LENGTH + np.abs(start.position))))
        slope = float(start.gradient @ step)
        rounding = 1e-13 * abs(start.value) + tol**2
        if (self._gaps @ start.position).min(initial=0) < -1e-7:
            rounding = np.finfo(float).max  # putting crossed cuts in order may cost anything
        for _ in range(12):
            trial = self.objective(start.position + step_size * step, start, tol)
            increase = trial.value - start.value
            if increase <= 1e-4 * step_size * slope + rounding:
                self.point = trial
                return True
            # Safeguarded quadratic interpolation.
            step_size *= np.clip(
                -slope * step_size / (2 * (increase - slope * step_size)), 0.1, 0.5
            )
        return False

    def refined(self) -> MixedPoint:
        """Return the current point with its mode found to the last digits."""
        point = self.objective(self.point.position, self.point, 1e-10)
        return point if point.modes else self.point

    def estimate_hessian(self) -> None:
        """Replace the Hessian by forward differences of the gradient, along whitened axes."""
        point = self.point = self.refined()
        steps = _FINITE_DIFFERENCE * self._root(np.eye(len(self.free))[:, self.free])
        steps /= np.maximum(np.abs(steps).max(axis=0) / _FINITE_DIFFERENCE, 1)
        changes = np.zeros_like(steps)
        for step, change in zip(steps.T, changes.T, strict=True):
            trial = self.objective(point.position + step, point, _FINITE_DIFFERENCE**2 * 10)
            change[:] = trial.gradient - point.gradient if trial.modes else self.hessian @ step
        inverse = np.linalg.inv(steps[self.free])
        curvature = steps.T @ changes
        self.hessian = self.hessian.copy()
        self.hessian[np.ix_(self.free, self.free)] = (
            inverse.T @ (curvature + curvature.T) @ inverse / 2
        )

    def feasible_directions(self) -> Floats:
        """Return a basis of the null space of the active constraints, in the free parameters."""
        basis = np.eye(len(self.free))[:, self.free]
        return basis @ null_space(self.constraints @ basis) if self._active.any() else basis

    def _root(self, basis: Floats) -> Floats:
        return basis @ inverse_root(basis.T @ self.hessian @ basis, reflect=True)

    def _damped_bfgs_update(self, previous: MixedPoint) -> None:
        """Update the Hessian by BFGS, with Powell's damping to keep it positive definite."""
        step = self.point.position - previous.position
        change = self.point.gradient - previous.gradient
        expected = self.hessian @ step
        curvature, found = float(step @ expected), float(step @ change)
        if curvature <= 0:
            return
        if found < 0.2 * curvature:
            change = expected + (change - expected) * 0.8 * curvature / (curvature - found)
        self.hessian = (
            self.hessian
            + np.outer(change, change) / float(step @ change)
            - np.outer(expected, expected) / curvature
        )
