"""Score a model's predictions against a new table's labels."""

from typing import Any

import numpy as np

from ordinalkit.core.concordance import concordance
from ordinalkit.core.confusion import ConfusionMatrix, scale_step
from ordinalkit.core.messages import listing
from ordinalkit.core.nesting import final_model, given_order
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array, Floats
from ordinalkit.data.reading.table import Table
from ordinalkit.data.spelling import places, tidy
from ordinalkit.data.target_description import UNKNOWN_LABEL, TargetDescription
from ordinalkit.metrics import ranked_probability_score, scorer_names
from ordinalkit.persistence.bundle import ModelBundle


def score(
    model: Any,
    table: Table,
    target: str,
    predicted_rows: Array,
    outputs: dict[str, Array],
    bundle: ModelBundle,
    flagged_level: Any = None,
) -> tuple[dict[str, float], int]:
    """Return every metric over the rows whose label the model's scale has, and their number.

    `outputs` are for the rows that `predicted_rows` marks. Any ``flag`` among them is for
    `flagged_level` or above.
    """
    if getattr(model, "is_measurement", False):
        return _score_measurement(table, target, predicted_rows, outputs, bundle.target)
    levels = levels_of(model)
    are_numbers = given_order(model) is None and all(isinstance(k, int | float) for k in levels)
    truth, spanned = bundle.target.read_ranks(
        table, target, levels, extend=are_numbers, strict=False
    )
    # Whole numbers lie their difference apart.
    scale = Scale.of(spanned) if are_numbers else Scale.of(order=levels)
    if np.any(outside := truth == UNKNOWN_LABEL):
        column = table.columns[target]
        strays = [tidy(column.spellings[i]) for i in np.unique(column.codes[outside])]
        table.notices.append(
            f"The scores leave out the labels that the model lacks: {listing(strays)}."
        )
    rows = (truth >= 0) & predicted_rows
    outputs = {name: values[rows[predicted_rows]] for name, values in outputs.items()}
    if not (weights := _weights(table, bundle.target, rows)).any():
        return {}, 0
    predicted = scale.ranks(outputs["prediction"])
    agreement = ConfusionMatrix.of_ranks(truth[rows], predicted, scale.positions, weights)
    scores = {name: agreement.metric(name) for name in scorer_names() if name != "rps"}
    if f"probability_{levels[0]}" in outputs:
        scores["rps"] = ranked_probability_score(
            scale.levels[truth[rows]],
            np.column_stack([outputs[f"probability_{level}"] for level in levels]),
            labels=levels,
            order=levels if scale.declared else None,
            sample_weight=weights,
        )
    if bundle.costs:
        priced, matrix = zip(*bundle.costs, strict=True)
        place = np.array(places(scale.levels.tolist(), priced))
        if place[truth[rows]].min() >= 0:
            costs = np.array(matrix)[place[truth[rows]], place[predicted]]
            scores["mean_cost"] = float(np.average(costs, weights=weights))
    if "interval_lower" in outputs:
        low, high = (scale.ranks(outputs[f"interval_{end}"]) for end in ("lower", "upper"))
        covered = (low <= truth[rows]) & (truth[rows] <= high)
        scores["coverage"] = float(np.average(covered, weights=weights))
    if "flag" in outputs:
        is_case = truth[rows] >= scale.ranks([flagged_level])[0]
        scores |= _score_flags(outputs["flag"], is_case, weights)
    if step := scale_step(scale):
        table.notices.append(f"The errors count levels, and one level is {step:g} of {target!r}.")
    return scores, int(rows.sum())


def _score_flags(flags: Array, is_case: Array, weights: Floats) -> dict[str, float]:
    flagged, found = weights @ flags, weights @ (flags & is_case)
    return {
        "flag_share": float(flagged / weights.sum()),
        "flag_recall": float(found / (weights @ is_case or np.nan)),
        "flag_precision": float(found / (flagged or np.nan)),
    }


def _score_measurement(
    table: Table,
    target: str,
    predicted_rows: Array,
    outputs: dict[str, Array],
    description: TargetDescription,
) -> tuple[dict[str, float], int]:
    """Score the median by its absolute error and the mean by its squared one, in their units."""
    truth = description.read_measurements(table, target)
    rows = ~np.isnan(truth) & predicted_rows
    if not (weights := _weights(table, description, rows)).any():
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


def _weights(table: Table, description: TargetDescription, rows: Array) -> Floats:
    if (weights := description.read_weights(table, rows)) is None:
        return np.ones(rows.sum())
    table.notices.append(f"The scores are weighted by {description.weight_column(table)!r}.")
    return weights[rows]


def levels_of(model: Any) -> list[Any]:
    """Return a fitted model's levels, in rank order."""
    last = final_model(model)
    order = given_order(model)
    return np.array(
        getattr(last, "order_", last.classes_) if order is None else order, object
    ).tolist()
