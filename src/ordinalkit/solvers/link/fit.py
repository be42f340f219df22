"""Fit a cumulative link model by maximum likelihood."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ordinalkit._types import Array, Floats
from ordinalkit.links import LINKS
from ordinalkit.solvers.link import newton
from ordinalkit.solvers.link.design import independent_columns
from ordinalkit.solvers.link.likelihood import LinkLikelihood
from ordinalkit.solvers.link.newton import Operator, Point, Status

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
        self._metric = self._start.hessian
        if not likelihood.link.convex:
            self._metric = likelihood(likelihood.start(LINKS["logit"]), LINKS["logit"]).hessian
        self._free = self._estimable(self._metric)

    def fit(self) -> LinkFit:
        """Maximise the likelihood."""
        return self._fit(self._start, np.zeros(self.likelihood.size, dtype=bool))

    def profile(self, index: int, position: Floats) -> LinkFit:
        """Maximise the likelihood from `position`, with the parameter `index` held where it is."""
        held = np.arange(self.likelihood.size) == index
        starts = self.likelihood(position), self.likelihood(self._ordered_start(position, held))
        return self._fit(min(starts, key=lambda point: point.value), held)

    def _estimable(self, metric: Floats | Operator) -> Array:
        """Mark the parameters that the rows determine. A penalty determines aliased ones too."""
        likelihood = self.likelihood
        varying = ~likelihood.design.constant
        own = np.repeat(varying[likelihood.nonproportional], likelihood.n_cuts)
        varying[likelihood.nonproportional] = False
        free = np.concatenate((np.ones(likelihood.n_cuts, dtype=bool), own, varying))
        if likelihood.alpha == 0 and not isinstance(metric, Operator):
            # At the start, the Hessian is singular in just the directions that change no cut.
            gram = metric if free.all() else metric[np.ix_(free, free)]
            free[free.copy()] = independent_columns(gram, likelihood.design.rounding)
            free[: likelihood.n_cuts] = True
        return free

    def _fit(self, start: Point, held: Array) -> LinkFit:
        free = self._free & ~held
        result = self._minimise(self.likelihood, start, free, self._metric)
        features = self.likelihood.cut_features
        if features is not None and self._gaps(features, result.point.position).min(initial=0) < 0:
            return self._fit_ordered(np.unique(features, axis=0), start.position, held)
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
        cuts = position[: self.likelihood.n_cut_parameters].reshape(-1, self.likelihood.n_cuts)
        return features @ np.diff(cuts)

    def _ordered_start(self, position: Floats, held: Array) -> Floats:
        """Return a point with ordered cuts at every row that agrees with the held slopes."""
        slopes = np.where(held, position, 0.0)
        start = self._start.position + slopes
        if (features := self.likelihood.cut_features) is not None:
            shortfall = -self._gaps(features, slopes).min(axis=0, initial=0)
            start[1 : self.likelihood.n_cuts] += np.cumsum(shortfall)
        return start

    def _fit_ordered(self, features: Floats, position: Floats, held: Array) -> LinkFit:
        """Maximise with every training row's cuts in order, by a fading barrier.

        Without the constraint, a row would lend a negative probability to a class that it is not
        in, and the likelihood would count the excess in its own class as a gain.
        """
        assert not isinstance(self._metric, Operator)
        # The constraint also concerns cuts that no row's own class touches.
        metric, unused = self._metric.copy(), np.zeros(len(position))
        self._add_barrier(features, 1e-2, self._start.position, unused, metric)
        free = self._estimable(metric) & ~held

        position, n_iter, statuses = self._ordered_start(position, held), 0, []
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
        n_cuts, split = self.likelihood.n_cuts, self.likelihood.n_cut_parameters
        gaps, share = np.minimum(self._gaps(features, position), 300), weight / len(features)
        pulls = 1 / np.expm1(gaps)
        gradient[:split] += share * np.diff(features.T @ pulls, prepend=0, append=0).ravel()
        for k, pull in enumerate(pulls.T):
            bend = share * (features.T * (pull * (1 + pull))) @ features
            for i, j in ((k, k), (k, k + 1), (k + 1, k), (k + 1, k + 1)):
                hessian[i:split:n_cuts, j:split:n_cuts] += bend if i == j else -bend
        return share * float(np.log1p(pulls).sum())
