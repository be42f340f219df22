"""The call behind ``ordinalkit inspect``."""

import os
from dataclasses import replace
from typing import Any

import pandas as pd

from ordinalkit.audit.duplicates import find_duplicates
from ordinalkit.core.arguments import argument, message_of
from ordinalkit.data.audit_findings import Duplicates
from ordinalkit.data.problem import Problem, open_table
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import AN_IDENTIFIER, ColumnSchema, Schema
from ordinalkit.features.schema_inference import infer_schema
from ordinalkit.prediction.column_roles import assign_roles
from ordinalkit.workflows.inspect.columns import describe_column
from ordinalkit.workflows.inspect.result import Inspection


def inspect(data: Any, target: str | None = None, **reading: Any) -> Inspection:
    """Show how each column is read and why, what the audit finds, and every open question.

    It refuses no table that can be read. Other commands read a table in the same way, and take the
    file that `Inspection.save` writes as their `schema`.

    Parameters
    ----------
    data : data frame, or a file's path
    target : str, optional
        The column to predict or explain. Without one, the audit takes the last column, as `compare`
        does.
    **reading
        `schema`, `missing`, `recode`, `sheet`, `decimal`, `encoding`, `separator` and `header`,
        as in `read_table`.

    Returns
    -------
    Inspection

    Examples
    --------
    >>> inspect("diabetes").columns.loc["progression", "kind"]
    'ordered category'
    """
    table = open_table(data, ReadOptions(**reading))
    notes = list(table.notices)  # the later ones are about columns, and become their evidence
    target = table.declared_target if target is None else target
    target = None if target is None else table.find(target, "target")
    schemas, values = _read_columns(table)
    asked_of_columns = len(table.questions)
    problem, findings = _audit(table, target, values, notes)
    questions = list(table.questions)
    if target is None:  # the last column only stood in for one, so its order is nobody's question
        stand_in = list(table.columns)[-1]
        later = questions[asked_of_columns:]
        questions[asked_of_columns:] = [each for each in later if each.column != stand_in]
    if problem is not None:
        questions += problem.leakage_questions
        schemas |= _after_the_audit(problem, schemas, is_target_named=target is not None)
    columns = [
        describe_column(table, schema, values.get(name), is_target=name == target)
        for name, schema in schemas.items()
    ]
    source = data if isinstance(data, str | os.PathLike) else None
    return Inspection(table, columns, target, findings, questions, notes, source)


def _read_columns(table: Table) -> tuple[dict[str, ColumnSchema], dict[str, pd.Series]]:
    """Return each column's schema, and the values of those that are used."""
    schemas: dict[str, ColumnSchema] = {}
    values: dict[str, pd.Series] = {}
    for name in list(table.columns):
        try:
            schema, frame = infer_schema(table, [name], ask=False)
        except ValueError as error:  # such as a workbook's formulas with no stored values
            schemas[name] = ColumnSchema(name, "empty", left_out=str(error).removesuffix("."))
            continue
        schemas[name] = schema[name]
        values |= {name: frame[name]} if name in frame else {}
    return schemas, values


def _audit(
    table: Table, target: str | None, values: dict[str, pd.Series], notes: list[str]
) -> tuple[Problem | None, list[str]]:
    """Return the table with its roles, if it has a usable target, and the audit's findings."""
    audited = list(table.columns)[-1] if target is None else target
    try:
        problem = assign_roles(table, target=audited, ask=False)
    except ValueError as error:
        reason = message_of(error) if target else f"The last column, {audited!r}, is no target."
        notes.append(
            reason
            + " The audit looks for groups, drift and target leakage once "
            + argument("target")
            + " names a column of ordered labels."
        )
        return None, _duplicates(values)
    if target is None:
        notes.append(
            f"The audit takes the last column, {audited!r}, for the target. Use "
            + argument("target")
            + " for another."
        )
    return problem, problem.audit.lines()


def _duplicates(values: dict[str, pd.Series]) -> list[str]:
    if len(values) < 3:
        return []
    *features, last = values.values()
    numbers = find_duplicates(pd.concat(features, axis=1), pd.factorize(last)[0] + 1)
    return [] if numbers is None else [Duplicates(len(numbers) - int(numbers.max()) - 1).line()]


def _after_the_audit(
    problem: Problem, schemas: dict[str, ColumnSchema], *, is_target_named: bool
) -> dict[str, ColumnSchema]:
    """Return the schemas that the roles change: the target's, and those that number the rows."""
    changed = {
        name: ColumnSchema(name, "identifier", left_out=AN_IDENTIFIER)
        for name in problem.audit.left_out
    }
    for name, column in (Schema.carried_by(problem.X) or Schema([])).items():
        if column.kind != schemas[name].kind:  # codes that turned out to group the rows
            changed[name] = column
    target = schemas[problem.target]
    if is_target_named and target.kind != "number":
        levels = list(map(str, problem.order))
        changed[problem.target] = replace(
            target, kind="ordered category", levels=levels, left_out=None
        )
    return changed
