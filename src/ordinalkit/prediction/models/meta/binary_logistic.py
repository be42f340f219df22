"""The binary model behind the catalogue's ``liblinear``."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags

from ordinalkit.core.types import Array, Floats
from ordinalkit.prediction.models.rules import POSITIVE, check_rules


class BinaryLogistic(ClassifierMixin, BaseEstimator):
    """scikit-learn's logistic regression, under parameters that last.

    scikit-learn 1.10 replaces ``C`` by ``alpha``, and users' grids and INI files name C.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        fit_intercept: bool = False,
        l1_ratio: float = 0.0,
        dual: bool = False,
        solver: str = "newton-cholesky",
        max_iter: int = 1000,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.solver = solver
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Array, sample_weight: Floats | None = None) -> Self:
        check_rules(self, {"C": POSITIVE})
        settings = self.get_params()
        if "alpha" in LogisticRegression().get_params():
            settings["alpha"] = 1 / settings.pop("C")
        fitted = LogisticRegression(**settings).fit(X, y, sample_weight)
        self.classes_, (self.coef_,) = fitted.classes_, fitted.coef_
        self.intercept_ = float(np.sum(fitted.intercept_))
        return self

    def decision_function(self, X: Any) -> Floats:
        return X @ self.coef_ + self.intercept_

    def predict(self, X: Any) -> Array:
        return self.classes_[(self.decision_function(X) > 0).astype(np.intp)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.classifier_tags.multi_class = True, False
        return tags
