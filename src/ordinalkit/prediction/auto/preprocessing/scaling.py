"""Scale and impute the features for the linear and the kernel members."""

from typing import Self

import numpy as np
from scipy.special import ndtri
from sklearn.base import BaseEstimator

from ordinalkit.core.types import Floats
from ordinalkit.features.base import MIN_SUPPORT
from ordinalkit.solvers.graph.operations import constant_columns, interpolate

_SAMPLE, _KNOTS = 20_000, 101


class MemberScaler(BaseEstimator):
    """Features for the linear and the kernel members: no blanks, and on one scale.

    A column of two values becomes ±1. Any other is standardized or, with `normal_scores`, gets a
    quantile transform to the normal distribution. Missing values are imputed by the mean, and each
    pattern of them gets a missing indicator.
    """

    def __init__(self, *, normal_scores: bool = False) -> None:
        self.normal_scores = normal_scores

    def fit(self, X: Floats, y: object = None) -> Self:
        """Learn each column's piecewise linear transform, from a systematic sample of the rows."""
        X = X[:: -(-len(X) // _SAMPLE)]
        blank = np.isnan(X)
        some = np.flatnonzero(blank.any(axis=0) & ~blank.all(axis=0))
        patterns = {blank[:, j].tobytes(): j for j in some}
        self.flagged_ = np.array(sorted(patterns.values()), dtype=np.intp)
        self.blank_shares_ = blank[:, self.flagged_].mean(axis=0)
        known = (column[~np.isnan(column)] for column in X.T)
        curves = {j: self._curve(each) for j, each in enumerate(known) if _varies(each)}
        self.columns_ = np.array(list(curves), dtype=np.intp)
        # One array, since a model file keeps each array apart.
        self.knots_ = np.hstack([np.empty((2, 0)), *curves.values()])
        self.ends_ = np.cumsum([curve.shape[1] for curve in curves.values()], dtype=np.intp)
        return self

    def transform(self, X: Floats) -> Floats:
        """Return the features, or a column of 0 if no column varied."""
        parts = []
        if len(self.columns_):
            values = np.take(X, self.columns_, axis=1)
            scaled = interpolate(values, np.hsplit(self.knots_, self.ends_[:-1]))
            parts.append(np.where(np.isnan(values), 0, scaled))
        if len(self.flagged_):
            parts.append(np.isnan(X[:, self.flagged_]) - self.blank_shares_)
        return np.hstack(parts) if parts else constant_columns(X, [0])

    def _curve(self, values: Floats) -> Floats:
        """Return some values of a column, and below them what they become."""
        distinct, counts = np.unique(values, return_counts=True)
        if len(distinct) == 2:
            return np.array([distinct, 2 * (np.array([0, 1]) - counts[1] / len(values))])
        if self.normal_scores:
            scores = ndtri((np.cumsum(counts) - counts / 2) / len(values))
            scores -= scores @ counts / len(values)
            knots = _knots(np.repeat(distinct, counts), np.repeat(scores, counts))
            if knots.shape[1] > 2:
                return knots
        return np.array([values.mean() + values.std() * np.array([-6, 6]), [-6, 6]])


def _knots(values: Floats, scores: Floats) -> Floats:
    """Return the means of runs of sorted rows, which are evenly spaced in their scores.

    A run has several rows, and all or none of those of one value, so a knot is no one row's own.
    """
    marks = np.linspace(scores[0], scores[-1], _KNOTS)[1:]
    starts = [0]
    for start in np.unique(np.searchsorted(scores, marks)):
        if min(start - starts[-1], len(values) - start) >= MIN_SUPPORT:
            starts.append(start)
    sizes = np.diff([*starts, len(values)])
    knots: Floats = np.add.reduceat(np.array([values, scores]), starts, axis=1) / sizes
    return knots


def _varies(values: Floats) -> bool:
    return len(values) > 0 and values.min() < values.max()
