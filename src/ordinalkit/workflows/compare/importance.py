"""Permutation importance: how much a model relies on each of a table's own columns."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.nesting import given_order
from ordinalkit.core.types import Array, Ints
from ordinalkit.data.rows import Rows, take_rows
from ordinalkit.metrics import Scorer
from ordinalkit.prediction.selection.runs.datasets import OuterSplit

MAX_SHUFFLED_COLUMNS = 1_000
_ROWS = (200, 1_000)  # the fewest and the most predicted for a column and a split, with repeats
_TOTAL = 4_000  # predicted for each split, as far as those limits allow
_BATCH_CELLS = 2_000_000


def permutation_importance(
    models: list[Any], splits: list[OuterSplit], scorer: Scorer, names: pd.Index, seed: int
) -> pd.DataFrame | None:
    """Return how much the metric worsens when each column is shuffled among held-out rows.

    There is a row for each of the table's columns, and a column for each split that has its fitted
    model. The result is None for a table with too many columns.
    """
    if len(names) > MAX_SHUFFLED_COLUMNS:
        return None
    rng, budget = np.random.default_rng(seed), int(np.clip(_TOTAL // len(names), *_ROWS))
    found = {
        split.number: _score_drops(
            model, split.rows.take(rng.permutation(split.test)[:budget]), scorer, budget, rng
        )
        for model, split in zip(models, splits, strict=False)
    }
    return pd.DataFrame(found, index=names)


def _score_drops(
    model: Any, rows: Rows, scorer: Scorer, budget: int, rng: np.random.Generator
) -> list[float]:
    size = len(rows)
    repeats = min(budget // size, 20)
    origins = np.tile(np.arange(size), repeats)
    again = rows.take(origins)
    labels, order = rows.scale.levels[again.ranks], given_order(model)
    predict = model.predict_proba if scorer.name == "rps" else model.predict

    def score(outputs: Array) -> float:
        return scorer.with_order(order, _Predicted(model), outputs, labels, again.weights)

    def draw_donors() -> Ints:
        if rows.weights is None:
            return np.concatenate([rng.permutation(size) for _ in range(repeats)])
        # A row that stands for many lends its value as often.
        return rng.choice(size, len(origins), p=rows.weights / rows.weights.sum())

    intact = np.asarray(predict(rows.X))[origins]
    intact_score, drops, n_columns = score(intact), [], rows.X.shape[1]
    # A prediction has a fixed cost for each column, so one call serves many shuffles.
    step = max(_BATCH_CELLS // (len(origins) * n_columns), 1)
    for first in range(0, n_columns, step):
        places = range(first, min(first + step, n_columns))
        donors = np.array([draw_donors() for _ in places])
        changed, shuffled = _changed_rows(rows.X, places, origins, donors)
        outputs = np.stack([intact] * len(places))
        if changed.any():
            found = np.asarray(predict(shuffled))
            outputs = outputs.astype(np.result_type(outputs, found))
            outputs[changed] = found
        drops += [intact_score - score(own) for own in outputs]
    return drops


def _changed_rows(X: Any, places: range, origins: Ints, donors: Ints) -> tuple[Array, Any]:
    """Give each column in turn its donors' cells. Return a mask of the rows that change, and those.

    `donors` and the mask have a row for each of the `places`, and a column for each of `origins`.
    """
    is_frame = isinstance(X, pd.DataFrame)
    columns = [X.iloc[:, place].array if is_frame else X[:, place] for place in places]
    codes = np.array([pd.factorize(cells)[0] for cells in columns])
    changed = np.take_along_axis(codes, donors, axis=1) != codes[:, origins]
    turns, positions = np.nonzero(changed)
    shuffled = take_rows(X, origins[positions])
    for turn, (place, cells) in enumerate(zip(places, columns, strict=True)):
        sources = np.where(turns == turn, donors[turn, positions], origins[positions])
        if is_frame:
            shuffled.isetitem(place, cells[sources])
        else:
            shuffled[:, place] = cells[sources]
    return changed, shuffled


class _Predicted:
    """Stands in for a model before a scorer, which is given its outputs in place of rows."""

    def __init__(self, model: Any) -> None:
        self.classes_ = model.classes_

    def predict(self, outputs: Array) -> Array:
        return outputs

    predict_proba = predict
