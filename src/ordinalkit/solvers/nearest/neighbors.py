"""Each row's nearest row in another class, without a matrix of all the distances."""

import numpy as np
from scipy import sparse

from ordinalkit.core.kernels import Targets, row_blocks, squared_norms
from ordinalkit.core.types import Floats, Ints, Matrix

_MOST_TREE_FEATURES = 12
_FEWEST_TREE_ROWS = 500
_FEWEST_ROWS_IN_ALL = 5000  # with fewer, products take milliseconds, and compiling takes seconds


class ClassRows:
    """The rows of one class: in a k-d tree if it pays, else ready for blocked matrix products."""

    def __init__(self, X: Matrix, rows_in_all: int) -> None:
        self._X, self._tree = X, None
        few_features = not sparse.issparse(X) and X.shape[1] <= _MOST_TREE_FEATURES
        if few_features and X.shape[0] >= _FEWEST_TREE_ROWS and rows_in_all >= _FEWEST_ROWS_IN_ALL:
            from ordinalkit.solvers.nearest.box_tree import BoxTree

            self._tree = BoxTree(X)

    def nearest_to(self, other: "ClassRows") -> tuple[Floats, Ints]:
        """Return the distance from each row of `other` to the nearest of these, and its number."""
        queries = other._X
        if self._tree is None:
            targets = Targets(self._X, distances=True)
            blocks = row_blocks(queries.shape[0], self._X.shape[0])
            index = np.concatenate([targets.base(queries[rows]).argmin(axis=1) for rows in blocks])
        elif other._tree is None:
            index = self._tree.nearest(queries)
        else:  # in their own tree's order, queries in a row visit the same nodes
            index = np.empty(len(queries), dtype=np.intp)
            index[other._tree.order] = self._tree.nearest(other._tree.points)
        # The product form cancels, so measure each winner directly.
        winners = self._X[index] if sparse.issparse(self._X) else self._X.take(index, axis=0)
        winners -= queries
        return np.sqrt(squared_norms(winners)), index
