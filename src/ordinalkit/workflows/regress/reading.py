"""What a regression reads from a table beside its inputs: the response, baselines, imputations."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.formulas.functions import spelt
from ordinalkit.analysis.regression.formulas.model_terms import ModelTerms
from ordinalkit.analysis.regression.formulas.syntax import GAP, PREVIOUS
from ordinalkit.analysis.regression.formulas.terms import response_of, split
from ordinalkit.analysis.regression.imputation.imputer import Imputer
from ordinalkit.analysis.regression.imputation.shift import Shift
from ordinalkit.analysis.regression.longitudinal.transitions import places_of_levels
from ordinalkit.analysis.regression.longitudinal.visits import Visits, find_in_formula
from ordinalkit.analysis.regression.rows import TableRows
from ordinalkit.analysis.regression.sample import Sample, level_scores
from ordinalkit.analysis.regression.specification import Specification
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.stacked_imputations import Stack
from ordinalkit.data.target import read_target, target_numbers
from ordinalkit.data.target_description import TargetDescription
from ordinalkit.inference.designs.roles import find_all


def read_terms(
    table: Table, specification: Specification, reserved: list[str], visits: Visits | None
) -> ModelTerms:
    """Match a formula to a table. ``.`` leaves out the `reserved`, and what a schema leaves out."""
    parts = specification.formula, specification.scale, specification.nonproportional
    unused = [name for name in table.columns if table.declaration(name).used is False]
    find = partial(find_in_formula, table, visits)
    terms = ModelTerms.read(*parts, table.columns, find, reserved + unused)
    has_dot = any(node.kind == "dot" for node in split(specification.formula)[1].walk())
    left_out = [name for name in unused if name not in (terms.response, *terms.inputs, *reserved)]
    if has_dot and left_out:
        table.notices.append(f"Left out {listing(left_out, limit=50)}, as the schema says.")
    return terms


def read_baseline(table: Table, name: Any, level: Any) -> tuple[Any, Any]:
    """Return the column and the category that are meant. A code may stand for its value label."""
    if (found := table.match(str(name))) is None:
        return name, level
    return found, table.columns[found].labelled([level])[0]


def read_response(table: Table, name: str, order: Any) -> tuple[pd.Series, bool]:
    """Return the response as an ordered Categorical, and whether its order was declared."""
    column = table.columns[name]
    if order is None and not column.declared:
        table.omit_non_answers(name, "order")
    if order is not None or column.declared or not column.is_numeric():
        return pd.Series(
            read_target(table, name, order, for_effects=True, ask=False), name=name
        ), True
    codes, seen = pd.factorize(target_numbers(table, name), sort=True)
    levels = seen if np.any(seen % 1) or np.any(abs(seen) > 1e15) else seen.astype(np.int64)
    return pd.Series(pd.Categorical.from_codes(codes, levels, ordered=True), name=name), False


def read_imputer(
    table: Table, stack: Stack | None, impute: Any, auxiliary: Any, delta: Any, random_state: Any
) -> Imputer | None:
    """Return the imputer that the arguments ask for, if any."""
    if impute is None:
        for name, given in ("auxiliary", auxiliary), ("delta", delta):
            if given is not None:
                raise ValueError(argument(name) + " needs " + argument("impute", 20) + ".")
        return None
    if stack is not None:
        raise ValueError(
            f"The table holds imputations already, which {stack.column!r} numbers. Leave out "
            + argument("impute")
            + " to pool them."
        )
    return Imputer(
        impute, list(dict.fromkeys(find_all(table, "auxiliary", auxiliary))), random_state
    )


def read_shift(table: Table, delta: Any, columns: Collection[str]) -> Shift | None:
    """Return what `delta` asks for. Its column need not be among the model's `columns`."""
    if delta is None:
        return None
    if (shift := Shift.read(delta)).column is None:
        return shift
    name = table.find(shift.column, "delta")
    sizes = dict(
        zip(table.columns[name].labelled(list(shift.sizes)), shift.sizes.values(), strict=True)
    )
    return Shift(name, sizes, None if name in columns else table.categories(name))


def read_absorbing(rows: TableRows, absorbing: Any, imputer: Imputer | None) -> TableRows:
    """Return the rows, with the absorbing levels among their visits' columns."""
    if absorbing is None:
        return rows
    visits = rows.visits
    if visits is None or visits.columns.time is None or not (rows.lagged or imputer):
        raise ValueError(
            argument("absorbing")
            + " is for a formula with previous(), or for missed visits that "
            + argument("impute")
            + " fills. Either needs "
            + argument("subject")
            + " and "
            + argument("time")
            + "."
        )
    if rows.is_measured:
        raise ValueError(
            argument("absorbing") + f" is for grades, and {rows.y.name!r} is a measurement. List "
            "its levels in " + argument("order") + "."
        )
    levels = [rows.levels[k] for k in places_of_levels(absorbing, rows.levels, str(rows.y.name))]
    return replace(rows, visits=replace(visits, columns=replace(visits.columns, absorbing=levels)))


def lagged_schema(rows: TableRows) -> list[ColumnSchema]:
    """Return the schema of ``previous()`` and ``gap()``, where the terms use them."""
    return [
        ColumnSchema(name, "number")
        if name == GAP or rows.is_measured
        else ColumnSchema(name, "ordered category", list(map(spelt, rows.levels)))
        for name in rows.lagged
    ]


def lagged_codes(rows: TableRows, terms: ModelTerms) -> dict[str, dict[str, float]]:
    """Return the number of each previous level, if the terms do arithmetic on it."""
    if PREVIOUS not in rows.lagged or PREVIOUS not in terms.in_arithmetic or rows.is_measured:
        return {}
    scores = level_scores(rows.levels, rows.levels).tolist()
    return {PREVIOUS: dict(zip(map(spelt, rows.levels), scores, strict=True))}


def describe_response(table: Table, sample: Sample, formula: str) -> TargetDescription:
    """Return what it takes to read another table's response and roles as this one's were."""
    response, roles = table.columns[sample.response], sample.roles
    is_expression = response_of(formula).kind != "column"
    schema = ColumnSchema(response.name, "ordered category").with_codes_of(response)
    parts = table.gathered.get(response.name, []) if is_expression else []
    return TargetDescription(
        sample.response,
        schema,
        weight=roles.get("sampling_weights") or roles.get("weights"),
        parts=tuple(
            ColumnSchema(name, "number").with_codes_of(table.columns[name]) for name in parts
        ),
        weights_are_counts="sampling_weights" not in roles,
        cluster=roles.get("cluster"),
    )
