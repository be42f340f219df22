"""Each row's nearest row in another class, without a matrix of all the distances."""

import numpy as np
from scipy import sparse

from ordinalkit.core.kernels import Targets, row_blocks, squared_norms
from ordinalkit.core.types import Floats, Ints, Matrix

_MAX_TREE_FEATURES = 12
_MIN_TREE_ROWS = 500
_MIN_TOTAL_ROWS = 5000  # with fewer, products take milliseconds, and compiling takes seconds


class ClassRows:
    """The rows of one class: in a k-d tree if it pays, else ready for brute-force search."""

    def __init__(self, X: Matrix, total_rows: int) -> None:
        self._X, self._tree = X, None
        few_features = not sparse.issparse(X) and X.shape[1] <= _MAX_TREE_FEATURES
        if few_features and X.shape[0] >= _MIN_TREE_ROWS and total_rows >= _MIN_TOTAL_ROWS:
            from ordinalkit.solvers.nearest.kd_tree import KDTree

            self._tree = KDTree(X)

    def nearest_to(self, other: "ClassRows") -> tuple[Floats, Ints]:
        """Return the distance from each row of `other` to the nearest of these, and its number."""
        queries = other._X
        if self._tree is None:
            targets = Targets(self._X, distances=True)
            blocks = row_blocks(queries.shape[0], self._X.shape[0])
            index = np.concatenate([targets.base(queries[rows]).argmin(axis=1) for rows in blocks])
        elif other._tree is None:
            index = self._tree.nearest(queries)
        else:  # in their own tree's order, consecutive queries visit the same nodes
            index = np.empty(len(queries), dtype=np.intp)
            index[other._tree.order] = self._tree.nearest(other._tree.points)
        # The product form cancels, so measure each nearest row directly.
        differences = self._X[index] if sparse.issparse(self._X) else self._X.take(index, axis=0)
        differences -= queries
        return np.sqrt(squared_norms(differences)), index
