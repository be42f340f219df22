"""A column that names rows or people. What a model learnt from it would not hold for others."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.types import Floats
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import AN_IDENTIFIER, ColumnSchema
from ordinalkit.features.base import Kind, words_in
from ordinalkit.features.kinds.text import mean_words, reads_as_prose

_ID_WORDS = {"id", "uuid", "guid", "identifier"}
NUMBERING_WORDS = {"#", "no", "nr", "num", "number", "index", "key", "code", "ref", "reference"}
NUMBERING_WORDS |= {"row", "unnamed", "serial", "seq"}
_UNIT_WORDS = {"respondent", "participant", "subject", "patient", "case", "record", "customer"}
_UNIT_WORDS |= {"ticket", "order", "invoice", "account"}
_PERSONAL = re.compile(
    r"(e ?mail|address|phone|telephone|mobile|url|surname|(first|last|full) ?name)$"
)
_MEASURE_WORDS = {"year", "month", "week", "day", "hour", "minute", "time", "age", "dose", "rank"}
_MEASURE_WORDS |= {"score", "size", "count", "wait", "position", "step", "x"}

#: The repeats that chance would give, from which their absence shows that numbers were dealt out.
_EXPECTED_REPEATS = 9
_MOST_WORDS_IN_AN_ADDRESS = 20


def is_named_as_an_id(name: str) -> bool:
    """Tell whether a column's name starts or ends with a word such as "id"."""
    words = words_in(name)
    return bool(_ID_WORDS & {*words[:1], *words[-1:]})


class Identifier(Kind):
    name = "identifier"
    is_left_out = True

    def claims(self, table: Table, name: str) -> bool:
        column, n_rows = table.columns[name], len(table.rows)
        if is_named_as_an_id(name):
            return column.count_answers() > min(10, n_rows / 5)
        if column.is_dates() or column.own_order():
            return False
        if table.holds_numbers(name):
            values = column.plain_values()
            return values is not None and could_number_rows(values, name)
        n_distinct, n_filled = column.count_answers(), column.count_filled()
        if _PERSONAL.search(" ".join(words_in(name))) and n_distinct > min(10, n_rows / 5):
            return mean_words(column) <= _MOST_WORDS_IN_AN_ADDRESS  # "email" may hold the messages
        mostly_differ = n_distinct == n_filled >= 5 or n_distinct > max(n_filled / 2, 15)
        return mostly_differ and not reads_as_prose(column)

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        return ColumnSchema(name, self.name, left_out=AN_IDENTIFIER), None


def could_number_rows(values: Floats, name: str, *, leaks: bool = False) -> bool:
    """Tell whether each row was given a whole number of its own. The name is only a hint.

    `leaks` says that the column leaks the target. Numbers that also run in the rows' order
    were then dealt out after the table was sorted by its target.
    """
    if len(values) < 10 or not np.array_equal(values[:100], np.round(values[:100])):
        return False
    span = np.ptp(values) + 1
    if not span >= len(values) or np.any(values % 1) or len(pd.unique(values)) < len(values):
        return False
    words = words_in(name)
    ends_so = bool(words) and words[-1] in NUMBERING_WORDS | _UNIT_WORDS
    if ends_so or _PERSONAL.search(" ".join(words)):
        return True
    if _MEASURE_WORDS & {word.removesuffix("s") for word in words}:
        return False
    if leaks and len(np.unique(np.sign(np.diff(values)))) == 1:
        return True
    repeats_by_chance = len(values) ** 2 / (2 * span)
    return bool(repeats_by_chance >= _EXPECTED_REPEATS)


KIND = Identifier()
