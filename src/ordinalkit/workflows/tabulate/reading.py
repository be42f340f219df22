"""Read a table's columns as items, by its schema, and find those that share a scale."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.tables.items import BLANK, Item
from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.orders import given_orders
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import NOT_USED
from ordinalkit.data.spelling import tidy
from ordinalkit.data.target import read_target
from ordinalkit.features.kinds.multiple_response import option_matrix
from ordinalkit.features.schema_inference import infer_schema

#: A column that was not named is left out past the first number of categories.
MOST_UNASKED_CATEGORIES, MAX_CATEGORIES = 30, 200

_WIDEST_SCALE = 10  # from its lowest whole number to its highest, as from 0 to 10
_DESCRIBED = ("number", "ordered category", "category", "check box", "entity", "multiple response")


def read_items(
    table: Table,
    names: list[str],
    order: Any,
    categorical: list[str],
    kept: Ints,
    *,
    are_named: bool,
) -> tuple[list[Item], dict[str, str]]:
    """Return the items of the `kept` rows, and why each other column is left out.

    A named column that can't be an item is refused. Of the others, one with cells that can't be
    read is left out, and its question is shown.
    """
    orders, items, left_out = given_orders(table, names, order, are_named, _share_within), [], {}
    for name in names:
        if table.declaration(name).used is False and not are_named:
            left_out[name] = NOT_USED
            continue
        n_questions = len(table.questions)
        if name not in [*orders, *categorical]:
            n_notices = len(table.notices)
            table.omit_non_answers(name)
            del table.notices[n_notices:]  # the table has a line for each
        if name in orders:
            values = read_target(table, name, orders[name], ask=False)
            item: Item | str = Item(name, name, "ordered", values.categories.tolist(), values.codes)
        else:
            is_wanted = are_named or bool(table.declaration(name).used)
            item = _judged(table, name, is_named=is_wanted, is_categorical=name in categorical)
        asked = table.questions[n_questions:]
        if isinstance(item, str):
            if are_named:
                raise ValueError(f"{name!r} can't be tabulated: it is {item}. Leave it out.")
            del table.questions[n_questions:]
            left_out[name] = item
        elif asked and not are_named and _has_unread_cells(table.columns[name], item):
            del table.questions[n_questions:]
            table.notices += [f"Left out {name!r}. " + question.message() for question in asked]
        else:
            items.append(_in_rows(item, table, kept))
    undeclared = [item for item in items if not table.declared_kind(item.name)]
    _share_scales(items, [item for item in undeclared if item.name not in categorical])
    return items, left_out


def describe_left_out(reasons: dict[str, str]) -> str:
    """Name each column that is left out, under its reason."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        by_reason.setdefault(reason, []).append(repr(name))
    parts = (f"{', '.join(names)} ({reason})" for reason, names in by_reason.items())
    return f"Left out {', '.join(parts)}."


def _has_unread_cells(column: Column, item: Item) -> bool:
    return item.kind == "number" and bool(np.any(item.is_blank & ~column.missing[column.codes]))


def _in_rows(item: Item, table: Table, kept: Ints) -> Item:
    item.label = table.labels.get(item.name, item.name)
    item.values = item.values[kept].astype(float if item.kind == "number" else np.intp)
    item.unanswered = _unanswered(table, item.name, kept, item.is_blank)
    table.columns[item.name].forget()
    return item


def read_groups(table: Table, name: str) -> Item:
    """Return the column that names the groups."""
    item = _judged(table, name, is_named=True, is_categorical=False)
    if isinstance(item, str) or item.kind in ("number", "options"):
        item = _judged(table, name, is_named=True, is_categorical=True)
    if isinstance(item, str):
        raise ValueError(f"{name!r} can't name groups: it is {item}. Check " + argument("by") + ".")
    return item


def _share_within(column: Column, levels: list[Any]) -> float:
    is_listed = column.places([*levels, *column.non_answers()]) >= 0
    counts = column.counts * ~column.missing
    has_levels = np.any(counts[column.places(levels) >= 0])
    return float(counts[is_listed].sum() / counts.sum()) if has_levels else 0.0


