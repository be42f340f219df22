"""The marginal likelihood of a mixed model: a sum over components that share no random effect."""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.solvers.mixed.fixed_part import FixedPart
from ordinalkit.solvers.mixed.integrals import information, integrate
from ordinalkit.solvers.mixed.modes import ConditionalDensity, Mode
from ordinalkit.solvers.mixed.terms import RandomPart


class MixedPoint(NamedTuple):
    """Minus the log-likelihood, its gradient, and each component's mode.

    Where there is no likelihood, the value is infinite and there are no modes.
    """

    position: Floats
    value: float
    gradient: Floats
    modes: list[Mode]


class MixedLikelihood:
    """The objective of the fixed part's parameters, followed by those of the random part.

    More than one quadrature point for each effect needs a single grouping. `listener` is called
    with the log-likelihood after each evaluation.
    """

    def __init__(
        self,
        fixed: FixedPart,
        random: RandomPart,
        quadrature_points: int = 1,
        listener: Callable[[float], None] | None = None,
    ) -> None:
        if quadrature_points > 1 and not random.has_one_grouping:
            raise ValueError("Quadrature needs all the random effects to be of one grouping.")
        self.fixed, self.random, self.listener = fixed, random, listener
        self.quadrature_points = quadrature_points
        self.size = fixed.size + random.size
        components = random.components
        self._parts = [
            (fixed.subset(p.rows) if len(components) > 1 else fixed, p) for p in components
        ]

    def __call__(
        self, position: Floats, near: MixedPoint | None = None, tol: float = 1e-9
    ) -> MixedPoint:
        """Evaluate, warm-started from the modes of a point `near`, with modes found to `tol`."""
        with np.errstate(all="ignore"):  # a trial step may cross two thresholds
            point = self._evaluate(position, near, tol / np.sqrt(len(self._parts)))
        if self.listener:
            self.listener(-point.value)
        return point

    def metric(self, point: MixedPoint) -> Floats:
        """Return a cheap and positive approximation of the Hessian."""
        split, random = self.fixed.size, self.random
        root, metric = random.root(point.position[split:]), np.zeros((self.size, self.size))
        changes = [half + half.T for half in (random.root(e) @ root.T for e in np.eye(random.size))]
        for part, mode in zip(self._parts, point.modes, strict=True):
            blocks = information(ConditionalDensity(*part, point.position, root), mode, changes)
            metric[:split, :split] += blocks[0]
            metric[split:, split:] += blocks[1]
        # That is all but 0 for a small variance, whose curvature comes from being a square.
        sizes, gradients = (
            random.triangle(v[split:]).diagonal() for v in (point.position, point.gradient)
        )
        squaring = np.maximum(gradients * sizes, 0) / (sizes**2 + 1e-8)
        metric[split:, split:] += np.diag(1 + squaring[random.entries[0]])
        return (metric + metric.T) / 2

    def reordered(self, term: int, column: int) -> "MixedLikelihood":
        """Return the same likelihood, in the parameters of `RandomPart.reordered`."""
        clone = copy(self)
        clone.random = self.random.reordered(term, column)
        return clone

    def with_points(self, quadrature_points: int) -> "MixedLikelihood":
        """Return the likelihood of a single grouping under another rule of quadrature."""
        clone = copy(self)
        clone.quadrature_points = quadrature_points
        return clone

    def sample(self) -> "tuple[MixedLikelihood, float] | None":
        """Return the likelihood of a sample of the components, and its share, if there are many."""
        if len(self._parts) < 24:
            return None
        clone = copy(self)
        clone._parts, clone.listener = self._parts[4::16], None
        return clone, len(clone._parts) / len(self._parts)

    def _evaluate(self, position: Floats, near: MixedPoint | None, tol: float) -> MixedPoint:
        root = self.random.root(position[self.fixed.size :])
        infeasible = MixedPoint(position, np.inf, np.zeros(self.size), [])
        modes, contributions = [], []
        for p, part in enumerate(self._parts):
            given = ConditionalDensity(*part, position, root)
            mode = given.mode(near.modes[p] if near and near.modes else None, tol)
            if mode is None:
                return infeasible
            modes.append(mode)
            contributions.append(integrate(given, mode, self.quadrature_points))
        value, by_fixed, by_root = (
            np.sum(values, axis=0) for values in zip(*contributions, strict=True)
        )
        gradient = np.concatenate((by_fixed, self.random.gradient(by_root)))
        finite = np.isfinite(value) and np.isfinite(gradient).all()
        return MixedPoint(position, float(value), gradient, modes) if finite else infeasible
