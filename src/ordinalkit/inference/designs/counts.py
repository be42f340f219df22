"""Tell frequency weights from sampling weights, which as counts would make errors far too small."""

from collections.abc import Iterable
from math import prod

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Array, Floats
from ordinalkit.features.base import words_in

_COUNT_WORDS = {"count", "counts", "freq", "frequency", "n", "number", "cases", "tally", "total"}
_SMALL_MEAN, _FEW_VALUES = 10, 12
_SPARSEST_TALLY = 10  # the cells of a whole cross-table, for each one that has a row


def are_counts(weights: Floats, name: str, others: Iterable[Array]) -> bool:
    """Tell whether weights are whole, and small, or named as counts, or those of a tally.

    `others` are the codes of the table's other columns, which are read only if they are needed.
    """
    weights = weights[weights > 0]
    if np.any(weights % 1):
        return False
    if not len(weights) or weights.mean() <= _SMALL_MEAN or _COUNT_WORDS & set(words_in(name)):
        return True
    cells = pd.DataFrame(dict(enumerate(others)))
    sizes = cells.nunique().tolist()
    are_crossed = len(sizes) == 1 or max(sizes, default=0) <= max(_FEW_VALUES, len(cells) / 2)
    fill_a_table = prod(sizes) <= _SPARSEST_TALLY * len(cells)
    return are_crossed and fill_a_table and not cells.duplicated().any()


def not_counts(weights: Floats, name: str) -> ValueError:
    """Return the refusal of weights that were given as counts."""
    cause = "has fractions" if np.any(weights % 1 > 0) else "has a large number for each row"
    return ValueError(
        argument("weights") + f" takes counts of rows, and {name!r} {cause}, as a survey's weights "
        "do. As counts, they would make the standard errors wrong. Use:\n\n  "
        + argument("sampling_weights", name)
        + "\n\nIf they are whole counts of identical rows, name the column 'count'."
    )
