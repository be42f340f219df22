"""Subsample the rows to meet a time limit, since preprocessing can't be cut short."""

import numpy as np
import pandas as pd

from ordinalkit.data.schema import Schema
from ordinalkit.features.kinds.text import text_columns
from ordinalkit.prediction.models.training import TrainingData

#: About what one core prepares in a second.
_CELLS, _CHARACTERS, _EMBEDDED_CHARACTERS = 5_000_000, 1_000_000, 15_000
_SHARE_OF_THE_TIME = 0.5
_FEWEST_ROWS = 200


def affordable_rows(rows: TrainingData, seconds: float, seed: int, *, embeds: bool) -> TrainingData:
    """Return all the rows or, if that would take too long, a sample that has every class."""
    X, needed = rows.X, rows.X.size / _CELLS
    if isinstance(X, pd.DataFrame) and (schema := Schema.carried_by(X)) and seconds < np.inf:
        n_characters = sum(X[name].str.len().sum() for name in text_columns(schema) if name in X)
        needed += n_characters / (_EMBEDDED_CHARACTERS if embeds else _CHARACTERS)
    if needed <= _SHARE_OF_THE_TIME * seconds:
        return rows
    count = max(int(len(rows) * _SHARE_OF_THE_TIME * seconds / needed), _FEWEST_ROWS)
    order = np.random.default_rng(seed).permutation(len(rows))
    firsts = np.unique(rows.ranks[order], return_index=True)[1]
    return rows.take(np.union1d(order[:count], order[firsts]))
