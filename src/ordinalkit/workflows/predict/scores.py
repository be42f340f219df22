"""Score a model's predictions against a new table's labels."""

from typing import Any

import numpy as np

from ordinalkit.core.agreement import Agreement
from ordinalkit.core.messages import listing
from ordinalkit.core.nesting import final_model, given_order
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array
from ordinalkit.data.reading.table import Table
from ordinalkit.data.row_roles import read_weights
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.spelling import places, tidy
from ordinalkit.data.target import MAX_SPAN, graded_by, ranks_among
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
    weight = training.get("weight") and table.match(training["weight"])
    weights = (read_weights(table, weight, rows) if weight else np.ones(len(rows)))[rows]
    if not weights.any():
        return {}, 0
    if weight:
        table.notices.append(f"The scores are weighted by {weight!r}.")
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


def levels_of(model: Any) -> list[Any]:
    """Return a fitted model's levels, in rank order."""
    last = final_model(model)
    order = given_order(model)
    return np.array(
        getattr(last, "order_", last.classes_) if order is None else order, object
    ).tolist()
