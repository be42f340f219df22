"""One binary model for each class, against all the others."""

from typing import Any, ClassVar

import numpy as np
from sklearn.svm import SVC

from ordinalkit.core.nesting import final_model
from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.prediction.models.base import ProbabilisticClassifier
from ordinalkit.prediction.models.meta.base import Wrapper
from ordinalkit.prediction.models.meta.shared_svms import shared_svms
from ordinalkit.prediction.models.meta.weighted_fits import (
    balanced_costs,
    check_takes_costs,
    fit_base,
)
from ordinalkit.prediction.models.rules import one_of
from ordinalkit.prediction.models.training import TrainingData


class CostSensitiveOneVsAll(Wrapper):
    """One against all, where a distant class is the costlier mistake.

    The model of class q weighs each row of another class y by 1 + abs(y − q), scaled to mean 1.
    The class whose model scores highest wins. Over scikit-learn's SVC, this is ORCA's CSSVC, or
    SVC1VA if not `weighted`.

    Parameters
    ----------
    estimator : binary classifier or Pipeline, default ``SVC()``
        Its score is ``decision_function`` or, failing that, ``predict_proba``.
    weighted : bool
        Whether to weigh rows by their distance. If not, the order plays no part.
    order : list, optional
        The labels from lowest to highest.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    estimators_ : list
        The fitted model of each level that has rows, in rank order.

    References
    ----------
    Gutiérrez, Pérez-Ortiz, Sánchez-Monedero, Fernández-Navarro and Hervás-Martínez (2016).
    Ordinal regression methods: survey and experimental study.
    """

    path_parameters = ("estimator__C",)
    _rules: ClassVar = {"weighted": one_of(True, False)}

    def __init__(
        self,
        estimator: Any = None,
        *,
        weighted: bool = True,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.estimator = estimator
        self.weighted = weighted
        self.order = order
        self.class_weight = class_weight

    def _defaults(self) -> dict[str, Any]:
        return {"estimator": SVC()}

    def check_parameters(self) -> None:
        super().check_parameters()
        self._require(self._member(), "a classifier", "decision_function", "predict_proba")
        check_takes_costs(self, self._member())

    def _fit(self, data: TrainingData) -> None:
        self.estimators_ = [self._fit_class(data, rank) for rank in range(data.n_classes)]

    def _fit_class(self, data: TrainingData, rank: int) -> Any:
        own = (data.ranks == rank).astype(np.intp)
        distances = 1 + np.abs(data.ranks - rank)
        costs = balanced_costs(distances, own, data.weights) if self.weighted else np.ones(len(own))
        if svms := shared_svms(self._member(), data):
            return svms.fit((rank, self.weighted), self._member(), own, costs)
        return fit_base(self._member(), data, own, costs)

    def _predict_ranks(self, X: Matrix) -> Ints:
        return np.argmax([_score(member, X) for member in self.estimators_], axis=0)


def _score(member: Any, X: Matrix) -> Floats:
    ours = isinstance(final_model(member), ProbabilisticClassifier)
    if hasattr(member, "decision_function") and not ours:
        return member.decision_function(X)
    return member.predict_proba(X)[:, 1]
