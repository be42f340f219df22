"""Coefficient alpha, ordinal alpha and omega, with their influence values.

With blanks, each covariance and correlation is over the rows that answered both items.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ordinalkit.analysis.psychometrics.intervals import (
    coefficient_table,
    degrees_of_freedom,
    std_errors,
)
from ordinalkit.analysis.psychometrics.scales.responses import Responses
from ordinalkit.core.types import Floats

_BLOCK_ROWS = 4096


@dataclass(frozen=True, eq=False)
class SumScore:
    """Classical test theory, on the numbers that the levels count as."""

    responses: Responses

    @cached_property
    def covariances(self) -> Floats:
        products, sums = np.zeros((2, *self._totals.shape))
        for rows, centred, answered in self._blocks():
            weighted = centred.T * self.responses.rows.weights[rows]
            products += weighted @ centred
            sums += weighted @ answered
        return (products - sums * sums.T / self._totals) / self._totals

    def item_rest(self) -> Floats:
        """Return each item's correlation with the sum of the others."""
        own = np.diag(self.covariances)
        with np.errstate(invalid="ignore", divide="ignore"):
            return (self.covariances.sum(axis=1) - own) / np.sqrt(own * self._rest_variances())

    def alpha_without(self) -> Floats:
        """Return alpha with each item left out."""
        size, own = len(self.covariances) - 1, np.diag(self.covariances)
        with np.errstate(invalid="ignore", divide="ignore"):
            return size / (size - 1) * (1 - (own.sum() - own) / self._rest_variances())

    def influence(self, gradient: Floats) -> Floats:
        """Return the rows' weighted influence values, for a gradient in the covariances."""
        by_pair, result = gradient / self._totals, self.responses.rows.weights.copy()
        for rows, centred, answered in self._blocks():
            observed = np.sum(centred @ by_pair * centred, axis=1)
            expected = np.sum(answered @ (by_pair * self.covariances) * answered, axis=1)
            result[rows] *= observed - expected
        return result

    @property
    def _totals(self) -> Floats:
        return self.responses.polychoric.pair_totals

    def _rest_variances(self) -> Floats:
        return self.covariances.sum() - 2 * self.covariances.sum(axis=1) + np.diag(self.covariances)

    def _blocks(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield rows with their centred values, which are 0 for a blank, and a mark of answers."""
        answers, shares = self.responses.answers, self.responses.polychoric.shares
        centred = [
            values - values @ own[: len(values)]
            for values, own in zip(self.responses.used_values, shares, strict=True)
        ]
        of_cells = np.concatenate([*centred, [0]])
        for start in range(0, len(answers), _BLOCK_ROWS):
            cells = answers.cells[rows := slice(start, start + _BLOCK_ROWS)]
            yield rows, of_cells[cells], (cells < answers.n_cells).astype(float)


def reliability(sums: SumScore, loadings: Floats, confidence: float) -> pd.DataFrame:
    """Tabulate the three coefficients, given one factor's loadings on the polychoric matrix."""
    polychoric, rows = sums.responses.polychoric, sums.responses.rows
    with np.errstate(invalid="ignore", divide="ignore"):
        alpha, by_covariances = _alpha(sums.covariances)
        ordinal_alpha, by_correlations = _alpha(polychoric.matrix)
        omega, by_pairs = _omega(polychoric.matrix, loadings)
        influence = np.column_stack(
            [sums.influence(by_covariances), polychoric.influence([2 * by_correlations, by_pairs])]
        )
        errors, df = std_errors(rows, influence), degrees_of_freedom(rows, influence)
    index = pd.Index(["alpha", "ordinal_alpha", "omega"], name="coefficient")
    estimates = np.array([alpha, ordinal_alpha, omega])
    return coefficient_table(estimates, errors, df, index, confidence, "log")


def _alpha(matrix: Floats) -> tuple[float, Floats]:
    """Return Cronbach's alpha, and its derivative by each entry."""
    factor, total = len(matrix) / (len(matrix) - 1), matrix.sum()
    unique = np.trace(matrix) / total
    return factor * (1 - unique), factor * (unique - np.eye(len(matrix))) / total


def _omega(correlations: Floats, loadings: Floats) -> tuple[float, Floats]:
    """Return McDonald's omega, and its derivative by each pair's correlation.

    The loadings solve Σ_k (r_jk − λ_j λ_k) λ_k = 0 over k ≠ j, which is differentiated implicitly.
    """
    common, unique = loadings.sum() ** 2, np.sum(1 - loadings**2)
    by_loadings = 2 * (loadings.sum() * unique + common * loadings) / (common + unique) ** 2
    jacobian = 2 * np.outer(loadings, loadings) - correlations
    np.fill_diagonal(jacobian, loadings @ loadings - loadings**2)
    one_way = np.outer(np.linalg.lstsq(jacobian, by_loadings)[0], loadings)
    return common / (common + unique), one_way + one_way.T
