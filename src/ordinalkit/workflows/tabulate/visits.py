"""Tabulate a table that has several rows for each subject."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.longitudinal.visits import Visits
from ordinalkit.analysis.tables.panel import Panel
from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Array, Ints
from ordinalkit.data.reading.table import Table
from ordinalkit.inference.designs.roles import Roles
from ordinalkit.inference.designs.selection import Selection
from ordinalkit.report.tabulated_visits import TabulatedVisits
from ordinalkit.report.tabulation import Tabulated

MAX_VISITS = 100


def placed_rows(table: Table, visits: Visits, roles: Roles, is_wanted: Array) -> Array:
    """Return the wanted rows that have a subject and a time."""
    if roles.weights is not None:
        raise ValueError(
            "With " + argument("subject") + ", a row is one visit, so it takes no counts. Leave "
            "out " + argument("weights") + "."
        )
    blanks = {visits.columns.subject: visits.subjects < 0}
    if visits.columns.time is not None:
        blanks[visits.columns.time] = np.isnan(visits.times)
    for name, blank in blanks.items():
        if count := np.count_nonzero(blank & is_wanted):
            table.notices.append(f"Left out the rows that are blank in {name!r}: {count:,}.")
        is_wanted = is_wanted & ~blank
    return is_wanted


def over_visits(
    every_row: Tabulated, visits: Visits, kept: Ints, select: Callable[[Ints], Selection]
) -> TabulatedVisits:
    """Describe each subject once, and the columns that vary at each visit."""
    columns = visits.columns
    subjects = np.unique(visits.subjects[kept], return_inverse=True)[1]
    times, places = np.unique(np.nan_to_num(visits.times[kept]), return_inverse=True)
    if columns.time is not None:
        _check_schedule(visits, kept, len(times))
    panel = Panel(subjects, places, select)
    groups = None if every_row.groups is None else panel.filled(every_row.groups)
    varying = [item for item in every_row.items if panel.varies(item.values, item.is_blank)]
    if not varying and columns.time is not None:
        varying = [item for item in every_row.items if item.kind == "ordered"]
    names = [columns.value_at(time) for time in times.tolist()]

    first_items = []
    for item in every_row.items:
        if item not in varying:
            first_items.append(panel.once(item))
        elif columns.time is not None:
            label = f"at {columns.time} = {names[0]}"
            first_items.append(replace(panel.at_baseline(item), label=label))
    first = replace(
        every_row,
        items=first_items,
        rows=panel.by_subject,
        groups=None if groups is None else groups.take(panel.firsts),
        unit="subjects",
    )
    repeated = replace(every_row, items=varying, groups=groups, lines=[])
    return TabulatedVisits(first, repeated, panel, columns.time, names)


def _check_schedule(visits: Visits, kept: Ints, n_visits: int) -> None:
    columns = visits.columns
    if n_visits > MAX_VISITS:
        raise ValueError(
            f"{columns.time!r} has {n_visits:,} different times, and a table by visit takes "
            f"{MAX_VISITS}. Give " + argument("time") + " a column that names the scheduled visits."
        )
    pairs = pd.DataFrame({"subject": visits.subjects[kept], "time": visits.times[kept]})
    if len(twice := kept[pairs.duplicated().to_numpy()]):
        subject, time = visits.names[visits.subjects[twice[0]]], visits.times[twice[0]]
        raise ValueError(
            f"{columns.subject} {subject} has more than one row at {columns.time} = "
            f"{columns.value_at(time)}; {len(twice):,} of the rows repeat a visit. Keep one row "
            "for each subject and time."
        )
