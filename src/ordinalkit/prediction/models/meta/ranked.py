"""Any classifier, fitted to ranks."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if

from ordinalkit.core.costs import cost_matrix
from ordinalkit.core.messages import listing
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Floats, Ints
from ordinalkit.metrics import Scorer
from ordinalkit.prediction.models.class_weights import class_weight_factors
from ordinalkit.prediction.models.meta.members import fit_member
from ordinalkit.prediction.models.meta.nominal import Nominal, member_has
from ordinalkit.prediction.models.rules import COSTS
from ordinalkit.prediction.models.training import TrainingData


class Translating(Nominal):
    """A wrapper around one classifier, whose class weights and costs may name the labels."""

    _translates_labels: ClassVar = True

    @property
    def classifier(self) -> Any:
        """The unfitted classifier inside: `estimator`, or its default.

        :meta private:
        """
        return self._member()

    def member_levels(self) -> dict[Any, Any]:
        """Return the level that each of the fitted classifier's own labels stands for.

        :meta private:
        """
        return dict(enumerate(self.order_[self._present].tolist()))

    def _fit(self, data: TrainingData) -> None:
        self.estimator_ = self._fit_ranks(self._translated(), data)

    def _fit_ranks(self, template: Any, data: TrainingData) -> Any:
        member = fit_member(template, data)
        classes = getattr(member, "classes_", range(data.n_classes))
        if list(classes) != list(range(data.n_classes)):
            raise ValueError(
                f"{type(self).__name__} fits its classifier to ranks, but this one predicts "
                f"{listing(classes)}. Give it one that is not frozen."
            )
        return member

    def _translated(self) -> Any:
        """Return a clone of the classifier with ranks wherever its parameters name labels."""
        member = clone(self._member())
        changes = {
            key: ranked
            for key, value in member.get_params().items()
            if (ranked := self._by_rank(key.rpartition("__")[2], value)) is not value
        }
        return member.set_params(**changes) if changes else member

    def _by_rank(self, name: str, value: Any) -> Any:
        present: Ints = self._present
        if name == "class_weight" and isinstance(value, Mapping):
            factors = class_weight_factors(value, Scale(self.order_, self._order_declared))
            return dict(enumerate(factors[present].tolist()))
        if name == "decision" and COSTS.allows(value):
            return cost_matrix(value, self.order_)[np.ix_(present, present)]
        if isinstance(value, Scorer) and value.costs is not None:
            return Scorer(value.name, self._by_rank("decision", value.costs))
        if name == "scoring" and isinstance(value, list | tuple):
            return [self._by_rank(name, each) for each in value]
        if name == "scoring" and isinstance(value, Mapping):
            return {key: self._by_rank(name, each) for key, each in value.items()}
        if name == "param_grid" and isinstance(value, list):
            return [self._by_rank(name, grid) for grid in value]
        if name == "param_grid" and isinstance(value, Mapping):
            return {
                key: [self._by_rank(key.rpartition("__")[2], each) for each in values]
                for key, values in value.items()
            }
        return value


class RankedClassifier(Translating):
    """Turn labels into ranks for a classifier, and its predictions back into labels.

    scikit-learn's voting, stacking and bagging classifiers recode labels alphabetically before
    their members see them, so an ordinal member would learn high < low < medium. Ranks pass through
    that recoding unchanged.

    Parameters
    ----------
    estimator : classifier or Pipeline
        It gets `X` and any fit parameters as they come. Class weights and costs inside it may
        name your labels.
    order : list, optional
        The labels from lowest to highest. It may be given to the members instead.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    estimator_ : the classifier, fitted to 0, 1, … for the levels that have rows

    Examples
    --------
    >>> from sklearn.ensemble import VotingClassifier
    >>> from ordinalkit import POM, SVORIM
    >>> vote = VotingClassifier([("pom", POM(alpha=0.1)), ("svm", SVORIM())])
    >>> model = RankedClassifier(vote, order=["low", "medium", "high"])
    >>> model.fit([[0], [1], [2]], ["low", "medium", "high"]).predict([[1], [2]]).tolist()
    ['medium', 'high']
    """

    def __init__(self, estimator: Any, *, order: Any = None, class_weight: Any = None) -> None:
        self.estimator = estimator
        self.order = order
        self.class_weight = class_weight

    @available_if(member_has("decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """Return the classifier's scores, which follow ``classes_``."""
        X = self._features(X)
        scores, columns = self.estimator_.decision_function(X), self._class_columns()
        if scores.ndim == 1:
            return scores if columns[1] else -scores
        return scores[:, columns]

    def _defaults(self) -> dict[str, Any]:
        return {}

    def _member(self, name: str = "estimator") -> Any:
        return self.estimator

    def _templates(self) -> list[Any]:
        return [self._member()]
