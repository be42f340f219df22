"""Serve a table in which rows recur now and then, as the next rows then may too.

Copies are held out together, so the pool is tuned for rows that are new. Its extra trees are then
left unshrunk. A row that recurs lies in a pure leaf of each tree that drew it, which is four in
five, so where they are that sure they speak for the pool. On a new row they seldom are.
"""

import numpy as np
import pandas as pd

from ordinalkit.audit.duplicates import find_copies
from ordinalkit.core.types import Floats
from ordinalkit.data.rows import Rows

MEMBER = "extra-trees"
_SURE = 0.8
#: With more copies, as a share of the rows, the table was stacked, and says nothing of the future.
_OCCASIONAL = 0.4


def rows_recur(rows: Rows) -> bool:
    """Tell whether the rows' groups are only copies, and those are occasional."""
    if rows.groups is None:
        return False
    groups = pd.factorize(rows.groups)[0]
    if groups.max() + 1 < (1 - _OCCASIONAL) * len(groups):
        return False
    copies = find_copies(rows.X, rows.ranks)
    return copies is not None and np.array_equal(copies, groups)


def recalled(pooled: Floats, of_trees: Floats) -> Floats:
    """Return the pool's P(y ≤ k), or that of the trees where they are sure of a level."""
    are_sure = np.diff(of_trees, axis=1, prepend=0, append=1).max(axis=1) >= _SURE
    return np.where(are_sure[:, None], of_trees, pooled)
