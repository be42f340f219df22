"""Fit one model many times on the same rows, as a search does, and do the shared work once."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from ordinalkit.core.nesting import is_estimator
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.rows import Rows
from ordinalkit.prediction.models.base import (
    OrdinalClassifier,
    ProbabilisticClassifier,
    ThresholdClassifier,
)
from ordinalkit.prediction.models.routing import declines_weights
from ordinalkit.prediction.models.training import Memo, TrainingData

_MEMBER_PARAMETERS = {"estimator__C", "estimator__gamma"}


class RepeatedFits:
    """A model's validated training rows and test rows, for fits that will only be scored.

    Fits that are given the same `path` warm-start each other: see ``TrainingData.path``.
    """

    def __init__(self, model: OrdinalClassifier, train: Rows, X_test: Any) -> None:
        self._template = template = clone(model)
        weights = None if declines_weights(template) else train.weights
        data = template._training_data(train.X, train.labels, weights, train.groups, train.time)
        self._data = template._for_search(data)
        self._X_test = template._features(X_test)
        #: The labels that the models' ranks stand for.
        self.levels: Array = template.order_[template._present]

    def fit(self, settings: Mapping[str, Any], path: Memo) -> Any:
        """Return a copy of the model with these settings, fitted."""
        model = copy(self._template)
        if settings.keys() <= vars(model).keys():
            for name, value in settings.items():  # much quicker than set_params
                setattr(model, name, value)
        else:  # a member's parameters, which the template's own member must not get
            model.set_params(**clone(model.get_params(deep=False), safe=False) | dict(settings))
        model.check_parameters()
        model._fit(self._along(path))
        if model._tunes_cuts:
            self._match_shares(model, path)
        return model

    def ranks(self, model: Any, path: Memo) -> Ints:
        """Return a fitted model's prediction for each test row, as a place among `levels`."""
        if _has_only_thresholds(model):
            return model._threshold_ranks(self.projection(model, path))
        return model._predict_ranks(self._X_test)

    def projection(self, model: ThresholdClassifier, path: Memo) -> Floats:
        """Return a fitted model's projection of each test row."""
        return model._validation_projection(self._X_test, self._along(path))

    def _along(self, path: Memo) -> TrainingData:
        return path.get("data", lambda: replace(self._data, path=Memo()))

    def _match_shares(self, model: Any, path: Memo) -> None:
        """Cut the test rows' scores in the training rows' shares, without seeing their labels.

        That ranks settings much as cuts tuned for a kappa would, and needs no further fits.
        """
        if _has_only_thresholds(model):
            scores = self.projection(model, path)
        else:
            scores = model._decision_scores(self._X_test)
        totals = np.cumsum(np.bincount(self._data.ranks, self._data.weights))
        model._set_decision_cuts(np.quantile(scores, totals[:-1] / totals[-1]))


def _has_only_thresholds(model: Any) -> bool:
    return isinstance(model, ThresholdClassifier) and not isinstance(model, ProbabilisticClassifier)


def can_repeat(model: Any, settings: Mapping[str, Any]) -> bool:
    """Say whether some settings leave a model's validated rows, ranks and weights as they are."""
    if not (isinstance(model, OrdinalClassifier) and model._shares_validation):
        return False
    harmless = (vars(model).keys() - {"order", "class_weight"}) | _MEMBER_PARAMETERS
    return all(name in harmless and not is_estimator(value) for name, value in settings.items())
