"""Read the columns that a formula's terms use, by the schema."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from ordinalkit.analysis.regression.formulas.model_terms import ModelTerms
from ordinalkit.analysis.regression.formulas.syntax import Node
from ordinalkit.core.messages import listing
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import Schema
from ordinalkit.data.spelling import number
from ordinalkit.features.kinds import KINDS
from ordinalkit.features.schema_inference import infer_schema


def read_inputs(table: Table, terms: ModelTerms) -> tuple[Schema, dict[str, Any]]:
    """Return the inputs' schema, and each one's floats or categories, with the baseline first."""
    return read_columns(table, terms.inputs, terms.factors)


def read_columns(
    table: Table, names: list[str], factors: Collection[str] = ()
) -> tuple[Schema, dict[str, Any]]:
    """Read any columns as inputs are read. The `factors` are taken for categories."""
    kinds = {}
    for name in names:
        column = table.columns[name]
        if name in factors or (not column.is_empty() and KINDS["text"].claims(table, name)):
            kinds[name] = "category"
        elif column.is_dates():
            raise ValueError(
                f"{name!r} holds dates. Turn them into numbers, such as years. If the column holds "
                f"categories, write factor({Node('column', name)}) in the formula."
            )
    schema, frame = infer_schema(table, names, kinds=kinds, wanted=names)
    for name in schema.left_out:
        raise ValueError(f"{name!r} is blank in every row. Take it out of the formula.")
    return schema, {name: _values(table.columns[name], cells) for name, cells in frame.items()}


def options_of(schema: Schema) -> dict[str, str]:
    return {}


def codes_of_labels(
    table: Table, terms: ModelTerms, columns: dict[str, Any]
) -> dict[str, dict[str, float]]:
    """Return each label's number, for the columns of labels that the terms do arithmetic on."""
    found = {}
    for name in terms.in_arithmetic:
        values = columns[name]
        if isinstance(values, pd.Categorical) and (numbers := label_numbers(table, name, values)):
            found[name] = dict(zip(values.categories.tolist(), numbers, strict=True))
    return found


def label_numbers(table: Table, name: str, values: pd.Categorical) -> list[float] | None:
    """Return the categories' codes in their file, or the numbers that they spell, or their ranks.

    Unordered labels have none.
    """
    labels = values.categories.tolist()
    codes = {label: code for code, label in table.columns[name].value_labels.items()}
    codes = dict.fromkeys(("False", "FALSE", "false"), "0") | codes
    codes = dict.fromkeys(("True", "TRUE", "true"), "1") | codes
    found = [number(codes.get(label, label)) for label in labels]
    numbers: list[Any] = [
        each and (each.comma if each.point is None else each.point) for each in found
    ]
    if None not in numbers:
        return numbers
    if not values.ordered:
        return None
    table.notices.append(f"Counted {listing(labels)} in {name!r} as 1 to {len(labels)}.")
    return [place + 1.0 for place in range(len(labels))]


def _values(column: Column, cells: pd.Series) -> Any:
    """Return a column's array. Categories keep a declared order, which ``as.numeric`` needs."""
    if cells.dtype != "category":
        return cells.to_numpy()
    declared = None if cells.cat.ordered else column.scale(cells.cat.categories.tolist())
    if declared is None:
        return cells.array
    return cells.array.set_categories(declared, ordered=True)
