"""The graph of a model, or of a Pipeline, from the columns of a table to its predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ordinalkit.core.arguments import argument, check_coverage
from ordinalkit.core.nesting import unwrap
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.features.frames import input_names
from ordinalkit.features.tracing.prediction import (
    IntervalRequest,
    Output,
    PredictionGraph,
    Request,
    answer_records,
)
from ordinalkit.features.tracing.rows import TracedRows
from ordinalkit.prediction.models.base import OrdinalClassifier, ProbabilisticClassifier
from ordinalkit.prediction.models.intervals import ConformalMixin, IntervalCalibration
from ordinalkit.solvers.graph.operations import look_up
from ordinalkit.solvers.graph.tracing import NotTraceable

#: Gives the levels and the calibration of a model's bundle, if it has one.
BundledIntervals = Callable[[], tuple[list[Any], IntervalCalibration] | None]


def predict_records(model: Any, X: Any, request: Request) -> Array | None:
    """Answer for dicts, if a model that takes tables can do so without a frame."""
    return answer_records(model, [model], graph_of, X, request)


def graph_of(model: Any, intervals: BundledIntervals = lambda: None) -> PredictionGraph:
    """Record a fitted model's predictions, or raise `NotTraceable` with the reason."""
    transformers, last = unwrap(model)
    steps = [step for step in transformers if getattr(step, "func", True) is not None]
    check_is_fitted(last)
    takes_tables = getattr(last, "_takes_tables", False)
    for place, step in enumerate(steps):
        if place or takes_tables or not isinstance(step, PrepareColumns):
            raise NotTraceable(f"it has the step {type(step).__name__}")
    if not isinstance(last, OrdinalClassifier):
        raise NotTraceable(f"it is a {type(last).__name__}")
    if steps:
        rows = steps[0].traced_rows()
        features = steps[0].joined(steps[0].by_column(rows))
    elif takes_tables:
        features = rows = last.traced_rows()
    else:
        rows = TracedRows(Schema(ColumnSchema(name, "number") for name in input_names(last)))
        features = rows.numbers
    classes = last.classes_ if isinstance(last, ProbabilisticClassifier) else None
    complete = None
    if not last.__sklearn_tags__().input_tags.allow_nan and not (steps and steps[0].fill):
        complete = ~np.any(np.isnan(features), axis=1)

    def output(request: Request) -> Output:
        try:
            return _output(last, features, request, intervals)._replace(complete=complete)
        except (TypeError, AttributeError) as error:  # code that was not written to be traced
            raise NotTraceable(
                f"it holds a model that has no graph: {_model_names(last)}"
            ) from error

    return PredictionGraph(rows, output, classes)


def bundled_interval(
    model: Any, features: Any, request: IntervalRequest, intervals: BundledIntervals
) -> Output:
    """Return the ends of a model's intervals by its bundle's calibration, for arrays or a graph."""
    if (found := intervals()) is None:
        raise ValueError(
            argument("coverage") + " needs a model that has been calibrated on held-out rows. Take "
            "one from `compare` or `fit` and leave it unchanged, or fit an AutoOrdinal."
        )
    (levels, calibration), features = found, model._features(features)
    scale = Scale.of(order=levels)
    places = scale.ranks(model.order_[model._present])
    predicted, probabilities = look_up(places, model._predict_ranks(features)), None
    if calibration.shares is None:
        probabilities = model._probabilities(features) @ np.eye(len(levels))[places]
    by_level = bool(request.by_level)
    ends = calibration.ranks(predicted, probabilities, request.coverage, by_level=by_level)
    return Output(ends, scale.levels)


def _output(model: Any, features: Any, request: Request, intervals: BundledIntervals) -> Output:
    levels = model.order_[model._present]
    if request == "probabilities":
        return Output(model._probabilities(features)[:, model._class_columns()])
    if not isinstance(request, IntervalRequest):
        return Output(model._predict_ranks(features), levels)
    check_coverage(request.coverage)
    if not isinstance(model, ConformalMixin):
        return bundled_interval(model, features, request, intervals)
    by_level = model.by_level if request.by_level is None else request.by_level
    return Output(model._interval_ranks(features, request.coverage, by_level), levels)


def _model_names(model: Any) -> str:
    members = getattr(model, "weights_", None)
    name = type(model).__name__
    return f"{name} of {', '.join(members)}" if isinstance(members, dict) else name
