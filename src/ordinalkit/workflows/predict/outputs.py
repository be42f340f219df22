"""The call behind ``ordinalkit predict``."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument, check_coverage, check_range, message_of
from ordinalkit.core.costs import cost_matrix
from ordinalkit.core.nesting import final_model, model_and_features
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array, Floats
from ordinalkit.data.costs import read_costs
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.persistence.bundle import ModelBundle
from ordinalkit.prediction.models.intervals import PredictsIntervals
from ordinalkit.workflows.bundling import open_model
from ordinalkit.workflows.inputs import Notes, Notify, extended
from ordinalkit.workflows.predict.features import features_for
from ordinalkit.workflows.predict.flags import FlagRequest
from ordinalkit.workflows.predict.protocols import (
    ScoresPeople,
    check_probabilities,
    predictable_rows,
)
from ordinalkit.workflows.predict.scores import levels_of, score

_REASONS_TOLERANCE = 0.01  # a reason shows two decimals


@dataclass(frozen=True)
class Predicted:
    """What `predict_table` returns.

    Attributes
    ----------
    table : DataFrame
        The rows, followed by ``prediction`` and whichever there are of ``flag``,
        ``interval_lower``, ``interval_upper``, ``projection`` and ``probability_LEVEL``. A
        measurement's prediction is its median, and ``mean`` follows it. Saved scales give their
        ``score``, ``std_error`` and ``mean`` instead.
    scores : dict
        Every metric, over the `n_scored` rows that have a true label in the column `target`. A flag
        adds ``flag_share``, ``flag_recall`` and ``flag_precision``.
    notes : list of str
    """

    table: pd.DataFrame
    target: str | None
    scores: dict[str, float]
    n_scored: int
    notes: list[str]


def predict_table(
    model: Any,
    data: Any,
    *,
    target: str | None = None,
    coverage: float | None = None,
    by_level: bool = False,
    flag: Any = None,
    recall: float | None = None,
    budget: float | None = None,
    costs: Any = None,
    groups: str | None = None,
    explain: int | None = None,
    trusted: Iterable[Any] = (),
    notify: Notify | None = None,
    **reading: Any,
) -> Predicted:
    """Add a model's predictions to a table's rows, and score them if it has the true labels.

    Columns are matched by name, and read as they were in training.

    Parameters
    ----------
    model : path or fitted model
    data : DataFrame or path
    target : str, optional
        The column of true labels, if it is not under its training name.
    coverage : float, optional
        Add split conformal intervals, which hold the truth for this share of rows, such as 0.9.
    by_level : bool
        Have that `coverage` hold among the rows of each true level. The intervals are wider.
    flag : level, optional
        Add a column ``flag``, true where the probability of this level or above reaches a threshold
        that was learnt from held-out rows. It needs `recall` or `budget`.
    recall : float, optional
        The share of the rows at that level or above that the flag should find, such as 0.8.
    budget : float, optional
        The share of all rows to flag, such as 0.1, if they are like the training rows.
    costs : matrix, DataFrame or path, optional
        Predict the level of least expected cost, in place of the model's own decision. The true
        level goes down, and the predicted one across. Intervals widen to hold that prediction.
    groups : {"own", "typical", "average"}, optional
        For a regression with random effects: predict for each row's own group, for a typical one,
        or on average over the population of groups.
    explain : int, optional
        Add each row's so many main reasons, as ``reason_1`` and so on. See `explain`.
    trusted : list
        As in `load`.
    notify : callable, optional
        Gets each note as it is made. By default they are warnings.
    **reading
        `schema`, `missing`, `recode`, `sheet`, `decimal`, `encoding`, `separator` and `header`,
        as in `read_table`.
    """
    notes = Notes(notify)
    model, bundle = open_model(model, trusted)
    if isinstance(model, ScoresPeople):
        given = {"target": target, "coverage": coverage, "by_level": by_level or None, "flag": flag}
        given |= {"recall": recall, "budget": budget, "costs": costs}
        given |= {"groups": groups, "explain": explain}
        return _scale_scores(model, data, ReadOptions(**reading), given, notes)
    if not hasattr(model, "predict"):
        raise ValueError(f"The model is a {type(model).__name__}, which does not predict.")
    if groups is not None:
        if not getattr(model, "components", None):
            raise ValueError(argument("groups") + " is for a regression with random effects.")
        model = copy(model).set_params(groups=groups)
    if explain is not None:
        check_range("explain", explain, 1, 100)
    if coverage is not None:
        _check_intervals(model, bundle, coverage)
    elif by_level:
        raise ValueError(
            argument("by_level") + " is for intervals. Give " + argument("coverage", 0.9) + " too."
        )
    request = FlagRequest.of(model, bundle, flag, recall, budget)
    matrix = None
    if costs is not None:
        check_probabilities(model, "costs")
        levels = levels_of(model)
        matrix = cost_matrix(read_costs(costs, levels), np.array(levels, dtype=object))
        priced = [[level, row] for level, row in zip(levels, matrix.tolist(), strict=True)]
        bundle = replace(bundle, costs=priced)
    table = open_table(data, ReadOptions(**reading), may_lack_columns=True)
    try:
        target = table.find(target) if target else table.match(bundle.target.name or "")
        X = features_for(model, table, bundle)
        if target is None and not hasattr(X, "columns") and len(table.columns) > X.shape[1]:
            target = list(table.columns)[-1]
        rows = _predictable(model, X, table)
        last, features = model_and_features(model, X if rows.all() else X[rows])
        outputs = _outputs(last, features, model, bundle, coverage, by_level)
        if matrix is not None:
            outputs |= _least_cost(outputs, levels, matrix)
        if request is not None:
            probabilities = _probabilities(outputs, request.levels)
            flags, remark = request.flags(last, features, bundle, probabilities)
            outputs = {"prediction": outputs["prediction"], "flag": flags} | outputs
            table.notices.append(remark)
        added = {name: _spread(values, rows) for name, values in outputs.items()}
        frame = extended(data, table, added | _reasons(model, X, explain, notes))
        try:
            target = target or _derived_target(model, table, bundle)
            level = None if request is None else request.levels[request.rank]
            scores, count = (
                score(model, table, target, rows, outputs, bundle, level) if target else ({}, 0)
            )
        except ValueError as error:
            scores, count = {}, 0
            table.notices.append("The predictions are not scored. " + message_of(error))
    finally:
        notes.add(*table.notices)
    return Predicted(frame, target, scores, count, notes)


def _scale_scores(
    model: ScoresPeople, data: Any, reading: ReadOptions, given: dict[str, Any], notes: Notes
) -> Predicted:
    """Add the scores of saved scales. None of the `given` arguments applies to those."""
    if names := [name for name, value in given.items() if value is not None]:
        raise ValueError(
            argument(names[0]) + " is for a model that predicts a level, and this one is a scale."
        )
    table = open_table(data, reading, may_lack_columns=True)
    try:
        frame = extended(data, table, model.score_table(table))
    finally:
        notes.add(*table.notices)
    return Predicted(frame, None, {}, 0, notes)


def _reasons(model: Any, X: Any, count: int | None, notes: Notes) -> dict[str, Array]:
    if count is None:
        return {}
    from ordinalkit.workflows.explain.explaining import explained

    reasons = explained(model, X, None, notes, tolerance=_REASONS_TOLERANCE).reasons(count)
    return {str(name): column.to_numpy(dtype=object) for name, column in reasons.items()}


def _derived_target(model: Any, table: Table, bundle: ModelBundle) -> str | None:
    """Work out a regression's response, if it is an expression in columns that the table has."""
    if not bundle.target.parts:
        return None
    from ordinalkit.analysis.regression.expressions import find_response

    return find_response(table, model.formula, bundle.target)


