"""Read the columns that a formula's terms use, by the schema."""

from collections.abc import Collection
from typing import Any

import numpy as np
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

_LEAST_DATE_AS_A_NUMBER = 100_000


def read_inputs(table: Table, terms: ModelTerms) -> tuple[Schema, dict[str, Any]]:
    """Return the inputs' schema, and each one's floats or categories, with the baseline first."""
    names = [name for name in terms.inputs if name in table.columns]  # which previous() is not
    return read_columns(table, names, terms.factors)


def read_columns(
    table: Table, names: list[str], factors: Collection[str] = ()
) -> tuple[Schema, dict[str, Any]]:
    """Read any columns as inputs are read. The `factors` are taken for categories.

    The caller asks the table's questions.
    """
    kinds = {name: kind for name in names if (kind := _kind_in_formula(table, name, factors))}
    schema, frame = infer_schema(table, names, kinds=kinds, wanted=names, ask=False)
    for name in schema.left_out:
        raise ValueError(f"{name!r} is blank in every row. Take it out of the formula.")
    as_read = {name for name in names if table.declared_kind(name)} | set(options_of(schema))
    return schema, {
        name: _values(table.columns[name], cells, is_as_read=name in as_read)
        for name, cells in frame.items()
    }


def _kind_in_formula(table: Table, name: str, factors: Collection[str]) -> str | None:
    """Return the kind that a column takes in a formula, where that is not its usual one."""
    column, declared = table.columns[name], table.declared_kind(name)
    if name in factors:
        return "ordered category" if declared == "ordered category" else "category"
    if declared == "text":
        return "category"
    if declared in (None, "date") and (values := column.plain_values()) is not None:
        may_be_dates = declared or np.any(values >= _LEAST_DATE_AS_A_NUMBER)
        is_date = may_be_dates and (declared or KINDS["date"].claims(table, name))
        return "number" if is_date else None
    if declared == "date" or (declared is None and KINDS["date"].claims(table, name)):
        raise ValueError(
            f"{name!r} holds dates. Turn them into numbers, such as years. If the column holds "
            f"categories, write factor({Node('column', name)}) in the formula."
        )
    if declared or column.is_empty() or KINDS["multiple response"].claims(table, name):
        return None
    return "category" if KINDS["text"].claims(table, name) else None


def options_of(schema: Schema) -> dict[str, dict[str, Any]]:
    """Return the options of each multiple response, and what parts them."""
    return {
        name: {"options": column.levels, "separator": column.separator}
        for name, column in schema.items()
        if column.kind == "multiple response"
    }


def codes_of_labels(
    table: Table, terms: ModelTerms, columns: dict[str, Any]
) -> dict[str, dict[str, float]]:
    """Return each label's number, for the columns of labels that the terms do arithmetic on."""
    found = {}
    for name in terms.in_arithmetic:
        values = columns.get(name)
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


def _values(column: Column, cells: pd.Series, *, is_as_read: bool) -> Any:
    """Return a column's array. Categories keep a declared order, which ``as.numeric`` needs."""
    if cells.dtype != "category":
        return cells.to_numpy()
    is_settled = is_as_read or cells.cat.ordered
    declared = None if is_settled else column.scale(cells.cat.categories.tolist())
    if declared is None:
        return cells.array
    return cells.array.set_categories(declared, ordered=True)
