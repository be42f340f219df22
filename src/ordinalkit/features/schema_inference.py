"""Decide a table's schema, and read another table by it. Every command and model comes here."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pandas as pd

from ordinalkit.core.arguments import Message
from ordinalkit.core.messages import did_you_mean, listing, suggestion
from ordinalkit.data.advice import advice
from ordinalkit.data.reading.bookkeeping import bookkeeping
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.features.base import Kind
from ordinalkit.features.kinds import KINDS
from ordinalkit.features.kinds.identifier import is_named_as_an_id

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
        column = table.columns[name]
        if name in kinds:
            kind = _declared_kind(kinds[name], name)
            is_box = kind.name == "category" and KINDS["check box"].claims(table, name)
            schema, found = (KINDS["check box"] if is_box else kind).learn(table, name)
        elif name in platforms and name not in wanted:
            reason = f"{platforms[name]}'s bookkeeping"
            schema, found = ColumnSchema(name, "identifier", left_out=reason), None
        else:
            schema, found = _infer_column(table, name, is_wanted=name in wanted)
        if schema.left_out is None:
            schema, values[name] = schema.with_codes_of(column), found
        schemas.append(schema)
        column.forget()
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
            schema[name].give_codes_to(table, match)
            values[name] = KINDS[schema[name].kind].read(table, match, schema[name])
            if pd.isna(values[name]).all():
                empty.append(match)
    if empty and len(table.rows) > 1:
        table.notices.append(f"Every row is blank in {listing(empty)}.")
    return schema.frame(values, len(table.rows))


def describe_left_out(schema: Schema) -> Message:
    """Return the columns that are left out, each with its reason."""
    reasons = [f"{name!r} ({reason})" for name, reason in schema.left_out.items()]
    more = f" and {len(reasons) - _MOST_LISTED} more" if len(reasons) > _MOST_LISTED else ""
    return Message(", ".join(reasons[:_MOST_LISTED]) + more)


def _infer_column(table: Table, name: str, *, is_wanted: bool) -> tuple[ColumnSchema, Any]:
    n_notices = len(table.notices)
    table.omit_non_answers(name, "categorical")
    can_be_used = is_wanted and not table.columns[name].is_empty()
    candidates = (kind for kind in KINDS.values() if not (can_be_used and kind.is_left_out))
    kind = next(kind for kind in candidates if kind.claims(table, name))
    if kind.name == "number" and is_named_as_an_id(name) and not is_wanted:
        kind = KINDS["category"]  # of too few values to be an identifier
    schema, values = kind.learn(table, name)
    if schema.left_out is not None:
        del table.notices[n_notices:]
    elif kind.name == "number":
        table.refuse_stray_codes(name, values)
    return schema, values


def _declared_kind(kind: str, name: str) -> Kind:
    if kind not in KINDS:
        raise ValueError(
            advice("`kinds`") + f" gives {name!r} the kind {kind!r}. {suggestion(kind, KINDS)}"
        )
    return KINDS[kind]
