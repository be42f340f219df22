"""Serve a table with occasional duplicate rows, which new rows may then repeat too.

Duplicates share a fold, so the pool is tuned for rows that are new. One member is then left
unshrunk, and memorizes the training rows: each lies in a pure leaf of every tree that drew it,
which is four in five. Where that member is so confident, as it seldom is of a new row, it overrides
the pool.
"""

import numpy as np
import pandas as pd

from ordinalkit.audit.duplicates import find_duplicates
from ordinalkit.core.types import Floats
from ordinalkit.data.rows import Rows

_SURE = 0.8
#: With a larger share of duplicates, tables were concatenated, which says nothing of new rows.
_OCCASIONAL = 0.4


def has_occasional_duplicates(rows: Rows) -> bool:
    """Tell whether the rows' groups are only duplicates, and those are occasional."""
    if rows.groups is None:
        return False
    groups = pd.factorize(rows.groups)[0]
    if groups.max() + 1 < (1 - _OCCASIONAL) * len(groups):
        return False
    copies = find_duplicates(rows.X, rows.ranks)
    return copies is not None and np.array_equal(copies, groups)


def override_where_memorized(pooled: Floats, memorized: Floats) -> Floats:
    """Return the pool's P(y ≤ k), or the memorizing member's where it is sure of a level."""
    are_sure = np.max(np.diff(memorized, axis=1, prepend=0, append=1), axis=1) >= _SURE
    return np.where(are_sure[:, None], memorized, pooled)
