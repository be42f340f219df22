"""Functions of a column that learn from the training rows: centring, polynomials and splines.

A row of count w weighs as w rows, so that a table of counts gives the fit of its expansion.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.core.types import Floats

MAX_COLUMNS = 100
MAX_DEGREE = 20


class Memory(NamedTuple):
    """What one call has learnt. The rows' `counts` are None once it has."""

    state: dict[str, Any]
    counts: Floats | None

    def keep(self, name: str, learn: Callable[[Floats], Any]) -> Any:
        """Return a value, which `learn` works out from the counts while training."""
        if self.counts is not None:
            self.state[name] = learn(self.counts)
        return self.state[name]


def numbers(x: Any) -> Floats:
    """Return an argument as numbers. Truth values are 0 and 1; other categories are refused."""
    if isinstance(x, pd.Categorical) and set(x.categories.str.lower()) <= {"false", "true"}:
        return np.append(x.categories.str.lower() == "true", np.nan)[x.codes]
    if not isinstance(x, float | int | np.ndarray | np.generic):
        raise ValueError("it needs numbers, and was given categories or text")
    return np.asarray(x, dtype=float)


def center(memory: Memory, x: Any) -> Floats:
    """Subtract the mean."""
    return scale(memory, x, scale=False)


def scale(memory: Memory, x: Any, center: Any = True, scale: Any = True) -> Floats:
    """Subtract the mean, and divide by the standard deviation with n − 1. Either can be given."""
    x = one_column(memory, x)
    if center is True:
        center = memory.keep("center", lambda w: float(w @ x / w.sum()))
    x = x - numbers(center)
    if scale is True:
        scale = memory.keep("scale", lambda w: float(np.sqrt(w @ x**2 / (w.sum() - 1))))
    return x if scale is False else x / numbers(scale)


def mean(memory: Memory, x: Any, na_rm: Any = False) -> float:
    """Return the mean of the training rows, which have no blanks."""
    x = one_column(memory, x)
    return float(memory.keep("mean", lambda w: float(w @ x / w.sum())))


def sd(memory: Memory, x: Any, na_rm: Any = False) -> float:
    """Return their standard deviation, with n − 1."""
    x = one_column(memory, x) - mean(memory, x)
    return float(memory.keep("sd", lambda w: float(np.sqrt(w @ x**2 / (w.sum() - 1)))))


def poly(memory: Memory, x: Any, degree: Any = 1, raw: Any = False) -> Floats:
    """Return polynomials of each degree from 1, orthonormal over the training rows."""
    x, degree = one_column(memory, x), whole_number(degree, "degree", 1, MAX_DEGREE)
    if raw:
        return x[:, None] ** np.arange(1, degree + 1)
    if memory.counts is not None and len(np.unique(x)) <= degree:
        raise ValueError("the degree must be less than the number of different values")
    counts, columns, older = memory.counts, [], np.zeros(len(x))
    steps = memory.keep("steps", lambda _: [])
    last, back = np.full(len(x), memory.keep("constant", lambda w: float(w.sum() ** -0.5))), 0.0
    for k in range(degree):  # the three-term recurrence
        if counts is not None:
            middle = float(counts @ (x * last**2))
            norm = float(np.sqrt(counts @ ((x - middle) * last - back * older) ** 2))
            steps.append([middle, norm])
        middle, norm = steps[k]
        older, last, back = last, ((x - middle) * last - back * older) / norm, norm
        columns.append(last)
    return np.column_stack(columns)


def bs(
    memory: Memory,
    x: Any,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3,
    boundary_knots: Any = None,
) -> Floats:
    """Return B-splines, less the first. `df` puts df − degree knots at quantiles."""
    x, degree = one_column(memory, x), whole_number(degree, "degree", 1, MAX_DEGREE)
    spline = _splines(memory, x, df, knots, degree, boundary_knots, degree)
    if memory.counts is None and np.any(
        np.abs(x - np.clip(x, *spline.t[[0, -1]])) > 1e-4 * np.ptp(spline.t)
    ):
        warnings.warn(
            f"Some values lie outside {spline.t[0]:g} to {spline.t[-1]:g}, where a bs() term was "
            "fitted. Its polynomial is extended to them, which is not reliable.",
            stacklevel=2,
        )
    return spline(x)[:, 1:]


