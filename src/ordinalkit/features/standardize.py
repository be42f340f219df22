"""ORCA's preparation of numeric features."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ordinalkit.core.types import Floats
from ordinalkit.core.weights import check_weights


class Standardize(TransformerMixin, BaseEstimator):
    """Drop the constant columns, centre the rest and divide by their deviation, with n − 1.

    Parameters
    ----------
    standardize : bool
        If false, the columns stay as they are.
    per_feature : bool
        Also divide by √d, which turns the linear kernel x·x′ into ORCA's x·x′/d.
    """

    def __init__(self, *, standardize: bool = True, per_feature: bool = False) -> None:
        self.standardize = standardize
        self.per_feature = per_feature

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        X = validate_data(self, X, dtype=np.float64)
        self.columns_ = np.arange(X.shape[1])
        self.mean_, self.scale_ = np.zeros(X.shape[1]), np.ones(X.shape[1])
        if self.standardize:
            weights = check_weights(sample_weight, len(X))
            self.columns_ = np.flatnonzero(np.ptp(X[weights > 0], axis=0) > 0)
            if not self.columns_.size:
                raise ValueError("Every feature is constant in the training rows.")
            X = X[:, self.columns_]
            self.mean_ = np.average(X, axis=0, weights=weights)
            # Weights count as repeated rows, unless they are too small to be counts.
            n = max(weights.sum(), np.count_nonzero(weights))
            variance = np.average((X - self.mean_) ** 2, axis=0, weights=weights)
            self.scale_ = np.sqrt(variance * n / (n - 1))
        if self.per_feature:
            self.scale_ = self.scale_ * np.sqrt(len(self.columns_))
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return (X[:, self.columns_] - self.mean_) / self.scale_
