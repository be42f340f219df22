"""Columns that a formula defines: ``I(name = expression)``, and ``row_mean(...)`` under its text.

They are added to the table before anything else, so a model treats them as it does any column.
"""

from dataclasses import replace
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.formulas.columns import label_numbers, read_columns
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.formulas.functions import recoded
from ordinalkit.analysis.regression.formulas.syntax import Node, parse
from ordinalkit.analysis.regression.formulas.terms import definitions, takes_numbers
from ordinalkit.core.messages import listing
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import Schema
from ordinalkit.features.schema_inference import read_by_schema


class Derivation(TypedDict):
    """How to work out a column again. `codes` and `states` are those of `DesignSpec`."""

    expression: str
    parts: list[dict[str, Any]]
    codes: dict[str, dict[str, float]]
    states: dict[str, dict[str, Any]]


def derive_columns(table: Table, formula: str) -> dict[str, Derivation]:
    """Add the columns that the right side of a formula defines."""
    found = {}
    for name, node in definitions(formula).items():
        if table.match(name) is not None:
            raise ValueError(
                f"{table.name} already has a column {name!r}. Give {node} another name."
            )
        node = node.renamed(table.find)
        schema, columns = read_columns(table, node.columns())
        design = DesignSpec(codes=_codes(table, node, columns))
        data = pd.DataFrame(columns, index=range(len(table.rows)), copy=False)
        is_mean = node.kind == "call" and node.value == "row_mean"
        complete = data if is_mean else data.dropna()
        design.values_of(node, complete, np.ones(len(complete)))
        _add(table, name, node, design, data)
        parts = [
            replace(own, levels=list(design.codes.get(part, own.levels)), range=None).to_plain()
            for part, own in schema.items()
        ]
        found[name] = Derivation(
            expression=str(node), parts=parts, codes=design.codes, states=design.states
        )
    return found


def derive_again(table: Table, derived: dict[str, Derivation], wanted: list[str]) -> None:
    """Add to a new table those of the `wanted` columns that it lacks and a formula defined."""
    for name in wanted:
        if name in derived and table.match(name) is None:
            own, parts = derived[name], Schema.from_plain(derived[name]["parts"])
            derive_again(table, derived, list(parts))
            design = DesignSpec(codes=own["codes"], states=own["states"])
            _add(table, name, parse(own["expression"]), design, read_by_schema(table, parts))


def columns_involved(derived: dict[str, Derivation]) -> list[str]:
    """Return the defined columns and their parts, which ``.`` leaves out."""
    return [*derived, *(part["name"] for own in derived.values() for part in own["parts"])]


def _add(table: Table, name: str, node: Node, design: DesignSpec, data: pd.DataFrame) -> None:
    values = design.values_of(node, data, None)
    if not isinstance(values, pd.Categorical):
        if values.shape[1] > 1:
            raise ValueError(f"{node} gives several columns, and {name!r} can name only one.")
        values = values[:, 0].astype(float)
        if count := np.isinf(values).sum():
            raise ValueError(f"{node} is infinite in {count:,} of the rows. Change it.")
    table.derive(name, pd.Series(values), node.columns())


def _codes(table: Table, node: Node, columns: dict[str, Any]) -> dict[str, dict[str, float]]:
    """Number the labels that are in arithmetic. An item that lacks some follows its fellows."""
    parts = (part for each in node.walk() if takes_numbers(each) for part in each.parts)
    names = dict.fromkeys(part.value for part in parts if part.kind == "column")
    labelled = {n: columns[n] for n in names if isinstance(columns[n], pd.Categorical)}
    found: dict[str, dict[str, float]] = {}
    for name in sorted(labelled, key=lambda name: -len(labelled[name].categories)):
        labels = labelled[name].categories.tolist()
        fellows = (own for own in found.values() if recoded(labels, list(own)).codes.min() >= 0)
        is_settled = table.columns[name].value_labels or table.declaration(name).levels
        if not is_settled and (shared := next(fellows, None)):
            found[name] = shared
        elif numbers := label_numbers(table, name, labelled[name]):
            found[name] = dict(zip(labels, numbers, strict=True))
        else:
            raise ValueError(
                f"{name!r} holds the categories {listing(labels)}, which have no numbers. List "
                f"them in order: as.numeric(factor({Node('column', name)}, c(...)))."
            )
    return found
