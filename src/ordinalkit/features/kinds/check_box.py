"""A column with one value or a blank, as a form's check box leaves it."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.spelling import places
from ordinalkit.features.kinds.category import Category

#: The category of a box that is not ticked.
BLANK = "(blank)"
_NOT_TICKED = [BLANK, "0", "False", "No"]


class CheckBox(Category):
    name = "check box"
    evidence = "each cell is blank or has the one value"

    def claims(self, table: Table, name: str) -> bool:
        column = table.columns[name]
        return len(column.declared or ()) < 2 and column.has_one_value() and column.has_blanks()

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        ticks = table.categories(name)
        if len(ticks.categories) > 1:  # declared, and it spells out that a box is not ticked
            return Category().learn(table, name)
        levels = [BLANK, *ticks.categories[:1]]
        values = pd.Categorical.from_codes(np.minimum(ticks.codes + 1, 1), levels)
        return ColumnSchema(name, self.name, levels), values

    def read(self, table: Table, name: str, schema: ColumnSchema) -> Any:
        values = super().read(table, name, schema)
        levels = list(dict.fromkeys([BLANK, *values.categories]))
        others = levels[len(schema.levels) :]
        found = places(others, _NOT_TICKED)
        not_ticked = [label for label, at in zip(others, found, strict=True) if at >= 0]
        return values.set_categories([each for each in levels if each not in not_ticked]).fillna(
            BLANK
        )


KIND = CheckBox()
