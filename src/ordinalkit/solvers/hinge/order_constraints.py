"""SVOREX's constraints θ_k ≤ θ_{k+1}, as the interior-point method sees them."""

import numpy as np

from ordinalkit.core.types import Floats


class OrderConstraints:
    """The `gaps` between thresholds, and their Lagrange `multipliers`. Both stay positive."""

    def __init__(self, theta: Floats, mu: float, cost: float) -> None:
        self._difference = np.diff(np.eye(len(theta)), axis=0)
        self._cost = cost
        self.gaps = np.diff(theta)
        self.multipliers = mu * cost / self.gaps
        self._d_gaps = self._d_multipliers = np.zeros_like(self.gaps)

    def hessian(self, damping: float) -> Floats:
        """Return what the constraints add to the thresholds' block of the Newton system."""
        self._scaling = 1 / (self.gaps / self.multipliers + damping)
        return (self._difference.T * self._scaling) @ self._difference

    def rhs(self, mu: float) -> Floats:
        """Return what they add to its right-hand side: the predictor's if `mu` is 0."""
        self._residual = -self.gaps
        if mu:
            self._residual += (
                mu * self._cost - self._d_multipliers * self._d_gaps
            ) / self.multipliers
        return (self.multipliers + self._scaling * self._residual) @ self._difference

    def substitute(self, d_theta: Floats) -> tuple[float, float]:
        """Return the reciprocal of the longest step, and the second-order change of the gap."""
        self._d_multipliers = self._scaling * (self._residual - self._difference @ d_theta)
        share = self._d_multipliers / self.multipliers
        self._d_gaps = self._residual - share * self.gaps
        rate = -np.minimum(self._d_gaps / self.gaps, share).min()
        return float(rate), float(self._d_gaps @ self._d_multipliers)

    def advance(self, step: float) -> None:
        self.gaps += step * self._d_gaps
        self.multipliers += step * self._d_multipliers
