"""From a user's table to the matrices that the members fit."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.base import BaseEstimator

from ordinalkit.core.types import Floats, Ints
from ordinalkit.features.columns import PrepareColumns, category_codes

# A column is scored if it has more categories, if its columns of 0 and 1 would hold more values,
# or if it has more than ten categories, of under four rows each.
_MOST_CATEGORIES, _MOST_VALUES = 100, 10_000_000
_PARTS = 20
_SAMPLE, _KNOTS = 20_000, 101


class TableFeatures(BaseEstimator):
    """The columns of ``PrepareColumns(fill=False)``, and what those leave out.

    A column of very many categories becomes two numbers: the category's mean rank, shrunk as a
    random effect is, and its frequency. An ordered column also gives its category's position.
    """

    def fit_transform(
        self, frame: pd.DataFrame, ranks: Ints, weights: Floats, units: Ints, seed: int
    ) -> Floats:
        """Return the training rows' features. No row's scores come from its own unit."""
        self.prepare_ = PrepareColumns(fill=False, keep_names=False)
        self.categories_ = self.prepare_.fit(frame, sample_weight=weights).categories_
        sizes = [len(each or ()) for each in self.categories_]
        most = min(_MOST_CATEGORIES, max(min(_MOST_VALUES // len(frame), len(frame) // 4), 10))
        self.scored_ = [i for i, size in enumerate(sizes) if size > most]
        self.ordered_ = [
            (i, dtype.categories.tolist())
            for i, dtype in enumerate(frame.dtypes)
            if getattr(dtype, "ordered", False) and sizes[i] > 2
        ]
        if self.scored_:
            with warnings.catch_warnings(action="ignore"):  # the first fit has had its say
                self.prepare_.fit(self._without_scored(frame), sample_weight=weights)
        self.scores_ = []

        part = np.random.default_rng(seed).permutation(units.max() + 1)[units] % _PARTS
        target = ranks - np.average(ranks, weights=weights)
        crossed = []
        for i in self.scored_:
            final, rows = _category_scores(self._codes(frame, i), sizes[i], target, weights, part)
            self.scores_.append(final)
            crossed.append(rows)
        return self._joined(frame, crossed)

    def transform(self, frame: pd.DataFrame) -> Floats:
        """Return the features of new rows."""
        pairs = zip(self.scored_, self.scores_, strict=True)
        return self._joined(frame, [scores[self._codes(frame, i)] for i, scores in pairs])

    @property
    def adds_features(self) -> bool:
        """Whether the features differ from those of `PrepareColumns`."""
        return bool(self.scored_ or self.ordered_)

    def _joined(self, frame: pd.DataFrame, scores: list[Floats]) -> Floats:
        prepared = np.asarray(self.prepare_.transform(self._without_scored(frame)))
        codes = [category_codes(frame.iloc[:, i], order)[:, None] for i, order in self.ordered_]
        added = [*scores, *(np.where(each < 0, np.nan, each) for each in codes)]
        if not prepared.shape[1]:  # every column is text, and blank
            added.append(np.zeros((len(frame), 1)))
        return np.hstack([prepared, *added]) if added else np.ascontiguousarray(prepared)

    def _without_scored(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.copy(deep=False)
        for i in self.scored_:
            frame.isetitem(i, 0.0)
        return frame

    def _codes(self, frame: pd.DataFrame, i: int) -> Ints:
        return category_codes(frame.iloc[:, i], self.categories_[i] or [])


def _category_scores(
    codes: Ints, size: int, target: Floats, weights: Floats, part: Ints
) -> tuple[Floats, Floats]:
    """Return the shrunk mean and the log share of each category, and of each training row.

    A row's mean is that of the earlier parts. Had it been that of all other parts, a model that
    knew the category could read the row's own target from it. A last category is for blanks.
    """
    codes, weights = np.where(codes < 0, size, codes), weights * (codes >= 0)

    def running(values: Floats) -> Floats:
        cells = np.bincount((part + 1) * (size + 1) + codes, values, (_PARTS + 1) * (size + 1))
        return np.cumsum(cells.reshape(_PARTS + 1, -1), axis=0)

    totals, sums = running(weights), running(weights * target)
    # The mean product of two rows of one category estimates the variance between categories.
    pairs = totals[-1] @ totals[-1] - weights @ weights
    between = (sums[-1] @ sums[-1] - np.sum((weights * target) ** 2)) / max(pairs, 1)
    variance = weights @ target**2 / weights.sum()
    prior = np.clip(variance / max(between, 1e-9) - 1, 0.5, 1e3)
    means, shares = sums / (totals + prior), np.log((totals[-1] + 1) / weights.sum())
    return np.column_stack((means[-1], shares)), np.column_stack(
        (means[part, codes], shares[codes])
    )


class Scaling(BaseEstimator):
    """Features for the linear and the kernel members: no blanks, and on one scale.

    A column of two values becomes ±1. Any other is standardized or, with `normal_scores`, given the
    shape of a normal distribution. A blank takes the mean, and each pattern of blanks is a feature.
    """

    def __init__(self, *, normal_scores: bool = False) -> None:
        self.normal_scores = normal_scores

    def fit(self, X: Floats, y: Any = None) -> Self:
        """Learn each column's curve, from evenly spaced rows of a large table."""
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
        n_curves = len(self.columns_)
        scaled = np.zeros((len(X), max(n_curves + len(self.flagged_), 1)))
        curves = np.hsplit(self.knots_, self.ends_)
        for place, (j, (x, z)) in enumerate(zip(self.columns_, curves, strict=False)):
            column = np.ascontiguousarray(X[:, j])
            scaled[:, place] = np.where(np.isnan(column), 0, np.interp(column, x, z))
        flags = np.isnan(X[:, self.flagged_]) - self.blank_shares_
        scaled[:, n_curves : n_curves + len(self.flagged_)] = flags
        return scaled

    def _curve(self, values: Floats) -> Floats:
        """Return some values of a column, and below them what they become."""
        distinct, counts = np.unique(values, return_counts=True)
        if len(distinct) == 2:
            return np.array([distinct, 2 * (np.array([0, 1]) - counts[1] / len(values))])
        mean, spread = values.mean(), values.std()
        if not self.normal_scores:
            return np.array([mean + spread * np.array([-6, 6]), [-6, 6]])
        scores = ndtri((np.cumsum(counts) - counts / 2) / len(values))
        knots = np.searchsorted(scores, np.linspace(scores[0], scores[-1], _KNOTS))
        knots = np.unique(np.minimum(knots, len(scores) - 1))
        return np.array([distinct[knots], scores[knots] - scores @ counts / len(values)])


def _varies(values: Floats) -> bool:
    return len(values) > 0 and values.min() < values.max()


def with_plain_values(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a table whose whole numbers are no objects, and whose bands (``pd.cut``) are text."""
    frame = frame.infer_objects()
    for i, dtype in enumerate(frame.dtypes):
        column = frame.iloc[:, i]
        if isinstance(getattr(dtype, "categories", None), pd.IntervalIndex):
            frame.isetitem(i, column.cat.rename_categories(str))
        elif dtype == np.object_ and pd.api.types.infer_dtype(column.dropna()) == "integer":
            frame.isetitem(i, pd.to_numeric(column))
    return frame
