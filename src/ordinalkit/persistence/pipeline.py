"""The Pipeline that `fit`, `compare` and `load` give, which also predicts from dicts."""

from functools import partial
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from ordinalkit.core.nesting import final_model, model_and_features
from ordinalkit.core.types import Array, Floats
from ordinalkit.features.records import is_records
from ordinalkit.features.tracing.prediction import (
    IntervalRequest,
    PredictionGraph,
    Request,
    answer_records,
)
from ordinalkit.persistence.bundle import Intervals, unbundled
from ordinalkit.persistence.plain import BUNDLE_ATTRIBUTE
from ordinalkit.prediction.models.base import OrdinalClassifier
from ordinalkit.prediction.models.graphs import bundled_interval, graph_of
from ordinalkit.prediction.models.intervals import PredictsIntervals


def _last_has(method: str, pipeline: Pipeline) -> bool:
    return hasattr(pipeline.steps[-1][1], method)


def _has_intervals(pipeline: Pipeline) -> bool:
    last = final_model(pipeline)
    is_bundled = BUNDLE_ATTRIBUTE in vars(pipeline) and isinstance(last, OrdinalClassifier)
    return is_bundled or isinstance(last, PredictsIntervals)


class TablePipeline(Pipeline):
    """A fitted Pipeline that answers for dicts through its graph, and that gives intervals.

    A model file holds it as a plain Pipeline, and its clone is one.
    """

    @available_if(partial(_last_has, "predict"))
    def predict(self, X: Any, **params: Any) -> Array:
        """Return the predicted label of each row. A row may be a dict, alone or in a list."""
        found = None if params else self._for_records(X, "label")
        return super().predict(X, **params) if found is None else found

    @available_if(partial(_last_has, "predict_proba"))
    def predict_proba(self, X: Any, **params: Any) -> Floats:
        """Return each class's probability. The columns follow ``classes_``."""
        found = None if params else self._for_records(X, "probabilities")
        return super().predict_proba(X, **params) if found is None else found

    @available_if(_has_intervals)
    def predict_interval(
        self, X: Any, coverage: float = 0.9, *, by_level: bool | None = None
    ) -> Array:
        """Return each row's lowest and highest level, as `predict_table` does."""
        request = IntervalRequest(coverage, by_level)
        if (found := self._for_records(X, request)) is not None:
            return found
        last, features = model_and_features(self, X)
        if isinstance(last, PredictsIntervals):
            options = {} if by_level is None else {"by_level": by_level}
            return last.predict_interval(features, coverage, **options)
        return bundled_interval(last, features, request, partial(_intervals, self)).labels

    def _for_records(self, X: Any, request: Request) -> Array | None:
        if not is_records(X):
            return None
        steps = [step for _, step in self.steps if hasattr(step, "__dict__")]
        return answer_records(self, steps, bundled_graph, X, request)

    def __sklearn_clone__(self) -> Pipeline:
        return clone(Pipeline(**self.get_params(deep=False)))


def as_table_pipeline(model: Any) -> None:
    """Turn a plain Pipeline that ends in one of our models into a `TablePipeline`, in place."""
    if type(model) is Pipeline and isinstance(final_model(model), OrdinalClassifier):
        model.__class__ = TablePipeline


def bundled_graph(model: Any) -> PredictionGraph:
    """Return the graph of a model, with the intervals of its bundle if it has none of its own."""
    return graph_of(model, partial(_intervals, model))


def _intervals(model: Any) -> Intervals | None:
    return unbundled(model)[1].intervals
