"""Predicted probabilities and marginal effects, with standard errors by the delta method."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.inference.averages import Average
from ordinalkit.inference.estimates import critical_value, fit_table
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.vcov.covariance import Estimates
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
    fit: FitRecord,
    X: Matrix,
    weights: Floats,
    terms: dict[Any, Ints],
    confidence: float,
    counts: Floats | None = None,
) -> pd.DataFrame:
    """Return the average effect of each column on each level's probability.

    Given the `counts` of the fit's own rows, their sampling adds to the errors.
    """
    critical_value(confidence)
    fit.checked_covariance()
    shares, n_levels = weights / weights.sum(), len(fit.levels)
    used = np.unique(fit.slope_columns[fit.free[fit.slopes]])
    binary = np.ones(X.shape[1], dtype=bool)
    for _, block in _dense_blocks(X, X.shape[1]):
        binary &= np.all((block == 0) | (block == 1), axis=0)
    siblings = {j: columns[binary[columns]] for columns in terms.values() for j in columns}

    def effect(j: int) -> Estimates:
        width, own = 1.0 if binary[j] else _STEP * fit.spread[j], []
        total = np.zeros((n_levels, 1 + fit.layout.size))  # the effect, then its gradient
        for rows, block in _dense_blocks(X, X.shape[1] + n_levels):
            before = block.copy()
            if binary[j]:
                before[:, siblings.get(j, j)] = 0
            else:
                before[:, j] -= width / 2
            after = before.copy()
            after[:, j] += width
            ends = Covariates(before), Covariates(after)
            sums = [fit.layout.linearise(fit.estimates, end, shares[rows]) for end in ends]
            total += (np.column_stack(sums[1]) - np.column_stack(sums[0])) / width
            if counts is not None:
                low, high = (fit.layout.probabilities(fit.estimates, end) for end in ends)
                own.append((high - low) / width)
        if counts is None:
            return fit.estimates_of(total[:, 0], total[:, 1:])
        deviations = (np.vstack(own) - total[:, 0]) / weights.sum()
        return Average(total[:, 0], total[:, 1:], deviations).estimates(fit, counts)

    index = pd.MultiIndex.from_product(
        [[fit.columns[j] for j in used], fit.levels], names=["feature", "level"]
    )
    found = Estimates.joined([Estimates(*np.empty((3, 0))), *map(effect, used)])
    table = fit_table(fit, found, index, confidence).rename(columns={"statistic": "z"})
    table["change"] = np.repeat(np.where(binary[used], "0 to 1", "per unit"), n_levels)
    return table


def _dense_blocks(X: Matrix, width: int) -> Iterator[tuple[slice, Floats]]:
    size = max(1, _BLOCK_VALUES // width)
    for start in range(0, X.shape[0], size):
        rows = slice(start, start + size)
        yield rows, X[rows].toarray() if sparse.issparse(X) else X[rows]
