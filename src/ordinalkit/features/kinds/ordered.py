"""A column of categories with an order, which also gives each one's position."""

from typing import Any

import pandas as pd

from ordinalkit.data.orders import feature_order, has_order
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.target import ranks_among
from ordinalkit.features.kinds.category import Category


class Ordered(Category):
    name = "ordered category"

    def claims(self, table: Table, name: str) -> bool:
        return has_order(table, name)

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        if declared := table.declaration(name).levels:
            column = table.columns[name]
            levels = [str(level) for level in column.labelled(declared)]
            table.omit_non_answers(name, but=levels)
            table.add_evidence(name, "the schema lists its levels")
            codes = ranks_among(column, levels, listed_in="schema")
            values = pd.Categorical.from_codes(codes, levels, ordered=True)
        else:
            values = table.categories(name)
            levels = feature_order(table, name, values.categories.tolist())
            values = values.set_categories(levels, ordered=True)
        return ColumnSchema(name, self.name, levels), values

    def scale(self, levels: list[str]) -> list[str] | None:
        return levels


KIND = Ordered()
