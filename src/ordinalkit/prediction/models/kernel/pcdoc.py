"""The classifier that regresses the pairwise class distances projection."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags, get_tags

from ordinalkit.core.kernels import KERNELS, dense
from ordinalkit.core.types import Floats, Matrix
from ordinalkit.prediction.models.kernel.base import KERNEL_PARAMETERS, DistinctRows, FeatureMap
from ordinalkit.prediction.models.kernel.hinge import SOLVER_PARAMETERS, MarginModel
from ordinalkit.prediction.models.meta.members import fit_member
from ordinalkit.prediction.models.rules import NON_NEGATIVE, Rule, one_of
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.solvers.hinge.pairs import regression_pairs
from ordinalkit.solvers.nearest.class_distances import class_distances


class PCDOC(MarginModel):
    __doc__ = f"""Pairwise class distances for ordinal classification.

    It fits a regressor to the values z of :func:`pcd_projection`, and cuts the prediction at k/Q.
    The default regressor is ε-SVR, f(x) = Σ β_i K(x_i, x) + b, which minimises
    ½ βᵀKβ + C Σ max(0, |z_i − f(x_i)| − ε).

    Sánchez-Monedero, Gutiérrez, Tiňo and Hervás-Martínez (2013), "Exploitation of pairwise class
    distances for ordinal classification", Neural Computation 25.

    Parameters
    ----------
    C : float, default=1
    epsilon : float, default=0.01
        Errors up to this size cost nothing. A class's interval of z is 1/Q wide.
    {KERNEL_PARAMETERS}
    regressor : scikit-learn regressor, optional
        Used in place of ε-SVR, whose parameters then have no effect.
    {SOLVER_PARAMETERS}

    Attributes
    ----------
    thresholds_ : ndarray of shape (n_levels - 1,)
    dual_coef_, support_ : ndarray
        The β_i that are not 0, and their rows' numbers in the training data.
    intercept_ : float
    regressor_ : estimator
        The fitted `regressor`, in place of the three above.
    n_iter_ : int
    order_, classes_ : ndarray
        The levels in rank order, and the labels seen, sorted.
    """

    search_start: ClassVar = {
        "epsilon": 0.1
    }  # a wide tube leaves few support vectors, and is quick
    path_parameters = ("epsilon", "C")
    _rules: ClassVar[Mapping[str, Rule]] = {
        **MarginModel._rules,
        "kernel": one_of(*(name for name in KERNELS if name != "precomputed")),
        "epsilon": NON_NEGATIVE,
        "regressor": Rule(lambda v: v is None or hasattr(v, "predict"), "a regressor, or None"),
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.01,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        n_components: int | None = None,
        regressor: Any = None,
        tol: float = 1e-3,
        max_iter: int = 50_000_000,
        cache_size: float = 200,
        decision: str = "auto",
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_components = n_components
        self.regressor = regressor
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.decision = decision
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def _fit(self, data: TrainingData) -> None:
        if self.regressor is None:
            super()._fit(data)
        else:
            X = self._for_regressor(data.X)
            self.regressor_ = fit_member(self.regressor, replace(data, X=X), _targets(data))
            self.n_iter_ = 1
        self._set_thresholds(np.arange(1, data.n_classes) / data.n_classes)

    def _solve(self, data: TrainingData, points: DistinctRows, features: FeatureMap | None) -> None:
        (threshold,) = self._solve_pairs(
            data,
            points,
            features,
            ("epsilon", self.epsilon),
            lambda: regression_pairs(points.group, _targets(data), data.weights, self.epsilon),
        )
        self.intercept_ = -float(threshold)

    def _project(self, X: Matrix) -> Floats:
        if self.regressor is None:
            return super()._project(X) + self.intercept_
        return np.ravel(self.regressor_.predict(self._for_regressor(X))).astype(np.float64)

    def _shared_expansion(self, X: Matrix, data: TrainingData) -> Floats | None:
        shared = super()._shared_expansion(X, data) if self.regressor is None else None
        return None if shared is None else shared + self.intercept_

    def _for_regressor(self, X: Matrix) -> Matrix:
        return X if get_tags(self.regressor).input_tags.sparse else dense(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self.regressor is not None
        return tags


def _targets(data: TrainingData) -> Floats:
    return data.fold.get("z", lambda: class_distances(data.X, data.ranks, data.n_classes)[0])
