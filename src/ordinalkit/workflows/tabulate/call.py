"""The call behind ``ordinalkit tabulate``."""

import os
import warnings
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.expressions import read_subset
from ordinalkit.analysis.regression.longitudinal.visits import read_visits
from ordinalkit.analysis.tables.clusters import audit_items
from ordinalkit.analysis.tables.tables import Groups
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Array, Ints
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.stacked_imputations import Stack, read_stack
from ordinalkit.inference.designs.roles import DesignOptions, find_all, read_roles
from ordinalkit.inference.designs.selection import Selection, role_blanks, select_rows
from ordinalkit.inference.estimates import critical_value
from ordinalkit.report.tabulated_visits import TabulatedVisits
from ordinalkit.report.tabulation import Tabulated
from ordinalkit.workflows.tabulate.reading import describe_left_out, read_groups, read_items
from ordinalkit.workflows.tabulate.result import Tabulation
from ordinalkit.workflows.tabulate.visits import over_visits, placed_rows

MAX_GROUPS = 100
#: Of the groups times one column's levels.
MAX_CELLS = 2_000


def tabulate(
    data: Any,
    columns: str | list[str] | None = None,
    by: str | list[str] | None = None,
    order: Any = None,
    *,
    subject: str | None = None,
    time: str | None = None,
    categorical: str | list[str] | None = None,
    weights: str | None = None,
    sampling_weights: str | None = None,
    strata: str | None = None,
    cluster: str | list[str] | None = None,
    population_size: str | list[str] | None = None,
    replicate_weights: str | list[str] | None = None,
    replicate_type: str | None = None,
    replicate_scale: float | list[float] | None = None,
    subset: str | None = None,
    confidence: float = 0.95,
    intervals: bool = True,
    p_values: bool = True,
    **reading: Any,
) -> Tabulation:
    """Give each level's count and share, overall or by group, with intervals and tests.

    Shares are of the rows that answered, and the others are counted apart. Numbers get their mean
    and quartiles. Whole numbers that span at most ten steps are taken for a scale. A multiple
    response gets a share for each option.

    Parameters
    ----------
    data : data frame, or a file's path
    columns : list of str, optional
        By default, all that hold levels, categories or numbers.
    by : column or list of columns, optional
        The groups or arms to compare. Several columns are crossed.
    order : list, or dict from a column to a list, optional
        Levels from lowest to highest. One list is for every column that holds those levels.
    subject, time : column, optional
        For a row per visit: whose visit it is, and when. The first table then counts each subject
        once. The columns that vary are described at each visit, with the dropout and a paired test
        of change; or, with no `time`, over all rows, clustered by the subject.
    categorical : list of str, optional
        Columns of codes that have no order.
    weights, sampling_weights, strata, cluster, population_size : optional
    replicate_weights, replicate_type, replicate_scale, subset : optional
        The design, as in `regress`. With none, the groups or duplicates that the audit finds are
        the clusters, unless `cluster` is "none".
    confidence : float, default 0.95
    intervals, p_values : bool, default True
        Whether the first table shows them. The result's DataFrames always have them.
    **reading
        `schema`, `missing`, `recode`, `sheet`, `decimal`, `encoding`, `separator` and `header`,
        as in `read_table`.

    Returns
    -------
    Tabulation

    Examples
    --------
    >>> tabulate("diabetes", "progression", by="sex").tests["test"].tolist()
    ['Pearson chi-squared', 'Kruskal-Wallis']
    """
    critical_value(confidence)
    table, is_file = open_table(data, ReadOptions(**reading)), isinstance(data, str | os.PathLike)
    design = DesignOptions(
        weights=weights,
        sampling_weights=sampling_weights,
        strata=strata,
        cluster=cluster,
        population_size=population_size,
        replicate_weights=replicate_weights,
        replicate_type=replicate_type,
        replicate_scale=replicate_scale,
    )
    try:
        roles = read_roles(table, design, is_file=is_file)
        stack, wanted = read_stack(table), read_subset(table, subset)
        is_wanted = np.ones(len(table.rows), dtype=bool) if wanted is None else wanted.rows
        if (visits := read_visits(table, subject, time)) is not None:
            is_wanted = placed_rows(table, visits, roles, is_wanted)
        copy = np.arange(len(table.rows)) if stack is None else _one_copy(table, stack, is_wanted)
        rows = select_rows(roles.take(copy), is_wanted[copy])
        if not len(kept := copy[rows.kept]):
            raise ValueError("No row has a place in the design and a weight above 0.")
        for name, blank in role_blanks(roles).items():
            if count := np.count_nonzero((blank & is_wanted)[copy]):
                table.notices.append(f"Left out the rows that are blank in {name!r}: {count:,}.")

        visit_columns = [] if visits is None else [visits.columns.subject, visits.columns.time]
        by = [
            name for name in dict.fromkeys(find_all(table, "by", by)) if name not in visit_columns
        ]
        taken = {
            *by,
            *visit_columns,
            *roles.columns,
            *(stack.bookkeeping if stack else ()),
            *(wanted.constant if wanted else ()),
        }
        named = list(dict.fromkeys(find_all(table, "columns", columns)))
        names = [name for name in named if name not in [*by, *visit_columns]] or [
            n for n in table.columns if n not in taken
        ]
        unordered = find_all(table, "categorical", categorical)
        items, left_out = read_items(table, names, order, unordered, kept, are_named=bool(named))
        try:
            groups = _groups(table, by, kept, rows) if by else None
        finally:
            table.ask_questions()
        clusters = None
        is_open = not (roles.declares_dependence or design.says_independent(table))
        if items and is_open and visits is None:
            others = [name for name in table.columns if name not in taken]
            clusters = audit_items(table, items, others, groups, kept, rows.counts)
        if clusters is not None:
            roles = roles.clustered(clusters, kept, len(table.rows))
            rows = select_rows(roles.take(copy), is_wanted[copy])
            if not named and clusters.column and len(items) > 1:
                items = [item for item in items if item.name != clusters.column]
                left_out[clusters.column] = "the clusters"
        if left_out:
            table.notices.append(describe_left_out(left_out))
        if not items:
            raise ValueError(f"{table.name} has no other column of levels, categories or numbers.")
        widest = max(items, key=lambda item: len(item.levels))
        if groups and len(groups.names) * len(widest.levels) > MAX_CELLS:
            raise ValueError(
                f"{listing(by)} and {widest.name!r} make more than {MAX_CELLS:,} cells, which is "
                "the limit. Merge some categories."
            )
    finally:
        for notice in table.notices:
            warnings.warn(notice, stacklevel=2)
    lines = (
        [] if wanted is None else [wanted._replace(rows=wanted.rows[copy]).describe(rows.design)]
    )
    if clusters is not None:
        lines.append(clusters.note())
    found: Tabulated | TabulatedVisits
    found = Tabulated(table.name, items, rows, groups, confidence, lines, intervals, p_values)
    if visits is not None:

        def select(places: Ints) -> Selection:
            return select_rows(roles.take(copy), np.isin(copy, kept[places]))

        if (
            visits.columns.time is None
            and roles.cluster is None
            and not roles.replicates
            and not design.says_independent(table)
        ):
            clustered = roles._replace(
                cluster=pd.Series(visits.subjects, name=visits.columns.subject)
            )
            found.rows = select_rows(clustered.take(copy), is_wanted[copy])
        found = over_visits(found, visits, kept, select)
    return Tabulation(found, list(table.notices), data if is_file else None)


