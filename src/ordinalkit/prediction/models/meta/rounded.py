"""Regression on the ranks, rounded to the nearest class."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.svm import SVR

from ordinalkit.core.types import Floats, Matrix
from ordinalkit.prediction.models.base import ThresholdClassifier
from ordinalkit.prediction.models.meta.base import Wrapper
from ordinalkit.prediction.models.meta.weighted_fits import fit_base
from ordinalkit.prediction.models.rules import MARGIN_DECISION
from ordinalkit.prediction.models.training import TrainingData


class RoundedRegressor(Wrapper, ThresholdClassifier):
    """Fit any regressor to evenly spaced ranks, and predict the nearest class.

    The regressor learns (y − 1)/(Q − 1), which runs from 0 to 1. Its prediction is the projection,
    and the thresholds lie halfway between the classes. Over scikit-learn's SVR, this is ORCA's SVR.

    Parameters
    ----------
    estimator : regressor or Pipeline, default ``SVR()``
    decision : {"auto", "threshold", "kappa", "qwk"}
        Cut the projection at the thresholds, or at ``decision_cuts_``, which are tuned for that
        kappa on held-out rows. "auto" follows the metric of a search, and is otherwise "threshold".
    order : list, optional
        The labels from lowest to highest.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    estimator_ : the fitted regressor
    thresholds_ : array of shape (Q - 1,)

    References
    ----------
    Gutiérrez, Pérez-Ortiz, Sánchez-Monedero, Fernández-Navarro and Hervás-Martínez (2016).
    Ordinal regression methods: survey and experimental study.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> model = RoundedRegressor(Ridge(alpha=0.1)).fit([[0], [1], [2]], [1, 2, 3])
    >>> model.predict([[-5], [1.2]]), model.thresholds_
    (array([1, 2]), array([0.25, 0.75]))
    """

    _rules: ClassVar = {"decision": MARGIN_DECISION}

    def __init__(
        self,
        estimator: Any = None,
        *,
        decision: str = "auto",
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.estimator = estimator
        self.decision = decision
        self.order = order
        self.class_weight = class_weight

    def _defaults(self) -> dict[str, Any]:
        return {"estimator": SVR()}

    def check_parameters(self) -> None:
        super().check_parameters()
        if is_classifier(self._member()):
            raise ValueError("RoundedRegressor needs a regressor, such as SVR(), not a classifier.")
        self._require(self._member(), "a regressor", "predict")

    def _fit(self, data: TrainingData) -> None:
        steps = data.n_classes - 1
        self.estimator_ = fit_base(self._member(), data, data.ranks / steps)
        self._set_thresholds((np.arange(steps) + 0.5) / steps)

    def _project(self, X: Matrix) -> Floats:
        return np.ravel(self.estimator_.predict(X)).astype(float)