def ns(
    memory: Memory, x: Any, df: Any = None, knots: Any = None, boundary_knots: Any = None
) -> Floats:
    """Return cubic splines that are straight beyond the ends. `df` puts df − 1 knots."""
    x = one_column(memory, x)
    spline = _splines(memory, x, df, knots, 3, boundary_knots, 1)
    ends = spline.t[[0, -1]]
    inside = np.clip(x, *ends)
    values = spline(inside)
    if np.any(outside := (inside != x)):
        values[outside] += (x - inside)[outside, None] * spline(inside[outside], 1)
    unbent = memory.keep(
        "unbent", lambda _: np.linalg.qr(spline(ends, 2)[:, 1:].T, "complete")[0][:, 2:].copy()
    )
    return values[:, 1:] @ unbent


def _splines(
    memory: Memory, x: Floats, df: Any, knots: Any, degree: int, boundary: Any, least: int
) -> Any:
    """Return all the B-splines as one function. With no inner knot, the term has `least` df."""
    from scipy.interpolate import BSpline

    def place(counts: Floats) -> list[float]:
        ends = np.array([x.min(), x.max()]) if boundary is None else listed_numbers(boundary)
        if len(ends) != 2 or not -np.inf < ends[0] < ends[1] < np.inf:
            raise ValueError("a spline needs a column that varies, and two rising boundary knots")
        if knots is not None:
            inner = np.sort(listed_numbers(knots))
        else:
            count = whole_number(least if df is None else df, "df", least, MAX_COLUMNS) - least
            within = (x >= ends[0]) & (x <= ends[1])
            inner = quantiles(x[within], counts[within], np.arange(1, count + 1) / (count + 1))
        if len(inner) > MAX_COLUMNS or not np.all((inner > ends[0]) & (inner < ends[1])):
            raise ValueError(
                f"its knots must lie between {ends[0]:g} and {ends[1]:g}, and not at either. Give "
                "a smaller df, or knots=c(...)"
            )
        return [float(ends[0]), *inner.tolist(), float(ends[1])]

    padded = np.pad(memory.keep("knots", place), degree, mode="edge")
    return BSpline(padded, np.eye(len(padded) - degree - 1), degree)


def quantiles(x: Floats, counts: Floats, shares: Floats) -> Floats:
    """Interpolate between the order statistics, as R and NumPy do."""
    if not len(x):
        raise ValueError("no row lies between the boundary knots")
    order = np.argsort(x)
    ends = np.cumsum(counts[order] / min(counts.mean(), 1))
    where = shares * (ends[-1] - 1)
    low, high = (
        x[order[np.minimum(np.searchsorted(ends, np.floor(where) + step, "right"), len(x) - 1)]]
        for step in (0, 1)
    )
    return low + (where % 1) * (high - low)


def one_column(memory: Memory, x: Any) -> Floats:
    """Return a function's first argument, which while it learns must be finite."""
    if (x := numbers(x)).ndim != 1:
        raise ValueError("its first argument must be one column")
    if memory.counts is not None and not np.isfinite(x).all():
        raise ValueError("its first argument is not a finite number in every row")
    return x


def listed_numbers(values: Any) -> Floats:
    """Return an argument that is one number, or a list of them."""
    return np.array([numbers(v).item() for v in (values if isinstance(values, list) else [values])])


def whole_number(value: Any, name: str, low: int, high: int) -> int:
    """Return an argument that must be a whole number in a range."""
    if not isinstance(value, float | int) or not low <= value <= high or value % 1:
        raise ValueError(f"{name} must be a whole number from {low} to {high}")
    return int(value)
