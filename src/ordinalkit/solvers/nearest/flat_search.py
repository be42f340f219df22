"""Exact nearest neighbours between two sets of rows, in both directions, by flat search.

A 32-bit matrix product gives a lower bound of each squared distance, one cache-sized tile at a
time. Only the pairs whose bound does not exceed a row's best distance so far are measured, in 64
bits, so the result is that of measuring every pair. Of equally near rows, the first is taken.
"""

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.jit import compiled

_UNIT_ROUNDOFF = 2.0**-24
_UNDERFLOW = 1e-30
_LARGEST_KEY = np.iinfo(np.int32).max


def mutual_nearest(A: Floats, B: Floats) -> tuple[Ints, Ints]:
    """Return the number of each row of `A`'s nearest row in `B`, and the reverse."""
    left, right, scale = _factors(A, B)
    n_rows, n_columns = _tile_shape(A.shape[1])
    best_a, best_b = np.full(len(A), np.inf), np.full(len(B), np.inf)
    nearest_a, nearest_b = np.zeros(len(A), np.intp), np.zeros(len(B), np.intp)
    buffer = np.empty(n_rows * n_columns, np.float32)
    for j in range(0, len(B), n_columns):
        columns = np.ascontiguousarray(right[j : j + n_columns].T)
        for i in range(0, len(A), n_rows):
            rows = left[i : i + n_rows]
            tile = buffer[: len(rows) * columns.shape[1]].reshape(len(rows), -1)
            np.matmul(rows, columns, out=tile)
            _scan(tile.view(np.int32), i, j, A, B, scale, best_a, best_b, nearest_a, nearest_b)
    return nearest_a, nearest_b


def _tile_shape(n_features: int) -> tuple[int, int]:
    """Long rows suit the scan, and square tiles suit the product of many features."""
    if n_features < 32:
        return 64, 2048
    return (256, 512) if n_features < 128 else (1024, 1024)


def _factors(A: Floats, B: Floats) -> tuple[Array, Array, float]:
    """Return L and R, where L Rᵀ is at most the squared distances of the rows times `scale`.

    The rounding error of |a|² + |b|² − 2a·b is within (2d + 10) u (|a|² + |b|²), for d features
    and the unit roundoff u. So much is taken off the squared norms.
    """
    centre = (A.mean(axis=0) + B.mean(axis=0)) / 2
    largest = max(np.abs([X.max(axis=0) - centre, X.min(axis=0) - centre]).max() for X in (A, B))
    scale = 2.0 ** -float(np.clip(np.frexp(largest)[1], -500, 500))
    shrinkage = 1 - (2 * A.shape[1] + 10) * _UNIT_ROUNDOFF

    def augmented(X: Floats, factor: float, norm_column: int) -> Array:
        centred, result = (X - centre) * scale, np.ones((len(X), X.shape[1] + 2), np.float32)
        result[:, :-2] = factor * centred
        result[:, norm_column] = shrinkage * np.einsum("ij,ij->i", centred, centred)
        return result

    return augmented(A, 1, -2), augmented(B, -2, -1), scale


@compiled
def _scan(
    keys: Array,
    first_a: int,
    first_b: int,
    A: Floats,
    B: Floats,
    scale: float,
    best_a: Floats,
    best_b: Floats,
    nearest_a: Ints,
    nearest_b: Ints,
) -> None:
    """Update both sides' nearest rows from one tile of bounds.

    The `keys` are the bounds' bits, whose minimum is found in vector instructions. They have the
    bounds' order, but that a negative bound is only known to be below all the others.
    """
    column_minima = np.full(keys.shape[1], _LARGEST_KEY, np.int32)
    for i in range(keys.shape[0]):
        row, least = keys[i], np.int32(_LARGEST_KEY)
        for j in range(len(row)):
            least = min(least, row[j])
            column_minima[j] = min(column_minima[j], row[j])
        a = first_a + i
        if best_a[a] > 0 and least <= _key(best_a[a]):
            best_a[a], nearest_a[a] = _measure(
                row, int(least), A[a], B, first_b, scale, best_a[a], nearest_a[a]
            )
    for j in range(keys.shape[1]):
        b = first_b + j
        if best_b[b] > 0 and column_minima[j] <= _key(best_b[b]):
            best_b[b], nearest_b[b] = _measure(
                keys[:, j].copy(),
                column_minima[j],
                B[b],
                A,
                first_a,
                scale,
                best_b[b],
                nearest_b[b],
            )


@compiled
def _measure(
    keys: Array,
    least: int,
    query: Floats,
    others: Floats,
    first: int,
    scale: float,
    best: float,
    nearest: int,
) -> tuple[float, int]:
    """Return the best squared distance and its row, after measuring those that `keys` allow."""
    likeliest = 0
    while keys[likeliest] != least:
        likeliest += 1
    square = _squared_distance(query, others[first + likeliest], scale)
    if square < best:
        best, nearest = square, first + likeliest
    limit, n_candidates = _key(best), 0
    for j in range(len(keys)):
        n_candidates += keys[j] <= limit
    for j in range(len(keys) if n_candidates > 1 else 0):
        if keys[j] <= limit and (best > 0 or first + j < nearest):
            square = _squared_distance(query, others[first + j], scale)
            if square < best or (square == best and first + j < nearest):
                best, nearest, limit = square, first + j, _key(square)
    return best, nearest


@compiled
def _squared_distance(a: Floats, b: Floats, scale: float) -> float:
    total = 0.0
    for k in range(len(a)):
        total += ((a[k] - b[k]) * scale) ** 2
    return total


@compiled
def _key(square: float) -> int:
    """Return the bits of a 32-bit number that is no less than a squared distance."""
    return np.float32(square + _UNDERFLOW).view(np.int32) + 1  # type: ignore[return-value]
