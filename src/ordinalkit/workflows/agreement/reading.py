"""Read ratings from a wide or a long table."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.analysis.psychometrics.agreement.ratings import Ratings
from ordinalkit.analysis.psychometrics.reading import (
    OrderedColumn,
    read_columns,
    with_settled_order,
)
from ordinalkit.analysis.psychometrics.selection import (
    columns_that_share_a_scale,
    matching_columns,
    named_columns,
)
from ordinalkit.core.arguments import NEXT, argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.reading.table import Table
from ordinalkit.workflows.agreement.layout import find_keys

MAX_LEVELS = 101


class Source(NamedTuple):
    """Where ratings came from.

    Attributes
    ----------
    row_cases : int array
        The case of each of the table's rows, or −1.
    of_ratings : list of str
        The columns that hold ratings or raters.
    """

    data: Any
    table: Table
    row_cases: Ints
    of_ratings: list[str]


def read_wide(
    data: Any, table: Table, raters: Any, case: str | None, order: Any, against: Any
) -> tuple[Ratings, Source]:
    """Read a column for each rater. The cases are named by `case`, or else by their rows."""
    special = None if against is None else table.match(str(against))
    if raters is None:
        names = [name for name in table.columns if name != case]
        columns = columns_that_share_a_scale(table, names, order, MAX_LEVELS, least=2)
    else:
        names = matching_columns(table, raters, "raters", but=[case])
        columns = named_columns(table, names, order, MAX_LEVELS, "raters")
    if special is not None and special not in [column.name for column in columns]:
        columns += named_columns(table, [special], order, MAX_LEVELS, "against")
    if len(columns) < 2:
        raise ValueError(
            "Agreement needs two or more raters. Name their columns in "
            + argument("raters")
            + " or, for a table with a row for each rating, give "
            + argument("case")
            + ", "
            + argument("rater")
            + " and "
            + argument("rating")
            + "."
        )
    table.ask_questions([column.name for column in columns])
    levels, values = _common_scale(columns)
    ranks = [column.on_scale(levels, values).ranks for column in columns]
    rows = [np.flatnonzero(own >= 0) for own in ranks]
    given = (
        np.concatenate(rows),
        np.arange(len(columns)).repeat([len(own) for own in rows]),
        np.concatenate([own[rated] for own, rated in zip(ranks, rows, strict=True)]),
    )
    rater_names = pd.Index([column.name for column in columns], name="rater")
    ratings = Ratings.of(given, (_row_names(data, table, case), rater_names), levels, values)
    row_cases = np.full(len(table.rows), -1)
    row_cases[np.unique(given[0])] = np.arange(ratings.n_cases)
    return ratings, Source(data, table, row_cases, rater_names.tolist())


def read_long(
    data: Any, table: Table, case: str, rater: str, rating: str | None, order: Any
) -> tuple[Ratings, Source]:
    """Read a row for each rating. With no `rating`, only one column may be able to hold them."""
    (cases, case_names), (raters, rater_names) = _names(table, case), _names(table, rater)
    if rating is None:
        column = _only_rating(table, case, rater, cases, order)
    elif not (found := named_columns(table, [rating], order, MAX_LEVELS, "rating")):
        raise ValueError(f"{rating!r} holds no rating. Check " + argument("rating") + ".")
    else:
        column = found[0]
    table.ask_questions([column.name])
    is_named = (cases >= 0) & (raters >= 0)
    if count := np.count_nonzero(~is_named & (column.ranks >= 0)):
        table.notices.append(f"Left out the ratings that lack a case or a rater: {count:,}.")
    rows = _unrepeated(table, np.flatnonzero(is_named & (column.ranks >= 0)), cases, raters, column)
    given = cases[rows], raters[rows], column.ranks[rows]
    ratings = Ratings.of(given, (case_names, rater_names), column.levels, column.values)
    places = np.full(len(case_names) + 1, -1)
    places[np.unique(given[0])] = np.arange(ratings.n_cases)
    return ratings, Source(data, table, places[cases], [rater, column.name])


def read_ratings(
    data: Any, table: Table, raters: Any, roles: dict[str, str | None], order: Any, against: Any
) -> tuple[Ratings, Source]:
    """Read the table in the layout that the arguments, or else its columns, show."""
    case, rater, rating = (
        None if name is None else table.find(name, role) for role, name in roles.items()
    )
    if len(named := [name for name in (case, rater, rating) if name]) > len(set(named)):
        raise ValueError("The case, the rater and the rating must be three different columns.")
    if raters is not None and (rater or rating):
        raise ValueError(
            argument("raters")
            + " is for a table with a column for each rater, and "
            + argument("rater" if rater else "rating")
            + " for one with a row for each rating. "
            "Give one or the other."
        )
    if case and rater:
        return read_long(data, table, case, rater, rating, order)
    if raters is None and (keys := find_keys(table, case, rater, rating)):
        table.notices.append(f"Took {keys[0]!r} for the cases and {keys[1]!r} for the raters.")
        return read_long(data, table, *keys, rating, order)
    if rater or rating:
        raise ValueError(
            "For a table with a row for each rating, give both "
            + argument("case")
            + " and "
            + argument("rater")
            + "."
        )
    return read_wide(data, table, raters, case, order, against)


def constant_within(codes: Ints, cases: Ints) -> bool:
    """Say whether each case's rows have one code. Those of the case −1 don't count."""
    codes, cases = codes[cases >= 0], cases[cases >= 0]
    of_cases = np.zeros(cases.max(initial=0) + 1, dtype=codes.dtype)
    of_cases[cases] = codes
    return np.array_equal(of_cases[cases], codes)


def _only_rating(table: Table, case: str, rater: str, cases: Ints, order: Any) -> OrderedColumn:
    n_notices, raters = len(table.notices), table.columns[rater].codes
    names = [name for name in table.columns if name not in (case, rater)]
    varying = [
        name
        for name in names
        if not any(constant_within(table.columns[name].codes, key) for key in (cases, raters))
    ]
    found = read_columns(table, varying or names, order, MAX_LEVELS, are_named=False).values()
    columns = [column for column in found if not isinstance(column, str)]
    if len(columns) == 1:
        return with_settled_order(table, columns[0])
    del table.notices[n_notices:]
    choices = f": one of {listing(column.name for column in columns)}" if columns else ""
    example = argument("rating", columns[0].name if columns else "COLUMN")
    raise ValueError(
        f"{table.name} has a row for each {case!r} and {rater!r}. Name the column of ratings"
        f"{choices}. For example:\n\n  "
        + argument("case", case)
        + NEXT
        + argument("rater", rater)
        + NEXT
        + example
    )


def _names(table: Table, name: str) -> tuple[Ints, pd.Index]:
    """Return each row's place among a column's values, or −1, and those values in order."""
    is_numeric = table.holds_numbers(name) and not table.columns[name].words_among_numbers()
    cells = table.numbers(name) if is_numeric else table.categories(name)
    codes, values = pd.factorize(cells, sort=True)
    values = np.asarray(values)
    if is_numeric and not np.any(values % 1):
        values = values.astype(np.int64)
    return codes, pd.Index(values, name=name)


def _row_names(data: Any, table: Table, case: str | None) -> pd.Index:
    if case is None:
        if isinstance(data, pd.DataFrame) and len(data) == len(table.rows):
            return data.index
        return pd.RangeIndex(1, len(table.rows) + 1, name="row")
    codes, names = _names(table, case)
    if len(names) < len(codes):
        raise ValueError(
            f"{case!r} is blank or repeats in some rows. If each row is one rating, give "
            + argument("rater")
            + " and "
            + argument("rating")
            + " too."
        )
    return names[codes]


def _unrepeated(table: Table, rows: Ints, cases: Ints, raters: Ints, column: OrderedColumn) -> Ints:
    """Keep one of each set of duplicate ratings, and refuse two that differ."""
    keys = pd.DataFrame({"case": cases[rows], "rater": raters[rows], "rank": column.ranks[rows]})
    is_repeat, is_duplicate = keys.duplicated(["case", "rater"]), keys.duplicated()
    if len(clashes := rows[is_repeat & ~is_duplicate]):
        raise ValueError(
            f"A rater gives one case two different ratings in {len(clashes):,} of the rows, first "
            f"in row {table.rows[clashes[0]]} of {table.name}. Keep one of them, or give each "
            "occasion a rater's name of its own."
        )
    if count := is_duplicate.sum():
        table.notices.append(f"Left out the rows that repeat an earlier rating: {count:,}.")
    return rows[~is_duplicate]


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
