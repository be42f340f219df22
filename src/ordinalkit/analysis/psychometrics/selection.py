"""Which columns are the items or the raters: those that were named, or those that share a scale."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.psychometrics.off_scale import without_off_scale_cells
from ordinalkit.analysis.psychometrics.reading import (
    OrderedColumn,
    is_related,
    read_columns,
    settled,
)
from ordinalkit.core.arguments import argument, split_list
from ordinalkit.core.messages import listing
from ordinalkit.data.reading.table import Table

#: A level that one item has so few times may well be missing from another by chance.
_RARE_COUNT = 5


def matching_columns(table: Table, given: Any, role: str, but: Any = ()) -> list[str]:
    """Return the columns of some names and patterns. A pattern skips those in `but`."""
    found = []
    for name in _entries(table, given):
        if table.match(name) or not set(name) & set("*?["):
            found.append(table.find(name, role))
        else:
            found += table.matching(name, role, but)
    return list(dict.fromkeys(found))


def listed_by_name(table: Table, given: Any) -> set[str]:
    """Return the columns that were given by their own names, and not by a pattern."""
    return {found for name in _entries(table, given) if (found := table.match(name))}


def named_columns(
    table: Table, given: Any, order: Any, max_levels: int, role: str, but: Any = ()
) -> list[OrderedColumn]:
    """Read the columns of some names and patterns. A pattern skips those in `but`.

    A blank column is left out, and so is one that has no levels and only matches a pattern.
    """
    names, spelt_out = matching_columns(table, given, role, but), listed_by_name(table, given)
    if blank := [name for name in names if table.columns[name].is_empty()]:
        table.notices.append(f"Left out {listing(blank)}: every row is blank.")
    filled = [name for name in names if name not in blank]
    columns = []
    for name, column in read_columns(table, filled, order, max_levels, are_named=True).items():
        if not isinstance(column, str):
            columns.append(column)
        elif name in spelt_out:
            raise ValueError(
                f"{name!r} holds no ordered levels: it is {column}. Check " + argument(role) + "."
            )
        else:
            table.notices.append(f"Left out {name!r}, which is {column}.")
    columns = without_off_scale_cells(table, columns, are_named=True)
    return settled(table, _on_shared_scales(columns))


def columns_that_share_a_scale(
    table: Table, names: list[str], order: Any, max_levels: int, least: int
) -> list[OrderedColumn]:
    """Return the largest set of `least` or more columns with one scale, and their like.

    Another scale counts if its columns have labels or are named alike. So does any column that is
    numbered in a series with those, as q7 is with q1 and q2, even if it is constant.
    """
    n_notices = len(table.notices)
    found = read_columns(table, names, order, max_levels, are_named=False)
    columns = [each for each in found.values() if not isinstance(each, str)]
    columns = _on_shared_scales(without_off_scale_cells(table, columns, are_named=False))
    scales: dict[frozenset[str], list[OrderedColumn]] = {}
    for column in sorted(columns, key=lambda each: -len(each.levels)):
        if len(own := frozenset(map(str, column.levels))) > 1:
            wider = (key for key, group in scales.items() if own < key and _follows(column, group))
            scales.setdefault(own if own in scales else next(wider, own), []).append(column)
    groups = [group for group in scales.values() if len(group) >= least]
    groups.sort(key=lambda group: (-len(group), -len(group[0].levels)))
    chosen = {c.name for group in groups[:1] for c in group}
    chosen |= {c.name for group in groups[1:] if _is_a_battery(group) for c in group}
    stems = Counter(map(stem, chosen or [column.name for column in columns]))
    series = {
        own for own, count in stems.items() if own and count >= min(least, 2 if chosen else 3)
    }
    chosen |= {column.name for column in columns if stem(column.name) in series}
    constant = [name for name in names if isinstance(found[name], str) and stem(name) in series]
    constant = [name for name in constant if table.columns[name].has_one_value()]
    again = read_columns(table, constant, None, max_levels, are_named=True)
    by_name = again | {column.name: column for column in columns if column.name in chosen}
    unused = [name for name in names if name not in by_name]
    table.notices[n_notices:] = [
        notice for notice in table.notices[n_notices:] if not any(repr(n) in notice for n in unused)
    ]
    if chosen and unused:
        table.notices.append(f"Left out {listing(unused)}, for sharing no scale with the others.")
    kept = [each for name in names if isinstance(each := by_name.get(name), OrderedColumn)]
    return settled(table, kept)


def stem(name: str) -> str:
    """Return a name less the number that it has in a series, or "" if it has none.

    >>> stem("phq_9"), stem("Q3r"), stem("age")
    ('phq', 'Q', '')
    """
    found = re.fullmatch(r"(.*?)[\W_]*\d+[\W_]*[^\W\d_]?", name)
    return found[1] if found else ""


def in_series(names: list[str]) -> set[str]:
    """Return the names that share their `stem` with another."""
    stems = Counter(map(stem, names))
    return {name for name in names if stem(name) and stems[stem(name)] > 1}


def _entries(table: Table, given: Any) -> list[str]:
    """Split lists at their commas, unless a column has that name."""
    listed = given if pd.api.types.is_list_like(given) else [] if given is None else [given]
    entries = map(str, listed)
    return [
        name for each in entries for name in ([each] if table.match(each) else split_list(each))
    ]


def _follows(column: OrderedColumn, group: list[OrderedColumn]) -> bool:
    """Say whether a column that lacks a level or two of a group's scale correlates with it."""
    if len(column.levels) < max(3, len(group[0].levels) - 2) or not column.has_order:
        return False
    return is_related(column, group)


def _is_a_battery(group: list[OrderedColumn]) -> bool:
    own, count = Counter(stem(column.name) for column in group).most_common(1)[0]
    has_labels = group[0].has_order and not group[0].is_numeric and len(group[0].levels) > 2
    return has_labels or (bool(own) and count >= 3)


def _on_shared_scales(columns: list[OrderedColumn]) -> list[OrderedColumn]:
    """Give a column the levels that nobody chose in it, where its fellows have them."""
    scales: dict[tuple[Any, ...], list[OrderedColumn]] = {}
    shared = {}
    for column in sorted(columns, key=lambda each: (not each.has_order, -len(each.levels))):
        fitting = (fellows for fellows in scales.values() if _belongs(column, fellows))
        if (fellows := max(fitting, key=len, default=None)) is not None:
            column = column.on_scale(fellows[0].levels, fellows[0].values)
        if column.has_order:
            scales.setdefault(tuple(column.levels), []).append(column)
        shared[column.name] = column
    return [shared[column.name] for column in columns]


def _belongs(column: OrderedColumn, fellows: list[OrderedColumn]) -> bool:
    """Say whether a column is on its fellows' scale. Plain numbers say less of that than labels."""
    levels = fellows[0].levels
    is_present = np.array([level in column.levels for level in levels])
    common = [level for level in levels if level in column.levels]
    if column.is_declared or len(common) < len(column.levels):
        return False
    if column.has_order and common != column.levels:
        return False
    if is_present.all() or not column.is_numeric:
        return column.is_numeric == fellows[0].is_numeric
    fewest = min(fellow.counts()[~is_present].sum() for fellow in fellows)
    return len(common) > 2 and 2 * len(common) > len(levels) and fewest <= _RARE_COUNT
