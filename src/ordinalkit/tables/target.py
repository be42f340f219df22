"""Settle a target's scale from the whole table."""

import csv
import io
import re
import shlex
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit._messages import listing
from ordinalkit._types import Floats, Ints
from ordinalkit.preprocessing.spelling import key, tidy
from ordinalkit.tables.reading.columns import Column
from ordinalkit.tables.reading.table import Table

MAX_LEVELS = 100
MAX_SPAN = 200

# These only arrange the line that an error offers, and the two labels of a binary target.
_USUAL_SCALES = (
    "none,very low,low,medium,mid,moderate,high,very high",
    "none,absent,normal,minimal,mild,moderate,severe,very severe,extreme,critical",
    "very bad,very poor,bad,poor,fair,ok,average,good,very good,great,excellent",
    "strongly disagree,disagree,somewhat disagree,neutral,neither agree nor disagree,"
    "somewhat agree,agree,strongly agree",
    "very dissatisfied,dissatisfied,neutral,satisfied,very satisfied",
    "never,rarely,seldom,sometimes,often,usually,always",
    "small,medium,large",
    "---,--,-,0,+/-,+,++,+++,++++",
)


def read_target(table: Table, name: str, order: Sequence[Any] | None) -> pd.Categorical:
    """Return a column as an ordered Categorical, with NaN where a row has no label.

    With no `order`, whole numbers are levels that lie their difference apart, so those that the
    column skips are categories too.
    """
    column = table.columns[name]
    if order is not None or column.ordered:
        levels = _typed(column.levels if order is None else order)
        return _graded(ranks_among(column, levels), levels)
    if column.is_boolean():
        return _graded(ranks_among(column, [False, True]), [False, True])
    if column.is_numeric():
        remedy = "Correct or empty that cell, or list every level with --order."
        return _whole_numbers(table.numbers(name, remedy), name, table.notices)
    labels = list(table.categories(name).categories)
    check_level_count(len(labels), name)
    if not column.ranked:
        labels = _likely_order(labels)
        if len(labels) > 2:
            raise ValueError(
                f"The labels of {name!r} are text, so their order is unknown. Add this option, "
                f"with the labels arranged from lowest to highest:\n\n  {order_option(labels)}"
            )
    table.notices.append(f"Took the order {' < '.join(labels)}. Use --order for another.")
    return _graded(ranks_among(column, labels), labels)


def ranks_among(column: Column, levels: Sequence[Any], *, strict: bool = True) -> Ints:
    """Return each cell's place among `levels`, and -1 where it is missing.

    Any other cell is an error or, if not `strict`, gets -2.
    """
    ranks = np.where(column.omitted, -1, column.places(levels))
    ranks[(ranks < 0) & ~column.missing] = -2
    if strict and len(outside := np.flatnonzero(ranks == -2)):
        others = [tidy(column.spellings[i]) for i in outside[1:]]
        raise ValueError(
            f"{column.where(int(outside[0]))}, which is not in the order {listing(levels)}"
            + (f"; nor are {listing(others, 8)}" if others else "")
            + ". List every level in --order, or correct or empty those cells."
        )
    return ranks[column.codes]


def cut_points(values: Floats, bins: int | Sequence[float], name: str) -> list[float]:
    """Return the given cut points, or those that make `bins` grades of about equal size."""
    if not isinstance(bins, int):
        cuts = [float(cut) for cut in bins]
        if not 0 < len(cuts) < MAX_LEVELS or not np.all(np.diff([-np.inf, *cuts, np.inf]) > 0):
            raise ValueError(f"--bins needs 1 to {MAX_LEVELS - 1} cut points, in rising order.")
        return cuts
    if not 2 <= bins <= MAX_LEVELS:
        raise ValueError(f"--bins must be from 2 to {MAX_LEVELS} grades; got {bins}.")
    values = values[~np.isnan(values)]
    check_level_count(min(len(np.unique(values)), 2), name)
    quantiles = np.unique(np.quantile(values, np.arange(1, bins) / bins, method="inverted_cdf"))
    top = values.max()
    return quantiles[quantiles < top].tolist() or [float(values[values < top].max())]


