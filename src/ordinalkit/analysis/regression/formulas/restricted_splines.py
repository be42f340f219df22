"""Restricted cubic splines, with the knots and the basis that clinical papers use."""

from typing import Any

import numpy as np

from ordinalkit.analysis.regression.formulas.bases import (
    MAX_COLUMNS,
    Memory,
    listed_numbers,
    one_column,
    quantiles,
    whole_number,
)
from ordinalkit.core.types import Floats

_HEAP = 0.05  # the share of the rows that makes one value a heap
_FEW_ROWS, _ROWS_BEYOND = 100, 4


def rcs(memory: Memory, x: Any, parms: Any = 5) -> Floats:
    """Return x and k − 2 cubic terms that are straight beyond the outer knots.

    `parms` is the number of knots, k, or a list of them.

    References
    ----------
    Harrell (2015), Regression Modeling Strategies, sections 2.4.5 and 2.4.6.
    """
    x = one_column(memory, x)

    def place(counts: Floats) -> list[float]:
        if isinstance(parms, list):
            knots = np.unique(listed_numbers(parms))
        else:
            knots = _knots(x, counts, whole_number(parms, "the number of knots", 3, MAX_COLUMNS))
        if not 3 <= len(knots) <= MAX_COLUMNS or not np.isfinite(knots).all():
            raise ValueError(
                f"it needs 3 to {MAX_COLUMNS} different knots, inside the column's range. For a "
                "column of few values, use factor() or mo()"
            )
        return list(knots.tolist())

    knots = np.array(memory.keep("knots", place))
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    reach = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    nonlinear = cubes[:, :-2] - reach * cubes[:, -2:-1] + (reach - 1) * cubes[:, -1:]
    return np.column_stack((x, nonlinear / np.ptp(knots) ** 2))


def _knots(x: Floats, counts: Floats, count: int) -> Floats:
    """Place knots at evenly spaced quantiles. A heap at either end gets one just beside it."""
    values, codes = np.unique(x, return_inverse=True)
    if len(values) - 2 <= count:
        return values[1:-1]
    totals = np.bincount(codes, counts / min(counts.mean(), 1))
    is_heap = totals >= _HEAP * totals.sum()
    low, high = is_heap[[0, -1]] & ~is_heap[1:-1].any()
    beside = values[[1, -2]][[low, high]]
    rest = slice(2 * low, len(values) - 2 * high)
    values, totals, n_left = values[rest], totals[rest], count - len(beside)

    tail = 0.1 if count == 3 else 0.05 if count < 7 else 0.025
    shares = np.linspace(tail if n_left > 2 else 0.5, 1 - tail, n_left)
    knots = quantiles(values, totals.astype(float), shares)
    if len(np.unique(knots)) < min(n_left, 3):  # ties have made them meet
        knots = quantiles(values, np.ones(len(values)), shares)
    elif n_left > 1 and 2 * _ROWS_BEYOND + 2 < totals.sum() < _FEW_ROWS:
        share = _ROWS_BEYOND / (totals.sum() - 1)
        first, last = quantiles(values, totals.astype(float), np.array([share, 1 - share]))
        knots[0], knots[-1] = knots[0] if low else first, knots[-1] if high else last
    return np.unique(np.append(beside, knots))
