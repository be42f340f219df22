"""Read ratings from a table that has a row for each rating."""

import numpy as np
import pandas as pd

from ordinalkit.analysis.psychometrics.agreement.ratings import Ratings
from ordinalkit.analysis.psychometrics.reading import OrderedColumn, read_columns, settled
from ordinalkit.analysis.psychometrics.selection import named_columns
from ordinalkit.core.arguments import NEXT, argument
from ordinalkit.core.groups import constant_within
from ordinalkit.core.messages import in_backticks, listing
from ordinalkit.core.types import Ints
from ordinalkit.data.reading.table import Table
from ordinalkit.workflows.agreement.source import MAX_LEVELS, Request, Source, read_names

_MOST_OCCASIONS = 50


def read_long(
    request: Request, case: list[str], rater: str, rating: str | None
) -> tuple[Ratings, Source]:
    """With no `rating`, only one column may be able to hold the ratings."""
    table = request.table
    cases, case_names = read_names(request, case)
    raters, rater_names = read_names(request, [rater])
    if rating is None:
        column = _only_rating(request, case, rater, cases)
    elif not (found := named_columns(table, rating, request.order, MAX_LEVELS, "rating")):
        raise ValueError(f"{rating!r} holds no rating. Check " + argument("rating") + ".")
    else:
        column = found[0]
    table.ask_questions([column.name])
    is_named, is_rated = (cases >= 0) & (raters >= 0), (column.ranks >= 0) & request.wanted
    if count := np.count_nonzero(is_rated & ~is_named):
        table.notices.append(f"Left out the ratings that lack a case or a rater: {count:,}.")
    rows = np.flatnonzero(is_rated & is_named)
    pairs = cases[rows] * len(rater_names) + raters[rows]
    rows = _unrepeated(table, rows, pairs, column, case)
    given = cases[rows], raters[rows], column.ranks[rows]
    ratings = Ratings.of(given, (case_names, rater_names), column.levels, column.values)
    places = np.full(len(case_names) + 1, -1)
    places[np.unique(given[0])] = np.arange(ratings.n_cases)
    return ratings, Source(request, places[cases], [rater, column.name])


def _only_rating(request: Request, case: list[str], rater: str, cases: Ints) -> OrderedColumn:
    table = request.table
    n_notices = len(table.notices)
    raters = np.where(request.wanted, table.columns[rater].codes, -1)
    names = [name for name in table.columns if name not in (*case, rater)]
    varying = [
        name
        for name in names
        if not any(constant_within(table.columns[name].codes, key) for key in (cases, raters))
    ]
    found = read_columns(table, varying or names, request.order, MAX_LEVELS, are_named=False)
    columns = [column for column in found.values() if not isinstance(column, str)]
    if len(columns) == 1:
        return settled(table, columns)[0]
    del table.notices[n_notices:]
    choices = f": one of {listing(column.name for column in columns)}" if columns else ""
    example = argument("rating", columns[0].name if columns else "COLUMN")
    otherwise = "\n\nIf those columns are the raters, name them in " + argument("raters") + "."
    raise ValueError(
        f"{table.name} has a row for each {listing(case)} and {rater!r}. Name the column of "
        f"ratings{choices}. For example:\n\n  "
        + argument("case", case if len(case) > 1 else case[0])
        + NEXT
        + argument("rater", rater)
        + NEXT
        + example
        + (otherwise if columns else "")
    )


def _unrepeated(
    table: Table, rows: Ints, pairs: Ints, column: OrderedColumn, case: list[str]
) -> Ints:
    """Keep one of each set of duplicate ratings, and refuse two that differ.

    `pairs` has a number for each case and rater.
    """
    keys = pd.DataFrame({"pair": pairs, "rank": column.ranks[rows]})
    is_duplicate = keys.duplicated()
    if len(clashes := rows[keys.duplicated("pair") & ~is_duplicate]):
        raise ValueError(
            f"A rater gives one case two different ratings in {len(clashes):,} of the rows, first "
            f"in row {table.rows[clashes[0]]} of {table.name}. "
            + _remedy_for_repeats(table, rows, keys, case, column.name)
        )
    if count := is_duplicate.sum():
        table.notices.append(f"Left out the rows that repeat an earlier rating: {count:,}.")
    return rows[~is_duplicate]


def _remedy_for_repeats(
    table: Table, rows: Ints, keys: pd.DataFrame, case: list[str], rating: str
) -> str:
    """Name the column, such as a criterion or an occasion, that tells repeated ratings apart."""
    for name, column in sorted(table.columns.items(), key=lambda each: len(each[1].counts)):
        if name == rating or len(column.counts) > _MOST_OCCASIONS:
            continue
        split = keys.assign(value=column.codes[rows]).drop_duplicates()
        if not split.duplicated(["pair", "value"]).any():
            value = column.spellings[column.codes[rows[0]]]
            shown = in_backticks(name)
            condition = f"{shown} == {value}" if column.is_numeric() else f'{shown} == "{value}"'
            return (
                f"The column {name!r} tells them apart. Take one of its values at a time, as in "
                + argument("subset", condition)
                + ", or make it part of the case: "
                + argument("case", [*case, name])
                + "."
            )
    return "Keep one of them, or give each occasion a rater's name of its own."
