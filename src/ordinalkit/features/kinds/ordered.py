"""A column of categories with an order, which also gives each one's position."""

from typing import Any

from ordinalkit.data.reading.table import Table
from ordinalkit.data.scales import (
    contradicts_meaning,
    natural_order,
    sounds_like_a_scale,
    usual_order,
)
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.features.kinds.category import Category

_MOST_USUAL_LEVELS = 50


class Ordered(Category):
    name = "ordered category"

    def claims(self, table: Table, name: str) -> bool:
        column = table.columns[name]
        if table.holds_numbers(name):
            return False
        if not column.declared and column.count_answers() > _MOST_USUAL_LEVELS:
            return False
        if column.own_order() and column.scale(column.declared or []) and not column.is_coded:
            return True
        if column.is_coded:  # regions have codes too
            return sounds_like_a_scale(column.answer_labels())
        labels = column.categories()[0].categories.tolist()
        return len(labels) > 2 and usual_order(labels) == labels

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        values = table.categories(name)
        labels = values.categories.tolist()
        levels = table.columns[name].scale(labels) or labels
        if contradicts_meaning(levels):
            levels = natural_order(levels)
        return ColumnSchema(name, self.name, levels), values.set_categories(levels, ordered=True)

    def scale(self, levels: list[str]) -> list[str] | None:
        return levels


KIND = Ordered()
