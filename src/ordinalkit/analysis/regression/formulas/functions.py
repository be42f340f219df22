"""The functions and operators that a formula may use. There are no others.

A value is a number, text, a truth value, a list of those, an array with a row for each row of the
table, or a Categorical whose categories are text.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.formulas import bases
from ordinalkit.analysis.regression.formulas.bases import Memory, numbers
from ordinalkit.analysis.regression.formulas.restricted_splines import rcs
from ordinalkit.core.messages import listing, suggestion
from ordinalkit.core.types import Floats
from ordinalkit.data.spelling import places

#: The functions that keep their first argument's name for its categories.
FACTORS = ("factor", "as.factor", "ordered", "as.ordered", "C", "relevel")
#: The functions whose columns mean something only together.
CURVES = ("bs", "ns", "poly", "rcs")

MAX_MONOTONE_LEVELS = 30
_MAX_RUN = 2_000


def spelt(value: Any) -> str:
    """Return the text that stands for a value as a category."""
    return f"{value + 0.0:.15g}" if isinstance(value, float) else str(value)


def recoded(values: Any, levels: list[str]) -> pd.Categorical:
    """Return values as the categories `levels`, by their text or their number. Others are NaN."""
    if not isinstance(values, pd.Categorical):
        values = pd.Categorical(values)
    seen = [spelt(value) for value in values.categories.tolist()]
    if seen == levels:
        return values
    exact = {level: place for place, level in enumerate(levels)}
    found = [exact.get(text, near) for text, near in zip(seen, places(seen, levels), strict=True)]
    return pd.Categorical.from_codes(np.array([*found, -1])[values.codes], levels)


def place_of(value: Any, levels: Iterable[str], what: str) -> int:
    """Return the place of a category that the user named, and refuse one that `what` lacks."""
    if (place := int(recoded([value], levels := list(levels)).codes[0])) < 0:
        raise ValueError(f"{what} has no category {value!r}. {suggestion(value, levels)}")
    return place


def _factor(
    memory: Memory, x: Any, levels: Any = None, labels: Any = None, ordered: Any = False
) -> pd.Categorical:
    if not isinstance(x, pd.Categorical):
        if (x := numbers(x)).ndim != 1:
            raise ValueError("its first argument must be one column")
        x = pd.Categorical(x)
        x = recoded(x, list(dict.fromkeys(map(spelt, x.categories.tolist()))))
    if ordered:
        x = x.as_ordered()
    if levels is not None:
        listed = [spelt(level) for level in _c(memory, levels)]
        others = x[(x.codes >= 0) & (recoded(x, listed).codes < 0)].unique()
        if memory.counts is not None and len(others):
            raise ValueError(f"its levels leave out {listing(others)}")
        x = recoded(x, listed).as_ordered()
    if labels is None:
        return x
    old = memory.keep("levels", lambda _: x.categories.tolist())
    return recoded(x, old).rename_categories([spelt(label) for label in _c(memory, labels)])


def _monotone(memory: Memory, x: Any, levels: Any = None) -> pd.Categorical:
    values = _factor(memory, x, levels)
    if memory.counts is None:
        return values
    count = len(values.remove_unused_categories().categories)
    if isinstance(x, pd.Categorical) and not values.ordered and count > 2:
        raise ValueError("its categories have no declared order. List them: mo(x, c(...))")
    if count > MAX_MONOTONE_LEVELS:
        raise ValueError(
            f"it has {count:,} different values, and the limit is {MAX_MONOTONE_LEVELS}. For a "
            "measurement, use rcs(), or mo(cut(x, c(...)))"
        )
    return values


def _relevel(memory: Memory, x: Any, ref: Any) -> pd.Categorical:
    x = _factor(memory, x)
    if memory.counts is None:
        return x
    levels = x.categories.tolist()
    levels.insert(0, levels.pop(place_of(ref, levels, "it")))
    return x.reorder_categories(levels)


def _as_numeric(memory: Memory, x: Any) -> Floats:
    if not isinstance(x, pd.Categorical):
        return numbers(x)
    if memory.counts is not None and not x.ordered:
        raise ValueError("its categories have no declared order. List them: factor(x, c(...))")
    codes = recoded(x, memory.keep("levels", lambda _: x.categories.tolist())).codes
    return np.where(codes < 0, np.nan, codes + 1.0)


def _cut(
    _: Memory,
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: Any = False,
    right: Any = True,
) -> pd.Categorical:
    x, edges = numbers(x), np.sort(np.array(breaks, dtype=float, ndmin=1))
    if len(edges) < 3 or x.ndim != 1:
        raise ValueError("it needs a column and three or more breaks, such as c(0, 40, 60, Inf)")
    codes = np.searchsorted(edges, x, "left" if right else "right") - 1
    codes[(codes >= len(edges) - 1) | np.isnan(x)] = -1
    form = "({:g},{:g}]" if right else "[{:g},{:g})"
    names = [form.format(*pair) for pair in pairwise(edges)]
    if include_lowest:
        end = 0 if right else len(names) - 1
        codes[x == edges[0 if right else -1]], names[end] = end, f"[{names[end][1:-1]}]"
    if labels is not None and len(labels) != len(names):
        raise ValueError(f"it needs {len(names)} labels")
    return pd.Categorical.from_codes(codes, list(map(spelt, labels or names)), ordered=True)


def _c(_: Memory, *values: Any) -> list[Any]:
    flat = [item for value in values for item in (value if isinstance(value, list) else [value])]
    if not all(isinstance(item, float | str | bool) for item in flat):
        raise ValueError("a list takes only numbers and quoted text")
    return flat


def _ifelse(_: Memory, test: Any, yes: Any, no: Any) -> Floats | pd.Categorical:
    test = numbers(test)
    if all(isinstance(side, str | pd.Categorical) for side in (yes, no)):
        texts = np.where(test != 0, np.asarray(yes, object), np.asarray(no, object))
        values = pd.Categorical(np.where(np.isnan(test), np.array(None), texts))
        return values.reorder_categories(sorted(values.categories, key=str.casefold))
    return np.where(np.isnan(test), np.nan, np.where(test != 0, numbers(yes), numbers(no)))


def _log(_: Memory, x: Any, base: Any = np.e) -> Floats:
    return np.log(numbers(x)) / np.log(numbers(base))


def _round(_: Memory, x: Any, digits: Any = 0) -> Floats:
    """Take the nearer of the two candidates as floats hold them, and in a tie the even one."""
    x, factor = numbers(x), 10.0 ** int(np.clip(numbers(digits), -300, 300))
    below, above = np.floor(x * factor), np.ceil(x * factor)
    down, up = x - below / factor, above / factor - x
    return np.where((down < up) | ((down == up) & (below % 2 == 0)), below, above) / factor


def _row_mean(_: Memory, *items: Any, min: Any = None) -> Floats:
    """Average each row's answers, if it has `min` of them: by default, half."""
    if len(items) < 2 or any(numbers(item).ndim != 1 for item in items):
        raise ValueError("it needs two or more columns, as in row_mean(q1, q2, q3, min=2)")
    least = np.ceil(len(items) / 2) if min is None else min
    if not isinstance(least, float) or least not in range(1, len(items) + 1):
        raise ValueError(f"min must be a whole number from 1 to {len(items)}")
    values = np.array([numbers(item) for item in items])
    counts = np.sum(~np.isnan(values), axis=0)
    return np.nansum(values, axis=0) / np.where(counts >= least, counts, np.nan)


