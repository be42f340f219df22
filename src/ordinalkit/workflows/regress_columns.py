"""The columns of a table that a regression uses beside its inputs: the response and baselines."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.data.reading.table import Table
from ordinalkit.data.target import MAX_LEVELS, read_target, target_numbers


def read_baseline(table: Table, name: Any, level: Any) -> tuple[Any, Any]:
    """Return the column and the category that are meant. A code may stand for its value label."""
    if (found := table.match(str(name))) is None:
        return name, level
    return found, table.columns[found].labelled([level])[0]


def read_response(table: Table, name: str, order: Any) -> tuple[pd.Series, bool]:
    """Return the response as an ordered Categorical, and whether its order was declared."""
    column = table.columns[name]
    if order is None and not column.declared:
        table.omit_non_answers(name, "order")
    if order is not None or column.declared or not column.is_numeric():
        return pd.Series(read_target(table, name, order, for_effects=True), name=name), True
    codes, seen = pd.factorize(target_numbers(table, name), sort=True)
    if len(seen) > MAX_LEVELS:
        raise ValueError(
            f"The response {name!r} has {len(seen):,} different values, and the limit is "
            f"{MAX_LEVELS} levels. If it is a measurement, cut it into grades first."
        )
    levels = seen if np.any(seen % 1) or np.any(abs(seen) > 1e15) else seen.astype(np.int64)
    return pd.Series(pd.Categorical.from_codes(codes, levels, ordered=True), name=name), False