def _one_copy(table: Table, stack: Stack, is_wanted: Array) -> Array:
    """Return the rows as they were observed, unless the subset names one imputation."""
    if is_wanted[stack.original].any():
        table.notices.append("The table describes the unimputed copy.")
        return stack.original
    if len(copies := stack.wanted(is_wanted)) > 1:
        raise ValueError(
            f"{table.name} holds {len(copies)} imputations and no unimputed copy, so rows would "
            "count several times. Tabulate the table as it was observed, or choose one, as in "
            + argument("subset", f"`{stack.column}` == 1")
            + "."
        )
    return copies[0]


def _groups(table: Table, by: list[str], kept: Array, rows: Selection) -> Groups:
    items = [read_groups(table, name) for name in by]
    cells = np.column_stack([item.values[kept] for item in items]).astype(np.intp)
    for name, own in zip(by, cells.T, strict=True):
        if n_blank := rows.counts[own < 0].sum():
            table.notices.append(
                f"{name!r} has no answer in {n_blank:,.0f} rows, which are in no group."
            )
    inside, shape = np.all(cells >= 0, axis=1), [len(item.levels) for item in items]
    present, places = np.unique(np.ravel_multi_index(cells[inside].T, shape), return_inverse=True)
    if not 1 <= len(present) <= MAX_GROUPS:
        raise ValueError(
            f"There are {len(present):,} groups of {listing(by)} in these rows, and "
            + argument("by")
            + f" takes from 1 to {MAX_GROUPS}. Cut a column into ranges, or name another."
        )
    codes = np.full(len(kept), -1, dtype=np.intp)
    codes[inside] = places
    values = [
        [item.levels[code] for code in own]
        for item, own in zip(items, np.unravel_index(present, shape), strict=True)
    ]
    return Groups.crossed(codes, by, list(zip(*values, strict=True)))
