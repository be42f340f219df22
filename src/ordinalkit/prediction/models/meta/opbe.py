"""The ordinal projection-based ensemble."""

from typing import Any, ClassVar

import numpy as np
from scipy.special import log_expit, softmax

from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.prediction.models.base import ProbabilisticClassifier
from ordinalkit.prediction.models.kernel.svm import SVORIM
from ordinalkit.prediction.models.meta.base import Wrapper, projection_and_cuts
from ordinalkit.prediction.models.meta.members import fit_member
from ordinalkit.prediction.models.rules import DECISION
from ordinalkit.prediction.models.training import TrainingData

#: Between thresholds this far apart, the middle group's probability reaches 0.76.
_LEAST_GAP = 4.0


class OPBE(Wrapper, ProbabilisticClassifier):
    """For each class, a threshold model of three groups: below it, itself and above it.

    A model gives its groups the probabilities P(group ≤ k) = σ(θ_k − f(x)), after f and θ are
    stretched until its two thresholds lie at least 4 apart. A class in a group of g classes gets
    1/g of the group's. A class's probability is in proportion to the product of these over the
    models, divided by its sum of 1/g.

    Parameters
    ----------
    estimator : threshold model or Pipeline, default ``SVORIM()``
    decision : {"auto", "mode", "median", "kappa", "qwk"} or matrix of costs
        "auto" follows the metric of a search, and is otherwise the mode.
        Predict the most probable class, the median one (best for MAE), or the one of least
        expected cost, with the true level down and the predicted level across.
    order : list, optional
        The labels from lowest to highest.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    estimators_ : list
        The fitted model of each level that has rows, in rank order.

    References
    ----------
    Pérez-Ortiz, Gutiérrez and Hervás-Martínez (2014). Projection-based ensemble learning for
    ordinal regression.
    """

    _rules: ClassVar = {"decision": DECISION}

    def __init__(
        self,
        estimator: Any = None,
        *,
        decision: Any = "auto",
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.estimator = estimator
        self.decision = decision
        self.order = order
        self.class_weight = class_weight

    def _defaults(self) -> dict[str, Any]:
        return {"estimator": SVORIM()}

    def check_parameters(self) -> None:
        super().check_parameters()
        self._require_thresholds(self._member())

    def _fit(self, data: TrainingData) -> None:
        self.estimators_ = [
            fit_member(self._member(), data, groups[data.ranks])
            for groups in _groupings(data.n_classes)
        ]

    def _probabilities(self, X: Matrix) -> Floats:
        n_classes = len(self.estimators_)
        logs, shares = np.zeros((X.shape[0], n_classes)), np.zeros(n_classes)
        for member, groups in zip(self.estimators_, _groupings(n_classes), strict=True):
            share = 1 / np.bincount(groups)[groups]
            logs += _log_probabilities(*projection_and_cuts(member, X))[:, groups] + np.log(share)
            shares += share
        return softmax(logs - np.log(shares), axis=1)


def _groupings(n_classes: int) -> list[Ints]:
    """For each class's model, return the group of every class, counting groups from 0."""
    ranks = np.arange(n_classes)
    return [np.sign(ranks - own) + (own > 0) for own in range(n_classes)]


def _log_probabilities(projection: Floats, cuts: Floats) -> Floats:
    """Return a column for each of a model's two or three groups."""
    offset = projection - cuts.mean()
    if len(cuts) == 1:
        return log_expit(np.column_stack([-offset, offset]))
    gap = max(cuts[1] - cuts[0], 1e-9)  # thresholds that coincide can't be stretched apart
    width = max(gap, _LEAST_GAP)
    past_lower, past_upper = offset * width / gap + width / 2, offset * width / gap - width / 2
    middle = log_expit(past_lower) + log_expit(-past_upper) + np.log1p(-np.exp(-width))
    return np.column_stack([log_expit(-past_lower), middle, log_expit(past_upper)])
