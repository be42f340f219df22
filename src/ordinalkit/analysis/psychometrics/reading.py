"""Read a table's columns as ordered items, by its schema."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.orders import given_orders
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.target import read_target
from ordinalkit.features.schema_inference import infer_schema

_CATEGORIES = ("ordered category", "category", "check box")
_COLUMNS_AT_ONCE = 6
_RELATED = 0.3
_SAMPLED_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class OrderedColumn:
    """The answers to an item, or a rater's ratings.

    Attributes
    ----------
    label : str
        Its question, or else its name.
    values : float array
        The number that each level counts as: itself, its file's code, or else its place from 1.
    ranks : int array
        Each row's place among the `levels`, with −1 for no answer.
    has_order : bool
        False for labels whose order is still to be settled.
    is_declared : bool
        Whether the user listed the levels, so that no other may be added.
    codes : ColumnSchema
        The column's non-answers, recodes and value labels.
    non_answers : tuple of str
        Those of its non-answers that nobody declared, of which `settled` gives one notice.
    """

    name: str
    label: str
    levels: list[Any]
    values: Floats
    ranks: Array
    has_order: bool
    is_declared: bool
    codes: ColumnSchema
    non_answers: tuple[str, ...] = ()

    @property
    def is_numeric(self) -> bool:
        return not any(isinstance(level, str | bool) for level in self.levels)

    def counts(self, rows: Ints | None = None) -> Ints:
        """Return the number of answers at each level, in some distinct rows or in all."""
        if rows is None or len(rows) == len(self.ranks):
            return self._all_counts
        return self._counted(self.ranks[rows])

    def used_levels(self) -> list[Any]:
        """Return the levels that have an answer."""
        return [level for level, count in zip(self.levels, self.counts(), strict=True) if count]

    def on_scale(self, levels: list[Any], values: Floats) -> "OrderedColumn":
        """Return the same answers on another scale. Those that it lacks become blank."""
        places = [levels.index(level) if level in levels else -1 for level in self.levels]
        ranks = np.array([*places, -1], dtype=np.int16)[self.ranks]
        return replace(self, levels=levels, values=values, ranks=ranks, has_order=True)

    @cached_property
    def _all_counts(self) -> Ints:
        return self._counted(self.ranks)

    def _counted(self, ranks: Array) -> Ints:
        return np.bincount(ranks + 1, minlength=len(self.levels) + 1)[1:]


def sampled_ranks(columns: list[OrderedColumn]) -> Ints:
    """Return a matrix of the columns' ranks, in enough evenly spaced rows to judge them by."""
    step = len(columns[0].ranks) // _SAMPLED_ROWS + 1
    return np.column_stack([column.ranks[::step] for column in columns]).astype(np.intp)


def is_related(column: OrderedColumn, others: list[OrderedColumn]) -> bool:
    """Say whether a column correlates clearly with any of some others."""
    ranks = pd.DataFrame({place: each.ranks for place, each in enumerate([column, *others[:30]])})
    return bool(ranks.where(ranks >= 0).corr(min_periods=10)[0][1:].abs().max() >= _RELATED)


def read_columns(
    table: Table, names: list[str], order: Any, max_levels: int, *, are_named: bool
) -> dict[str, OrderedColumn | str]:
    """Return each column, or else what it is instead. The caller asks the table's questions."""
    orders = given_orders(table, names, order, are_named, _listed_share)
    others = [name for name in names if name not in orders]
    inferred = dict(_inferred(table, others, max_levels, are_named))
    found: dict[str, OrderedColumn | str] = {}
    for name in names:
        if name in orders:
            graded = read_target(table, name, orders[name], ask=False)
            found[name] = _of_labels(table, name, graded, is_declared=True)
        else:
            found[name] = inferred[name]
        if not isinstance(own := found[name], str) and len(own.levels) > max_levels:
            found[name] = f"a column of {len(own.levels):,} levels, past the limit of {max_levels}"
        table.columns[name].forget()
    return found


def settled(table: Table, columns: list[OrderedColumn]) -> list[OrderedColumn]:
    """Finish reading the columns that are to be used: note their non-answers, and order them."""
    if names := [column.name for column in columns if column.non_answers]:
        labels = dict.fromkeys(label for column in columns for label in column.non_answers)
        table.notices.append(
            f"Took {listing(labels)} for no answer in {listing(names, 3)}. To keep that as a "
            "level, use " + argument("order") + "."
        )
    return [_with_settled_order(table, column) for column in columns]


