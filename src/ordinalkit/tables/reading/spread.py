"""A question that is spread over one column for each level, as SurveyMonkey exports it."""

import numpy as np
import pyarrow as pa

from ordinalkit.preprocessing.spelling import key
from ordinalkit.tables.answers import usual_order
from ordinalkit.tables.reading.columns import Column


def gather(
    question: object,
    titles: dict[str, str],
    columns: dict[str, Column],
    gathered: dict[str, list[str]],
) -> Column | None:
    """Return one column for those whose titles are "question - level", and list its parts."""
    levels, name = {}, ""
    for own, title in titles.items():
        asked, _, level = title.rpartition(" - ")
        if asked and key(asked) == key(question):
            levels[own], name = level, asked
    if len(levels) < 2:
        return None
    parts = [columns[own] for own in levels]
    ticked = np.array(
        [
            (
                ~part.missing & [key(text) not in ("0", "false") for text in part.spellings]
                | [key(text) == key(level) for text in part.spellings]
            )[part.codes]
            for part, level in zip(parts, levels.values(), strict=True)
        ]
    )
    rows = parts[0].rows
    if len(several := np.flatnonzero(ticked.sum(axis=0) > 1)):
        raise ValueError(
            f"Row {rows[several[0]]} has several answers to {name!r}. "
            f"Name one of its columns, such as {parts[0].name!r}."
        )
    labels = list(levels.values())
    cells = pa.array([*labels, ""]).take(
        np.where(ticked.any(axis=0), ticked.argmax(axis=0), len(labels))
    )
    gathered[name] = list(levels)
    column = Column(name, cells, rows, usual_order(labels) or labels)
    column.omit(parts[0].missing_codes)
    return column
