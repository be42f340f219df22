"""Sums of a link's function over all pairs of a row and a threshold, in time linear in both."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ordinalkit.core.types import Floats

_FEW = 256
_SPACING, _STENCIL = 0.125, np.arange(-2, 4)
_BLOCK_VALUES = 1_000_000


class InterpolationNodes:
    """Some points on the latent scale, and fewer nodes from which to interpolate a function there.

    The nodes lie on a grid, and Lagrange interpolation through six of them errs by under 1e-6 for
    any link. Few points, or scattered ones, are their own nodes.
    """

    def __init__(self, points: Floats) -> None:
        self.positions, self._basis = points, None
        if len(points) <= _FEW:
            return
        cells, fractions = np.divmod(points / _SPACING, 1)
        occupied = np.unique(cells)
        grid = np.unique(occupied[:, None] + _STENCIL)
        if len(grid) >= len(points):
            return
        weights = np.ones((len(_STENCIL), len(points)))
        for row, node in zip(weights, _STENCIL, strict=True):
            for other in _STENCIL[node != _STENCIL]:
                row *= (fractions - other) / (node - other)
        columns = np.searchsorted(grid, cells)[:, None] + _STENCIL
        starts = np.arange(0, columns.size + 1, len(_STENCIL))
        self.positions = grid * _SPACING
        self._basis = sparse.csr_array(
            (weights.T.ravel(), columns.ravel(), starts), (len(points), len(grid))
        )

    def gather(self, weights: Floats) -> Floats:
        """Move the points' weights, which lie along the first axis, to the nodes."""
        return weights if self._basis is None else self._basis.T @ weights

    def read(self, values: Floats) -> Floats:
        """Take a function's values from the nodes to the points."""
        return values if self._basis is None else self._basis @ values


def over_rows(
    function: Callable[[Floats], Floats],
    cuts: InterpolationNodes,
    rows: InterpolationNodes,
    weights: Floats,
) -> Floats:
    """Return Σ_i w_i g(θ_k − η_i) for each threshold θ_k."""
    return cuts.read(_sums(function, cuts.positions, rows.positions, rows.gather(weights)))


def over_cuts(
    function: Callable[[Floats], Floats],
    cuts: InterpolationNodes,
    rows: InterpolationNodes,
    weights: Floats,
) -> Floats:
    """Return Σ_k w_k g(θ_k − η_i) for each row's projection η_i."""
    return rows.read(_sums(function, -rows.positions, -cuts.positions, cuts.gather(weights)))


def _sums(
    function: Callable[[Floats], Floats], targets: Floats, sources: Floats, weights: Floats
) -> Floats:
    parts = np.array_split(targets, 1 + len(targets) * len(sources) // _BLOCK_VALUES)
    return np.concatenate([function(part[:, None] - sources) @ weights for part in parts])
