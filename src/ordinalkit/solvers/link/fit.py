"""Fit a link model by maximum likelihood."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.link import newton
from ordinalkit.solvers.link.extended import ExtendedLikelihood
from ordinalkit.solvers.link.likelihood import LinkLikelihood
from ordinalkit.solvers.link.newton import Operator, Point, Status
from ordinalkit.solvers.link.scaled_columns import independent_columns

_BARRIER_WEIGHTS = 10.0 ** -np.arange(2, 9)


class LinkFit(NamedTuple):
    """A fit, in the parameters of its `LinkLikelihood`.

    Attributes
    ----------
    free : bool array
        The parameters that were estimated. The others are 0.
    information : array or None
        Minus the Hessian of the penalised log-likelihood, if the model is small enough for one.
    constrained : bool
        Whether non-proportional cuts had to be kept from crossing at a training row.
    """

    position: Floats
    free: Array
    log_likelihood: float
    information: Floats | None
    n_iter: int
    status: Status
    constrained: bool


class LinkSolver:
    """Newton's method on one likelihood, with aliased columns left out."""

    def __init__(self, likelihood: LinkLikelihood, tol: float, max_iter: int) -> None:
        self.likelihood, self.tol, self.max_iter = likelihood, tol, max_iter
        self._start = likelihood(likelihood.start(likelihood.link))
        self._metric = likelihood.metric(self._start)
        self._width = likelihood.basis.shape[1]
        self._gap_matrix = np.diff(likelihood.basis, axis=0)  # from parameters to gaps between cuts
        self._free = self._estimable(self._metric)
        self._redundant = np.zeros(likelihood.size, dtype=bool)

    def fit(self) -> LinkFit:
        """Maximise the likelihood. A scale makes it not concave, so start with none."""
        likelihood = self.likelihood
        scale = np.arange(likelihood.size) >= likelihood.size - likelihood.n_scale
        first = self._fit(self._start, scale)
        if not scale.any():
            return first
        assert isinstance(likelihood, ExtendedLikelihood)
        # A scale parameter is redundant if the others can match its effect on every row.
        tried = first.free | scale
        gram = sum(u[:, tried].T @ u[:, tried] for _, u in likelihood.scores(first.position))
        self._redundant[scale] = ~independent_columns(np.asarray(gram), 1e-9)[-scale.sum() :]
        fit = self._fit(likelihood(first.position), self._redundant)
        return fit._replace(n_iter=first.n_iter + fit.n_iter)

    def null_space(self, aliased: Array) -> Floats:
        """Return a column for each of these aliased parameters: a move that changes no cut."""
        assert not isinstance(self._metric, Operator)
        aliased, free = np.flatnonzero(aliased & ~self._free), np.flatnonzero(self._free)
        moves = np.zeros((self.likelihood.size, len(aliased)))
        if len(aliased):
            moves[aliased, np.arange(len(aliased))] = 1
            metric = self._metric[free]
            moves[free] = -np.linalg.lstsq(metric[:, free], metric[:, aliased], rcond=None)[0]
        return moves

    def unconstrained_information(self, fit: LinkFit) -> Floats:
        """Return a constrained fit's information, without that of the barrier.

        The barrier's would have it that thresholds which meet in this sample are known to meet.
        """
        hessian = self.likelihood(fit.position).hessian
        assert not isinstance(hessian, Operator)
        return hessian * self.likelihood.total_weight

    def profile(self, index: int, position: Floats) -> LinkFit:
        """Maximise the likelihood from `position`, with the parameter `index` held where it is."""
        held = np.arange(self.likelihood.size) == index
        starts = self.likelihood(position), self.likelihood(self._feasible_start(position, held))
        return self._fit(min(starts, key=lambda point: point.value), held | self._redundant)

    def _estimable(self, metric: Floats | Operator) -> Array:
        """Mark the parameters that the rows determine. A penalty determines aliased ones too."""
        likelihood = self.likelihood
        varying = ~likelihood.design.constant
        own = np.repeat(varying[likelihood.nonproportional], self._width)
        varying[likelihood.nonproportional] = False
        free = np.ones(likelihood.size, dtype=bool)
        free[self._width : likelihood.size - likelihood.n_scale] = np.concatenate((own, varying))
        if likelihood.alpha == 0 and not isinstance(metric, Operator):
            # At the start, the Hessian is singular in just the directions that change no cut.
            gram = metric if free.all() else metric[np.ix_(free, free)]
            free[free.copy()] = independent_columns(gram, likelihood.design.rounding)
            free[: self._width] = True
        return free

    def _fit(self, start: Point, held: Array) -> LinkFit:
        free = self._free & ~held
        result = self._minimise(self.likelihood, start, free, self._metric)
        features = self.likelihood.cut_features if self.likelihood.needs_order else None
        if features is not None and self._gaps(features, result.point.position).min(initial=0) < 0:
            return self._fit_by_barrier(np.unique(features, axis=0), start.position, held)
        return self._report(result, free, constrained=False)

    def _report(self, result: newton.Result, free: Array, *, constrained: bool) -> LinkFit:
        (point, n_iter, status), likelihood = result, self.likelihood
        hessian = point.hessian
        information = None if isinstance(hessian, Operator) else hessian * likelihood.total_weight
        value = likelihood.log_likelihood(likelihood(point.position) if constrained else point)
        return LinkFit(point.position, free, value, information, n_iter, status, constrained)

    def _minimise(
        self,
        objective: Callable[[Floats], Point],
        start: Point,
        free: Array,
        metric: Floats | Operator,
    ) -> newton.Result:
        return newton.minimise(
            objective,
            start,
            free=free,
            metric=metric,
            tol=self.tol,
            max_iter=self.max_iter,
            may_be_unbounded=self.likelihood.alpha == 0,
        )

    def _gaps(self, features: Floats, position: Floats) -> Floats:
        """Return the distances between neighbouring cuts, for rows with these cut features."""
        cuts = position[: self.likelihood.n_cut_parameters].reshape(-1, self._width)
        return features @ (cuts @ self._gap_matrix.T)

    def _feasible_start(self, position: Floats, held: Array) -> Floats:
        """Return a point with ordered cuts at every row that agrees with the held slopes."""
        slopes = np.where(held, position, 0.0)
        start = self._start.position + slopes
        if self.likelihood.needs_order and (features := self.likelihood.cut_features) is not None:
            shortfall = -self._gaps(features, slopes).min(axis=0, initial=0)
            if self._width < self.likelihood.n_cuts:  # every structure can widen all gaps alike
                shortfall[:] = shortfall.max()
            widening = np.append(0, np.cumsum(shortfall))
            start[: self._width] += np.linalg.lstsq(self.likelihood.basis, widening, rcond=None)[0]
        return start

    def _fit_by_barrier(self, features: Floats, position: Floats, held: Array) -> LinkFit:
        """Maximise with every training row's cuts in order, by a barrier method.

        Without the constraint, a row would lend a negative probability to a class that it is not
        in, and the likelihood would count the excess in its own class as a gain.
        """
        assert not isinstance(self._metric, Operator)
        # The constraint also concerns cuts that no row's own class touches.
        metric, unused = self._metric.copy(), np.zeros(len(position))
        self._add_barrier(features, 1e-2, self._start.position, unused, metric)
        free = self._estimable(metric) & ~held

        position, n_iter, statuses = self._feasible_start(position, held), 0, []
        for weight in _BARRIER_WEIGHTS:
            objective = partial(self._with_barrier, features, weight)
            point, more, status = self._minimise(objective, objective(position), free, metric)
            position, n_iter = point.position, n_iter + more
            statuses.append(status)
        status = "unbounded" if "unbounded" in statuses else status
        return self._report(newton.Result(point, n_iter, status), free, constrained=True)

    def _with_barrier(self, features: Floats, weight: float, position: Floats) -> Point:
        if self._gaps(features, position).min() <= 0:
            return self._start._replace(value=np.inf)
        _, value, gradient, hessian = self.likelihood(position)
        assert not isinstance(hessian, Operator)
        value += self._add_barrier(features, weight, position, gradient, hessian)
        return Point(position, value, gradient, hessian)

    def _add_barrier(
        self, features: Floats, weight: float, position: Floats, gradient: Floats, hessian: Floats
    ) -> float:
        """Return `weight` times the rows' mean of −Σ log(1 − exp(−gap)), and add its derivatives.

        Unlike −log(gap), this gives no reward for widening a gap without end.
        """
        width, split = self._width, self.likelihood.n_cut_parameters
        gaps, share = np.minimum(self._gaps(features, position), 300), weight / len(features)
        gradients = 1 / np.expm1(gaps)
        gradient[:split] -= share * (features.T @ gradients @ self._gap_matrix).ravel()
        for step, by_gap in zip(self._gap_matrix, gradients.T, strict=True):
            curvature = share * (features.T * (by_gap * (1 + by_gap))) @ features
            for i, j in product(np.flatnonzero(step), repeat=2):
                hessian[i:split:width, j:split:width] += step[i] * step[j] * curvature
        return share * float(np.log1p(gradients).sum())
