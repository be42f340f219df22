"""Newton's method for the all-threshold and the immediate-threshold logistic losses.

For given coefficients, each threshold has a convex loss of its own, and so the best ordered
thresholds are an isotonic problem. What is left is a smooth convex function of the coefficients.

Rennie and Srebro (2005), "Loss functions for preference levels: regression with discrete ordered
labels".
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit

from ordinalkit.core.types import Array, Floats, Ints, Matrix
from ordinalkit.solvers.link.newton import HessianProducts, Operator, Point, Status, minimise
from ordinalkit.solvers.link.scaled_columns import ScaledColumns

_MAX_HESSIAN_COLUMNS = 1000
_MIN_CURVATURE = 1e-14


class LogisticFit(NamedTuple):
    """Coefficients and thresholds in the caller's units."""

    coef: Floats
    cuts: Floats
    n_iter: int
    status: Status


class _RowLosses(NamedTuple):
    """The loss at some cuts, and each row's first and second derivatives in each cut."""

    cuts: Floats
    value: float
    gradients: Floats
    curvatures: Floats


class _ThresholdHessian(Operator):
    """The diagonal Hessian in the thresholds. Its Newton step is projected onto their order."""

    def __init__(self, losses: _RowLosses) -> None:
        self.losses = losses
        self.gradient = losses.gradients.sum(axis=0)
        self.diagonal = losses.curvatures.sum(axis=0) + _MIN_CURVATURE

    def __matmul__(self, vector: Floats) -> Floats:
        return self.diagonal * vector

    def step(self, gradient: Floats, free: Array, metric: Floats | Operator) -> Floats:
        return self.projected - self.losses.cuts

    @cached_property
    def projected(self) -> Floats:
        """The ordered thresholds that minimise the quadratic model, by isotonic regression."""
        unconstrained = self.losses.cuts - self.gradient / self.diagonal
        return isotonic_regression(unconstrained, weights=self.diagonal).x


class ThresholdLoss:
    """The mean loss in the scaled columns' coefficients, with the thresholds profiled out."""

    def __init__(
        self, X: Matrix, ranks: Ints, weights: Floats, alpha: float, *, immediate: bool
    ) -> None:
        n_cuts = int(ranks.max())
        self._design = ScaledColumns(X, weights, n_cuts)
        steps = np.arange(n_cuts) - ranks[:, None]
        counted = (steps == 0) | (steps == -1) if immediate else np.ones(steps.shape, dtype=bool)
        self._signs = np.where(steps >= 0, 1.0, -1.0)
        self._shares = counted * (weights / weights.sum())[:, None]
        self._penalty = alpha / weights.sum() / self._design.scale**2
        self._cuts = np.sort(logit(np.average(steps >= 0, axis=0, weights=self._shares)))

    def fit(self, tol: float, max_iter: int) -> LogisticFit:
        """Minimise the loss from coefficients of 0."""
        point, n_iter = self(np.zeros(len(self._penalty))), 0
        status: Status = "converged"
        if not self._design.constant.all():
            point, n_iter, status = minimise(
                self,
                point,
                free=~self._design.constant,
                metric=point.hessian,
                tol=tol,
                max_iter=max_iter,
                may_be_unbounded=not self._penalty.any(),
            )
        cuts = self._profile_thresholds(self._times(point.position)).cuts
        coef = point.position / self._design.scale
        return LogisticFit(coef, cuts + coef @ self._design.centre, n_iter, status)

    def __call__(self, coef: Floats) -> Point:
        losses = self._profile_thresholds(self._times(coef))
        value = losses.value + self._penalty @ coef**2 / 2
        gradient = self._penalty * coef - self._transposed_times(losses.gradients.sum(axis=1))
        return Point(coef, value, gradient, self._hessian(losses))

    def _hessian(self, losses: _RowLosses) -> Floats | Operator:
        """Return the Schur complement of the thresholds, of which tied ones move as one."""
        starts = np.flatnonzero(np.diff(losses.cuts, prepend=-np.inf))
        by_cut = np.add.reduceat(losses.curvatures, starts, axis=1)
        by_row = by_cut.sum(axis=1)
        cross = self._transposed_times(by_cut) / np.sqrt(by_cut.sum(axis=0) + _MIN_CURVATURE)
        blocks = self._design.blocks()
        # Aliased columns would leave it singular. This damps steps, and moves no optimum.
        ridge = self._penalty + 1e-10 * by_row.sum() + _MIN_CURVATURE
        if len(ridge) > _MAX_HESSIAN_COLUMNS:
            return HessianProducts(
                lambda v: (
                    self._transposed_times(by_row * self._times(v))
                    - cross @ (v @ cross)
                    + ridge * v
                ),
                sum(by_row[rows] @ block**2 for rows, block in blocks) + ridge,
            )
        hessian = np.diag(ridge) - cross @ cross.T
        for rows, block in blocks:
            gram = block.T @ (block * by_row[rows, None])
            hessian += gram.toarray() if sparse.issparse(gram) else gram
        return hessian

    def _profile_thresholds(self, latent: Floats) -> _RowLosses:
        """Find the best ordered cuts by the projected Newton method, from the last ones."""

        def objective(cuts: Floats) -> Point:
            hessian = _ThresholdHessian(self._row_losses(latent, cuts))
            return Point(cuts, hessian.losses.value, hessian.gradient, hessian)

        best = minimise(
            objective,
            objective(self._cuts),
            free=np.ones(len(self._cuts), dtype=bool),
            metric=None,
            tol=1e-10,
            max_iter=100,
            may_be_unbounded=False,
        ).point
        assert isinstance(best.hessian, _ThresholdHessian)
        # Adding a step rounds, so make the cuts that the projection pools exactly equal again.
        starts_pool = np.append(True, np.diff(best.hessian.projected) > 0)
        self._cuts = np.maximum.accumulate(np.where(starts_pool, best.position, -np.inf))
        return best.hessian.losses._replace(cuts=self._cuts)

    def _row_losses(self, latent: Floats, cuts: Floats) -> _RowLosses:
        margins = self._signs * (cuts - latent[:, None])
        value = float(np.vdot(self._shares, np.logaddexp(0, -margins)))
        error_probability = expit(-margins)
        weighted = self._shares * error_probability
        return _RowLosses(cuts, value, -self._signs * weighted, weighted * (1 - error_probability))

    def _times(self, coef: Floats) -> Floats:
        return np.concatenate([block @ coef for _, block in self._design.blocks()])

    def _transposed_times(self, values: Floats) -> Floats:
        return np.sum([block.T @ values[rows] for rows, block in self._design.blocks()], axis=0)
