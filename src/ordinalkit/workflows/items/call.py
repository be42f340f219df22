"""The call behind ``ordinalkit items``."""

import os
import warnings
from typing import Any

import numpy as np

from ordinalkit.analysis.psychometrics.reading import OrderedColumn
from ordinalkit.analysis.psychometrics.scales.choices import Choices, read_items
from ordinalkit.analysis.psychometrics.scales.dif import GroupedRows
from ordinalkit.analysis.psychometrics.scales.study import LEAST_ROWS, build_scales
from ordinalkit.analysis.regression.expressions import read_subset
from ordinalkit.analysis.tables.clusters import audit_items
from ordinalkit.analysis.tables.items import Item
from ordinalkit.analysis.tables.tables import Groups
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Array
from ordinalkit.data.audit_findings import Clusters
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.stacked_imputations import Stack, read_stack
from ordinalkit.inference.designs.roles import DesignOptions, read_roles
from ordinalkit.inference.designs.selection import Selection, role_blanks, select_rows
from ordinalkit.inference.estimates import critical_value
from ordinalkit.workflows.items.result import ItemAnalysis, Source
from ordinalkit.workflows.tabulate.reading import read_groups

MAX_GROUPS = 12

_AUDITED_ITEMS = 6  # or up to twice as many: correlated items add little evidence


def item_analysis(
    data: Any,
    items: str | list[str] | None = None,
    reverse: str | list[str] | None = None,
    factors: int | None = None,
    by: str | None = None,
    family: str = "cumulative",
    *,
    order: Any = None,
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
    **reading: Any,
) -> ItemAnalysis:
    """Build scales from items: factors, reliability, an item response model and scores.

    The factors are minimum residuals on the polychoric correlations, rotated by oblimin. Each gives
    a scale of the items that load most on it, by 0.3 or more.

    Parameters
    ----------
    data : data frame, or a file's path
    items : list of names or patterns, such as "A*", optional
        By default, the columns that share a scale.
    reverse : list of names or patterns, optional
        Turn these items and no others; ``[]`` or "none" turns none. By default, those that run
        against most of their scale's items are turned.
    factors : int, optional
        By default, parallel analysis chooses the number.
    by : column, optional
        Test each item for differential item functioning (DIF) between these groups.
    family : {"cumulative", "adjacent"}
        The graded response model, P(y_j > k | z) = σ(a_j (z − b_jk)), or the generalized partial
        credit model.
    order : list, or dict from a column to a list, optional
        Levels from lowest to highest. One list is for every column that holds those levels.
    weights, sampling_weights, strata, cluster, population_size : optional
    replicate_weights, replicate_type, replicate_scale, subset : optional
        The design, as in `regress`. Groups and duplicate rows that the audit finds are the
        clusters, unless `cluster` is "none".
    confidence : float, default 0.95
    **reading
        `schema`, `missing`, `recode`, `sheet`, `decimal`, `encoding`, `separator` and `header`,
        as in `read_table`.

    Returns
    -------
    ItemAnalysis
    """
    critical_value(confidence)
    choices = Choices(items, reverse, factors, family, order, confidence)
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
        roles, wanted = read_roles(table, design, is_file=is_file), read_subset(table, subset)
        is_wanted = np.ones(len(table.rows), dtype=bool) if wanted is None else wanted.rows
        if (stack := read_stack(table)) is not None:
            is_wanted = _observed(table, stack, is_wanted)
        taken = {*roles.columns, *(stack.bookkeeping if stack else ())}
        rows = select_rows(roles, is_wanted)
        for name, blank in role_blanks(roles).items():
            if count := np.count_nonzero(blank & is_wanted):
                table.notices.append(f"Left out the rows that are blank in {name!r}: {count:,}.")
        by = None if by is None else table.find(by, "by")
        groups = None if by is None else _groups(table, by, rows)
        found = read_items(table, choices, taken={by, *taken})
        table.ask_questions([item.name for item in found])
        lines = []
        if len(rows.kept) and not (roles.declares_dependence or design.says_independent(table)):
            others = [name for name in table.columns if name not in (by, *taken)]
            if (clusters := _audit(table, found, others, groups, rows)) is not None:
                rows = select_rows(roles.clustered(clusters, rows.kept, len(table.rows)), is_wanted)
                lines.append(clusters.note())
        study = build_scales(table, found, rows, choices, groups)
    finally:
        for notice in dict.fromkeys(table.notices):
            warnings.warn(notice, stacklevel=2)
    if wanted is not None:
        lines.insert(0, wanted.describe(rows.design))
    return ItemAnalysis(study, Source(data, table, choices, lines))


def _observed(table: Table, stack: Stack, is_wanted: Array) -> Array:
    """Narrow the wanted rows of stacked imputations to the unimputed copy, or to the only one."""
    if is_wanted[stack.original].any():
        table.notices.append("The scales are fitted to the unimputed copy, blanks and all.")
        return is_wanted & np.isin(np.arange(len(is_wanted)), stack.original)
    if len(stack.wanted(is_wanted)) > 1:
        raise ValueError(
            f"{table.name} holds several imputations, so each person would count several times. "
            "Give the table as it was observed, or choose one, as in "
            + argument("subset", f"`{stack.column}` == 1")
            + "."
        )
    return is_wanted


def _audit(
    table: Table,
    items: list[OrderedColumn],
    names: list[str],
    groups: GroupedRows | None,
    rows: Selection,
) -> Clusters | None:
    """Find the clusters and the duplicate rows, as `tabulate` does."""
    described = [
        Item(item.name, item.label, "ordered", item.levels, item.ranks[rows.kept])
        for item in items[:: len(items) // _AUDITED_ITEMS or 1]
    ]
    arms = None if groups is None else Groups(groups.codes, groups.names)
    return audit_items(table, described, names, arms, rows.kept, rows.counts) if items else None


def _groups(table: Table, by: str, rows: Selection) -> GroupedRows:
    """Return the groups that are large enough to test, with the largest first."""
    column = read_groups(table, by)
    codes = column.values[rows.kept].astype(np.intp)
    sizes = np.bincount(codes + 1, rows.counts, len(column.levels) + 1)[1:]
    large = np.flatnonzero(sizes >= LEAST_ROWS)
    if not 2 <= len(large) <= MAX_GROUPS:
        raise ValueError(
            argument("by") + f" needs from 2 to {MAX_GROUPS} groups of {LEAST_ROWS} or more rows, "
            f"and {by!r} has {len(large):,}. Merge some, or name another column."
        )
    large = large[np.argsort(large != sizes.argmax(), kind="stable")]
    places = np.full(len(sizes) + 1, -1)
    places[large] = np.arange(len(large))
    if n_outside := rows.counts[places[codes] < 0].sum():
        small = [name for name, n in zip(column.levels, sizes, strict=True) if 0 < n < LEAST_ROWS]
        reason = f", or are in a group of under {LEAST_ROWS}: {listing(small)}" if small else ""
        table.notices.append(
            f"The tests of DIF leave out {n_outside:,.0f} rows that have no {by!r}{reason}."
        )
    return GroupedRows(by, places[codes], [column.levels[code] for code in large])
