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

_TINY = 1e-300  # the width of a step at 0, whose slope is then finite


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


def on_rows(
    mask: Array, function: Callable[..., Array], otherwise: Array, *arguments: Any
) -> Array:
    """Return the matrix ``function(*arguments)`` in the rows of a mask, and `otherwise` elsewhere.

    Arrays are computed for those rows alone, and a graph for all.
    """
    if isinstance(mask, Value):
        return np.where(mask[:, None], function(*arguments), otherwise)
    if mask.all():
        return function(*arguments)
    result = otherwise.copy()
    if mask.any():
        result[mask] = function(*(each[mask] for each in arguments))
    return result


def constant_columns(X: Any, row: Sequence[float] | Floats) -> Floats:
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
    # Rounding may leave neighbouring knots equal, which makes a step, or even out of order.
    knots = [(np.maximum.accumulate(x), y) for x, y in curves]
    if not isinstance(X, Value):
        found = np.empty((len(curves), len(X)))
        for column, (x, y), out in zip(np.ascontiguousarray(X.T), knots, found, strict=True):
            out[:] = np.interp(column, x, y)
        return found.T
    starts, widths, slopes = np.zeros((3, len(curves), max(len(x) for x, _ in curves) - 1))
    for place, (x, y) in enumerate(knots):
        ramps = place, slice(len(x) - 1)
        starts[ramps] = np.minimum(x[:-1], np.nextafter(x[1:] - _TINY, -np.inf))
        widths[ramps] = x[1:] - starts[ramps]
        slopes[ramps] = np.diff(y) / widths[ramps]
    firsts = np.array([y[0] for _, y in curves])
    if starts.shape[1] == 1:
        return np.clip(X - starts[:, 0], 0, widths[:, 0]) * slopes[:, 0] + firsts
    return np.vecdot(np.clip(X[:, :, None] - starts, 0, widths), slopes) + firsts


@operation
def link_probabilities(link: str, cuts: Floats) -> Floats:
    """Turn increasing values θ_k − f into each level's probability."""
    return LINKS[link].probabilities(cuts)


def adjacent_probabilities(cuts: Floats) -> Floats:
    """Return each level's probability, where log P(y = k + 1) / P(y = k) is minus the k-th cut."""
    logits = np.pad(-np.cumsum(cuts, axis=1), ((0, 0), (1, 0)))
    odds = np.exp(logits - np.max(logits, axis=1, keepdims=True))
    return odds / np.sum(odds, axis=1, keepdims=True)


@operation
def kernel_product(kernel: Kernel, X: Matrix, points: Matrix, coef: Floats) -> Floats:
    """Return K(X, points) @ coef."""
    return kernel.times(X, points, coef)
