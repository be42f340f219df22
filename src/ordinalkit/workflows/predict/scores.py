"""Score a model's predictions against a new table's labels."""

from typing import Any

import numpy as np

from ordinalkit.core.agreement import Agreement
from ordinalkit.core.concordance import concordance
from ordinalkit.core.messages import listing
from ordinalkit.core.nesting import final_model, given_order
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array, Floats
from ordinalkit.data.reading.table import Table
from ordinalkit.data.row_roles import read_weights
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.spelling import places, tidy
from ordinalkit.data.target import MAX_SPAN, graded_by, ranks_among, target_numbers
from ordinalkit.metrics import ranked_probability_score, scorer_names


def score(
    model: Any,
    table: Table,
    target: str,
    predicted_rows: Array,
    outputs: dict[str, Array],
    training: dict[str, Any],
) -> tuple[dict[str, float], int]:
    """Return every metric over the rows whose label the model's scale has, and their number.

    `outputs` are for the rows that `predicted_rows` marks.
    """
    if training.get("target_schema"):
        ColumnSchema(**training["target_schema"]).give_codes_to(table, target)
    if getattr(model, "is_measurement", False):
        return _score_measurement(table, target, predicted_rows, outputs, training)
    levels, column = levels_of(model), table.columns[target]
    table.omit_non_answers(target, but=levels)
    if given_order(model) is None and all(isinstance(level, int | float) for level in levels):
        values = (table.numbers(target) if column.is_numeric() else np.array([])).tolist()
        near = {int(v) for v in values if v.is_integer() and abs(v - levels[0]) < MAX_SPAN}
        scale = Scale.of(sorted({*levels, *near}))  # whole numbers lie their difference apart
    else:
        scale = Scale.of(order=levels)
    if training.get("cuts") and column.is_numeric():
        truth = graded_by(table.numbers(target), training["cuts"]).codes.astype(np.intp)
    else:
        truth = ranks_among(column, scale.levels.tolist(), strict=False)
    if np.any(outside := truth == -2):
        strays = [tidy(column.spellings[i]) for i in np.unique(column.codes[outside])]
        table.notices.append(
            f"The scores leave out the labels that the model lacks: {listing(strays)}."
        )
    rows = (truth >= 0) & predicted_rows
    outputs = {name: values[rows[predicted_rows]] for name, values in outputs.items()}
    if not (weights := _weights(table, training, rows)).any():
        return {}, 0
    predicted = scale.ranks(outputs["prediction"])
    agreement = Agreement.of_ranks(truth[rows], predicted, scale.positions, weights)
    scores = {name: agreement.metric(name) for name in scorer_names() if name != "rps"}
    if f"probability_{levels[0]}" in outputs:
        scores["rps"] = ranked_probability_score(
            scale.levels[truth[rows]],
            np.column_stack([outputs[f"probability_{level}"] for level in levels]),
            labels=levels,
            order=levels if scale.declared else None,
            sample_weight=weights,
        )
    if training.get("costs"):
        priced, matrix = zip(*training["costs"], strict=True)
        place = np.array(places(scale.levels.tolist(), priced))
        if place[truth[rows]].min() >= 0:
            costs = np.array(matrix)[place[truth[rows]], place[predicted]]
            scores["mean_cost"] = float(np.average(costs, weights=weights))
    if "interval_lower" in outputs:
        low, high = (scale.ranks(outputs[f"interval_{end}"]) for end in ("lower", "upper"))
        covered = (low <= truth[rows]) & (truth[rows] <= high)
        scores["coverage"] = float(np.average(covered, weights=weights))
    return scores, int(rows.sum())


def _score_measurement(
    table: Table,
    target: str,
    predicted_rows: Array,
    outputs: dict[str, Array],
    training: dict[str, Any],
) -> tuple[dict[str, float], int]:
    """Score the median by its absolute error and the mean by its squared one, in their units."""
    truth = target_numbers(table, target)
    rows = ~np.isnan(truth) & predicted_rows
    if not (weights := _weights(table, training, rows)).any():
        return {}, 0
    truth, outputs = truth[rows], {name: v[rows[predicted_rows]] for name, v in outputs.items()}
    ranks = np.unique(truth, return_inverse=True)[1]
    scores = {
        "mae": np.average(np.abs(truth - outputs["prediction"]), weights=weights),
        "rmse": np.sqrt(np.average((truth - outputs["mean"]) ** 2, weights=weights)),
        "concordance": concordance(ranks, outputs["mean"][None], weights)[0],
    }
    if "interval_lower" in outputs:
        covered = (outputs["interval_lower"] <= truth) & (truth <= outputs["interval_upper"])
        scores["coverage"] = np.average(covered, weights=weights)
    return {name: float(value) for name, value in scores.items()}, int(rows.sum())


def _weights(table: Table, training: dict[str, Any], rows: Array) -> Floats:
    if not (name := training.get("weight") and table.match(training["weight"])):
        return np.ones(rows.sum())
    table.notices.append(f"The scores are weighted by {name!r}.")
    return read_weights(table, name, rows)[rows]


def levels_of(model: Any) -> list[Any]:
    """Return a fitted model's levels, in rank order."""
    last = final_model(model)
    order = given_order(model)
    return np.array(
        getattr(last, "order_", last.classes_) if order is None else order, object
    ).tolist()
