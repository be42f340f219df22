"""Work out an expression in a table's columns: a response, or a condition on the rows."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.formulas.columns import label_numbers, read_columns
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.formulas.functions import FACTORS, TRUTHS
from ordinalkit.analysis.regression.formulas.syntax import Node, parse
from ordinalkit.analysis.regression.formulas.terms import response_of, split
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Array, Floats
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.data.target_description import TargetDescription
from ordinalkit.inference.designs.selection import Subset

_TAKE_CATEGORIES = (*FACTORS, "as.numeric", "as.integer")


def read_subset(table: Table, condition: Any) -> Subset | None:
    """Return the rows that meet a condition, such as ``race == 3 & age >= 18``, if there is one.

    A row for which a blank leaves it open does not. The name of a column of truth values, or of 0
    and 1, is a condition too.
    """
    if condition is None:
        return None
    example = argument("subset", "region == 'North' & age >= 18")
    if not isinstance(condition, str) or not condition.strip():
        raise ValueError("Give a condition as text, such as " + example + f"; got {condition!r}.")
    try:
        node = _parsed(table, condition)
    except ValueError:
        raise ValueError(
            f"The condition {condition[:100]!r} can't be read. Compare with ==, !=, <, >= or %in% "
            "c(...), and join with & and |, as in " + example + ". A name with spaces or signs "
            "goes in backticks."
        ) from None
    node = node.renamed(lambda name: table.find(name, "subset"))
    values = _evaluate(table, node)
    if isinstance(values, pd.Categorical) or not np.isin(values[~np.isnan(values)], (0, 1)).all():
        raise ValueError(
            f"{condition!r} is not true or false of each row. Compare it with a value, as in "
            + example
            + "."
        )
    if not np.any(values == 1):
        table.ask_questions()
        raise ValueError(f"No row has {condition}. Check " + argument("subset") + ".")
    rows, columns = np.asarray(values == 1), read_columns(table, node.columns())[1]
    constant = [name for name, cells in columns.items() if len(pd.unique(cells[rows])) == 1]
    return Subset(" ".join(condition.split()), rows, constant)


def describe_subset(table: Table, subset: Subset | None) -> dict[str, Any] | None:
    """Return a condition, and what the codes of its columns mean, in plain values."""
    if subset is None:
        return None
    names = _parsed(table, subset.condition).renamed(table.find).columns()
    schemas = (ColumnSchema(name, "number").with_codes_of(table.columns[name]) for name in names)
    return {"condition": subset.condition, "columns": [schema.to_plain() for schema in schemas]}


def rows_of_subset(table: Table, described: dict[str, Any] | None) -> Array:
    """Mark a new table's rows that meet the fit's condition, if the table has its columns."""
    everyone = np.ones(len(table.rows), dtype=bool)
    if described is None:
        return everyone
    condition, columns = described["condition"], Schema.from_plain(described["columns"])
    if absent := [name for name in columns if table.match(name) is None]:
        raise ValueError(
            f"The model was fitted on the rows with {condition}, and {table.name} lacks "
            f"{listing(absent)}. Add that to the table, so that the same rows can be measured."
        )
    for name, column in columns.items():
        column.give_codes_to(table, table.find(name))
    subset = read_subset(table, condition)
    if subset is None or subset.rows.all():
        return everyone
    table.notices.append(
        f"Measured the {subset.rows.sum():,} rows with {condition}, as in the fit."
    )
    return subset.rows


def derive_response(table: Table, formula: str) -> None:
    """If a formula's response is an expression, add its values to the table, under its text."""
    if (node := response_of(formula)).kind == "column":
        return
    node = node.renamed(table.find)
    values: Any = _evaluate(table, node)
    if not isinstance(values, pd.Categorical):
        if np.isinf(values).any():
            raise ValueError(
                f"The response {node} is infinite in {np.isinf(values).sum():,} of the rows. "
                "Change it, or leave those rows out."
            )
        if _is_condition(node):
            values = pd.array(values, dtype="boolean")
    table.derive(split(formula)[0], pd.Series(values), node.columns())


def find_response(table: Table, formula: str, target: TargetDescription) -> str | None:
    """Return a new table's response, which is worked out if it is an expression in its columns."""
    if (found := table.match(target.name or "")) is not None:
        return found
    if not target.parts or not all(table.match(part.name) for part in target.parts):
        return None
    for part in target.parts:
        part.give_codes_to(table, table.find(part.name))
    derive_response(table, formula)
    table.ask_questions()
    return target.name


def _parsed(table: Table, condition: str) -> Node:
    return Node("column", condition) if table.match(condition) else parse(condition)


def _evaluate(table: Table, node: Node) -> Floats | pd.Categorical:
    """Return a value for each row, which is NaN where a blank leaves it open."""
    columns, labelled = read_columns(table, node.columns())[1], _used_as_categories(node)
    for name, values in columns.items():
        if isinstance(values, pd.Categorical) and name not in labelled:
            columns[name] = _as_numbers(table, name, values)
    data = pd.DataFrame(columns, index=range(len(table.rows)), copy=False)
    found = DesignSpec().values_of(node, data, np.ones(len(data)))
    if isinstance(found, pd.Categorical):
        return found
    if found.shape[1] > 1:
        raise ValueError(f"{node} gives several columns, and one is needed here.")
    return found[:, 0].astype(float)


def _used_as_categories(node: Node) -> set[str]:
    """Return the columns that are compared with text, or given to a function of categories."""
    found = set()
    for part in node.walk():
        is_compared = part.kind == "chain" and any(map(_is_text, part.parts))
        if is_compared or (part.kind == "call" and part.value in _TAKE_CATEGORIES):
            found |= {each.value for each in part.parts if each.kind == "column"}
    return found


def _is_text(node: Node) -> bool:
    if node.kind == "call" and node.value == "c":
        return any(map(_is_text, node.parts))
    return node.kind == "constant" and isinstance(node.value, str)


def _is_condition(node: Node) -> bool:
    while node.kind == "group" or (node.kind == "call" and node.value == "I" and node.parts):
        node = node.parts[0]
    signs = node.value if node.kind == "chain" else [node.value] * (node.kind == "prefix")
    return bool(signs) and signs[-1] in TRUTHS


def _as_numbers(table: Table, name: str, values: pd.Categorical) -> Floats:
    """Return categories as their file's codes, the numbers that they spell, or else their ranks."""
    labels = values.categories.tolist()
    if (numbers := label_numbers(table, name, values)) is None:
        raise ValueError(
            f"{name!r} holds the categories {listing(labels)}, which have no numbers. Compare "
            f'it with one in quotes, as in {Node("column", name)} == "{labels[0]}", or list '
            f"them in order: as.numeric(factor({Node('column', name)}, c(...)))."
        )
    return np.append(np.array(numbers, dtype=float), np.nan)[values.codes]
