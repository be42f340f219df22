"""Fit a cumulative link model by maximum likelihood."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ordinalkit._types import Array, Floats
from ordinalkit.links import LINKS
from ordinalkit.solvers import newton
from ordinalkit.solvers.design import independent_columns
from ordinalkit.solvers.link_likelihood import LinkLikelihood
from ordinalkit.solvers.newton import Operator, Point, Status

_BARRIER_WEIGHTS = 10.0 ** -np.arange(2, 11)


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
        self._free = self._estimable()

    def fit(self) -> LinkFit:
        """Maximise the likelihood."""
        return self._fit(self._start, self._free)

    def profile(self, index: int, position: Floats) -> LinkFit:
        """Maximise the likelihood from `position`, with the parameter `index` held where it is."""
        free = self._free.copy()
        free[index] = False
        starts = self.likelihood(position), self.likelihood(self._ordered_start(position, free))
        return self._fit(min(starts, key=lambda point: point.value), free)

    def _estimable(self) -> Array:
        """Mark the parameters that the rows determine. A penalty determines aliased ones too."""
        likelihood = self.likelihood
        varying = ~likelihood.design.constant
        own = np.repeat(varying[likelihood.nonproportional], likelihood.n_cuts)
        varying[likelihood.nonproportional] = False
        free = np.concatenate((np.ones(likelihood.n_cuts, dtype=bool), own, varying))
        if likelihood.alpha == 0 and not isinstance(self._metric, Operator):
            # At the start, the Hessian is singular in just the directions that change no cut.
            gram = self._metric if free.all() else self._metric[np.ix_(free, free)]
            free[free.copy()] = independent_columns(gram, likelihood.design.rounding)
            free[: likelihood.n_cuts] = True
        return free

    def _fit(self, start: Point, free: Array) -> LinkFit:
        likelihood = self.likelihood
        point, n_iter, status = self._minimise(likelihood, start, free)
        hessian = point.hessian
        constrained = self._crosses(point.position)
        if constrained:
            point, more, status = self._fit_ordered(self._ordered_start(start.position, free), free)
            n_iter, hessian = n_iter + more, point.hessian
            point = likelihood(point.position)
        information = None if isinstance(hessian, Operator) else hessian * likelihood.total_weight
        log_likelihood = likelihood.log_likelihood(point)
        return LinkFit(
            point.position, free, log_likelihood, information, n_iter, status, constrained
        )

    def _minimise(
        self, objective: Callable[[Floats], Point], start: Point, free: Array
    ) -> newton.Result:
        return newton.minimise(
            objective,
            start,
            free=free,
            metric=self._metric,
            tol=self.tol,
            max_iter=self.max_iter,
            may_be_unbounded=self.likelihood.alpha == 0,
        )

    def _cut_parameters(self, position: Floats) -> Floats:
        return position[: self.likelihood.n_cut_parameters].reshape(-1, self.likelihood.n_cuts)

    def _crosses(self, position: Floats) -> bool:
        features = self.likelihood.cut_features
        return features is not None and bool(
            np.any(features @ np.diff(self._cut_parameters(position)) < 0)
        )

    def _ordered_start(self, position: Floats, free: Array) -> Floats:
        """Return a point with ordered cuts at every row that agrees with the held parameters."""
        start = np.where(free, self._start.position, position)
        features = self.likelihood.cut_features
        if features is not None:
            cuts = self._cut_parameters(start)
            shortfall = -(features[:, 1:] @ np.diff(cuts[1:])).min(axis=0)
            cuts[0, 1:] += np.cumsum(np.maximum(shortfall, 0))
        return start

    def _fit_ordered(self, position: Floats, free: Array) -> newton.Result:
        """Maximise with every training row's cuts in order, by a fading logarithmic barrier.

        Without the constraint, a row would lend a negative probability to a class that it is not
        in, and the likelihood would count the excess in its own class as a gain.
        """
        assert self.likelihood.cut_features is not None
        features = np.unique(self.likelihood.cut_features, axis=0)
        n_iter = 0
        for weight in _BARRIER_WEIGHTS:
            objective = self._with_barrier(features, weight / len(features))
            result = self._minimise(objective, objective(position), free)
            position, n_iter = result.point.position, n_iter + result.n_iter
        return result._replace(n_iter=n_iter)

    def _with_barrier(self, features: Floats, weight: float) -> Callable[[Floats], Point]:
        n_cuts, split = self.likelihood.n_cuts, self.likelihood.n_cut_parameters
        differences = np.diff(np.eye(n_cuts), axis=0)

        def objective(position: Floats) -> Point:
            gaps = features @ np.diff(self._cut_parameters(position))
            if gaps.min() <= 0:
                return self._start._replace(value=np.inf)
            _, value, gradient, hessian = self.likelihood(position)
            assert not isinstance(hessian, Operator)
            gradient[:split] -= weight * (features.T @ (1 / gaps) @ differences).ravel()
            for k, gap in enumerate(gaps.T):
                scaled = features / gap[:, None]
                bend = weight * scaled.T @ scaled
                for i, j in ((k, k), (k, k + 1), (k + 1, k), (k + 1, k + 1)):
                    hessian[i:split:n_cuts, j:split:n_cuts] += bend if i == j else -bend
            return Point(position, value - weight * float(np.log(gaps).sum()), gradient, hessian)

        return objective
