"""A column that says nothing: it is blank, or the same in every row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.features.base import Encoder, Kind


@dataclass(frozen=True)
class Zero(Encoder, stored_as="zero"):
    """Keeps the place of a column that says nothing."""

    def names(self) -> list[str]:
        return [self.column]

    def encode(self, values: Any) -> Floats:
        return np.zeros((len(values), 1))


class Empty(Kind):
    name = "empty"
    is_left_out = True

    def claims(self, table: Table, name: str) -> bool:
        column = table.columns[name]
        return column.is_empty() or (column.has_one_value() and not column.has_blanks())

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        reason = "empty" if table.columns[name].is_empty() else "the same in every row"
        return ColumnSchema(name, self.name, left_out=reason), None


KIND = Empty()