def graded_by(values: Floats, cuts: Sequence[float]) -> pd.Categorical:
    """Grade numbers. A value on a cut point belongs to the grade below it.

    >>> list(graded_by(np.array([1, 2, 2.5, 9]), [2, 5]))
    ['up to 2', 'up to 2', '2 to 5', 'over 5']
    """
    spelt = [f"{cut:.6g}" for cut in cuts]
    spelt = spelt if len(set(spelt)) == len(cuts) else [repr(cut) for cut in cuts]
    middle = [f"{low} to {high}" for low, high in pairwise(spelt)]
    ranks = np.where(np.isnan(values), -1, np.searchsorted(cuts, values, side="left"))
    return _graded(ranks, [f"up to {spelt[0]}", *middle, f"over {spelt[-1]}"])


def check_level_count(count: int, name: str) -> None:
    """Refuse a target with too few distinct labels, or too many."""
    if count < 2:
        raise ValueError(
            f"The target {name!r} has {'only one level' if count else 'no labels'}, and a model "
            "needs two or more. Check that --target names the right column."
        )
    if count > MAX_LEVELS:
        raise ValueError(
            f"The target {name!r} has {count:,} different values, and the limit is {MAX_LEVELS} "
            "levels. Name another column with --target or, if this one is a measurement, cut it "
            "into grades with --bins, such as --bins 5."
        )


def order_option(labels: Sequence[Any]) -> str:
    """Return the option that declares this order, quoted for a shell."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(labels)
    return f"--order {shlex.quote(line.getvalue())}"


def _graded(ranks: Ints, levels: Sequence[Any]) -> pd.Categorical:
    return pd.Categorical.from_codes(ranks, levels, ordered=True)


def _typed(order: Sequence[Any]) -> list[Any]:
    """Return the levels of an order: numbers if all are plainly so, or else text."""
    if isinstance(order, str):
        raise ValueError(f"The order must be a list of labels; got the text {order!r}.")
    levels: list[Any] = [tidy(str(level)) for level in order]
    if all(re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", level) for level in levels):
        whole = all(float(level).is_integer() for level in levels)
        levels = [int(float(level)) if whole else float(level) for level in levels]
    if not 2 <= len(levels) <= MAX_SPAN or "" in levels:
        raise ValueError(
            f"--order needs 2 to {MAX_SPAN} labels, with one comma between each two, such as "
            f"--order low,medium,high; got {listing(levels)}."
        )
    if repeated := [level for i, level in enumerate(levels) if level in levels[:i]]:
        raise ValueError(f"--order repeats {listing(repeated)}. List each level once.")
    return levels


def _whole_numbers(values: Floats, name: str, notices: list[str]) -> pd.Categorical:
    seen = np.unique(values[~np.isnan(values)])
    check_level_count(len(seen), name)
    if np.any(seen != np.round(seen)):
        message = (
            f"The target {name!r} has values that are not whole numbers. If it is a measurement, "
            "cut it into grades with --bins, such as --bins 5."
        )
        if len(seen) <= 25:
            labels = [str(value).removesuffix(".0") for value in seen.tolist()]
            message += f" If these are the levels of a scale, add:\n\n  {order_option(labels)}"
        raise ValueError(message)
    levels = [int(value) for value in seen]
    if levels[-1] - levels[0] >= MAX_SPAN:
        notices.append(
            f"The levels {listing(levels)} lie far apart, so errors count steps from one level to "
            "the next. If one of them is a code for no answer, empty those cells."
        )
    elif levels[-1] - levels[0] >= len(levels):
        notices.append(
            f"The levels {listing(levels)} have gaps, and errors count their differences. To count "
            f"one step from each to the next, add {order_option(levels)}"
        )
        levels = list(range(levels[0], levels[-1] + 1))
    ranks = np.searchsorted(np.array(levels, dtype=float), values)
    return _graded(np.where(np.isnan(values), -1, ranks), levels)


def _likely_order(labels: list[str]) -> list[str]:
    for scale in (line.split(",") for line in _USUAL_SCALES):
        if all(key(label) in scale for label in labels):
            return sorted(labels, key=lambda label: scale.index(key(label)))

    def first_number(label: str) -> tuple[float, str]:
        found = re.search(r"\d+(\.\d+)?", label)
        return float(found[0]) if found else np.inf, key(label)

    return sorted(labels, key=first_number)
