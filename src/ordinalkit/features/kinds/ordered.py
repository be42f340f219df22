"""A column of categories with an order, which also gives each one's position."""

from typing import Any

from ordinalkit.data.orders import feature_order, has_order
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.features.kinds.category import Category


class Ordered(Category):
    name = "ordered category"

    def claims(self, table: Table, name: str) -> bool:
        return has_order(table, name)

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        values = table.categories(name)
        levels = feature_order(table, name, values.categories.tolist())
        return ColumnSchema(name, self.name, levels), values.set_categories(levels, ordered=True)

    def scale(self, levels: list[str]) -> list[str] | None:
        return levels


KIND = Ordered()
