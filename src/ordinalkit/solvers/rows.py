"""Find duplicate rows by hashing, in a canonical order that ignores the caller's."""

import numpy as np
from scipy import sparse

from ordinalkit.core.types import Array, Floats, Ints, Matrix

_BLOCK = 1 << 16  # values hashed at a time, to stay in the processor's cache
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def distinct_rows(X: Matrix) -> tuple[Ints, Ints]:
    """Return the index of each distinct row's first occurrence, and each row's index among those.

    ``X[first][group]`` equals `X`. The distinct rows come in the order of a 64-bit hash of their
    values, which is the same for any shuffle or repetition of `X`, dense or sparse.
    """
    _, first, group = np.unique(_row_hashes(X), return_index=True, return_inverse=True)
    return first, group


def _row_hashes(X: Matrix) -> Array:
    columns = np.arange(1, X.shape[1] + 1, dtype=np.uint64)
    keys = _mix(columns * _GOLDEN) | np.uint64(1)
    if sparse.issparse(X):
        X = sparse.csr_array(X)
        totals = np.cumsum(_value_hashes(X.data, keys[X.indices]), dtype=np.uint64)
        return np.diff(np.concatenate((np.zeros(1, np.uint64), totals))[X.indptr])
    step = max(1, _BLOCK // X.shape[1])
    blocks = (X[start : start + step] for start in range(0, X.shape[0], step))
    return np.concatenate([_value_hashes(block, keys).sum(axis=1) for block in blocks])


def _value_hashes(values: Floats, keys: Array) -> Array:
    """Hash values with their columns' keys. Zero gives zero, so sparse rows need not list it."""
    bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # adding 0 turns -0 into 0
    return _mix(_mix(bits) * keys)


def _mix(bits: Array) -> Array:
    """Scramble the bits with a multiply-xorshift finaliser."""
    bits = (bits ^ (bits >> np.uint64(32))) * _GOLDEN
    return bits ^ (bits >> np.uint64(29))
