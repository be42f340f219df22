"""What every model shares: validation, the scale, and the way from ranks back to labels.

A model implements ``_fit``, and one of ``_project``, ``_probabilities`` and ``_predict_ranks``.
These see validated features, and ranks among the levels that have rows.
"""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, _safe_indexing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ordinalkit.core.agreement import Agreement
from ordinalkit.core.costs import cost_matrix
from ordinalkit.core.messages import listing
from ordinalkit.core.nesting import given_order
from ordinalkit.core.scale import Scale, as_labels, categorical_order, sorting
from ordinalkit.core.types import Array, Floats, Ints, Matrix
from ordinalkit.core.weights import check_weights
from ordinalkit.models.features import numeric_features
from ordinalkit.models.rules import NON_NEGATIVE, Rule, check_rules
from ordinalkit.models.training import TrainingData
from ordinalkit.models.units import check_units


class OrdinalClassifier(ClassifierMixin, BaseEstimator):
    """The base of every model."""

    order: Any
    class_weight: Any

    #: The values that each parameter may take.
    _rules: ClassVar[Mapping[str, Rule]] = {}
    #: Parameters along which a search lets fits share ``TrainingData.path``, slowest first.
    _path_parameters: ClassVar[tuple[str, ...]] = ()
    #: Whether ``fit`` is just ``_training_data`` and ``_fit``, which a search then calls apart.
    _shares_validation: ClassVar[bool] = True
    #: Whether ``_fit`` and the predictions take CSR matrices. If not, they get a dense copy.
    _keeps_sparse: ClassVar[bool] = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_rows, n_features)
        y : array of shape (n_rows,)
            Whole numbers, an ordered Categorical, or any labels that `order` lists.
        sample_weight : array of shape (n_rows,), optional
            Multiplies each row's loss. Rows of weight 0 are dropped.
        """
        self._check_parameters()
        self._fit(self._training_data(X, y, sample_weight))
        return self

    def predict(self, X: Any) -> Array:
        """Return the predicted label of each row."""
        ranks = self._predict_ranks(self._features(X))
        return self.order_[self._present[ranks]]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. For an error that respects the order, see `ordinalkit.metrics`."""
        return Agreement.of(y, self.predict(X), given_order(self), sample_weight).accuracy()

    def _fit(self, data: TrainingData) -> None:
        raise NotImplementedError

    def _predict_ranks(self, X: Matrix) -> Ints:
        raise NotImplementedError

    def _for_search(self, data: TrainingData) -> TrainingData:
        """Return the rows for fits that a search will only score."""
        return replace(data, for_search=True)

    def _validation_ranks(self, X: Matrix, data: TrainingData) -> Ints:
        """Predict a search's held-out rows, which are the same for every fit on `data`."""
        return self._predict_ranks(X)

    def _check_parameters(self) -> None:
        check_rules(self, self._rules)

    def _training_data(self, X: Any, y: Any, sample_weight: Any) -> TrainingData:
        """Validate the input, and set ``order_``, ``classes_`` and the features' names."""
        order = given_order(self, fitted=False)
        order = categorical_order(y) if order is None else order
        labels = as_labels(y)
        X = self._features_for(X, len(labels))
        weights = check_weights(sample_weight, len(labels))
        scale = Scale.of(labels, order=order)
        ranks = scale.ranks(labels)
        weights *= _class_weights(self.class_weight, scale, ranks, weights)[ranks]

        rows = np.flatnonzero(weights)
        present, ranks = np.unique(ranks[rows], return_inverse=True)
        self._set_scale(scale, present)
        X = X if len(rows) == len(labels) else _safe_indexing(X, rows)
        self._check_units(X)
        return TrainingData(X, ranks, weights[rows], rows, len(present))

    def _set_scale(self, scale: Scale, present: Ints) -> None:
        """Keep the scale, of which the model knows the levels at the ranks `present`."""
        seen = scale.levels[present]
        if len(present) < 2:
            raise ValueError(
                f"y has only one class with rows of positive weight ({listing(seen)}). "
                "A model needs rows from two classes or more."
            )
        self._order_declared = scale.declared
        self.order_ = scale.levels if scale.declared else seen
        self._present = present if scale.declared else np.arange(len(present))
        self.classes_ = seen[sorting(seen)]

    def _features_for(self, X: Any, n_labels: int) -> Matrix:
        """Validate the features of a fit."""
        X = self._features(X, reset=True)
        if X.shape[0] != n_labels:
            raise ValueError(
                f"Found inconsistent numbers of samples: X has {X.shape[0]} rows and y has "
                f"{n_labels}."
            )
        return X

    def _check_units(self, X: Matrix) -> None:
        check_units(self, X, getattr(self, "feature_names_in_", None))

    def _features(self, X: Any, *, reset: bool = False) -> Matrix:
        """Validate features, against those of the fit unless `reset`."""
        if not reset:
            check_is_fitted(self)
        X = numeric_features(self, X, reset=reset)
        if not sparse.issparse(X):
            return X
        return sparse.csr_array(X) if self._keeps_sparse else X.toarray()

    def _warn_stopped_short(self, remedy: str = "Raise max_iter, or scale the features.") -> None:
        warnings.warn(
            f"{type(self).__name__} stopped before it reached its tolerance. {remedy}",
            ConvergenceWarning,
            stacklevel=4,
        )

    def _class_columns(self) -> Ints:
        """Return the rank, among the levels with rows, of each of ``classes_``."""
        return sorting(self.order_[self._present])

    def _cuts_below(self) -> Ints:
        """Count the levels with rows at or below each of the scale's Q − 1 cuts."""
        return np.searchsorted(self._present, np.arange(len(self.order_) - 1), side="right")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _offers_scores(model: Any) -> bool:
    """Hide a margin model's scores until it is fitted.

    scikit-learn's stacking picks a method from the unfitted model. Programs written before these
    scores existed must go on stacking its predictions.
    """
    if not isinstance(model, ProbabilisticClassifier):
        check_is_fitted(model)
    return True


