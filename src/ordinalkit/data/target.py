"""Settle a target's scale from the whole table."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.advice import advice
from ordinalkit.data.missing_codes import missing_value_codes
from ordinalkit.data.orders import (
    ask_about_unlabelled_codes,
    contradicted_order,
    declared_evidence,
    unknown_order,
)
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.table import Table
from ordinalkit.data.scales import MAX_LABELS, likely_order, natural_order, pair_order, reading_of
from ordinalkit.data.spelling import tidy

MAX_LEVELS = 100
MAX_SPAN = 200

_SIGNIFICANT_DIGITS = 13

_MEASUREMENT = advice("cut it into grades with `bins`, such as `bins=5`.")
ANOTHER_TARGET = advice("Name another column with `target` or, if this one is a measurement, ")
ANOTHER_TARGET += _MEASUREMENT


def read_target(
    table: Table,
    name: str,
    order: Sequence[Any] | None,
    *,
    for_effects: bool = False,
    ask: bool = True,
) -> pd.Categorical:
    """Return a column as an ordered Categorical, with NaN where a row has no label.

    With no `order`, and no levels in the schema, whole numbers are levels that lie their difference
    apart, so those that the column skips are categories too. The signs of effects depend on which
    of two labels is the higher, so `for_effects` that is never guessed. If not `ask`, the reading
    is provisional until the caller has asked the table's questions.
    """
    column, declared = table.columns[name], table.declaration(name)
    listed_in = "schema" if order is None else "order"
    if order is None and declared.kind != "category":
        order = declared.levels
    if order is not None:
        levels = _typed(order)
        table.omit_non_answers(name, "order", but=column.labelled(levels))
        table.add_evidence(name, "its levels are listed in order")
        return _graded(ranks_among(column, levels, listed_in=listed_in), levels)
    table.omit_non_answers(name, "order")
    if column.own_order() is None and column.is_numeric() and not _has_numbered_labels(column):
        target = _whole_numbers(table, target_numbers(table, name, ask=ask), name)
    else:
        levels = _own_levels(table, name, for_effects)
        target = _graded(ranks_among(column, levels), levels)
    if ask:
        table.ask_questions([name])
    return target


def _has_numbered_labels(column: Column) -> bool:
    """Tell whether numbers stand beside anchors or bands, such as "5 - Very easy" or "3+"."""
    if column.plain_values() is not None or column.count_answers() > MAX_LABELS:
        return False
    return reading_of(column.answer_labels()) is not None


def target_numbers(table: Table, name: str, *, ask: bool = True) -> Floats:
    """Read a target of numbers. Those that differ only by rounding error are one level.

    If not `ask`, numbers that may be codes for no answer are provisionally missing.
    """
    table.omit_non_answers(name, "order")
    remedy = "Correct or empty that cell, list every level with `order`, or name it in `missing`."
    values = table.numbers(name, advice(remedy))
    table.refuse_stray_codes(name, values)
    if ask:
        table.ask_questions([name])
    elif any(question.column == name for question in table.questions):
        values = np.where(np.isin(values, missing_value_codes(values)), np.nan, values)
    largest = np.nanmax(np.abs(values), initial=0)
    if np.array_equal(values, np.round(values), equal_nan=True):
        return values
    return np.round(values, _SIGNIFICANT_DIGITS - int(np.ceil(np.log10(largest))))


def _own_levels(table: Table, name: str, for_effects: bool) -> list[Any]:
    """Return the levels of a target of labels: in their declared order, or else a guessed one."""
    column = table.columns[name]
    if (levels := column.own_order()) is not None:
        check_level_count(min(len(levels), 2), name)
        if isinstance(levels[0], bool):
            return levels
    else:
        labels = table.categories(name).categories.tolist()
        check_level_count(len(labels), name)
        if (levels := column.scale(labels)) is None:
            return _guessed_levels(table, name, labels, for_effects)
    table.add_evidence(name, declared_evidence(table, name))
    ask_about_unlabelled_codes(table, name)
    if likely := likely_order(levels):
        table.add_question(contradicted_order(name, levels, likely, is_target=True))
    return levels if column.own_order() is None else _typed(levels)


def _guessed_levels(table: Table, name: str, labels: list[str], for_effects: bool) -> list[str]:
    """Take the order of a pair, or of labels that number themselves. Ask about any other."""
    levels, reading = natural_order(labels), reading_of(labels)
    if reading is not None:
        table.add_evidence(name, reading.evidence)
    if len(levels) == 2:
        is_settled = not for_effects or pair_order(levels) is not None
    else:
        is_settled = reading is not None and reading.is_numbered
    if is_settled:
        table.notices.append(
            f"Took the order {' < '.join(levels)}. " + advice("Use `order` for another.")
        )
    else:
        table.add_question(unknown_order(name, labels, is_target=True))
    return levels


def ranks_among(
    column: Column, levels: Sequence[Any], *, strict: bool = True, listed_in: str = "order"
) -> Ints:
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
            + advice(f". List every level in `{listed_in}`, or correct or empty those cells. ")
            + advice("Labels that mean no answer go in `missing`.")
        )
    return ranks[column.codes]


def cut_points(values: Floats, bins: int | Sequence[float], name: str) -> list[float]:
    """Return the given cut points, or those that make `bins` grades of about equal size."""
    if not isinstance(bins, int):
        cuts = [float(cut) for cut in bins]
        if not 0 < len(cuts) < MAX_LEVELS or not np.all(np.diff([-np.inf, *cuts, np.inf]) > 0):
            raise ValueError(
                advice(f"`bins` needs 1 to {MAX_LEVELS - 1} cut points, in rising order.")
            )
        return cuts
    if not 2 <= bins <= MAX_LEVELS:
        raise ValueError(advice(f"`bins` must be from 2 to {MAX_LEVELS} grades; got {bins}."))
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
            + advice("needs two or more. Check that `target` names the right column.")
        )
    if count > MAX_LEVELS:
        raise ValueError(
            f"The target {name!r} has {count:,} different values, and the limit is {MAX_LEVELS} "
            "levels. " + ANOTHER_TARGET
        )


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
            advice(f"`order` needs 2 to {MAX_SPAN} labels, with one comma between each two, ")
            + advice("such as `order=['low', 'medium', 'high']`")
            + f"; got {listing(levels)}."
        )
    if repeated := [level for i, level in enumerate(levels) if level in levels[:i]]:
        raise ValueError(advice("`order` repeats ") + f"{listing(repeated)}. List each level once.")
    return levels


def _whole_numbers(table: Table, values: Floats, name: str) -> pd.Categorical:
    seen = np.unique(values[~np.isnan(values)])
    check_level_count(len(seen), name)
    if np.any(seen != np.round(seen)):
        message = f"The target {name!r} has values that are not whole numbers. "
        message += "If it is a measurement, " + _MEASUREMENT
        if len(seen) <= 25:
            labels = [int(value) if value.is_integer() else value for value in seen.tolist()]
            message += " If these are the levels of a scale, add:\n\n  " + argument("order", labels)
        raise ValueError(message)
    levels = [int(value) for value in seen]
    if levels[-1] - levels[0] >= MAX_SPAN:
        table.notices.append(
            f"The levels {listing(levels)} lie far apart, so errors count steps from one level to "
            "the next."
        )
    elif levels[-1] - levels[0] >= len(levels):
        table.notices.append(
            f"The levels {listing(levels)} have gaps, and errors count their differences. To count "
            "one step from each to the next, add " + argument("order", levels)
        )
        levels = list(range(levels[0], levels[-1] + 1))
    ranks = np.searchsorted(np.array(levels, dtype=float), values)
    return _graded(np.where(np.isnan(values), -1, ranks), levels)
