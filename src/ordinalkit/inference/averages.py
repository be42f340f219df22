"""Predictive margins: predictions averaged over the rows, with delta-method standard errors.

Every average marginal effect is a sum of these, whether the rows come from a formula or a matrix.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.vcov.covariance import Averaged, Estimates

_STEP = 1e-5  # of a column's spread


@dataclass(frozen=True, eq=False)
class Average:
    """Some averages μ = Σ w m(x; θ) / Σ w. They add, and a matrix on the right maps them.

    Attributes
    ----------
    value : array of shape (k,)
    gradient : array of shape (k, n_parameters)
    deviations : array of shape (n_rows, k), or None
        Each row's (m − μ) / Σ w, which is 0 for a row outside the average. With None, the rows
        are taken as given.
    """

    value: Floats
    gradient: Floats
    deviations: Floats | None = None

    def __add__(self, other: "Average") -> "Average":
        own, others = self.deviations, other.deviations
        return Average(
            self.value + other.value,
            self.gradient + other.gradient,
            None if own is None or others is None else own + others,
        )

    def __matmul__(self, matrix: Floats) -> "Average":
        deviations = None if self.deviations is None else self.deviations @ matrix
        return Average(self.value @ matrix, matrix.T @ self.gradient, deviations)

    @classmethod
    def joined(cls, parts: Sequence["Average"]) -> "Average":
        """Put several side by side."""
        deviations = [part.deviations for part in parts if part.deviations is not None]
        return cls(
            np.concatenate([part.value for part in parts]),
            np.vstack([part.gradient for part in parts]),
            np.hstack(deviations) if deviations else None,
        )

    def estimates(
        self, fit: FitRecord, counts: Floats, groupings: Iterable[Ints] = ()
    ) -> Estimates:
        """Give the averages their errors. The rows of a group may share their columns' values."""
        if self.deviations is None:
            return fit.estimates_of(self.value, self.gradient)
        variance = counts @ self.deviations**2
        for groups in groupings:
            totals = [np.bincount(groups, counts * each) for each in self.deviations.T]
            variance = np.maximum(variance, np.sum(np.square(totals), axis=1))
        return fit.estimates_of(self.value, self.gradient, Averaged(self.deviations, variance))


def average_probabilities(
    linearise: Callable[[Floats], tuple[Floats, Floats]],
    probabilities: Callable[[], Floats] | None,
    weights: Floats,
    factors: Floats | float,
) -> Average:
    """Average each level's probability, where each row's prediction counts `factors` times.

    Both callables are for the rows of positive weight. `linearise` takes their coefficients, and
    returns the sum of their probabilities and its gradient. Given their `probabilities`, the
    sampling of the rows adds to the errors.
    """
    inside = weights > 0
    own_factors = np.broadcast_to(factors, len(inside))[inside]
    value, gradient = linearise(own_factors * weights[inside] / weights.sum())
    if probabilities is None:
        return Average(value, gradient)
    own = probabilities() * own_factors[:, None]
    return Average(value, gradient, row_deviations(weights, own, value))


def row_deviations(weights: Floats, own: Floats, value: Floats) -> Floats:
    """Return `Average.deviations`, from the `own` predictions of the rows of positive weight."""
    deviations = np.zeros((len(weights), len(value)))
    deviations[weights > 0] = (own - value) / weights.sum()
    return deviations


def central_difference(x: Floats, spread: float) -> tuple[Floats, Floats, Floats]:
    """Return values just below and above `x`, and the factors that make a derivative of the two."""
    usual = _STEP * (spread or 1.0)
    # Near 0, where log and sqrt curve sharply, the step shrinks with the value.
    step = np.where(x == 0, usual, np.clip(1e-3 * np.abs(x), 1e-3 * usual, usual))
    below, above = x - step, x + step
    return below, above, 1 / (above - below)
