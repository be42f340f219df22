"""Predict each column's contribution between a row and a reference row, at almost no cost.

The prediction is a control variate. Its mean over all the reference rows is known, so only its
errors need sampling, and a poor prediction costs time but adds no bias.

A column's contribution is modelled as the change in its main effect, times a slope. The slope is
linear in the other columns' main effects, and quadratic in the function's value at the two rows,
which follows a link's curvature.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.shapley.hybrids import Hybrids

_N_SEGMENTS = 6
_PENALTY = 1e-2  # of ridge regression, relative to a predictor's mean sum of squares


@dataclass(frozen=True)
class LinearSpline:
    """A basis of ramps between each feature's quantiles, and of indicators of its blanks."""

    features: Ints
    starts: Floats
    ends: Floats
    flagged: Ints

    @classmethod
    def of(cls, X: Floats) -> Self:
        blank, marks = np.isnan(X), np.linspace(0, 1, _N_SEGMENTS + 1)
        ramps = []
        for feature in np.flatnonzero(np.isfinite(X).any(axis=0)):
            values = X[np.isfinite(X[:, feature]), feature]
            knots = np.unique(np.quantile(values, marks, method="nearest"))
            ramps += [(feature, *ends) for ends in pairwise(knots)]
        features, starts, ends = np.reshape(ramps, (-1, 3)).T
        return cls(features.astype(np.intp), starts, ends, np.flatnonzero(blank.any(axis=0)))

    @property
    def sources(self) -> Ints:
        """The feature of each basis function."""
        return np.concatenate((self.features, self.flagged))

    def __call__(self, X: Floats) -> Floats:
        clipped = np.clip(X[:, self.features], self.starts, self.ends)
        ramps = np.nan_to_num((clipped - self.starts) / (self.ends - self.starts))
        return np.hstack((ramps, np.isnan(X[:, self.flagged])))


@dataclass(frozen=True)
class ControlVariates:
    """A model of contributions. `variances` are each column's mean squared leave-one-out error."""

    basis: LinearSpline
    main_effects: Floats
    slopes: Floats
    variances: Floats

    @classmethod
    def fit(cls, pilot: Hybrids, references: Ints, contributions: Floats, owners: Ints) -> Self:
        """Learn from the `contributions` between each `pilot` row and one of its `references`."""
        basis, n_columns = LinearSpline.of(pilot.reference), contributions.shape[1]
        of_rows, of_references = basis(pilot.X), basis(pilot.reference)[references]
        main_effects = np.zeros((of_rows.shape[1], n_columns))
        for column in range(n_columns):
            own = owners[basis.sources] == column
            changes = of_rows[:, own] - of_references[:, own]
            main_effects[own, column] = _ridge(changes, contributions[:, column])[0]

        changes, context = _changes_and_context(
            pilot, basis, main_effects, np.arange(len(references)), references
        )
        fits = [
            _ridge(change[:, None] * context, own - change)
            for change, own in zip(changes.T, contributions.T, strict=True)
        ]
        slopes, variances = map(np.array, zip(*fits, strict=True))
        return cls(basis, main_effects, slopes.T, variances)

    def predict(self, hybrids: Hybrids) -> Floats:
        """Return a contribution for each row, reference row and column."""
        rows, references = np.ogrid[: len(hybrids.X), : len(hybrids.reference)]
        changes, context = _changes_and_context(
            hybrids, self.basis, self.main_effects, rows, references
        )
        predicted = changes * (1 + context @ self.slopes)
        # The true contributions have a known sum. Share out what these lack of it.
        totals = hybrids.at_rows[rows] - hybrids.at_reference[references]
        shares = proportions(self.variances * (np.abs(changes) > 1e-12))
        return np.asarray(predicted + shares * (totals - predicted.sum(axis=2))[..., None])


def proportions(sizes: Floats) -> Floats:
    """Scale the last axis to a sum of 1, unless all of it is 0."""
    totals = sizes.sum(axis=-1, keepdims=True)
    return np.asarray(sizes / np.where(totals > 0, totals, 1))


def _changes_and_context(
    hybrids: Hybrids, basis: LinearSpline, main_effects: Floats, rows: Ints, references: Ints
) -> tuple[Floats, Floats]:
    """Return the changes in the main effects, and the predictors of their slopes."""
    of_rows, of_reference = basis(hybrids.X) @ main_effects, basis(hybrids.reference) @ main_effects
    centre, spread = hybrids.at_reference.mean(), hybrids.at_reference.std() or 1.0
    changes = of_rows[rows] - of_reference[references]
    midpoints = (of_rows[rows] + of_reference[references] - 2 * of_reference.mean(axis=0)) / spread
    at_row, at_reference = np.broadcast_arrays(
        (hybrids.at_rows[rows] - centre) / spread,
        (hybrids.at_reference[references] - centre) / spread,
    )
    curvature = (
        np.ones(at_row.shape),
        at_row + at_reference,
        at_row**2 + at_reference**2,
        at_row * at_reference,
    )
    return changes, np.concatenate((np.stack(curvature, axis=-1), midpoints), axis=-1)


def _ridge(X: Floats, y: Floats) -> tuple[Floats, float]:
    """Return the coefficients, and the mean squared leave-one-out error."""
    gram = X.T @ X
    if not gram.any():
        return np.zeros(X.shape[1]), float(np.mean(y**2))
    solved = np.linalg.solve(gram + _PENALTY * gram.diagonal().mean() * np.eye(len(gram)), X.T)
    coefficients, leverages = solved @ y, np.einsum("ij,ji->i", X, solved)
    return coefficients, float(np.mean(((y - X @ coefficients) / (1 - leverages)) ** 2))
