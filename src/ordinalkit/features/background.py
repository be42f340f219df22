"""The background distribution of Shapley values: each column's quantiles, with no row in it."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.types import Floats, Ints
from ordinalkit.features.base import MIN_SUPPORT
from ordinalkit.solvers.shapley import equal_or_both_nan

_N_SLICES, _MOST_ROWS, _MOST_VALUES = 32, 1024, 500_000


def rows_to_summarise(weights: Floats, n_features: int) -> Ints:
    """Return enough of the numbers of the rows that have weight, in order."""
    most = int(np.clip(_MOST_VALUES // max(n_features, 1), MIN_SUPPORT * _N_SLICES, _MOST_ROWS))
    rows = np.flatnonzero(weights)
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]


def summary_of(X: Floats, weights: Floats, owners: Ints | None = None) -> Floats:
    """Return up to 32 equally likely values of each column, from lowest to highest.

    A column's sorted rows are cut into slices. Each gives its middle value if several rows share
    that, and otherwise its mean. Features that have the same number in `owners` make up one
    column.

    >>> summary_of(np.array([[1.0, 2, 6, 7, 7, 7]]).T, np.ones(6)).ravel()
    array([3., 7.])
    """
    if not X.size:
        return np.zeros((1, X.shape[1]))
    if owners is not None and np.any(np.diff(owners) < 0):
        together = np.argsort(owners, kind="stable")
        return summary_of(X[:, together], weights, owners[together])[:, together.argsort()]
    starts, widths = _blocks(X.shape[1], owners)
    order = np.argsort(X, axis=0)
    for start, width in zip(starts[widths > 1], widths[widths > 1], strict=True):
        block = slice(start, start + width)
        order[:, block] = np.lexsort(X[:, block].T[::-1])[:, None]
    ordered = np.take_along_axis(X, order, axis=0)

    n_slices = int(np.clip(len(X) // MIN_SUPPORT, 1, _N_SLICES))
    edges = np.arange(n_slices + 1) * len(X) // n_slices
    middles = (edges[:-1] + edges[1:]) // 2
    is_shared = np.zeros((n_slices, len(starts)), dtype=bool)
    for before in range(MIN_SUPPORT if len(X) >= MIN_SUPPORT else 0):
        first = np.clip(middles - before, 0, len(X) - MIN_SUPPORT)
        alike = equal_or_both_nan(ordered[first], ordered[first + MIN_SUPPORT - 1])
        is_shared |= np.logical_and.reduceat(alike, starts, axis=1)
    is_shared = np.repeat(is_shared, widths, axis=1)
    values = np.where(is_shared, ordered[middles], _means(ordered, edges[:-1]))
    if weights.min() == weights.max():
        return values
    below = np.cumsum(weights[order], axis=0)[edges[1:] - 1] / weights.sum()
    marks = (np.arange(n_slices) + 0.5) / n_slices
    return np.take_along_axis(values, np.sum(below < marks[:, None, None], axis=1), axis=0)


def summary_of_table(X: Any, weights: Floats) -> Floats | None:
    """Return the summary of columns of numbers, and of the codes of columns of categories.

    A sparse matrix, or a table with any other column, has none.
    """
    if not isinstance(X, pd.DataFrame | np.ndarray) or X.ndim != 2:
        return None
    rows = rows_to_summarise(weights, X.shape[1])
    if isinstance(X, np.ndarray):
        return summary_of(X[rows].astype(float), weights[rows]) if X.dtype.kind in "biuf" else None
    if not all(dtype == "category" or dtype.kind in "biuf" for dtype in X.dtypes):
        return None
    numbers = np.zeros((len(rows), X.shape[1]))
    for place, (_, column) in enumerate(X.iloc[rows].items()):
        cells = column.cat.codes if column.dtype == "category" else column
        numbers[:, place] = cells.to_numpy(np.float64, na_value=np.nan)
    return summary_of(numbers, weights[rows])


def synthetic_background(summary: Floats, owners: Ints | None = None) -> Floats:
    """Pair the columns' values at random, alike at every call."""
    owners = np.arange(summary.shape[1]) if owners is None else owners
    columns, places = np.unique(owners, return_inverse=True)
    draws = np.random.default_rng(0).random((len(columns), len(summary)))
    return np.take_along_axis(summary, draws.argsort().T[:, places], axis=0)


def _blocks(n_features: int, owners: Ints | None) -> tuple[Ints, Ints]:
    """Return each column's first feature, and its number of features."""
    owners = np.arange(n_features) if owners is None else owners
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    return starts, np.diff(starts, append=n_features)


def _means(ordered: Floats, starts: Ints) -> Floats:
    """Return each slice's mean, or a blank where blanks leave it too few values."""
    known = ~np.isnan(ordered)
    counts = np.add.reduceat(known, starts, dtype=np.intp)
    sizes = np.diff(starts, append=len(ordered))
    shares = np.where(known, ordered, 0) / np.repeat(np.maximum(counts, 1), sizes, axis=0)
    return np.where(
        counts >= min(MIN_SUPPORT, len(ordered)), np.add.reduceat(shares, starts), np.nan
    )
