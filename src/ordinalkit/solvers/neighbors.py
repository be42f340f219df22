"""Each row's nearest row in another set, without a matrix of all the distances."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ordinalkit._types import Floats, Ints, Matrix
from ordinalkit.kernels import Targets, row_blocks, squared_norms

_MOST_TREE_FEATURES = 12
_FEWEST_TREE_PAIRS = 250_000


def nearest(A: Matrix, B: Matrix) -> tuple[Floats, Ints]:
    """Return the distance from each row of `A` to the nearest row of `B`, and that row."""
    few_features = not sparse.issparse(A) and A.shape[1] <= _MOST_TREE_FEATURES
    if few_features and A.shape[0] * B.shape[0] >= _FEWEST_TREE_PAIRS:
        index = KDTree(B).query(A)[1]
    else:
        targets = Targets(B, distances=True)
        blocks = row_blocks(A.shape[0], B.shape[0])
        index = np.concatenate([targets.base(A[rows]).argmin(axis=1) for rows in blocks])
    # The product form cancels, so measure each winner directly.
    return np.sqrt(squared_norms(A - B[index])), index