def _each(function: Callable[[Floats], Floats]) -> Callable[..., Floats]:
    return lambda _, x: function(numbers(x))


def _among(function: Callable[[Floats, Floats], Floats]) -> Callable[..., Floats]:
    return lambda _, x, *others: reduce(function, map(numbers, others), numbers(x))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(FACTORS, _factor),
    **{
        name: _each(getattr(np, name))
        for name in ("abs", "cos", "exp", "floor", "log10", "log1p", "log2", "sin", "sqrt")
    },
    "I": lambda _, x: x,
    "as.integer": lambda memory, x: np.trunc(_as_numeric(memory, x)),
    "as.numeric": _as_numeric,
    "bs": bases.bs,
    "c": _c,
    "ceiling": _each(np.ceil),
    "center": bases.center,
    "cut": _cut,
    "ifelse": _ifelse,
    "log": _log,
    "mean": bases.mean,
    "mo": _monotone,
    "ns": bases.ns,
    "offset": _each(np.asarray),
    "pmax": _among(np.maximum),
    "pmin": _among(np.minimum),
    "poly": bases.poly,
    "rcs": rcs,
    "relevel": _relevel,
    "round": _round,
    "row_mean": _row_mean,
    "scale": bases.scale,
    "sd": bases.sd,
}

ARITHMETIC: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
COMPARISONS: dict[str, Any] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
_LOGIC = COMPARISONS | {"&": np.logical_and, "|": np.logical_or}
#: The functions that take labels as they are.
TAKE_LABELS = {*FACTORS, "I", "as.integer", "as.numeric", "c", "ifelse", "mo"}
#: The operators whose results are truth values.
TRUTHS = {*_LOGIC, "!", "%in%"}
#: The operators and functions whose results move in steps, and so have no useful derivative.
STEPS = {
    *TRUTHS,
    *FACTORS,
    "%%",
    "%/%",
    "as.integer",
    "ceiling",
    "cut",
    "floor",
    "mo",
    "round",
}