class ThresholdClassifier(OrdinalClassifier):
    """A model with a projection f(x), which predicts the rank #{k : f(x) > θ_k}."""

    def project(self, X: Any) -> Floats:
        """Return each row's latent value, which ``thresholds_`` cut into levels."""
        return self._project(self._features(X))

    @available_if(_offers_scores)
    def decision_function(self, X: Any) -> Floats:
        """Return a score for each of ``classes_``; with two classes, that of the second alone.

        It is how far the projection lies inside the class's thresholds, so it is positive for the
        predicted class only. A model with probabilities gives those instead, or for two classes
        their difference, so that scikit-learn's scorers and calibrators see the same either way.
        """
        if isinstance(self, ProbabilisticClassifier):
            scores = self.predict_proba(X)
            return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores
        projection = self.project(X)
        edges = np.concatenate(([-np.inf], self._cuts, [np.inf])) - projection[:, None]
        scores = np.minimum(-edges[:, :-1], edges[:, 1:])
        predicted = np.arange(len(scores)), self._threshold_ranks(projection)
        scores[predicted] = np.maximum(scores[predicted], np.finfo(float).tiny)  # on a threshold
        scores = scores[:, self._class_columns()]
        return (scores[:, 1] - scores[:, 0]) / 2 if scores.shape[1] == 2 else scores

    def _project(self, X: Matrix) -> Floats:
        raise NotImplementedError

    def _predict_ranks(self, X: Matrix) -> Ints:
        return self._threshold_ranks(self._project(X))

    def _threshold_ranks(self, projection: Floats) -> Ints:
        return np.searchsorted(self._cuts, projection, side="left")

    def _set_thresholds(self, cuts: Floats) -> None:
        """Keep the cuts between levels with rows as ``_cuts``, and spread them over the scale."""
        self._cuts = cuts
        self.thresholds_ = np.concatenate(([-np.inf], cuts, [np.inf]))[self._cuts_below()]


class ProbabilisticClassifier(OrdinalClassifier):
    """A model with class probabilities and a `decision` rule.

    List it before `ThresholdClassifier` in a model that is both, which adds the rule "threshold".
    """

    decision: Any

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability. The columns follow ``classes_``, which is sorted."""
        probabilities = self._probabilities(self._features(X))
        return probabilities[:, self._class_columns()]

    def predict_cumulative(self, X: Any) -> Floats:
        """Return P(y ≤ level) for each level of ``order_`` but the last."""
        cumulative = np.cumsum(self._probabilities(self._features(X)), axis=1)
        cumulative[:, -1] = 1
        return np.pad(np.minimum(cumulative, 1), ((0, 0), (1, 0)))[:, self._cuts_below()]

    def _probabilities(self, X: Matrix) -> Floats:
        """Return a column for each level that has rows, in rank order."""
        raise NotImplementedError

    def _predict_ranks(self, X: Matrix) -> Ints:
        if self._decides_by("threshold"):
            return super()._predict_ranks(X)
        return self._decide(self._probabilities(X))

    def _decides_by(self, rule: str) -> bool:
        """Compare `decision` with a rule's name, which ``==`` can't do for a matrix of costs."""
        return isinstance(self.decision, str) and self.decision == rule

    def _decide(self, probabilities: Floats) -> Ints:
        """Return the ranks that `decision` takes from the columns of `_probabilities`."""
        if not isinstance(self.decision, str):
            return np.argmin(probabilities @ self._costs(), axis=1)
        if self.decision == "median":
            return np.sum(np.cumsum(probabilities[:, :-1], axis=1) < 0.5, axis=1)
        return np.argmax(probabilities, axis=1)

    def _costs(self) -> Floats:
        return cost_matrix(self.decision, self.order_)[np.ix_(self._present, self._present)]

    def _set_scale(self, scale: Scale, present: Ints) -> None:
        super()._set_scale(scale, present)
        if not isinstance(self.decision, str):
            self._costs()  # costs for another scale are refused before the fit, not after it


def class_weight_factors(class_weight: Mapping[Any, float], scale: Scale) -> Floats:
    """Return the factor that a dict of class weights gives each level of the scale."""
    levels = scale.levels.tolist()
    unknown = [label for label in class_weight if label not in levels]
    # With no declared order, a fold may lack a class that the whole table has.
    if unknown and (scale.declared or any(level not in class_weight for level in levels)):
        raise ValueError(
            f"class_weight names {listing(unknown)}, but the labels are {listing(levels)}."
        )
    if not all(map(NON_NEGATIVE.allows, class_weight.values())):
        raise ValueError(f"Each class weight must be {NON_NEGATIVE.wording}.")
    return np.array([class_weight.get(level, 1.0) for level in levels], dtype=float)


def _class_weights(class_weight: Any, scale: Scale, ranks: Ints, weights: Floats) -> Floats:
    """Return a factor for each level of the scale."""
    if isinstance(class_weight, Mapping):
        return class_weight_factors(class_weight, scale)
    factors = np.ones(len(scale))
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(ranks, weights, len(scale))
        factors[totals > 0] = totals[totals > 0].mean() / totals[totals > 0]
    elif class_weight is not None:
        raise ValueError(
            "class_weight must be None, 'balanced' or a dict from labels to weights; "
            f"got {class_weight!r}."
        )
    return factors
