"""Read a new table column by column, so that a missing or unreadable one stops nothing."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import message_of
from ordinalkit.core.messages import did_you_mean, listing
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.features.frames import input_names
from ordinalkit.features.schema_inference import read_by_schema
from ordinalkit.workflows.predict.features import first_step


def schema_of(model: Any, table: Table) -> Schema:
    """Return the schema of a model's columns. One that stores none has the table's own kinds."""
    first = first_step(model)
    if hasattr(first, "schema_"):
        return Schema(first.schema_.used.values())

    def kind(name: str) -> str:
        found = table.match(name)
        takes_text = not type(first).__module__.startswith("ordinalkit")
        return "category" if found and takes_text and not table.holds_numbers(found) else "number"

    return Schema(ColumnSchema(name, kind(name)) for name in input_names(first))


def read_columns(model: Any, table: Table, schema: Schema) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the columns that can be read, and what is wrong with each of the others."""
    if hasattr(first_step(model), "feature_names_in_"):
        found = {name: table.match(name) for name in schema}
    else:
        found = dict.fromkeys(schema) | dict(zip(schema, table.columns, strict=False))
    if not any(found.values()):
        raise ValueError(f"{table.name} has none of the model's columns: {listing(schema)}.")
    values, faults = {}, {}
    for name, match in found.items():
        if match is None:
            hint = did_you_mean(name, set(table.columns) - set(found.values()))
            faults[name] = f"The table lacks it. {hint or ''}".strip()
            continue
        try:
            own = Schema([replace(schema[name], name=match)])
            values[name] = read_by_schema(table, own)[match].array
        except ValueError as error:
            faults[name] = "It can't be read. " + message_of(error)
    return schema.frame(values, len(table.rows)), faults


def with_blanks(table: Table, names: list[str]) -> pd.DataFrame:
    """Return the table's cells, with some columns blank, whether it has them or not."""
    replaced = {*map(table.match, names), *table.gathered}
    cells = {name: own.cells for name, own in table.columns.items() if name not in replaced}
    return pd.DataFrame(cells).assign(**dict.fromkeys(names, np.nan))
