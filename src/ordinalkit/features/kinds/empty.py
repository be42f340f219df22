"""A column that says nothing: it is blank, nearly blank, or the same in every row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.features.base import Encoder, Kind

_MOST_REMARKS = 4


@dataclass(frozen=True)
class Zero(Encoder, stored_as="zero"):
    """Keeps the place of a column that says nothing."""

    def names(self) -> list[str]:
        return [self.column]

    def encode(self, values: Any) -> Floats:
        return np.zeros((len(values), 1))


class Empty(Kind):
    name = "empty"
    evidence = "a model can learn nothing from it"
    is_left_out = True

    def claims(self, table: Table, name: str) -> bool:
        column = table.columns[name]
        is_constant = column.has_one_value() and not column.has_blanks()
        return column.is_empty() or is_constant or _holds_a_few_remarks(table, name)

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        column = table.columns[name]
        if column.is_empty():
            reason = "empty"
        elif _holds_a_few_remarks(table, name):
            reason = f"filled in only {column.count_filled()} of the rows"
        else:
            reason = "the same in every row" if column.has_one_value() else "declared empty"
        return ColumnSchema(name, self.name, left_out=reason), None


def _holds_a_few_remarks(table: Table, name: str) -> bool:
    """Tell whether only a few rows have some text, each its own. No model can learn from that."""
    column = table.columns[name]
    if column.plain_values() is not None or column.declared or column.typed_times() is not None:
        return False
    n_filled = column.count_filled()
    if n_filled > min(_MOST_REMARKS, len(table.rows) / 4) or column.is_numeric():
        return False
    return column.count_answers() == n_filled


KIND = Empty()
