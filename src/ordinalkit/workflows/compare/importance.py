"""Permutation importance: how much a model relies on each of a table's own columns."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.data.rows import Rows
from ordinalkit.metrics import Scorer
from ordinalkit.prediction.selection.runs.datasets import OuterSplit

MAX_SHUFFLED_COLUMNS = 1_000
_ROWS = (200, 1_000)  # the fewest and the most predicted for a column and a split, with repeats
_TOTAL = 4_000  # predicted for each split, as far as those limits allow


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
    size = len(rows.ranks)
    repeats = min(budget // size, 20)
    again = rows.take(np.tile(np.arange(size), repeats))
    labels, X = rows.scale.levels[again.ranks], again.X
    intact, drops = scorer(model, X, labels, again.weights), []
    for place in range(X.shape[1]):
        if rows.weights is None:
            donors = np.concatenate([rng.permutation(size) for _ in range(repeats)])
        else:  # a row that stands for many lends its value as often
            donors = rng.choice(size, len(labels), p=rows.weights / rows.weights.sum())
        if isinstance(X, pd.DataFrame):
            shuffled = X.copy(deep=False)
            shuffled.isetitem(place, X.iloc[:, place].array[donors])
        else:
            shuffled = X.copy()
            shuffled[:, place] = X[donors, place]
        drops.append(intact - scorer(model, shuffled, labels, again.weights))
    return drops
