"""Decide a table's schema, and read another table by it. Every command and model comes here."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from ordinalkit.core.arguments import Message, argument
from ordinalkit.core.messages import did_you_mean, listing, suggestion
from ordinalkit.data.advice import advice
from ordinalkit.data.reading.bookkeeping import bookkeeping
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import NOT_USED, ColumnSchema, Schema
from ordinalkit.features.base import Kind
from ordinalkit.features.kinds import KINDS
from ordinalkit.features.kinds.numbering import MOSTLY_DISTINCT

_MOST_LISTED = 12


def infer_schema(
    table: Table,
    names: Iterable[str],
    *,
    kinds: Mapping[str, str] | None = None,
    wanted: Collection[str] = (),
    ask: bool = True,
) -> tuple[Schema, pd.DataFrame]:
    """Return the schema of some of a table's columns, and the values of those that are used.

    The table's declarations are obeyed, and `kinds` and `wanted` override them. Whatever is in
    doubt is read provisionally, and added to the table's questions.

    Parameters
    ----------
    kinds : dict, optional
        The kind of each column that the user has declared. Its cells are taken as they are.
    wanted : list of str
        The columns to use, whatever they look like.
    ask : bool
        Whether to raise the table's open questions at the end. If not, the caller must.
    """
    kinds, platforms = kinds or {}, bookkeeping(table.columns)
    schemas, values = [], {}
    for name in names:
        n_notices, n_questions = len(table.notices), len(table.questions)
        is_wanted = name in wanted or bool(table.declaration(name).used)
        if name in kinds:
            schema, found = _learn_declared(table, name, _declared_kind(kinds[name], name))
        elif name in platforms and not (is_wanted or table.declared_kind(name)):
            reason = f"{platforms[name]}'s bookkeeping"
            table.add_evidence(name, f"{platforms[name]} adds it to every export")
            schema, found = ColumnSchema(name, "identifier", left_out=reason), None
        else:
            schema, found = _infer_column(table, name, is_wanted=is_wanted)
        if table.declaration(name).used is False and name not in wanted and name not in kinds:
            schema = replace(schema, left_out=NOT_USED)
        if schema.left_out is None:
            schema, values[name] = schema.with_codes_of(table.columns[name]), found
        else:
            del table.notices[n_notices:], table.questions[n_questions:]
        schemas.append(schema)
        table.columns[name].forget()
    if ask:
        table.ask_questions()
    inferred = Schema(schemas)
    return inferred, inferred.used.frame(values, len(table.rows))


def read_by_schema(table: Table, schema: Schema, *, optional: Collection[str] = ()) -> pd.DataFrame:
    """Return the columns that a schema uses, found by name and read as they were in training."""
    schema = schema.used
    found = {name: table.match(name) for name in schema}
    if absent := [name for name, match in found.items() if not match and name not in optional]:
        hint = did_you_mean(absent[0], set(table.columns) - set(found.values()))
        raise ValueError(
            f"{table.name} lacks columns that the model needs: {listing(absent)}. "
            + (hint or f"Its columns are {listing(table.columns)}.")
        )
    values, empty = {}, []
    for name, match in found.items():
        if match is not None:
            values[name] = read_column(table, match, schema[name])
            if pd.isna(values[name]).all():
                empty.append(match)
    if empty and len(table.rows) > 1:
        table.notices.append(f"Every row is blank in {listing(empty)}.")
    return schema.frame(values, len(table.rows))


def read_column(table: Table, name: str, column: ColumnSchema) -> Any:
    """Return the values of a table's column, as one with this schema was read in training."""
    column.give_codes_to(table, name)
    return KINDS[column.kind].read(table, name, column)


def describe_left_out(schema: Schema) -> Message:
    """Return the columns that are left out, each with its reason."""
    reasons = [f"{name!r} ({reason})" for name, reason in schema.left_out.items()]
    more = f" and {len(reasons) - _MOST_LISTED} more" if len(reasons) > _MOST_LISTED else ""
    return Message(", ".join(reasons[:_MOST_LISTED]) + more)


def remedy_for_left_out(schema: Schema) -> Message:
    """Return the sentence that says how to use a column that is left out, if one could be used."""
    for name, column in schema.items():
        if column.left_out not in (None, NOT_USED) and column.kind != "empty":
            return " To use one, add " + argument("schema", {name: {"used": True}})
    return Message()


def _infer_column(table: Table, name: str, *, is_wanted: bool) -> tuple[ColumnSchema, Any]:
    table.omit_non_answers(name, "categorical")
    can_be_used = is_wanted and not table.columns[name].is_empty()
    candidates = [kind for kind in KINDS.values() if not (can_be_used and kind.is_left_out)]
    declared = KINDS.get(table.declared_kind(name) or "")
    if declared in candidates and not table.columns[name].is_empty():
        schema, values = _learn_declared(table, name, declared)
    else:
        schema, values = _learn_first_claim(table, name, candidates)
    if schema.kind == "number":
        table.refuse_stray_codes(name, values)
    return schema, values


def _learn_first_claim(table: Table, name: str, kinds: list[Kind]) -> tuple[ColumnSchema, Any]:
    """Read a column as the first kind that claims it. Values that repeat are never given up."""
    column = table.columns[name]
    for kind in (kind for kind in kinds if kind.claims(table, name)):
        schema, values = kind.learn(table, name)
        is_unread = schema.left_out is not None and not kind.is_left_out
        if not is_unread or column.count_answers() > MOSTLY_DISTINCT * column.count_filled():
            break
        table.add_evidence(name, f"it is no {kind.name}: {schema.left_out}")
    if kind.evidence:
        table.add_evidence(name, kind.evidence)
    return schema, values


def _learn_declared(table: Table, name: str, kind: Kind) -> tuple[ColumnSchema, Any]:
    table.add_evidence(name, "its kind is declared")
    if kind.name in ("category", "ordered category") and table.declaration(name).levels:
        values = table.by_declared_levels(name)
        values = values.as_unordered() if kind.name == "category" else values.as_ordered()
        return ColumnSchema(name, kind.name, values.categories.tolist()), values
    if kind.name == "category" and KINDS["check box"].claims(table, name):
        kind = KINDS["check box"]
    return kind.learn(table, name)


def _declared_kind(kind: str, name: str) -> Kind:
    if kind not in KINDS:
        raise ValueError(
            advice("`kinds`") + f" gives {name!r} the kind {kind!r}. {suggestion(kind, KINDS)}"
        )
    return KINDS[kind]
