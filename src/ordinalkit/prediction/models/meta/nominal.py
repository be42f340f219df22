"""Models to compare against: any plain classifier, and the median class."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.svm import SVC
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.prediction.models.base import ProbabilisticClassifier
from ordinalkit.prediction.models.meta.base import Wrapper
from ordinalkit.prediction.models.meta.weighted_fits import fit_base
from ordinalkit.prediction.models.rules import DECISION
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.solvers.kappa_cuts import constant_cuts


def member_has(method: str) -> Callable[["Nominal"], bool]:
    """Return a test of whether a wrapper's one classifier has a method."""
    return lambda model: hasattr(getattr(model, "estimator_", model._member()), method)


_has_probabilities = member_has("predict_proba")


class Nominal(Wrapper):
    """Give any classifier the scale, the weights and the labels of an ordinal model.

    The classifier is fitted to the ranks. Over scikit-learn's SVC, this is ORCA's SVC1V1.

    Parameters
    ----------
    estimator : classifier or Pipeline, default ``SVC()``
    order : list, optional
        The labels from lowest to highest.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    estimator_ : the fitted classifier
    """

    def __init__(
        self, estimator: Any = None, *, order: Any = None, class_weight: Any = None
    ) -> None:
        self.estimator = estimator
        self.order = order
        self.class_weight = class_weight

    predict_proba = available_if(_has_probabilities)(ProbabilisticClassifier.predict_proba)
    predict_cumulative = available_if(_has_probabilities)(
        ProbabilisticClassifier.predict_cumulative
    )

    def _defaults(self) -> dict[str, Any]:
        return {"estimator": SVC()}

    def check_parameters(self) -> None:
        super().check_parameters()
        if not is_classifier(self._member()):
            raise ValueError(
                f"{type(self._member()).__name__} is not a classifier. Wrap a regressor in "
                "RoundedRegressor."
            )

    def _fit(self, data: TrainingData) -> None:
        self.estimator_ = fit_base(self._member(), data, data.ranks)

    def _predict_ranks(self, X: Matrix) -> Ints:
        return np.ravel(self.estimator_.predict(X)).astype(np.intp)

    def _probabilities(self, X: Matrix) -> Floats:
        return np.asarray(self.estimator_.predict_proba(X), dtype=float)


class MedianBaseline(ProbabilisticClassifier):
    """Always predict the weighted median class: the least MAE that ignores the features.

    Its probabilities are the class frequencies.

    Parameters
    ----------
    decision : {"auto", "median", "mode", "kappa", "qwk"} or matrix of costs
        "auto" follows the metric of a search, and is otherwise the median.
        Predict the most frequent class instead, or the one of least mean cost.
    order : list, optional
        The labels from lowest to highest.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    frequencies_ : array
        The share of the weight at each level that has rows, in rank order.
    """

    _rules: ClassVar = {"decision": DECISION}
    _keeps_sparse: ClassVar = True
    usual_decision: ClassVar = "median"

    def __init__(
        self, *, decision: Any = "auto", order: Any = None, class_weight: Any = None
    ) -> None:
        self.decision = decision
        self.order = order
        self.class_weight = class_weight

    def _fit(self, data: TrainingData) -> None:
        self.frequencies_ = np.bincount(data.ranks, data.weights) / data.weights.sum()

    def _fit_with_decision(self, data: TrainingData) -> None:
        """For a kappa, predict the median: folds' frequencies differ only by chance."""
        self._fit(data)
        if self._tunes_cuts:
            self._set_decision_cuts(constant_cuts(self.frequencies_))

    def _probabilities(self, X: Matrix) -> Floats:
        return np.tile(self.frequencies_, (X.shape[0], 1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
