"""Average marginal effects of the columns of a feature matrix, as sums of predictive margins."""

from collections.abc import Collection, Iterator
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.inference.averages import Average, average_probabilities, central_difference
from ordinalkit.inference.estimates import critical_value, fit_table
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.vcov.covariance import Estimates
from ordinalkit.solvers.link.layout import Covariates

_BLOCK_VALUES = 500_000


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
    baselines: Collection[int] = (),
) -> pd.DataFrame:
    """Return the average effect of each column on each level's probability.

    Given the `counts` of the fit's own rows, which are dense, their sampling adds to the errors.
    `baselines` are the dummies of baseline categories, where a one-hot encoding keeps those.
    """
    critical_value(confidence)
    fit.checked_covariance()
    n_levels = len(fit.levels)
    used = np.setdiff1d(fit.slope_columns[fit.free[fit.slopes]], list(baselines))
    binary = np.ones(X.shape[1], dtype=bool)
    for _, block in _dense_blocks(X, X.shape[1]):
        binary &= np.all((block == 0) | (block == 1), axis=0)
    siblings = {j: columns[binary[columns]] for columns in terms.values() for j in columns}

    def margin(block: Floats, own_weights: Floats, factors: Floats | float) -> Average:
        given = fit.estimates, Covariates(block[own_weights > 0])
        each = None if counts is None else partial(fit.layout.probabilities, *given)
        return average_probabilities(
            partial(fit.layout.linearise, *given), each, own_weights, factors
        )

    def change(j: int, rows: slice, block: Floats) -> Average:
        before, after = block.copy(), block.copy()
        factors: Floats | float = 1.0
        if binary[j]:
            dummies = siblings.get(j, np.array([j]))
            before[:, dummies], after[:, dummies] = np.isin(dummies, list(baselines)), dummies == j
        else:
            before[:, j], after[:, j], factors = central_difference(block[:, j], fit.spread[j])
        factors = factors * weights[rows].sum() / weights.sum()
        return margin(after, weights[rows], factors) + margin(before, weights[rows], -factors)

    def effect(j: int) -> Estimates:
        if counts is not None:
            return change(j, slice(None), X).estimates(fit, counts)
        blocks = _dense_blocks(X, X.shape[1] + n_levels)
        total = reduce(
            add, (change(j, rows, block) for rows, block in blocks if weights[rows].any())
        )
        return fit.estimates_of(total.value, total.gradient)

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
