"""Each row's nearest row in another class, without a matrix of all the distances."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ordinalkit.core.kernels import Targets, row_blocks, squared_norms
from ordinalkit.core.types import Floats, Ints, Matrix

_MAX_TREE_FEATURES = 12
_MIN_TREE_ROWS = 500
_MIN_TOTAL_ROWS = 5000  # with fewer, products take milliseconds, and compiling takes seconds


class Neighbors(NamedTuple):
    """The distance from each query to its nearest row, and that row's number."""

    distances: Floats
    rows: Ints


class ClassRows:
    """The rows of one class: in a k-d tree if it pays, else ready for brute-force search."""

    def __init__(self, X: Matrix, total_rows: int) -> None:
        self._X, self._tree = X, None
        self._is_large = not sparse.issparse(X) and total_rows >= _MIN_TOTAL_ROWS
        if self._is_large and X.shape[1] <= _MAX_TREE_FEATURES and X.shape[0] >= _MIN_TREE_ROWS:
            from ordinalkit.solvers.nearest.kd_tree import KDTree

            self._tree = KDTree(X)

    def nearest_both_ways(self, other: "ClassRows") -> tuple[Neighbors, Neighbors]:
        """Return each of these rows' nearest row in `other`, and each of those rows' in these."""
        if self._is_large and self._tree is None and other._tree is None:
            from ordinalkit.solvers.nearest.flat_search import mutual_nearest

            in_other, in_these = mutual_nearest(self._X, other._X)
        else:
            in_other, in_these = other._nearest_to(self), self._nearest_to(other)
        return other._measured(self._X, in_other), self._measured(other._X, in_these)

    def _nearest_to(self, other: "ClassRows") -> Ints:
        queries = other._X
        if self._tree is None:
            targets = Targets(self._X, distances=True)
            blocks = row_blocks(queries.shape[0], self._X.shape[0])
            return np.concatenate([targets.base(queries[rows]).argmin(axis=1) for rows in blocks])
        if other._tree is None:
            return self._tree.nearest(queries)
        # In their own tree's order, consecutive queries visit the same nodes.
        index = np.empty(len(queries), dtype=np.intp)
        index[other._tree.order] = self._tree.nearest(other._tree.points)
        return index

    def _measured(self, queries: Matrix, index: Ints) -> Neighbors:
        """The product form cancels, so measure each nearest row directly."""
        differences = self._X[index] if sparse.issparse(self._X) else self._X.take(index, axis=0)
        differences -= queries
        return Neighbors(np.sqrt(squared_norms(differences)), index)
