"""Predicted probabilities and marginal effects, with standard errors by the delta method."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.inference.estimates import critical_value, fit_table
from ordinalkit.inference.record import FitRecord
from ordinalkit.solvers.link.layout import Covariates

_BLOCK_VALUES = 500_000
_STEP = 1e-4  # of a column's spread, for central differences


def probability_std_errors(fit: FitRecord, X: Matrix) -> Floats:
    """Return the standard errors of the class probabilities, in rank order."""
    errors = np.empty((X.shape[0], len(fit.levels)))
    for rows, block in _dense_blocks(X, len(fit.levels) * fit.layout.size):
        linearised = fit.layout.linearise(fit.estimates, Covariates(block))
        errors[rows] = fit.estimates_of(*linearised).std_error
    return errors


def marginal_effects(
    fit: FitRecord, X: Matrix, weights: Floats, terms: dict[Any, Ints], confidence: float
) -> pd.DataFrame:
    """Return the average effect of each column on each level's probability."""
    critical_value(confidence)
    fit.checked_covariance()
    shares, n_levels = weights / weights.sum(), len(fit.levels)
    used = np.unique(fit.slope_columns[fit.free[fit.slopes]])
    binary = np.ones(X.shape[1], dtype=bool)
    for _, block in _dense_blocks(X, X.shape[1]):
        binary &= np.all((block == 0) | (block == 1), axis=0)
    siblings = {j: columns[binary[columns]] for columns in terms.values() for j in columns}

    def summed(block: Floats, rows: slice) -> Floats:
        return np.column_stack(fit.layout.linearise(fit.estimates, Covariates(block), shares[rows]))

    # For each column and level: the effect, then its gradient in the parameters.
    totals = np.zeros((len(used), n_levels, 1 + fit.layout.size))
    for rows, block in _dense_blocks(X, X.shape[1] + n_levels):
        for total, j in zip(totals, used, strict=True):
            changed = block.copy()
            if binary[j]:
                changed[:, siblings[j]] = 0
                width = 1.0
            else:
                width = _STEP * fit.spread[j]
                changed[:, j] -= width / 2
            before = summed(changed, rows)
            changed[:, j] += width
            total += (summed(changed, rows) - before) / width

    index = pd.MultiIndex.from_product(
        [[fit.columns[j] for j in used], fit.levels], names=["feature", "level"]
    )
    flat = totals.reshape(-1, 1 + fit.layout.size)
    found = fit.estimates_of(flat[:, 0], flat[:, 1:])
    table = fit_table(fit, found, index, confidence).rename(columns={"statistic": "z"})
    table["change"] = np.repeat(np.where(binary[used], "0 to 1", "per unit"), n_levels)
    return table


def _dense_blocks(X: Matrix, width: int) -> Iterator[tuple[slice, Floats]]:
    size = max(1, _BLOCK_VALUES // width)
    for start in range(0, X.shape[0], size):
        rows = slice(start, start + size)
        yield rows, X[rows].toarray() if sparse.issparse(X) else X[rows]
