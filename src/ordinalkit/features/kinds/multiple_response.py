"""A column whose cells list the options that were ticked, such as "Bike; Bus"."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.types import Array, Floats
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.strings import run_together
from ordinalkit.data.reading.table import Table
from ordinalkit.data.scales import natural_order
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.spelling import key, number, tidy
from ordinalkit.features.base import Encoder, Kind, Learnt, Training

#: Only the commonest options get a feature.
MAX_OPTIONS = 300

_SEPARATORS = ";|,"
_MOST_CELLS_JUDGED = 1000
_MOST_WORDS_IN_AN_OPTION = 8
_LEAST_RECURRING, _LEAST_MOVING = 0.75, 0.3


def option_matrix(values: Any, options: list[str], separator: str) -> Floats:
    """Return a row for each value and a column for each option: 1, 0, or NaN for a blank cell.

    >>> option_matrix(["Bus; bike", "Car", None], ["Bike", "Car"], ";").tolist()
    [[1.0, 0.0], [0.0, 1.0], [nan, nan]]
    """
    values = pd.Categorical(values)
    places = {key(option): place for place, option in enumerate(options)}
    ticks = np.zeros((len(values.categories) + 1, len(options)))
    ticks[-1] = np.nan
    for row, cell in enumerate(values.categories):
        listed = map(key, split_options(cell, separator))
        ticks[row, [places[option] for option in listed if option in places]] = 1
    return ticks[values.codes]


def split_options(cell: str, separator: str) -> list[str]:
    """Split a cell at each separator that is not within brackets.

    >>> split_options("Web (news, blogs), TV,", ",")
    ['Web (news, blogs)', 'TV']
    """
    if "(" in cell:
        parts = re.split(re.escape(separator) + r"(?![^()]*\))", cell)
    else:
        parts = cell.split(separator)
    return [option for part in parts if (option := part.strip())]


@dataclass(frozen=True)
class MultiHot(Encoder, stored_as="multi-hot"):
    """Multi-hot encoding: 0 or 1 for each option. If `fill`, a blank cell ticks none."""

    options: list[str]
    separator: str
    fill: bool

    def names(self) -> list[str]:
        return [f"{self.column}={option}" for option in self.options]

    def known_levels(self) -> list[str]:
        return self.options

    def unseen(self, values: Any) -> Array:
        return np.asarray(pd.notna(values) & (self.encode(values).sum(axis=1) == 0))

    def encode(self, values: Any) -> Floats:
        return self.encode_ticks(option_matrix(values, self.options, self.separator))

    def encode_ticks(self, ticks: Floats) -> Floats:
        """Return the features of an `option_matrix`."""
        return np.nan_to_num(ticks) if self.fill else ticks


class MultipleResponse(Kind):
    name = "multiple response"
    evidence = "its cells list options, which recur in differing combinations"

    def claims(self, table: Table, name: str) -> bool:
        column = table.columns[name]
        if column.plain_values() is not None or column.declared:
            return False
        return _proven_separator(column.sample()) is not None

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        column, declared = table.columns[name], table.declaration(name)
        separator = declared.separator or _proven_separator(column.sample())
        separator = separator or next(iter(_separators_in(column)), _SEPARATORS[0])
        values = _cells(column)
        options = [tidy(str(level)) for level in declared.levels or ()]
        options = options or _options(values, separator)
        return ColumnSchema(name, self.name, options, separator=separator), values

    def read(self, table: Table, name: str, schema: ColumnSchema) -> Any:
        return _cells(table.columns[name])

    def encoders(self, schema: ColumnSchema, values: Any, training: Training) -> list[Learnt]:
        assert schema.separator is not None
        n_rows = np.nansum(option_matrix(values, schema.levels, schema.separator), axis=0)
        options = np.array(schema.levels, dtype=object)[n_rows >= training.min_frequency]
        return [Learnt(MultiHot(schema.name, options.tolist(), schema.separator, training.fill))]


def _cells(column: Column) -> pd.Categorical:
    """Return the cells as they are spelt. As categories, "1,0" would be the number 1."""
    cells = np.array([*map(tidy, column.spellings)], dtype=object)
    cells[column.missing] = None
    return pd.Categorical(cells)[column.codes]


def _options(values: pd.Categorical, separator: str) -> list[str]:
    """Return the options in their natural order, each in its commonest spelling."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, count in values.value_counts().items():
        for option in split_options(str(cell), separator):
            spellings[key(option)][option] += count
    commonest = sorted(spellings.values(), key=Counter.total, reverse=True)[:MAX_OPTIONS]
    return natural_order([own.most_common(1)[0][0] for own in commonest])


def _separators_in(column: Column) -> list[str]:
    text = run_together(column.text)
    return [separator for separator in _SEPARATORS if separator.encode() in text]


def _proven_separator(column: Column) -> str | None:
    if not (separators := _separators_in(column)):
        return None
    cells = column.some_values(_MOST_CELLS_JUDGED)
    for separator in separators:
        n_lists = sum(separator in cell and not number(cell) for cell in cells)
        if n_lists >= 0.05 * len(cells) and _list_options(cells, separator):
            return separator
    return None


def _list_options(cells: list[str], separator: str) -> bool:
    """Tell whether the parts of some distinct cells are options.

    Unlike the clauses of prose, options recur in other cells. Unlike the parts of "Paris, France"
    or of "Smith, Ann", they have no place of their own in a cell.
    """
    lists = {tuple(split_options(cell.casefold(), separator)) for cell in cells}
    places = defaultdict(list)
    for options in lists:
        for place, option in enumerate(options):
            places[option].append(place)
    n_mentions = sum(map(len, lists))
    recurring = {option: own for option, own in places.items() if len(own) > 1}
    if not 2 <= len(recurring) <= min(MAX_OPTIONS, len(lists)):
        return False
    if np.median([len(option.split()) for option in recurring]) > _MOST_WORDS_IN_AN_OPTION:
        return False
    n_recurring = sum(map(len, recurring.values()))
    n_moving = sum(len(own) for own in recurring.values() if len(set(own)) > 1)
    return n_recurring >= _LEAST_RECURRING * n_mentions and n_moving >= _LEAST_MOVING * n_mentions


KIND = MultipleResponse()
