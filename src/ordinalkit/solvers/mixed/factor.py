"""Sparse LDLᵀ factorisation and selected inversion of the random effects' H = I + AᵀWA.

Groupings with the most effects are eliminated first. Nested groups then cause no fill-in, and
stay block-diagonal. Crossed groups fill in what remains, which goes to LAPACK as one dense block.
"""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dtrtri

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.cholesky import cholesky
from ordinalkit.solvers.mixed import loops

#: The most effects in the dense block. It then takes 800 MB, and a fit holds three or four.
MAX_DENSE = 10_000
_SPARSE_COST = 12  # the time of a product in the sparse loops, in those of LAPACK
_WORK_AT_ONCE = 100_000_000  # products between two returns to Python
_PANEL, _PANEL_ROWS = 64, 4096


class TooDenseError(ValueError):
    """The crossed groups would leave a dense block of more than `MAX_DENSE` effects."""


class DiagonalBlocks(NamedTuple):
    """Each row's group, each group's k `effects`, and the k × k `slots` of its block of H."""

    groups: Ints
    effects: Ints
    slots: Ints


class SparsityPattern:
    """The symbolic factorisation of H, given the sorted `effects` that act on each row."""

    def __init__(self, effects: Array, size: int) -> None:
        n_rows, width = effects.shape
        self.size, self.effects = size, effects
        marks = np.ones(effects.size, dtype=np.int8), effects.ravel(), width * np.arange(n_rows + 1)
        by_effect = sparse.csr_array(marks, shape=(n_rows, size)).tocsc()
        rows = by_effect.indptr.astype(np.uint32), by_effect.indices.astype(np.uint32)

        def symbolic_pass(dense: int, ends: Array, max_entries: int, *records: Array) -> int:
            scratch = np.full((2, size), -1)
            return loops.symbolic_factorise(
                effects, *rows, dense, ends, scratch, max_entries, *records
            )

        counts, use_starts = np.zeros(size, dtype=np.int64), np.zeros(size + 1, dtype=np.uint32)
        nothing = np.empty((0, 2), dtype=np.uint32)
        max_entries = MAX_DENSE**2 // 2 + effects.size * width
        if (
            symbolic_pass(0, counts, max_entries, nothing.ravel(), nothing, use_starts, nothing)
            > max_entries
        ):
            raise TooDenseError
        # An effect joins the dense block if that is quicker than to work through its list.
        savings = np.cumsum(_SPARSE_COST * counts**2.0 - np.arange(size) ** 2.0)
        dense = self.dense = int(savings.argmax()) + 1 if savings.max() > 1e4 else 0

        lengths = np.where(np.arange(size) < dense, 0, counts + 1)
        starts = dense**2 + np.concatenate(([0], np.cumsum(lengths)))
        indices = np.empty(max(lengths.sum(), 1), dtype=np.uint32)
        indices[starts[dense:-1] - dense**2] = np.arange(dense, size)
        uses = np.empty((counts[dense:].sum(), 2), dtype=np.uint32)
        self.slots = np.empty((n_rows, width * (width + 1) // 2), dtype=np.uint32)
        symbolic_pass(dense, starts[:-1].copy(), max_entries, indices, uses, use_starts, self.slots)

        self.n_values = int(starts[-1])
        self.diagonal = np.concatenate((np.arange(dense) * (dense + 1), starts[dense:-1]))
        self.lists = dense, starts.astype(np.uint32), indices, uses, use_starts
        done = np.concatenate(([0], np.cumsum(starts[uses[:, 0] + 1] - uses[:, 1])))
        breaks = np.flatnonzero(np.diff(done[use_starts[:-1]] // _WORK_AT_ONCE)) + 1
        self.stages = list(pairwise([0, *breaks.tolist(), size]))
        #: The time to factor H, roughly, in passes over the rows.
        self.cost = (done[-1] + dense**3 / 60) / (80 * n_rows)

    @property
    def pairs(self) -> Ints:
        """For each two of a row's effects, their column of `slots`."""
        numbers = np.arange(self.effects.shape[1])
        later, earlier = np.maximum.outer(numbers, numbers), np.minimum.outer(numbers, numbers)
        return later * (later + 1) // 2 + earlier

    @cached_property
    def blocks(self) -> DiagonalBlocks:
        """The blocks of H, where all the effects are of one grouping."""
        _, rows, groups = np.unique(self.effects[:, 0], return_index=True, return_inverse=True)
        slots = self.slots[rows][:, self.pairs]
        return DiagonalBlocks(groups, self.effects[rows].astype(np.intp), slots.astype(np.intp))


class Loadings(NamedTuple):
    """The matrix A, which has these `values` at each row's effects."""

    pattern: SparsityPattern
    values: Floats

    def times(self, by_effect: Floats) -> Floats:
        """Return A times a vector."""
        by_row = np.zeros(len(self.values))
        loops.multiply(self.pattern.effects, self.values, by_effect, by_row, False)
        return by_row

    def transposed_times(self, by_row: Floats) -> Floats:
        """Return Aᵀ times a vector."""
        by_effect = np.zeros(self.pattern.size)
        loops.multiply(self.pattern.effects, self.values, by_row, by_effect, True)
        return by_effect

    def leverages(self, inverse: Floats) -> tuple[Floats, Floats]:
        """Return H⁻¹a_i at each row's own effects, and a_iᵀH⁻¹a_i, from the selected `inverse`."""
        products, leverages = np.zeros(self.values.shape), np.zeros(len(self.values))
        loops.row_products(inverse, self.pattern.slots, self.values, products, leverages)
        return products, leverages


class SparseLDL:
    """The factor of I + AᵀWA. Raises LinAlgError if that is not positive definite."""

    def __init__(self, loadings: Loadings, weights: Floats) -> None:
        pattern = self._pattern = loadings.pattern
        dense = pattern.dense
        values = self._values = np.zeros(pattern.n_values)
        values[pattern.diagonal] = 1
        loops.add_products(values, pattern.slots, loadings.values, weights)
        work = np.empty(pattern.size)
        for stage in reversed(pattern.stages):
            loops.eliminate(values, work, *pattern.lists, *stage)
        if dense:
            self._dense_factor = cholesky(values[: dense**2].reshape(dense, dense))
        #: The determinant is their product. With one effect for each row, they are H's diagonal.
        self.pivots = values[pattern.diagonal]
        self.pivots[:dense] **= 2
        if not 0 < self.pivots.min() <= self.pivots.max() < np.inf:
            raise np.linalg.LinAlgError("The matrix is not positive definite.")

    def solve(self, rhs: Floats) -> Floats:
        """Return H⁻¹ times a vector."""
        dense, starts, indices, *_ = self._pattern.lists
        vector = rhs.copy()
        loops.substitute(self._values, vector, dense, starts, indices, False)
        if dense:
            vector[:dense] = dtrsv(
                self._dense_factor, dtrsv(self._dense_factor, vector[:dense], trans=1)
            )
        loops.substitute(self._values, vector, dense, starts, indices, True)
        return vector

    def inverse(self) -> Floats:
        """Return the selected inverse: H⁻¹ on the factor's pattern, indexed by its slots."""
        pattern, dense = self._pattern, self._pattern.dense
        inverse, work = np.zeros(pattern.n_values), np.empty(pattern.size)
        if dense:
            _invert_dense(self._dense_factor.T, inverse[: dense**2].reshape(dense, dense))
        for stage in pattern.stages:
            loops.invert(self._values, inverse, work, *pattern.lists, *stage)
        return inverse


def _invert_dense(lower: Floats, inverse: Floats) -> None:
    """Invert a matrix from its Cholesky factor, in panels so that Ctrl-C works."""
    size = len(lower)
    for start in reversed(range(0, size, _PANEL)):
        stop = min(start + _PANEL, size)
        own, rest = slice(start, stop), slice(stop, size)
        diagonal_inverse = np.tril(dtrtri(lower[own, own], lower=1)[0])
        multipliers = lower[rest, own] @ -diagonal_inverse
        for first in range(stop, size, _PANEL_ROWS):
            rows = slice(first, first + _PANEL_ROWS)
            np.matmul(inverse[rows, rest], multipliers, out=inverse[rows, own])
        inverse[own, rest] = inverse[rest, own].T
        inverse[own, own] = (
            diagonal_inverse.T @ diagonal_inverse + multipliers.T @ inverse[rest, own]
        )
