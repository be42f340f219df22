"""Predict a row as a weighted mean over copies, in which stand-ins replace what is unknown."""

from typing import NamedTuple, Self

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.graph.tracing import operation


class Copies(NamedTuple):
    """Each copy's codes, the number of its row, and its weight. A row's weights sum to 1."""

    codes: Ints
    origin: Ints
    weights: Floats

    @classmethod
    def of(cls, codes: Ints, marks: Array, candidates: Ints, shares: Floats, most: int) -> Self:
        """Copy each row for every combination of candidates for its marked codes.

        `candidates` and their `shares` have a row for each column, padded with shares of 0. Only
        so many of the first are tried that a row gets at `most` that many copies.
        """
        n_marks = np.maximum(np.arange(codes.shape[1] + 1), 1)
        n_tried = np.floor(most ** (1 / n_marks) + 1e-9).astype(np.intp)
        table = stand_ins(codes, marks, candidates, shares, n_tried)
        return cls(table[:, :-2].astype(np.intp), table[:, -2].astype(np.intp), table[:, -1:])

    def mean(self, outputs: Floats) -> Floats:
        """Return each row's weighted mean of a matrix with a row for each copy."""
        return sum_by_row(outputs * self.weights, self.origin)


@operation
def sum_by_row(values: Floats, origin: Ints) -> Floats:
    """Add up the copies of each row. `origin` numbers the rows from 0, in order, and skips none."""
    if origin[-1] == len(origin) - 1:
        return values
    return np.add.reduceat(values, np.flatnonzero(np.diff(origin, prepend=-1)))


@operation
def stand_ins(codes: Ints, marks: Array, candidates: Ints, shares: Floats, n_tried: Ints) -> Floats:
    """Return the fields of `Copies` side by side. A row with m marks tries ``n_tried[m]`` each."""
    n_rows, n_columns = codes.shape
    if not np.count_nonzero(marks):
        copies = np.empty((n_rows, n_columns + 2))
        copies[:, :-2], copies[:, -2], copies[:, -1] = codes, np.arange(n_rows), 1
        return copies
    most = np.minimum(n_tried[marks.sum(axis=1)][:, None], np.count_nonzero(shares, axis=1))
    counts, columns = np.where(marks, most, 1), np.arange(n_columns)
    strides = np.cumprod(counts, axis=1)
    origin = np.repeat(np.arange(n_rows), strides[:, -1])
    number = np.arange(len(origin)) - np.searchsorted(origin, origin)
    tried = columns, number[:, None] // (strides // counts)[origin] % counts[origin]
    totals = np.where(marks, np.cumsum(shares, axis=1)[columns, counts - 1], 1)[origin]
    weights = np.where(marks[origin], shares[tried] / totals, 1).prod(axis=1)
    replaced = np.where(marks[origin], candidates[tried], codes[origin])
    return np.column_stack((replaced, origin, weights))
