"""Standardize and soft-clip a network's inputs, impute missing ones, and keep sparsity."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from ordinalkit.core.kernels import dense
from ordinalkit.core.types import Array, Floats, Matrix
from ordinalkit.solvers.graph.operations import constant_columns, in_blocks

#: The used ``columns``, their ``centres`` and ``units``, and those ``flagged`` where missing.
Inputs = dict[str, Array]

_SAMPLE, _BLOCK_VALUES = 20_000, 1_000_000
_WINSORIZED = 0.01  # the share of the rows, at each end, that is clipped to find a column's unit
_SOFT_LIMIT = 3.0
_MIN_ROWS = 3


def learn_inputs(X: Matrix) -> Inputs:
    """Learn how to standardize the columns. The result is the same for dense and sparse rows.

    A column that is mostly 0 keeps its zeros, and its other values become about 2. One that is 0 in
    all but one or two rows is left out, as is a constant.
    """
    rows = X[:: -(-X.shape[0] // _SAMPLE)]
    entries = sparse.coo_array(rows)
    missing = np.isnan(entries.data)
    known = ~missing & (entries.data != 0)
    places, values = entries.col[known], np.abs(entries.data[known])
    counts = np.bincount(places, minlength=X.shape[1])
    centres = np.zeros(X.shape[1])
    units = np.bincount(places, values, X.shape[1]) / np.maximum(2 * counts, 1)
    units[counts < _MIN_ROWS] = 0
    if len(full := np.flatnonzero(2 * counts >= rows.shape[0])):
        centres[full], units[full] = _winsorized_moments(dense(rows[:, full]))
    used = np.flatnonzero(units)
    flagged = np.unique(entries.col[missing]).astype(np.intp)
    return {"columns": used, "centres": centres[used], "units": units[used], "flagged": flagged}


def as_inputs(inputs: Inputs, X: Matrix, dtype: Any) -> Any:
    """Return the standardized columns, with 0 for NaN, and their missing-value indicators."""
    n_inputs = len(inputs["columns"]) + len(inputs["flagged"])
    if not n_inputs:
        return constant_columns(X, [0]).astype(dtype)
    if sparse.issparse(X):
        return _sparse_inputs(inputs, X).astype(dtype)

    def of_block(block: Floats) -> Array:
        values = _soft_clipped(block[:, inputs["columns"]], inputs["centres"], inputs["units"])
        return np.hstack((values, np.isnan(block[:, inputs["flagged"]]))).astype(dtype)

    return in_blocks(of_block, X, max(_BLOCK_VALUES // X.shape[1], 1))


def _sparse_inputs(inputs: Inputs, X: Any) -> Any:
    centres, units, used = inputs["centres"], inputs["units"], X[:, inputs["columns"]]
    centred, kept = np.flatnonzero(centres), np.flatnonzero(centres == 0)
    full = _soft_clipped(used[:, centred].toarray(), centres[centred], units[centred])
    rest, flags = used[:, kept], X[:, inputs["flagged"]]
    rest.sum_duplicates()
    rest.data = _soft_clipped(rest.data, 0.0, units[kept][rest.indices])
    flags.data = np.isnan(flags.data).astype(np.float64)
    values = sparse.hstack((sparse.csr_array(full), rest), format="csr")
    values = values[:, np.argsort(np.concatenate((centred, kept)))]
    return sparse.csr_array(sparse.hstack((values, flags), format="csr"))


def _soft_clipped(values: Floats, centres: Any, units: Floats) -> Floats:
    """Return z / √(1 + (z/3)²) for the standardized values z, so that no outlier passes 3."""
    with np.errstate(over="ignore"):
        z = np.clip((values - centres) / units, -1e6, 1e6)
    shrunk = z / _SOFT_LIMIT
    return np.where(np.isnan(z), 0, z / np.sqrt(1 + shrunk * shrunk))


def _winsorized_moments(columns: Floats) -> tuple[Floats, Floats]:
    """Return the means and the standard deviations, winsorized if the rest varies."""
    ordered = np.sort(columns, axis=0)  # NaNs come last
    last = np.sum(~np.isnan(columns), axis=0) - 1
    tail = (_WINSORIZED * last).astype(np.intp)
    low, high, least, most = np.take_along_axis(
        ordered, np.array([tail, last - tail, 0 * last, last]), axis=0
    )
    low, high = np.where(low < high, (low, high), (least, most))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a constant
        shares = (np.clip(columns, low, high) - low) / (high - low)
        moments = np.nan_to_num([np.nanmean(shares, axis=0), np.nanstd(shares, axis=0)])
    return low + moments[0] * (high - low), moments[1] * (high - low)
