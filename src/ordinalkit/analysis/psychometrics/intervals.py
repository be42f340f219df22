"""Standard errors from influence values, and intervals for coefficients that are at most 1."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from ordinalkit.core.types import Floats
from ordinalkit.inference.designs.selection import Selection
from ordinalkit.inference.estimates import critical_values

COLUMNS = ["estimate", "std_error", "lower", "upper"]


def satterthwaite_df(influence: Floats, counts: Floats) -> float:
    """Return the degrees of freedom of a variance, which are few if a few rows dominate it.

    Each of the weighted influence values stands for so many `counts` of rows.
    """
    squares, size = (influence / counts) ** 2, counts.sum()
    spread = counts @ (squares - counts @ squares / size) ** 2
    return float(min(size - 1, 2 * (counts @ squares) ** 2 / spread) if spread > 0 else size - 1)


def degrees_of_freedom(rows: Selection, influence: Floats) -> Floats:
    """Return those of each column of `influence`, and no more than the design's."""
    found = np.array([satterthwaite_df(column, rows.counts) for column in influence.T])
    return found if rows.design is None else np.minimum(found, rows.design.df)


def std_errors(rows: Selection, influence: Floats) -> Floats:
    """Return the errors of the estimates whose weighted influence values are the columns."""
    if rows.design is not None:
        return rows.design.std_errors(influence)
    size = rows.counts.sum()
    return np.sqrt(size / (size - 1) * (1 / rows.counts) @ influence**2)


def coefficient_table(
    estimates: Floats,
    errors: Floats,
    df: Floats,
    index: Any,
    confidence: float,
    scale: Literal["log", "fisher"],
) -> pd.DataFrame:
    """Tabulate coefficients, with t intervals for log(1 − x) (Bonett, 2002) or for Fisher's z.

    One that has no sampling error, as when all raters always agree, has no interval.
    """
    reach = critical_values(confidence, df) * np.where(errors > 1e-12, errors, np.nan)
    with np.errstate(all="ignore"):
        factors = np.exp(np.array([reach, -reach]) / (1 - estimates))
        limits = 1 - (1 - estimates) * factors
        if scale == "fisher":
            on_z = np.arctanh(estimates) + np.array([-reach, reach]) / (1 - estimates**2)
            limits = np.where(estimates > -1, np.tanh(on_z), limits)
    return pd.DataFrame(np.column_stack([estimates, errors, *limits]), index, COLUMNS)