def _with_settled_order(table: Table, column: OrderedColumn) -> OrderedColumn:
    """Give labels their order as a target's get it, which may add a question to the table."""
    if column.has_order or len(column.levels) < 2:
        return column
    graded = read_target(table, column.name, None, ask=False)
    return _of_labels(table, column.name, graded, is_declared=False)


def _listed_share(column: Column, levels: list[Any]) -> float:
    is_answer = ~column.missing & (column.places(column.non_answers()) < 0)
    is_listed = column.places(column.labelled(levels)) >= 0
    return column.counts[is_listed].sum() / max(column.counts[is_answer | is_listed].sum(), 1)


def _inferred(
    table: Table, names: list[str], max_levels: int, are_named: bool
) -> Iterator[tuple[str, OrderedColumn | str]]:
    """Read a few columns at a time, since their cells take far more memory than their ranks."""
    for start in range(0, len(names), _COLUMNS_AT_ONCE):
        some = names[start : start + _COLUMNS_AT_ONCE]
        non_answers = {name: table.omit_non_answers(name, notes=False) for name in some}
        schema, frame = infer_schema(table, some, wanted=some if are_named else [], ask=False)
        for name, own in schema.items():
            found = own.left_out or _of_kind(table, frame[name], own.kind, max_levels, are_named)
            if not isinstance(found, str):
                found = replace(found, non_answers=tuple(non_answers[name]))
            yield name, found


def _of_kind(
    table: Table, cells: pd.Series, kind: str, max_levels: int, is_named: bool
) -> OrderedColumn | str:
    name = str(cells.name)
    if kind not in ("number", *_CATEGORIES):
        return f"of the kind {kind!r}"
    if kind == "check box":  # among answers, a blank is no answer, so this is a constant
        if table.holds_numbers(name):
            return _of_numbers(table, name, table.numbers(name), max_levels)
        cells = pd.Series(table.categories(name))
    if cells.dtype != "category":
        return _of_numbers(table, name, cells.to_numpy(dtype=float), max_levels)
    if not is_named and table.declaration(name).kind == "category":
        return "declared a category with no order"
    labels = cells.array
    if kind != "ordered category":
        labels = labels.remove_unused_categories().as_unordered()
    is_declared = bool(table.declaration(name).levels)
    return _of_labels(table, name, labels, is_declared=is_declared)


def _of_labels(
    table: Table, name: str, labels: pd.Categorical, *, is_declared: bool
) -> OrderedColumn:
    levels = labels.categories.tolist()
    codes = {label: code for code, label in table.columns[name].value_labels.items()}
    spelt = pd.Series([codes.get(level, level) for level in levels], dtype=object)
    values = pd.to_numeric(spelt, errors="coerce").to_numpy(dtype=float)
    if not (np.isfinite(values).all() and np.all(np.diff(values) > 0)):
        values = np.arange(1.0, len(levels) + 1)
    ranks = labels.codes.astype(np.int16)
    return OrderedColumn(
        name,
        table.labels.get(name, name),
        levels,
        values,
        ranks,
        bool(labels.ordered),
        is_declared,
        _codes(table, name),
    )


def _of_numbers(table: Table, name: str, cells: Floats, max_levels: int) -> OrderedColumn | str:
    """Take numbers for levels. Whole ones get any that they skip, on the grid that they follow."""
    is_blank = np.isnan(cells)
    seen = np.sort(pd.unique(cells[~is_blank]))
    if len(seen) > max_levels:
        return f"a column of {len(seen):,} different numbers, past the limit of {max_levels}"
    values = seen
    if len(seen) > 2 and not np.any(seen % 1) and np.abs(seen).max() < 1e9:
        step = np.gcd.reduce(np.diff(seen).astype(np.int64))
        if np.ptp(seen) / step < min(max_levels, 2 * len(seen) + 2):
            values = np.arange(seen[0], seen[-1] + 1, step)
    ranks = np.sum(cells > values[:-1, None], axis=0, dtype=np.int16) - is_blank
    levels = [int(value) if value.is_integer() else value for value in values.tolist()]
    label = table.labels.get(name, name)
    return OrderedColumn(name, label, levels, values, ranks, True, False, _codes(table, name))


def _codes(table: Table, name: str) -> ColumnSchema:
    return ColumnSchema(name, "ordered category").with_codes_of(table.columns[name])
