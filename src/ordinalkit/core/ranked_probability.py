"""The ranked probability score (RPS) of each row."""

import numpy as np

from ordinalkit.core.types import Floats, Ints


def rps_by_row(cumulative: Floats, ranks: Ints, gaps: Floats | None = None) -> Floats:
    """Return Σ_k gap_k (P(y ≤ k) − [y ≤ k])² for each row.

    `cumulative` has a column for each level but the highest, and `ranks` count from 0. `gaps` are
    the distances between neighbouring levels, by default 1.

    >>> rps_by_row(np.array([[0.5, 1.0]]), np.array([2])).tolist()
    [1.25]
    """
    squares = (cumulative - (ranks[:, None] <= np.arange(cumulative.shape[1]))) ** 2
    return squares.sum(axis=1) if gaps is None else squares @ gaps
