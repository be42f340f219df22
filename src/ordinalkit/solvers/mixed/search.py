"""A quasi-Newton search that keeps every row's cuts in order, and the Hessian at its end."""

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import nnls

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.linear_algebra import inverse_root
from ordinalkit.solvers.mixed.likelihood import MixedLikelihood, MixedPoint

#: The search ends when the next step, measured in standard errors, is shorter than this.
TOLERANCE = 2e-4
_MAX_STEPS = 200
_DIFFERENCE = 1e-4  # in standard errors
# With cauchit a mode can flatten and split in two, and there Laplace's likelihood has a false peak.
_LEAST_PIVOT = 0.05
_LONGEST = 2.0  # no parameter moves further in one step than this, plus its own size


class Search:
    """Minimise an objective over the `free` parameters, from a point and a guess of its Hessian."""

    def __init__(
        self, objective: MixedLikelihood, point: MixedPoint, hessian: Floats, free: Array
    ) -> None:
        self.objective, self.point, self.hessian, self.free = objective, point, hessian, free
        self.n_iter = 0
        #: Gaps between two cuts, as linear forms, that a step would have made negative.
        self._gaps = np.empty((0, objective.size))
        self._binding = np.zeros(0, dtype=bool)

    @property
    def constraints(self) -> Floats:
        """The gaps that the last step had to keep from closing further."""
        return self._gaps[self._binding]

    def run(self, tol: float = TOLERANCE, *, rescale: bool = False) -> bool:
        """Take BFGS steps, and return whether they reached the minimum.

        With `rescale`, the objective's own metric replaces the Hessian after each large gain.
        """
        fresh, kept = False, np.ix_(self.free, self.free)
        inverse = np.linalg.inv(inverse_root(self.hessian[kept], reflect=True))
        self.hessian = self.hessian.copy()
        self.hessian[kept] = inverse.T @ inverse  # BFGS needs it positive
        while self.n_iter < _MAX_STEPS:
            step, length = self.direction()
            if length <= tol:
                return True
            if min(mode.factor.pivots.min() for mode in self.point.modes) < _LEAST_PIVOT:
                return False
            self.n_iter += 1
            previous = self.point
            if not self.advance(step, min(1e-3 * length, 1e-2)):
                if fresh:
                    return False
                self.point = self.refined()
                self.hessian, fresh = self.objective.metric(self.point), True
            elif rescale and previous.value - self.point.value > 0.005 * abs(self.point.value):
                self.hessian = self.objective.metric(self.point)
            else:
                fresh = False
                self._update(previous)
        return False

    def direction(self) -> tuple[Floats, float]:
        """Return the step to the quadratic model's minimum, and its length in standard errors."""
        position, fixed = self.point.position, self.objective.fixed
        root = self._root(np.eye(len(position))[:, self.free])
        whitened = unbounded = -(self.point.gradient @ root)
        for _ in range(100):
            if len(self._gaps):
                # The nearest step that closes no gap, from the dual of that projection.
                forms, room = self._gaps @ root, self._gaps @ (position + root @ unbounded)
                forces = nnls(np.vstack((forms.T, -room)), np.eye(len(root.T) + 1)[-1])[0]
                whitened = unbounded + forces @ forms / max(1 + forces @ room, 1e-300)
                self._binding = forces > 0
            if not fixed.nonproportional.shape[1]:
                break
            target = (position + root @ whitened)[: fixed.size]
            gaps = fixed.tightest_gaps(target)
            crossed = np.pad(gaps[gaps @ target < -1e-8], ((0, 0), (0, len(position) - fixed.size)))
            gaps = np.unique(np.vstack((self._gaps, crossed)), axis=0)
            if len(gaps) == len(self._gaps):
                break
            self._gaps, self._binding = gaps, np.zeros(len(gaps), dtype=bool)
        return root @ whitened, float(np.linalg.norm(whitened))

    def advance(self, step: Floats, tol: float) -> bool:
        """Move along `step` to a better point, if there is one."""
        start = self.point
        share = min(1.0, 1 / np.max(np.abs(step) / (_LONGEST + np.abs(start.position))))
        slope = float(start.gradient @ step)
        rounding = 1e-13 * abs(start.value) + tol**2
        if (self._gaps @ start.position).min(initial=0) < -1e-7:
            rounding = np.finfo(float).max  # putting crossed cuts in order may cost anything
        for _ in range(12):
            trial = self.objective(start.position + share * step, start, tol)
            rise = trial.value - start.value
            if rise <= 1e-4 * share * slope + rounding:
                self.point = trial
                return True
            # Towards the minimum of the parabola through what is known.
            share *= np.clip(-slope * share / (2 * (rise - slope * share)), 0.1, 0.5)
        return False

    def refined(self) -> MixedPoint:
        """Return the current point with its mode found to the last digits."""
        point = self.objective(self.point.position, self.point, 1e-10)
        return point if point.modes else self.point

    def differentiate(self) -> None:
        """Replace the Hessian by differences of the gradient, along axes that it makes alike."""
        point = self.point = self.refined()
        steps = _DIFFERENCE * self._root(np.eye(len(self.free))[:, self.free])
        steps /= np.maximum(np.abs(steps).max(axis=0) / _DIFFERENCE, 1)
        changes = np.zeros_like(steps)
        for step, change in zip(steps.T, changes.T, strict=True):
            trial = self.objective(point.position + step, point, _DIFFERENCE**2 * 10)
            change[:] = trial.gradient - point.gradient if trial.modes else self.hessian @ step
        inverse = np.linalg.inv(steps[self.free])
        curvature = steps.T @ changes
        self.hessian = self.hessian.copy()
        self.hessian[np.ix_(self.free, self.free)] = (
            inverse.T @ (curvature + curvature.T) @ inverse / 2
        )

    def open_directions(self) -> Floats:
        """Return a basis of the directions in which the parameters may move either way."""
        basis = np.eye(len(self.free))[:, self.free]
        return basis @ null_space(self.constraints @ basis) if self._binding.any() else basis

    def _root(self, basis: Floats) -> Floats:
        return basis @ inverse_root(basis.T @ self.hessian @ basis, reflect=True)

    def _update(self, previous: MixedPoint) -> None:
        """Make the Hessian agree with the last step, damped as Powell does to keep it positive."""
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
