"""Give a new table the columns that a fit worked out from its visits."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.formulas.syntax import GAP, LAGGED, PREVIOUS
from ordinalkit.analysis.regression.longitudinal.times import read_times
from ordinalkit.analysis.regression.longitudinal.transitions import Links
from ordinalkit.analysis.regression.longitudinal.visits import VisitColumns, Visits, read_subjects
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import Schema
from ordinalkit.data.target_description import TargetDescription


def add_visit_columns(
    table: Table,
    columns: VisitColumns,
    schema: Schema,
    target: TargetDescription,
    response: str | None,
    levels: list[Any],
) -> None:
    """Add ``previous()`` and ``gap()``, and turn dates into days, where the `schema` needs that.

    A table may give those itself, in columns of just those names.
    """
    needed = [name for name in LAGGED if name in schema and table.match(name) is None]
    subject, time = table.match(columns.subject), table.match(columns.time or "")
    is_dated = columns.time in schema and time is not None and table.columns[time].is_dates()
    if not needed and not (is_dated and columns.time_kind in ("date", "duration")):
        return
    if subject is None or time is None or (needed and response is None):
        own = f"a column named {needed[0]!r}" if needed else "days as numbers"
        level = f", with its level in {target.name!r}" if needed else ""
        raise ValueError(
            f"The model needs each subject's earlier visits. Give {table.name} a row for each, "
            f"named by {columns.subject!r} and {columns.time!r}{level}; or give it {own}."
        )
    subjects, names = read_subjects(table, subject)
    if columns.visit_times:
        named = pd.Series(columns.visit_times)
        times = named.reindex(np.asarray(table.categories(time))).to_numpy()
    else:
        times = read_times(table, time, subjects).values
    table.ask_questions([time])
    if not needed or response is None:
        return
    if is_measured := PREVIOUS in schema and schema[PREVIOUS].kind == "number":
        codes, distinct = pd.factorize(target.read_measurements(table, response))
        levels = distinct.tolist()
    else:
        codes = np.maximum(target.read_ranks(table, response, levels, strict=False)[0], -1)
    links = Links.of(Visits(columns, subjects, names, times), codes, levels)
    found = {
        PREVIOUS: links.previous(codes, levels, as_numbers=is_measured),
        GAP: links.gaps(times),
    }
    for name in needed:
        table.derive(name, pd.Series(found[name]), [])
