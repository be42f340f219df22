"""Training rows in a form that shuffling or repeating them does not change."""

from typing import NamedTuple

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.rows import distinct_rows


class LabelledRows(NamedTuple):
    """Distinct (x, y) pairs, sorted by rank, with the total weight of each."""

    X: Floats
    ranks: Ints
    weights: Floats

    @classmethod
    def merged(cls, X: Floats, ranks: Ints, weights: Floats) -> "LabelledRows":
        """Merge duplicate rows, so that a weight of 2 and a repeated row give the same bits."""
        first, group = distinct_rows(X)
        pairs, pair = np.unique(ranks * len(first) + group, return_inverse=True)
        ranks, group = np.divmod(pairs, len(first))
        return cls(X[first[group]], ranks, np.asarray(np.bincount(pair, weights), dtype=float))

    def take(self, chosen: Array) -> "LabelledRows":
        """Return the rows that a mask marks."""
        return LabelledRows(self.X[chosen], self.ranks[chosen], self.weights[chosen])
