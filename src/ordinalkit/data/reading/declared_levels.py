"""Read a column by the levels that a schema lists."""

import numpy as np
import pandas as pd

from ordinalkit.core.messages import listing
from ordinalkit.data.declarations import Declaration
from ordinalkit.data.questions import Answer, Question
from ordinalkit.data.reading.cells import spelt
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.spelling import tidy


def by_declared_levels(
    column: Column, declared: Declaration
) -> tuple[pd.Categorical, Question | None]:
    """Return the cells in the declared order, and a question about any that a scale lacks.

    Those cells are blank meanwhile. Categories with no order may be left off the list.
    """
    listed = list(dict.fromkeys(tidy(spelt(level)) for level in declared.levels or ()))
    levels = pd.Index(column.labelled(listed), dtype=object)
    places = np.where(column.omitted, -1, column.places(listed))
    is_unlisted = (places < 0) & ~column.missing
    codes, others = places[column.codes], pd.Categorical([])
    if is_unlisted.any():
        others = column.categories()[0][is_unlisted[column.codes]].remove_unused_categories()
    if declared.kind == "category":
        codes[is_unlisted[column.codes]] = others.codes.astype(np.intp) + len(levels)
        values = pd.Categorical.from_codes(codes, pd.Index([*levels, *others.categories], object))
        return values.remove_unused_categories(), None
    values = pd.Categorical.from_codes(codes, levels, ordered=True)
    if not (cells := others.categories.tolist()):
        return values, None
    return values, Question(
        column.name,
        f"The column {column.name!r} has {listing(cells)}, which its levels do not list.",
        (
            Answer("If that means no answer", {"missing": [*column.missing_codes, *cells]}),
            Answer("If not, list all from lowest to highest", {"levels": [*listed, *cells]}),
        ),
    )
