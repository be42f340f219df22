"""Apply a saved model to a new table, reading its columns as the training table's were read."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit._agreement import Agreement
from ordinalkit._inspect import final_model, given_order, model_and_features, unwrap
from ordinalkit._messages import listing, suggestion
from ordinalkit._types import Array, Floats
from ordinalkit.metrics import ranked_probability_score, scorer_names
from ordinalkit.scale import Scale
from ordinalkit.tables.cells import key, tidy
from ordinalkit.tables.prepare import PrepareColumns
from ordinalkit.tables.problem import Problem, describe_blanks, read_weights
from ordinalkit.tables.read import Table
from ordinalkit.tables.target import MAX_SPAN, graded_by, ranks_among

_NOT_A_NUMBER = "The model takes numbers there: correct or empty that cell."


def describe_training(problem: Problem) -> dict[str, Any]:
    """Return what a model file keeps about its training table, for `features_for` and `score`."""
    numbers = problem.X.select_dtypes("number").dropna(axis="columns", how="all")
    return {
        "target": problem.target,
        "cuts": problem.cuts,
        "weight": problem.weight,
        "convention": problem.convention,
        "ranges": {name: [float(v.min()), float(v.max())] for name, v in numbers.items()},
    }


def features_for(model: Any, table: Table, training: dict[str, Any]) -> Any:
    """Return the table's columns as the model takes them: by name, or else by position."""
    table.follow(training.get("convention", {}))
    first = [*unwrap(model)[0], final_model(model)][0]
    if not hasattr(first, "feature_names_in_"):
        return _by_position(table, first.n_features_in_)
    names = list(first.feature_names_in_)
    found = [table.match(name) for name in names]
    if missing := [name for name, match in zip(names, found, strict=True) if match is None]:
        hint = suggestion(missing[0], set(table.columns) - set(found))
        raise ValueError(
            f"{table.name} lacks columns that the model needs: {listing(missing)}. "
            + (hint if hint.startswith("Did") else f"Its columns are {listing(table.columns)}.")
        )
    columns: dict[str, Any] = {}
    for i, (name, match) in enumerate(zip(names, map(str, found), strict=True)):
        if isinstance(first, PrepareColumns) and (categories := first.categories_[i]) is not None:
            columns[name] = _known_categories(table, match, categories)
        elif isinstance(first, PrepareColumns) or first is final_model(model):
            columns[name] = table.numbers(match, _NOT_A_NUMBER)
            _check_range(table, match, columns[name], training.get("ranges", {}).get(name))
        else:
            columns[name] = np.asarray(table.values(match))
    X = pd.DataFrame(columns)
    if isinstance(first, PrepareColumns):
        table.notices += describe_blanks(X)
    return X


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


def with_columns(table: Table, added: dict[str, Any]) -> pd.DataFrame:
    """Return the table's rows as the file spells them, followed by new columns.

    If a new name is taken, all the new ones get a number, so that nothing is overwritten.
    """
    taken = {key(name) for name in table.columns}
    suffix, attempt = "", 1
    while any(key(name + suffix) in taken for name in added):
        attempt += 1
        suffix = f"_{attempt}"
    if suffix:
        clash = next(name for name in added if key(name) in taken)
        table.notices.append(
            f"{table.name} already has a column {clash!r}, so the new ones end in {suffix}."
        )
    cells = [np.array(column.cells, dtype=object) for column in table.columns.values()]
    frame = pd.DataFrame(dict(enumerate([*cells, *added.values()])))
    frame.columns = [*(table.header or table.columns), *(name + suffix for name in added)]
    return frame


def _levels(model: Any) -> list[Any]:
    last = final_model(model)
    order = given_order(model)
    return np.array(
        getattr(last, "order_", last.classes_) if order is None else order, object
    ).tolist()


def _by_position(table: Table, count: int) -> Floats:
    if len(table.columns) not in (count, count + 1):
        raise ValueError(
            f"The model has no column names, so {table.name} needs its {count} features in order, "
            f"and at most the target after them. It has {len(table.columns)} columns."
        )
    if table.header is not None:
        table.notices.append(f"The model has no column names, so it takes the first {count}.")
    return np.column_stack([table.numbers(n, _NOT_A_NUMBER) for n in list(table.columns)[:count]])


def _known_categories(table: Table, name: str, categories: list[Any]) -> pd.Categorical:
    column = table.columns[name]
    codes = ranks_among(column, categories, strict=False)
    if count := int(np.sum(unseen := codes == -2)):
        labels = dict.fromkeys(tidy(column.spellings[i]) for i in np.unique(column.codes[unseen]))
        table.notices.append(
            f"The column {name!r} has categories that are unseen in training: {listing(labels)}. "
            f"They count as missing, in {count:,} of the rows."
        )
    return pd.Categorical.from_codes(np.maximum(codes, -1), categories)


def _check_range(table: Table, name: str, values: Floats, known: list[float] | None) -> None:
    """Point out values so far from the training rows' that the unit has probably changed."""
    if known is None:
        return
    low, high = known
    far = np.flatnonzero(np.abs(values - np.clip(values, low, high)) > 5 * (high - low))
    if len(far) and high > low:
        table.notices.append(
            f"Row {table.rows[far[0]]} has {values[far[0]]:g} in the column {name!r}, where "
            f"training had {low:g} to {high:g}. Check its unit and its decimal mark."
        )
