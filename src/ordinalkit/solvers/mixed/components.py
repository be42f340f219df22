"""Split the rows into components that share no random effect, so their likelihoods multiply.

Each is a batch of connected components of the effects' graph. It is worked through while it is in
the processor's cache, so time is linear in the rows.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.mixed.factor import MAX_DENSE, Loadings, SparsityPattern, TooDenseError

_COMPONENT_ROWS = 16_000
_GRID_NODES = 4  # a product grid works on this many nodes at once, or more, and so on fewer rows


class Component(NamedTuple):
    """Some `rows`, their random `columns`, and the `effects` that its pattern numbers from 0."""

    rows: Ints
    effects: Ints
    columns: Floats
    pattern: SparsityPattern

    def loadings(self, root: Floats) -> Loadings:
        """Return the matrix A = ZΛ."""
        values = self.columns * root if len(root) == 1 else self.columns @ root
        return Loadings(self.pattern, values)


def split(effects: Array, n_effects: int, columns: Floats, *, for_grid: bool) -> list[Component]:
    """Return the components, given the `effects` that act on each row, in increasing order."""
    component_of = np.zeros(n_effects, dtype=np.int16)
    n_rows = _COMPONENT_ROWS // _GRID_NODES if for_grid else _COMPONENT_ROWS
    if len(effects) >= 2 * n_rows:
        pairs = effects[:, :-1].ravel(), effects[:, 1:].ravel()
        adjacency = sparse.coo_array((np.ones(len(pairs[0])), pairs), shape=(n_effects, n_effects))
        labels = connected_components(adjacency, directed=False)[1]
        sizes = np.bincount(labels[effects[:, 0]])
        rows_before = np.cumsum(sizes) - sizes
        component_of[:] = np.unique(rows_before // n_rows, return_inverse=True)[1][labels]

    components, local, dense_budget = [], np.empty(n_effects, dtype=np.uint32), MAX_DENSE**2
    for rows, own in zip(
        _members(component_of[effects[:, 0]]), _members(component_of), strict=True
    ):
        local[own] = np.arange(len(own))
        components.append(
            Component(rows, own, columns[rows], SparsityPattern(local[effects[rows]], len(own)))
        )
        dense_budget -= components[-1].pattern.dense ** 2
        if dense_budget < 0:
            raise TooDenseError
    return components


def _members(labels: Array) -> list[Ints]:
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
