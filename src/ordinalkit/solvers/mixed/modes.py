"""The most probable random effects at given parameters, by Newton's method."""

from typing import NamedTuple

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.solvers.conjugate_gradients import conjugate_gradients
from ordinalkit.solvers.mixed.factor import Factor
from ordinalkit.solvers.mixed.fixed_part import FixedPart, RowLosses
from ordinalkit.solvers.mixed.pieces import Piece

_MAX_STEPS = 60
_MAX_GRADIENTS = 8


class Mode(NamedTuple):
    """The u that minimises `value` = Σρ + ½‖u‖², and what was found on the way.

    Attributes
    ----------
    pulls, curvatures : arrays of shape (n,)
        g = ∂ℓ/∂η and w = −∂²ℓ/∂η².
    residual : array
        Aᵀg − u, which is 0 at the exact mode.
    """

    u: Floats
    value: float
    terms: RowLosses
    pulls: Floats
    curvatures: Floats
    residual: Floats
    factor: Factor


class Conditional:
    """The distribution of a piece's random effects given its rows, at one set of parameters."""

    def __init__(self, fixed: FixedPart, piece: Piece, position: Floats, root: Floats) -> None:
        self.fixed, self.piece = fixed, piece
        self.placed = fixed.ends(position[: fixed.size])
        self.loadings = piece.loadings(root)

    def guess(self, near: Mode) -> Floats:
        """Predict the mode to first order, from that at other parameters."""
        precision, terms = self.placed.precision, near.terms
        moves = self.placed.ends - self.loadings.spread(near.u) * precision - terms.ends
        slopes = terms.slopes + terms.bends * moves
        pulls = (slopes[0] + slopes[1]) * precision
        return near.u + near.factor.solve(self.loadings.gather(pulls) - near.u)

    def mode(self, near: Mode | None, tol: float) -> Mode | None:
        """Find the mode within `tol` standard deviations. Return None if there is none."""
        u = np.zeros(self.piece.pattern.size) if near is None else self.guess(near)
        value, terms = self._evaluate(u)
        if near is not None and not value < near.value + 0.1 * len(u):
            other = self._evaluate(near.u)  # the prediction may have overshot
            if not value < other[0]:
                u, (value, terms) = near.u, other
        if not value < np.inf:
            return None
        factor, previous = None if near is None else near.factor, np.inf
        for _ in range(_MAX_STEPS):
            precision = self.placed.precision
            pulls = (terms.slopes[0] + terms.slopes[1]) * precision
            curvatures = (terms.bends[0] + terms.bends[1]) * precision**2
            residual = self.loadings.gather(pulls) - u
            step = None if factor is None else self._recycled(factor, curvatures, residual, tol)
            exact = False
            if factor is None or step is None:
                try:
                    factor, exact = Factor(self.loadings, curvatures), True
                except np.linalg.LinAlgError:  # cauchit's rows can bend the wrong way
                    if self.fixed.link.convex:
                        return None
                    factor = Factor(self.loadings, np.maximum(curvatures, 0))
                step = factor.solve(residual)
            gain = float(step @ residual)
            stalled = previous / 4 < gain < 1e-12  # rounding allows no better
            if exact and (gain <= tol**2 or stalled):
                return Mode(u, value, terms, pulls, curvatures, residual, factor)
            for share in 0.5 ** np.arange(30):
                trial, terms = self._evaluate(u + share * step)
                if trial <= value - 0.1 * share * gain + 1e-13 * abs(value):
                    break
            else:
                return None
            u, value, previous = u + share * step, trial, gain
            if stalled:
                factor = None
        return None

    def _evaluate(self, u: Floats) -> tuple[float, RowLosses]:
        terms = self.fixed.terms(self.placed, self.loadings.spread(u))
        return float(terms.loss.sum() + u @ u / 2), terms

    def _recycled(
        self, factor: Factor, curvatures: Floats, residual: Floats, tol: float
    ) -> Floats | None:
        """Find Newton's step by conjugate gradients on an older factor, if a new one can wait."""
        if self.piece.pattern.cost < 1:
            return None
        direction = factor.solve(residual)
        size = float(direction @ residual)
        if size <= tol**2:
            return None
        loadings = self.loadings
        step, is_definite = conjugate_gradients(
            lambda vector: vector + loadings.gather(curvatures * loadings.spread(vector)),
            factor.solve,
            residual,
            direction,
            target=max(size * min(size / 1e4, 1e-3), tol**2 / 10),
            max_iter=_MAX_GRADIENTS,
        )
        return step if is_definite else None
