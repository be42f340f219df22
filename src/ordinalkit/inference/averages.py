"""Averages over the rows, with all that their errors need."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.vcov.covariance import Averaged, Estimates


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
