"""The pairwise class distances (PCD) projection, on ranks.

Sánchez-Monedero, Gutiérrez, Tiňo and Hervás-Martínez (2013), "Exploitation of pairwise class
distances for ordinal classification".
"""

import numpy as np

from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.solvers.nearest.neighbors import ClassRows


def class_distances(X: Matrix, ranks: Ints, n_classes: int) -> tuple[Floats, Floats, Ints]:
    """Return z, and the distances to and numbers of each row's nearest rows below and above."""
    members = [np.flatnonzero(ranks == q) for q in range(n_classes)]
    parts = [ClassRows(X[rows], len(ranks)) for rows in members]
    z = np.empty(len(ranks))
    distances = np.zeros((len(ranks), 2))
    neighbors = np.full((len(ranks), 2), -1, dtype=np.intp)
    for q in range(n_classes - 1):
        lower, upper = members[q], members[q + 1]
        above, below = parts[q].nearest_both_ways(parts[q + 1])
        distances[lower, 1], neighbors[lower, 1] = above.distances, upper[above.rows]
        distances[upper, 0], neighbors[upper, 0] = below.distances, lower[below.rows]
    for q, rows in enumerate(members):
        z[rows] = _positions(distances[rows, 0], distances[rows, 1], q, n_classes)
    return z, distances, neighbors


def _positions(left: Floats, right: Floats, q: int, n_classes: int) -> Floats:
    total = left + right
    offset = (1 - (total / total.max() if total.any() else total)) / (2 * n_classes)
    if q == 0:
        return offset
    if q == n_classes - 1:
        return 1 - offset
    # A row with a duplicate on both sides stays at the centre. The paper's formula would put it on
    # the boundary, and so in the class below.
    return (q + 0.5) / n_classes + np.where(left <= right, -offset, offset) * (total > 0)
