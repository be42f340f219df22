"""The methods and attributes that a search delegates to its refitted best estimator."""

from collections.abc import Callable
from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ordinalkit.core.confusion import ConfusionMatrix
from ordinalkit.core.nesting import final_model, given_order, model_and_features
from ordinalkit.core.types import Array, Floats
from ordinalkit.prediction.models.routing import router


def _model_has(method: str) -> Callable[[Any], bool]:
    def check(search: Any) -> bool:
        return hasattr(final_model(getattr(search, "best_estimator_", search.estimator)), method)

    return check


class Refitted(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Forwards predictions to ``best_estimator_``, through a Pipeline if it is one."""

    estimator: Any

    def predict(self, X: Any) -> Array:
        """Return the winner's predicted labels."""
        return self._winner().predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the winner's accuracy, as every model does. ``scorer_`` gives the tuned metric."""
        return ConfusionMatrix.of(y, self.predict(X), given_order(self), sample_weight).accuracy()

    @available_if(_model_has("predict_proba"))
    def predict_proba(self, X: Any) -> Floats:
        """Return the winner's probabilities, with columns that follow ``classes_``."""
        return self._winner().predict_proba(X)

    @available_if(_model_has("decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """Return the winner's decision values."""
        return self._winner().decision_function(X)

    @available_if(_model_has("predict_cumulative"))
    def predict_cumulative(self, X: Any) -> Floats:
        """Return the winner's P(y ≤ level) for each level of ``order_`` but the last."""
        model, X = model_and_features(self._winner(), X)
        return model.predict_cumulative(X)

    @available_if(_model_has("predict_interval"))
    def predict_interval(
        self, X: Any, coverage: float = 0.9, *, by_level: bool | None = None
    ) -> Array:
        """Return the winner's lowest and highest level for each row."""
        model, X = model_and_features(self._winner(), X)
        return model.predict_interval(X, coverage, by_level=by_level)

    @available_if(_model_has("project"))
    def project(self, X: Any) -> Floats:
        """Return the winner's latent values."""
        model, X = model_and_features(self._winner(), X)
        return model.project(X)

    @available_if(_model_has("transform"))
    def transform(self, X: Any) -> Floats:
        """Return the winner's transformation, such as the projections of an ensemble's members."""
        return self._winner().transform(X)

    @property
    def thresholds_(self) -> Floats:
        """The thresholds of the refitted winner, if it is a threshold model."""
        return final_model(self._winner()).thresholds_

    @property
    def classes_(self) -> Array:
        return self._winner().classes_

    @property
    def n_features_in_(self) -> int:
        return self._winner().n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self._winner().feature_names_in_

    def _winner(self) -> Any:
        check_is_fitted(self)
        if not hasattr(self, "best_estimator_"):
            raise AttributeError(
                "This search has no model to predict with. Fit it with refit=True."
            )
        return self.best_estimator_

    def get_metadata_routing(self) -> MetadataRouter:
        """Tell scikit-learn's routing that the estimator's fit parameters pass through."""
        return router(self, [self.estimator])

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        tags.non_deterministic = inner.non_deterministic
        tags.classifier_tags = inner.classifier_tags or tags.classifier_tags
        return tags
