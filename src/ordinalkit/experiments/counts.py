"""Tables of counts, whose rows each stand for many cases."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ordinalkit._types import Floats, Ints

_MOST_PARTS = 5_000


def parts_of_rows(X: Any, ranks: Ints, weights: Floats | None) -> Ints | None:
    """Return into how many parts to divide each row of a table of counts, or None for any other.

    Such a table has one row for each pattern of features and each level. Holding out a whole row
    would remove that level from its pattern, so a good model would score worse than a constant.
    """
    if weights is None or sparse.issparse(X) or np.any(weights != np.round(weights)):
        return None
    table = pd.DataFrame(X)[weights > 0].set_axis(range(X.shape[1]), axis="columns")
    if table.duplicated(keep=False).mean() <= 0.5:
        return None
    if table.assign(rank=ranks[weights > 0]).duplicated().any():
        return None
    parts = np.ceil(weights / max(weights.sum() / _MOST_PARTS, 1)).astype(np.intp)
    return parts if parts.max() > 1 else None
