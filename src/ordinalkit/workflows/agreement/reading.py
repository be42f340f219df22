"""Read ratings in the layout that the arguments, or else the table's columns, show."""

from typing import Any

from ordinalkit.analysis.psychometrics.agreement.ratings import Ratings
from ordinalkit.analysis.psychometrics.selection import (
    matching_columns,
)
from ordinalkit.core.arguments import argument
from ordinalkit.workflows.agreement.layout import find_keys
from ordinalkit.workflows.agreement.long import read_long
from ordinalkit.workflows.agreement.source import Request, Source
from ordinalkit.workflows.agreement.wide import read_wide


def read_ratings(
    request: Request, raters: Any, case: Any, rater: str | None, rating: str | None, against: Any
) -> tuple[Ratings, Source]:
    """Read a wide or a long table."""
    table = request.table
    case = [] if case is None else matching_columns(table, case, "case")
    rater = None if rater is None else table.find(rater, "rater")
    rating = None if rating is None else table.find(rating, "rating")
    if len(named := [name for name in (*case, rater, rating) if name]) > len(set(named)):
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
        return read_long(request, case, rater, rating)
    if raters is None and len(case) < 2:
        keys = find_keys(table, request.wanted, case[0] if case else None, rater, rating)
        if keys is not None:
            table.notices.append(f"Took {keys[0]!r} for the cases and {keys[1]!r} for the raters.")
            return read_long(request, [keys[0]], keys[1], rating)
    if rater or rating:
        raise ValueError(
            "For a table with a row for each rating, give both "
            + argument("case")
            + " and "
            + argument("rater")
            + "."
        )
    return read_wide(request, raters, case, against)
