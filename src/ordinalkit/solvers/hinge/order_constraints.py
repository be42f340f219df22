"""SVOREX's constraints θ_k ≤ θ_{k+1}, as the interior-point method sees them."""

import numpy as np

from ordinalkit.core.types import Floats


class OrderConstraints:
    """The `gaps` between thresholds and their multipliers, the `ties`. Both stay positive."""

    def __init__(self, theta: Floats, mu: float, cost: float) -> None:
        self._difference = np.diff(np.eye(len(theta)), axis=0)
        self._cost = cost
        self.gaps = np.diff(theta)
        self.ties = mu * cost / self.gaps
        self._d_gaps = self._d_ties = np.zeros_like(self.gaps)

    def stiffness(self, damping: float) -> Floats:
        """Return what the constraints add to the thresholds' block of the Newton system."""
        self._stiffness = 1 / (self.gaps / self.ties + damping)
        return (self._difference.T * self._stiffness) @ self._difference

    def force(self, mu: float) -> Floats:
        """Return what they add to its right side: the predictor's if `mu` is 0."""
        self._wanted = -self.gaps
        if mu:
            self._wanted += (mu * self._cost - self._d_ties * self._d_gaps) / self.ties
        return (self.ties + self._stiffness * self._wanted) @ self._difference

    def substitute(self, d_theta: Floats) -> tuple[float, float]:
        """Return the reciprocal of the longest step, and the second-order change of the gap."""
        self._d_ties = self._stiffness * (self._wanted - self._difference @ d_theta)
        share = self._d_ties / self.ties
        self._d_gaps = self._wanted - share * self.gaps
        rate = -np.minimum(self._d_gaps / self.gaps, share).min()
        return float(rate), float(self._d_gaps @ self._d_ties)

    def advance(self, step: float) -> None:
        self.gaps += step * self._d_gaps
        self.ties += step * self._d_ties
