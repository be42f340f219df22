"""Linear models with a logistic loss at each threshold."""

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar

from sklearn.utils import Tags

from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Floats, Matrix
from ordinalkit.prediction.models.base import ProbabilisticClassifier, ThresholdClassifier
from ordinalkit.prediction.models.rules import (
    NON_NEGATIVE,
    POSITIVE,
    THRESHOLD_DECISION,
    Rule,
    one_of,
    whole,
)
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.solvers.graph.operations import adjacent_probabilities, link_probabilities
from ordinalkit.solvers.threshold_logistic import ThresholdLoss


class ThresholdLogistic(ProbabilisticClassifier, ThresholdClassifier):
    """All-threshold or immediate-threshold logistic regression.

    With f(x) = x·β, it minimises α/2 ‖β‖² + Σ_i Σ_k log(1 + exp(−s_ik (θ_k − f(x_i)))) over ordered
    thresholds, where s_ik is +1 if row i lies at or below threshold k, and −1 if not. These are
    mord's LogisticAT and LogisticIT, which predict as ``decision="threshold"`` does.

    The probabilities are those that each loss estimates: P(y ≤ k) = σ(θ_k − f) for all thresholds,
    and P(y = k) / P(y = k + 1) = exp(θ_k − f) for the immediate ones.

    Rennie and Srebro (2005), "Loss functions for preference levels: regression with discrete
    ordered labels".

    Parameters
    ----------
    loss : {"all", "immediate"}, default="all"
        Whether a row counts at every threshold, which bounds the absolute error, or at the two
        beside its level, which bounds the share of errors.
    alpha : float, default=1
    decision : {"auto", "mode", "median", "threshold", "kappa", "qwk"} or matrix of costs
        "auto" follows the metric of a search, and is otherwise the mode.
        The thresholds give the median under the loss "all", and the mode under "immediate".
    tol : float, default=1e-8
    max_iter : int, default=100
    order : list, optional
        The labels from lowest to highest.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    thresholds_ : ndarray of shape (n_levels - 1,)
    n_iter_ : int
    order_, classes_ : ndarray
        The levels in rank order, and the labels seen, sorted.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [1, 1, 2, 2, 3, 3]
    >>> ThresholdLogistic(alpha=0.1).fit(X, y).predict([[0], [2.5], [5]]).tolist()
    [1, 2, 3]
    """

    _keeps_sparse = True
    _rules: ClassVar[Mapping[str, Rule]] = {
        "loss": one_of("all", "immediate"),
        "alpha": NON_NEGATIVE,
        "decision": THRESHOLD_DECISION,
        "tol": POSITIVE,
        "max_iter": whole(1),
    }

    def __init__(
        self,
        *,
        loss: str = "all",
        alpha: float = 1.0,
        decision: Any = "auto",
        tol: float = 1e-8,
        max_iter: int = 100,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.loss = loss
        self.alpha = alpha
        self.decision = decision
        self.tol = tol
        self.max_iter = max_iter
        self.order = order
        self.class_weight = class_weight

    def _fit(self, data: TrainingData) -> None:
        immediate = self.loss == "immediate"
        loss = ThresholdLoss(data.X, data.ranks, data.weights, self.alpha, immediate=immediate)
        fit = loss.fit(self.tol, self.max_iter)
        self.coef_, self.n_iter_ = fit.coef, max(fit.n_iter, 1)
        self._set_thresholds(fit.cuts)
        if fit.status == "unbounded":
            warnings.warn(
                "ThresholdLogistic found separation: some coefficients have no finite best value. "
                "Add a penalty, such as " + argument("alpha", 1) + ".",
                stacklevel=3,
            )
        elif fit.status == "stopped":
            self._warn_stopped_short("Raise max_iter or alpha, or scale the features.")

    def _project(self, X: Matrix) -> Floats:
        return X @ self.coef_

    def _probabilities(self, X: Matrix) -> Floats:
        cuts = self._cuts - self._project(X)[:, None]
        if self.loss == "all":
            return link_probabilities("logit", cuts)
        return adjacent_probabilities(cuts)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