def _judged(table: Table, name: str, *, is_named: bool, is_categorical: bool) -> Item | str:
    """Return a column as an item, or else what it is instead."""
    kinds = {name: "category"} if is_categorical else None
    schema, frame = infer_schema(
        table, [name], kinds=kinds, wanted=[name] if is_named else [], ask=False
    )
    own = schema[name]
    if own.left_out is not None or own.kind not in _DESCRIBED:
        return own.left_out or f"a {own.kind}"
    cells = frame[name]
    if own.kind == "multiple response":
        ticks = option_matrix(cells.array, own.levels, own.separator or "")
        return Item(name, name, "options", own.levels, np.nan_to_num(ticks, nan=-1))
    if table.declared_kind(name) == "number" and own.kind == "number":
        return Item(name, name, "number", [], cells.to_numpy(dtype=float))
    if cells.dtype != "category":
        return _of_numbers(name, cells.to_numpy(dtype=float))
    is_ordered = own.kind == "ordered category"
    cells = cells if is_ordered else cells.cat.remove_unused_categories()
    if (count := len(cells.cat.categories)) > (
        MAX_CATEGORIES if is_named else MOST_UNASKED_CATEGORIES
    ):
        return f"a column of {count:,} categories"
    levels, codes = cells.cat.categories.tolist(), cells.cat.codes.to_numpy()
    return Item(name, name, "ordered" if is_ordered else "category", levels, codes)


def _of_numbers(name: str, values: Floats) -> Item:
    """Take a few neighbouring whole numbers for a scale, and any two for categories."""
    seen = np.sort(pd.unique(values[~np.isnan(values)]))
    is_scale = np.ptp(seen) <= _WIDEST_SCALE and abs(seen[0]) <= _WIDEST_SCALE
    if np.any(seen % 1) or not (is_scale or len(seen) <= 2):
        return Item(name, name, "number", [], values)
    levels = np.arange(seen[0], seen[-1] + 1) if len(seen) > 2 else seen
    codes = np.where(np.isnan(values), -1, np.searchsorted(levels, values))
    return Item(
        name, name, "ordered" if len(seen) > 2 else "category", list(map(int, levels)), codes
    )


def _unanswered(table: Table, name: str, kept: Ints, blank: Array) -> dict[str, Ints]:
    """Sort the rows that have no answer by what their cells said."""
    if not len(rows := np.flatnonzero(blank)):
        return {}
    column = table.columns[name]
    spellings, places = np.unique(column.codes[kept[rows]], return_inverse=True)
    texts = column.labelled([column.spellings[spelling] for spelling in spellings])
    said = pd.Series(np.where(column.omitted[spellings], texts, "")[places], kept[rows], object)
    said.update(table.masked.get(name, {}))
    found = {
        tidy(str(text)) or BLANK: rows[own] for text, own in said.groupby(said).indices.items()
    }
    return dict(sorted(found.items(), key=lambda pair: pair[0] == BLANK))


def _share_scales(items: list[Item], changeable: list[Item]) -> None:
    """Give an item the levels that nobody chose in it, where its fellows have them.

    Plain numbers say little, so their items must also be named alike, as q1 and q2 are.
    """

    def family(item: Item) -> str | None:
        is_numbered = isinstance(item.levels[0], int)
        return re.sub(r"\d.*|(?<=[a-z])_.*", "", item.name.lower()) if is_numbered else None

    scales = {(family(i), tuple(i.levels)): None for i in items if i.kind == "ordered"}
    longest_first = sorted(scales, key=lambda scale: -len(scale[1]))
    for item in (
        item for item in changeable if item.kind in ("ordered", "category") and item.levels
    ):
        for own, levels in longest_first:
            shared = [level for level in levels if level in item.levels]
            in_order = shared == item.levels or item.kind == "category"
            lacks_few = len(levels) - 2 <= len(shared) == len(item.levels)
            is_flag = item.kind == "category" and own is not None
            if own == family(item) and in_order and lacks_few and not is_flag:
                places = np.array([*map(levels.index, item.levels), -1])
                item.kind, item.levels, item.values = "ordered", list(levels), places[item.values]
                break
