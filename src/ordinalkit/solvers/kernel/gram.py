"""The training Gram (kernel) matrix, whole or as a least-recently-used (LRU) cache of rows."""

import numpy as np

from ordinalkit.core.kernels import Kernel, Targets, row_blocks
from ordinalkit.core.types import Floats, Ints, Matrix


class Gram:
    """A kernel matrix that is held whole. Row i is ``values[slot[i]]``, jitter included."""

    def __init__(self, matrix: Floats, jitter: float, *, may_be_indefinite: bool) -> None:
        """Take over `matrix`, and add `jitter` to its diagonal."""
        matrix.flat[:: len(matrix) + 1] += jitter
        self.values = matrix
        self.slot: Ints = np.arange(len(matrix))
        self.diagonal: Floats = matrix.diagonal().copy()
        self.jitter = jitter
        self.may_be_indefinite = may_be_indefinite

    def __len__(self) -> int:
        return len(self.slot)

    @property
    def capacity(self) -> int:
        """The number of rows that can be held at once."""
        return len(self.values)

    def hold(self, rows: Ints) -> int:
        """Make sure that `rows` are in ``values``, and return how many had to be computed."""
        return 0

    def rows(self, rows: Ints) -> Floats:
        """Return a copy of some rows."""
        return self.values[rows]

    def times(self, vector: Floats) -> Floats:
        """Return the matrix times a vector."""
        return self.values @ vector


class CachedGram(Gram):
    """A kernel matrix of which only the most recently used rows are held."""

    def __init__(self, kernel: Kernel, X: Matrix, jitter: float, capacity: int) -> None:
        self._kernel, self._X = kernel, X
        self._targets = Targets(X, distances=kernel.name == "rbf")
        self.values = np.empty((capacity, X.shape[0]))
        self.slot = np.full(X.shape[0], -1, dtype=np.intp)
        self.diagonal = kernel.diagonal(X) + jitter
        self.jitter = jitter
        self.may_be_indefinite = kernel.may_be_indefinite
        self._row_in_slot = np.full(capacity, -1, dtype=np.intp)
        self._last_use = np.zeros(capacity, dtype=np.intp)

    def hold(self, rows: Ints) -> int:
        rows = np.unique(rows)
        slots = self.slot[rows]
        now = self._last_use.max() + 1
        self._last_use[slots[slots >= 0]] = now
        missing = rows[slots < 0]
        free = np.argsort(self._last_use, kind="stable")[: len(missing)]
        evicted = self._row_in_slot[free]
        self.slot[evicted[evicted >= 0]] = -1
        self._row_in_slot[free], self.slot[missing], self._last_use[free] = missing, free, now
        for block in row_blocks(len(missing), len(self)):
            self._write(missing[block], self.values, free[block])
        return len(missing)

    def rows(self, rows: Ints) -> Floats:
        values = np.empty((len(rows), len(self)))
        self._write(rows, values, np.arange(len(rows)))
        return values

    def _write(self, rows: Ints, out: Floats, slots: Ints) -> None:
        self._kernel.store(self._targets.base(self._X[rows]), out, slots)
        out[slots, rows] = self.diagonal[rows]

    def times(self, vector: Floats) -> Floats:
        support = np.flatnonzero(vector)
        product = self._kernel.times(self._X, self._X[support], vector[support])
        return product + self.jitter * vector
