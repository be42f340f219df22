"""Check a column of weights."""

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import in_backticks
from ordinalkit.core.types import Array, Floats


def checked_weights(column: pd.Series, needed: Array, *, signed: bool = False) -> Floats:
    """Return weights that are finite, and 0 or more unless `signed`.

    Only the rows that are not `needed` may be blank.
    """
    weights = column.to_numpy(dtype=float)
    if np.any(bad := np.isinf(weights) | ((weights < 0) & (not signed))):
        raise ValueError(
            f"The weights in {column.name!r} must be finite, and not negative; one is "
            f"{weights[bad][0]:g}. Correct those cells."
        )
    if n_blank := np.count_nonzero(np.isnan(weights) & needed):
        name = in_backticks(str(column.name))
        raise ValueError(
            f"The weights in {column.name!r} are blank in {n_blank:,} of the rows to analyse. Fill "
            "them in or, if those rows are outside the sample that the weights are for, add:\n\n  "
            + argument("subset", f"{name} >= 0")
        )
    return weights
