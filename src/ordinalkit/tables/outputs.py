"""A saved model's outputs for a new table, and their scores against its labels."""

from typing import Any

import numpy as np

from ordinalkit._agreement import Agreement
from ordinalkit._inspect import final_model, given_order, model_and_features
from ordinalkit._messages import listing
from ordinalkit._types import Array
from ordinalkit.metrics import ranked_probability_score, scorer_names
from ordinalkit.preprocessing.spelling import tidy
from ordinalkit.scale import Scale
from ordinalkit.tables.problem import read_weights
from ordinalkit.tables.reading.table import Table
from ordinalkit.tables.target import MAX_SPAN, graded_by, ranks_among


def outputs_of(model: Any, X: Any) -> dict[str, Array]:
    """Return the columns that `predict` adds, with the probabilities in rank order."""
    last, features = model_and_features(model, X)
    outputs = {"prediction": np.asarray(last.predict(features))}
    if hasattr(last, "project"):
        outputs["projection"] = last.project(features)
    if hasattr(last, "predict_proba"):
        by_label = dict(zip(last.classes_.tolist(), last.predict_proba(features).T, strict=True))
        for level in _levels(model):
            outputs[f"probability_{level}"] = by_label.get(level, np.zeros(len(X)))
    return outputs


def score(
    model: Any, table: Table, target: str, outputs: dict[str, Array], training: dict[str, Any]
) -> tuple[dict[str, float], int]:
    """Return every metric over the rows whose label the model's scale has, and their number."""
    levels, column = _levels(model), table.columns[target]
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
    rows = truth >= 0
    weight = training.get("weight") and table.match(training["weight"])
    weights = (read_weights(table, weight, rows) if weight else np.ones(len(rows)))[rows]
    if not weights.any():
        return {}, 0
    if weight:
        table.notices.append(f"The scores are weighted by {weight!r}.")
    predicted = scale.ranks(outputs["prediction"][rows])
    agreement = Agreement.of_ranks(truth[rows], predicted, scale.positions, weights)
    scores = {name: agreement.metric(name) for name in scorer_names() if name != "rps"}
    if f"probability_{levels[0]}" in outputs:
        scores["rps"] = ranked_probability_score(
            scale.levels[truth[rows]],
            np.column_stack([outputs[f"probability_{level}"][rows] for level in levels]),
            labels=levels,
            order=levels if scale.declared else None,
            sample_weight=weights,
        )
    return scores, int(rows.sum())


def _levels(model: Any) -> list[Any]:
    last = final_model(model)
    order = given_order(model)
    return np.array(
        getattr(last, "order_", last.classes_) if order is None else order, object
    ).tolist()
