"""Read ratings from a table that has a row for each case and a column for each rater."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.psychometrics.agreement.doubtful import likely_consensus, likely_unrelated
from ordinalkit.analysis.psychometrics.agreement.ratings import Ratings
from ordinalkit.analysis.psychometrics.reading import OrderedColumn
from ordinalkit.analysis.psychometrics.selection import (
    columns_that_share_a_scale,
    in_series,
    listed_by_name,
    named_columns,
)
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats
from ordinalkit.workflows.agreement.layout import is_named_as_rater
from ordinalkit.workflows.agreement.source import MAX_LEVELS, Request, Source, read_names

_LONG_LAYOUT = (
    "a table with a row for each rating, give "
    + argument("case")
    + ", "
    + argument("rater")
    + " and "
    + argument("rating")
)


def read_wide(
    request: Request, raters: Any, case: list[str], against: Any
) -> tuple[Ratings, Source]:
    """Read the `raters`' columns, or else those that share a scale."""
    table, order = request.table, request.order
    if raters is None:
        names = [name for name in table.columns if name not in case]
        columns = columns_that_share_a_scale(table, names, order, MAX_LEVELS, least=2)
        _refuse_a_column_of_raters(names, [column.name for column in columns])
    else:
        columns = named_columns(table, raters, order, MAX_LEVELS, "raters", but=case)
    special = None if against is None else table.match(str(against))
    if special is not None and special not in [column.name for column in columns]:
        columns += named_columns(table, special, order, MAX_LEVELS, "against")
    if len(columns) < 2:
        raise ValueError(
            "Agreement needs two or more raters. Name their columns in "
            + argument("raters")
            + " or, for "
            + _LONG_LAYOUT
            + "."
        )
    names = [column.name for column in columns]
    table.ask_questions(names)
    levels, values = _common_scale(columns)
    columns = [column.on_scale(levels, values) for column in columns]
    _refuse_doubtful_raters(columns, {special, *in_series(names), *listed_by_name(table, raters)})
    rows = [np.flatnonzero((column.ranks >= 0) & request.wanted) for column in columns]
    given = (
        np.concatenate(rows),
        np.arange(len(columns)).repeat([len(own) for own in rows]),
        np.concatenate([column.ranks[own] for column, own in zip(columns, rows, strict=True)]),
    )
    case_names = _row_names(request, case or _identifier(request, names))
    ratings = Ratings.of(given, (case_names, pd.Index(names, name="rater")), levels, values)
    row_cases = np.full(len(table.rows), -1)
    row_cases[np.unique(given[0])] = np.arange(ratings.n_cases)
    return ratings, Source(request, row_cases, names)


def _refuse_a_column_of_raters(names: list[str], chosen: list[str]) -> None:
    """Stop where the columns that share a scale may be criteria or cases, and not raters."""
    named = [name for name in names if is_named_as_rater(name)]
    if len(chosen) > 1 and named and not set(named) & set(chosen):
        raise ValueError(
            f"The column {named[0]!r} may name the raters, so {listing(chosen, 3)} may be criteria "
            "or cases. If those are the raters, name them in "
            + argument("raters")
            + ". For "
            + _LONG_LAYOUT
            + ". Transpose a table that has a row for each rater."
        )


def _refuse_doubtful_raters(columns: list[OrderedColumn], settled: set[str | None]) -> None:
    """Stop at a column that may be no rater, unless the user's arguments have `settled` that."""
    if all(column.name in settled for column in columns):
        return
    doubts = dict.fromkeys(likely_unrelated(columns), "is unrelated to the other ratings")
    doubts |= dict.fromkeys(
        likely_consensus(columns),
        "follows from the other ratings in every row, as a median or an adjudicated grade does",
    )
    if doubts := {name: doubt for name, doubt in doubts.items() if name not in settled}:
        raise ValueError(
            " ".join(f"The column {name!r} {doubt}." for name, doubt in doubts.items())
            + " A column that is no independent rater distorts the agreement. Name the raters, as "
            + "in "
            + argument("raters", [column.name for column in columns if column.name not in doubts])
            + "."
        )


def _identifier(request: Request, raters: list[str]) -> list[str]:
    """Return the first column, if it names each row and a frame's own index does not."""
    name, column = next(iter(request.table.columns.items()))
    has_index = isinstance(request.data, pd.DataFrame) and any(request.data.index.names)
    codes = column.codes[request.wanted]
    is_unique = len(np.unique(codes)) == len(codes) and not column.missing[codes].any()
    if name in raters or has_index or not is_unique:
        return []
    places = read_names(request, [name])[0]
    return [name] if len(np.unique(places[places >= 0])) == len(codes) else []


def _row_names(request: Request, case: list[str]) -> pd.Index:
    data, n_rows = request.data, len(request.table.rows)
    if not case:
        if isinstance(data, pd.DataFrame) and len(data) == n_rows:
            return data.index
        return pd.RangeIndex(1, n_rows + 1, name="row")
    places, names = read_names(request, case)
    if len(np.unique(places[places >= 0])) < request.wanted.sum():
        raise ValueError(
            f"{listing(case)} is blank or repeats in some rows. If each row is one rating, give "
            + argument("rater")
            + " and "
            + argument("rating")
            + " too."
        )
    return names[places]


def _common_scale(columns: list[OrderedColumn]) -> tuple[list[Any], Floats]:
    """Return the levels that all the raters share, and the number that each counts as."""
    longest = max(columns, key=lambda column: len(column.levels))
    if all([k for k in longest.levels if k in own.levels] == own.levels for own in columns):
        return longest.levels, longest.values
    levels = sorted({level for column in columns for level in column.levels}, key=str)
    if all(column.is_numeric for column in columns) and len(levels) <= MAX_LEVELS:
        return sorted(levels), np.array(sorted(levels), dtype=float)
    raise ValueError(
        f"The raters' columns have no one scale: their levels are {listing(levels)}. Check "
        + argument("raters")
        + ", or list all the levels, from lowest to highest, in "
        + argument("order")
        + "."
    )
