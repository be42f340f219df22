"""Work out an expression in a table's columns: a response, or a condition on the rows."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.formulas.columns import read_columns
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.formulas.functions import FACTORS, TRUTHS
from ordinalkit.analysis.regression.formulas.syntax import Node, parse
from ordinalkit.analysis.regression.formulas.terms import response_of, split
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats
from ordinalkit.data.reading.table import Table
from ordinalkit.data.spelling import number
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
        node = Node("column", condition) if table.match(condition) else parse(condition)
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
        raise ValueError(f"No row has {condition}. Check " + argument("subset") + ".")
    rows, columns = np.asarray(values == 1), read_columns(table, node.columns())[1]
    constant = [name for name, cells in columns.items() if len(pd.unique(cells[rows])) == 1]
    return Subset(" ".join(condition.split()), rows, constant)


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
    return target.name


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
    codes = {label: code for code, label in table.columns[name].value_labels.items()}
    codes = dict.fromkeys(("False", "FALSE", "false"), "0") | codes
    codes = dict.fromkeys(("True", "TRUE", "true"), "1") | codes
    found = [number(codes.get(label, label)) for label in labels]
    numbers: list[Any] = [
        each and (each.comma if each.point is None else each.point) for each in found
    ]
    if None in numbers:
        if not values.ordered:
            raise ValueError(
                f"{name!r} holds the categories {listing(labels)}, which have no numbers. Compare "
                f'it with one in quotes, as in {Node("column", name)} == "{labels[0]}", or list '
                f"them in order: as.numeric(factor({Node('column', name)}, c(...)))."
            )
        numbers = list(range(1, len(labels) + 1))
        table.notices.append(f"Counted {listing(labels)} in {name!r} as 1 to {len(labels)}.")
    return np.append(np.array(numbers, dtype=float), np.nan)[values.codes]
