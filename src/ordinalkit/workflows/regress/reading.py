"""What a regression reads from a table beside its inputs: the response, baselines, imputations."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.formulas.model_terms import ModelTerms
from ordinalkit.analysis.regression.formulas.terms import response_of, split
from ordinalkit.analysis.regression.imputation.chains import Imputer
from ordinalkit.analysis.regression.imputation.pooled import aligned
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.analysis.regression.specification import Specification
from ordinalkit.audit.group_structure import as_groups, unused_column
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Ints
from ordinalkit.data.audit_findings import Clusters
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.stacked_imputations import Stack
from ordinalkit.data.target import read_target, target_numbers
from ordinalkit.data.target_description import TargetDescription
from ordinalkit.inference.designs.roles import Roles, find_all
from ordinalkit.inference.designs.selection import Subset


def read_terms(table: Table, specification: Specification, reserved: list[str]) -> ModelTerms:
    """Match a formula to a table. ``.`` leaves out the `reserved`, and what a schema leaves out."""
    parts = specification.formula, specification.scale, specification.nonproportional
    unused = [name for name in table.columns if table.declaration(name).used is False]
    terms = ModelTerms.read(*parts, table.columns, table.find, reserved + unused)
    has_dot = any(node.kind == "dot" for node in split(specification.formula)[1].walk())
    left_out = [name for name in unused if name not in (terms.response, *terms.inputs, *reserved)]
    if has_dot and left_out:
        table.notices.append(f"Left out {listing(left_out, limit=50)}, as the schema says.")
    return terms


def in_every_imputation(
    found: Clusters, samples: list[Sample], table: Table
) -> tuple[Clusters, Ints]:
    """Extend the first sample's clusters to the others, and return them with their rows."""
    rows = np.concatenate([sample.origin for sample in samples])
    if len(samples) == 1 or found.column is None:
        return found, rows
    return replace(found, codes=as_groups(unused_column(table, found.column).iloc[rows])), rows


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
    table: Table, stack: Stack | None, impute: Any, auxiliary: Any, random_state: Any
) -> Imputer | None:
    """Return the imputer that the arguments ask for, if any."""
    if impute is None:
        if auxiliary is not None:
            raise ValueError(argument("auxiliary") + " needs " + argument("impute", 20) + ".")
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


def samples_of(
    y: pd.Series, columns: dict[str, Any], roles: Roles, wanted: Subset | None, stack: Stack | None
) -> list[Sample]:
    """Return the complete rows of each imputation in a stack, or else just those of the table."""
    if stack is None:
        return [Sample.of(y, columns, roles, wanted)]
    samples = []
    for rows in stack.wanted(wanted and wanted.rows):
        sample = Sample.of(
            y.iloc[rows],
            {name: values[rows] for name, values in columns.items()},
            roles.take(rows),
            wanted and wanted._replace(rows=wanted.rows[rows]),
        )
        samples.append(replace(sample, origin=rows[sample.origin]))
    return aligned(samples)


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
