"""The columns that a model gives for a batch of rows."""

from copy import copy
from typing import Any

import numpy as np

from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array, Floats
from ordinalkit.persistence.bundle import ModelBundle
from ordinalkit.prediction.models.base import ProbabilisticClassifier
from ordinalkit.prediction.models.intervals import ConformalMixin, PredictsIntervals
from ordinalkit.workflows.predict.scores import levels_of


def model_outputs(
    last: Any,
    features: Any,
    model: Any,
    bundle: ModelBundle,
    coverage: float | None,
    by_level: bool,
) -> dict[str, Array]:
    """Return the columns to add, with the probabilities in rank order.

    `last` is the final step of `model`, and `features` are the rows as that step takes them.
    """
    last = _evaluated_once(last)
    outputs, of_level = {"prediction": np.asarray(last.predict(features))}, {}
    zeros = np.zeros(len(outputs["prediction"]))
    if getattr(last, "is_measurement", False):
        outputs["mean"] = last.predict(features, decision="mean")
    elif hasattr(last, "predict_proba"):
        given = dict(
            zip(last.classes_.tolist(), np.asarray(last.predict_proba(features)).T, strict=True)
        )
        of_level = {level: given.get(level, zeros) for level in levels_of(model)}
    if coverage is not None and isinstance(last, PredictsIntervals):
        ends = last.predict_interval(
            features, coverage=coverage, **({"by_level": True} if by_level else {})
        )
        outputs["interval_lower"], outputs["interval_upper"] = np.asarray(ends).T
    elif coverage is not None and bundle.intervals is not None:
        levels, calibration = bundle.intervals
        scale = Scale.of(order=levels)
        probabilities = np.column_stack([of_level.get(k, zeros) for k in levels])
        predicted = scale.ranks(outputs["prediction"])
        ends = calibration.ranks(predicted, probabilities, coverage, by_level=by_level)
        outputs["interval_lower"], outputs["interval_upper"] = scale.levels[ends].T
    if hasattr(last, "project") and not hasattr(last, "formula"):
        outputs["projection"] = last.project(features)
    return outputs | {f"probability_{level}": values for level, values in of_level.items()}


def probabilities_of(outputs: dict[str, Array], levels: list[Any]) -> Floats:
    """Return a column for each of the levels."""
    return np.column_stack([outputs[f"probability_{level}"] for level in levels])


def least_cost(outputs: dict[str, Array], levels: list[Any], costs: Floats) -> dict[str, Array]:
    """Return the predictions of least expected cost, and any intervals widened to hold them.

    The intervals were calibrated around the model's own decision, so they must keep its levels.
    """
    scale = Scale.of(order=levels)
    ranks = np.argmin(probabilities_of(outputs, levels) @ costs, axis=1)
    changed = {"prediction": scale.levels[ranks]}
    for name, outer in (("interval_lower", np.minimum), ("interval_upper", np.maximum)):
        if name in outputs:
            changed[name] = scale.levels[outer(scale.ranks(outputs[name]), ranks)]
    return changed


def _evaluated_once(model: Any) -> Any:
    """Return a view of a calibrated model, for one batch, that computes its probabilities once.

    Its label, its probabilities and its interval would each run every member of a pool again.
    """
    if not (isinstance(model, ConformalMixin) and isinstance(model, ProbabilisticClassifier)):
        return model
    found: list[Floats] = []

    def probabilities(X: Any) -> Floats:
        if not found:
            found.append(model._probabilities(X))
        return found[0]

    view: Any = copy(model)
    view._probabilities = probabilities
    return view