def _in_order(left: Any, right: Any, *, training: bool) -> tuple[Any, Any]:
    """Return places in place of ordered categories and of the one that they are compared with."""
    if isinstance(left, str) and isinstance(right, pd.Categorical):
        return _in_order(right, left, training=training)[::-1]
    if not (isinstance(left, pd.Categorical) and isinstance(right, str)):
        return left, right
    if training and not left.ordered:
        raise ValueError("its categories have no declared order. List them: factor(x, c(...))")
    left = left.remove_unused_categories() if training else left
    place = place_of(right, left.categories.tolist(), "the column")
    return np.where(left.codes < 0, np.nan, left.codes), float(place)


def operate(sign: str, left: Any, right: Any, *, training: bool) -> Any:
    """Apply an operator. A comparison gives 0 and 1, and NaN where a side is unknown."""
    if sign == ":" and isinstance(left, float) and isinstance(right, float):
        if not abs(right - left) < _MAX_RUN:
            raise ValueError(f"a run such as 1:5 can have at most {_MAX_RUN:,} numbers")
        return (left + np.sign(right - left) * np.arange(int(abs(right - left)) + 1)).tolist()
    if isinstance(right, pd.Categorical) and sign in ("==", "!="):
        left, right = right, left
    wanted = right if isinstance(right, list) else [right]
    if isinstance(left, pd.Categorical) and sign in ("==", "!=", "%in%"):
        wanted, levels = _c(Memory({}, None), wanted), left.categories.tolist()
        for value in wanted if training else ():
            place_of(value, levels, "the column")
        found = np.isin(left.codes, recoded(np.array(wanted, dtype=object), levels).codes)
        return np.where(left.codes < 0, np.nan, found != (sign == "!="))
    if sign in ("<", "<=", ">", ">="):
        left, right = _in_order(left, right, training=training)
    left = numbers(left)
    if sign == "%in%":
        result = np.where(np.isnan(left), np.nan, np.isin(left, [numbers(v) for v in wanted]))
    elif sign in ARITHMETIC:
        result = ARITHMETIC[sign](left, numbers(right))
    elif sign in _LOGIC:
        unknown = np.isnan(left) | np.isnan(right := numbers(right))
        if sign == "&":  # one side may settle it alone
            unknown &= (left != 0) & (right != 0)
        elif sign == "|":
            unknown &= ~((abs(left) > 0) | (abs(right) > 0))
        result = np.where(unknown, np.nan, _LOGIC[sign](left, right))
    else:
        raise ValueError(f"{sign} has no meaning within a function")
    return result if result.ndim else float(result)