def _check_intervals(model: Any, bundle: ModelBundle, coverage: float) -> None:
    check_coverage(coverage)
    if not (isinstance(final_model(model), PredictsIntervals) or bundle.intervals):
        raise ValueError(
            argument("coverage") + " needs a model that has been calibrated on held-out rows. Take "
            "one from `compare` or `fit` and leave it unchanged, or fit an AutoOrdinal or a "
            "ConformalOrdinal."
        )


def _predictable(model: Any, X: Any, table: Table) -> Array:
    """Mark the rows to predict, and note any others."""
    rows = predictable_rows(model, X, f"row of {table.name}")
    if not rows.all():
        table.notices.append(
            f"{np.sum(~rows):,} of the {len(rows):,} rows get no prediction, since they have a "
            "blank in a column that the model uses."
        )
    return rows


def _outputs(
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


def _probabilities(outputs: dict[str, Array], levels: list[Any]) -> Floats:
    return np.column_stack([outputs[f"probability_{level}"] for level in levels])


def _least_cost(outputs: dict[str, Array], levels: list[Any], costs: Floats) -> dict[str, Array]:
    """Return the predictions of least expected cost, and any intervals widened to hold them.

    The intervals were calibrated around the model's own decision, so they must keep its levels.
    """
    scale = Scale.of(order=levels)
    ranks = np.argmin(_probabilities(outputs, levels) @ costs, axis=1)
    changed = {"prediction": scale.levels[ranks]}
    for name, outer in (("interval_lower", np.minimum), ("interval_upper", np.maximum)):
        if name in outputs:
            changed[name] = scale.levels[outer(scale.ranks(outputs[name]), ranks)]
    return changed


def _spread(values: Array, rows: Array) -> Array:
    """Return a value for every row, with blanks outside `rows`."""
    if rows.all():
        return values
    spread = np.full(len(rows), np.nan, dtype=float if values.dtype.kind == "f" else object)
    spread[rows] = values
    return spread
