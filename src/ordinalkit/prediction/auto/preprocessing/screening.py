"""Feature screening: a few dense features in place of a very wide, perhaps sparse, matrix."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtri
from sklearn.base import BaseEstimator

from ordinalkit.core.kernels import dense
from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.data.rows import Rows
from ordinalkit.features.base import MIN_SUPPORT
from ordinalkit.solvers.ridge import cross_fitted_ridge

_WIDEST_DENSE, _WIDEST_SPARSE = 1_000, 200
_MOST_PREDICTIVE, _MOST_FILLED = 100, 50
_FILLED_SHARE = 0.05
_FAMILY_P_VALUE = 0.01
_N_PARTS = 10
_LARGE_UNIT = 4  # times the usual size of a sparse column's values


def is_wide(X: Matrix) -> bool:
    """Tell whether a matrix has more features than the members should see."""
    return bool(X.shape[1] > (_WIDEST_SPARSE if sparse.issparse(X) else _WIDEST_DENSE))


class FeatureScreening(BaseEstimator):
    """Ridge predictions from all the columns, and the columns that univariate screening keeps.

    Those are the ones whose covariance with the rank passes a Bonferroni-corrected test, so that
    selection bias hardly lowers the out-of-fold errors, and a sparse matrix's densest ones.
    """

    def fit_features(self, rows: Rows) -> Floats:
        """Fit, and return the training rows' features, whose ridge predictions are cross-fitted."""
        self._learn_units(rows.X)
        X, weights = self._in_units(rows.X), rows.row_weights
        level = rows.ranks - np.average(rows.ranks, weights=weights)
        extremity = np.abs(level) - np.average(np.abs(level), weights=weights)
        parts = np.random.default_rng(0).permutation(rows.units.max() + 1)[rows.units] % _N_PARTS
        fit = cross_fitted_ridge([X], np.column_stack((level, extremity)), weights, parts)
        self.coef_, self.intercept_ = fit.coef, fit.intercept
        self.kept_ = np.union1d(_predictive(X, level * weights), _densest(X))
        return np.hstack((fit.held_out, dense(rows.X[:, self.kept_])))

    def transform(self, X: Matrix) -> Floats:
        scores = self._in_units(X) @ self.coef_.astype(np.float64) + self.intercept_
        return np.hstack((scores, dense(X[:, self.kept_])))

    def _learn_units(self, X: Any) -> None:
        """Give the rows a length of about 1. A column that few rows fill counts for nothing."""
        if sparse.issparse(X):
            X, self.centres_ = _without_blanks(X), np.zeros(X.shape[1])
            counts = np.bincount(X.indices, X.data != 0, X.shape[1])
            squares = np.bincount(X.indices, X.data**2, X.shape[1])
            sizes = np.sqrt(squares / np.maximum(counts, 1))
            usual = np.median(sizes[counts > 0]) if counts.any() else 1.0
            factors = (counts >= MIN_SUPPORT) / np.maximum(sizes, _LARGE_UNIT * usual)
            variances = squares / X.shape[0]
        else:
            known = np.maximum(np.sum(~np.isnan(X), axis=0), 1)
            self.centres_ = np.nansum(X, axis=0) / known
            variances = np.nansum((X - self.centres_) ** 2, axis=0) / known
            factors = np.divide(1, np.sqrt(variances), out=0 * variances, where=variances > 0)
        self.factors_ = factors / np.sqrt(max(variances @ factors**2, 1e-12))

    def _in_units(self, X: Any) -> Any:
        if sparse.issparse(X) and not self.centres_.any():
            return (_without_blanks(X) @ sparse.diags_array(self.factors_)).astype(np.float32)
        return np.nan_to_num((dense(X) - self.centres_) * self.factors_).astype(np.float32)


def _without_blanks(X: Any) -> Any:
    return sparse.csr_array((np.nan_to_num(X.data), X.indices, X.indptr), shape=X.shape)


def _predictive(X: Any, target: Floats) -> Ints:
    """Return the columns whose covariance with a centred target is beyond chance."""
    spread = np.sqrt((X * X).T @ (target**2).astype(np.float32))
    evidence = np.abs(X.T @ target.astype(np.float32)) / np.maximum(spread, 1e-30)
    best = np.argsort(-evidence, kind="stable")[:_MOST_PREDICTIVE]
    return best[evidence[best] > -ndtri(_FAMILY_P_VALUE / 2 / X.shape[1])]


def _densest(X: Any) -> Ints:
    if not sparse.issparse(X):
        return np.empty(0, dtype=np.intp)
    shares = np.bincount(X.indices, minlength=X.shape[1]) / X.shape[0]
    best = np.argsort(-shares, kind="stable")[:_MOST_FILLED]
    return best[shares[best] >= _FILLED_SHARE]
