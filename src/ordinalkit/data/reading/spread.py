"""A question that is spread over one column for each level, as SurveyMonkey exports it."""

import numpy as np
import pyarrow as pa

from ordinalkit.core.types import Array
from ordinalkit.data.non_answers import non_answers
from ordinalkit.data.reading.cells import is_missing
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.scales import usual_order
from ordinalkit.data.spelling import key


def gather(name: str, parts: dict[str, Column]) -> Column:
    """Return one column that holds, for each row, the level whose column is ticked."""
    ticked = np.array([_ticks(part, level) for level, part in parts.items()])
    first = next(iter(parts.values()))
    if len(several := np.flatnonzero(ticked.sum(axis=0) > 1)):
        raise ValueError(
            f"Row {first.rows[several[0]]} has several answers to {name!r}. "
            f"Name one of its columns, such as {first.name!r}."
        )
    cells = pa.array([*parts, ""]).take(np.vstack([ticked, ~ticked.any(axis=0)]).argmax(axis=0))
    others = non_answers(level for level in parts if not is_missing(level))
    levels = [level for level in parts if not is_missing(level) and level not in others]
    column = Column(name, cells, first.rows, (usual_order(levels) or levels) + others)
    column.omit(first.missing_codes)
    return column


def _ticks(part: Column, level: str) -> Array:
    keys = np.array([*map(key, part.spellings)])
    return np.asarray((keys == key(level)) | ~(part.missing | np.isin(keys, ["0", "false"])))[
        part.codes
    ]
