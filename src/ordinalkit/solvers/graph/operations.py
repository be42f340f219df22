"""The operations of a prediction that NumPy has no traceable function for.

Each takes arrays, or the values of a graph. Those of trees, kernels and networks are with their
solvers.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ordinalkit.core.kernels import Kernel
from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Array, Floats, Ints, Matrix
from ordinalkit.solvers.graph.tracing import Value, fill, operation


def as_floats(values: Any) -> Floats:
    """Return numbers in 64 bits."""
    if isinstance(values, Value):
        return values.astype(np.float64)  # type: ignore[return-value]
    return np.asarray(values, dtype=np.float64)


def in_blocks(function: Callable[[Any], Array], X: Any, n_rows: int) -> Array:
    """Apply a function of rows to `n_rows` at a time, which bounds its memory."""
    if X.shape[0] is None or X.shape[0] <= n_rows:
        return function(X)
    starts = range(0, X.shape[0], n_rows)
    return np.concatenate([function(X[start : start + n_rows]) for start in starts])


def constant_columns(X: Any, row: Sequence[float]) -> Floats:
    """Return the same `row` for each row of `X`."""
    return fill(X, np.array([row], dtype=np.float64))


@operation
def look_up(table: Array, places: Ints) -> Array:
    """Return ``table[places]``."""
    return table.take(places, 0)


@operation
def look_up_keys(keys: Ints, values: Floats, wanted: Ints) -> Floats:
    """Return the value of each wanted key among the sorted `keys`, or 0 if they lack it."""
    found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return values[found] * (keys[found] == wanted)


def interpolate(X: Floats, curves: Sequence[Floats]) -> Floats:
    """Apply a piecewise linear curve to each column. A curve is a row of x above a row of y.

    It is flat beyond its ends. A graph has it as a sum of ramps, which needs no search.
    """
    if not isinstance(X, Value):
        found = np.empty((len(curves), len(X)))
        for column, (x, y), out in zip(np.ascontiguousarray(X.T), curves, found, strict=True):
            out[:] = np.interp(column, x, y)
        return found.T
    starts, widths, slopes = np.zeros((3, len(curves), max(len(x) for x, _ in curves) - 1))
    for place, (x, y) in enumerate(curves):
        ramps = place, slice(len(x) - 1)
        starts[ramps], widths[ramps], slopes[ramps] = x[:-1], np.diff(x), np.diff(y) / np.diff(x)
    firsts = np.array([y[0] for _, y in curves])
    if starts.shape[1] == 1:
        return np.clip(X - starts[:, 0], 0, widths[:, 0]) * slopes[:, 0] + firsts
    return np.vecdot(np.clip(X[:, :, None] - starts, 0, widths), slopes) + firsts


@operation
def link_probabilities(link: str, cuts: Floats) -> Floats:
    """Turn increasing values θ_k − f into each level's probability."""
    return LINKS[link].probabilities(cuts)


@operation
def kernel_product(kernel: Kernel, X: Matrix, points: Matrix, coef: Floats) -> Floats:
    """Return K(X, points) @ coef."""
    return kernel.times(X, points, coef)


@operation
def sum_by_row(values: Floats, origin: Ints) -> Floats:
    """Add up the copies of each row. `origin` numbers the rows from 0, in order, and skips none."""
    if origin[-1] == len(origin) - 1:
        return values
    return np.add.reduceat(values, np.flatnonzero(np.diff(origin, prepend=-1)))


@operation
def stand_ins(codes: Ints, marks: Array, candidates: Ints, shares: Floats, n_tried: Ints) -> Floats:
    """Copy each row for every combination of candidates for its marked codes.

    `candidates` and their `shares` have a row for each column, with shares of 0 as padding. A row
    with m marks tries the first ``n_tried[m]`` for each. The result has a row for each copy: its
    codes, its row's number, and its weight. A row's weights sum to 1.
    """
    n_rows, n_columns = codes.shape
    if not marks.any():
        copies = np.ones((n_rows, n_columns + 2))
        copies[:, :-2], copies[:, -2] = codes, np.arange(n_rows)
        return copies
    most = np.minimum(n_tried[marks.sum(axis=1)][:, None], np.count_nonzero(shares, axis=1))
    counts = np.where(marks, most, 1)
    strides = np.cumprod(counts, axis=1)
    origin = np.repeat(np.arange(n_rows), strides[:, -1])
    number = np.arange(len(origin)) - np.searchsorted(origin, origin)
    tried = np.arange(n_columns), number[:, None] // (strides // counts)[origin] % counts[origin]
    totals = np.cumsum(shares, axis=1)[np.arange(n_columns), counts - 1][origin]
    weights = np.where(marks[origin], shares[tried] / totals, 1).prod(axis=1)
    replaced = np.where(marks[origin], candidates[tried], codes[origin])
    return np.column_stack((replaced, origin, weights))
