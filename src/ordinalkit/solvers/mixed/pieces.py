"""Split the rows into pieces that share no effect, and whose likelihoods therefore multiply.

A piece is worked through while it is in the processor's cache, so time grows as the rows do.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.mixed.factor import MAX_DENSE, Loadings, Pattern, TooDenseError

_PIECE_ROWS = 16_000


class Piece(NamedTuple):
    """Some `rows`, their random `columns`, and the `effects` that its pattern numbers from 0."""

    rows: Ints
    effects: Ints
    columns: Floats
    pattern: Pattern

    def loadings(self, root: Floats) -> Loadings:
        """Return the matrix A = ZΛ."""
        values = self.columns * root if len(root) == 1 else self.columns @ root
        return Loadings(self.pattern, values)


def split(effects: Array, n_effects: int, columns: Floats) -> list[Piece]:
    """Return the pieces, given the `effects` that act on each row, rising."""
    piece_of = np.zeros(n_effects, dtype=np.int16)
    if len(effects) >= 2 * _PIECE_ROWS:
        pairs = effects[:, :-1].ravel(), effects[:, 1:].ravel()
        links = sparse.coo_array((np.ones(len(pairs[0])), pairs), shape=(n_effects, n_effects))
        component = connected_components(links, directed=False)[1]
        sizes = np.bincount(component[effects[:, 0]])
        rows_before = np.cumsum(sizes) - sizes
        piece_of[:] = np.unique(rows_before // _PIECE_ROWS, return_inverse=True)[1][component]

    pieces, local, room = [], np.empty(n_effects, dtype=np.uint32), MAX_DENSE**2
    for rows, own in zip(_members(piece_of[effects[:, 0]]), _members(piece_of), strict=True):
        local[own] = np.arange(len(own))
        pieces.append(Piece(rows, own, columns[rows], Pattern(local[effects[rows]], len(own))))
        room -= pieces[-1].pattern.dense ** 2
        if room < 0:
            raise TooDenseError
    return pieces


def _members(labels: Array) -> list[Ints]:
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
