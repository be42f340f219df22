"""Read the columns that describe a table's rows: their weights, groups, times and imputations."""

from dataclasses import dataclass, replace

import numpy as np

from ordinalkit.core.arguments import Message
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.audit_findings import Audit, Leakage
from ordinalkit.data.reading.table import Table
from ordinalkit.data.stacked_imputations import Stack
from ordinalkit.data.timeline import Timeline


@dataclass(frozen=True)
class StackedImputations:
    """The finding that a table holds several imputations of its rows, which a column numbers."""

    column: str
    n_imputations: int

    def line(self) -> Message:
        return Message(
            f"{self.column!r} numbers {self.n_imputations} imputations of the same rows, so it is "
            "no feature, and a row's imputations are held out together."
        )


def count_of(rows: Array) -> str:
    """Spell how many rows are marked."""
    return "1 row" if rows.sum() == 1 else f"{rows.sum():,} rows"


def read_weights(table: Table, name: str, labelled: Array) -> Floats:
    """Read a column of weights, which each labelled row must have."""
    weights = table.numbers(name, "Weights must be numbers.")
    if len(bad := np.flatnonzero(labelled & ~(weights >= 0))):
        raise ValueError(
            f"Row {table.rows[bad[0]]} has a missing or negative weight in the column {name!r}. "
            "Give each labelled row a weight of 0 or more."
        )
    return weights


def read_groups(table: Table, name: str, labelled: Array) -> Ints:
    """Number the groups of a column. Each blank is a group of its own."""
    groups = table.categories(name).codes.astype(np.intp)
    if (blank := (groups < 0) & labelled).any():
        table.notices.append(f"{name!r} is blank in {count_of(blank)}; each is a group of its own.")
        groups[blank] = groups.max() + 1 + np.arange(blank.sum())
    if len(np.unique(groups[labelled])) < 2:
        raise ValueError(f"The column {name!r} has only one group, so no rows can be held out.")
    return groups


def timed_rows(table: Table, timeline: Timeline | None, labelled: Array) -> Array:
    """Mark the rows that have a time, if they need one."""
    if timeline is None:
        return labelled
    blank = np.isnan(timeline.values) & labelled
    if blank.sum() == labelled.sum():
        raise ValueError(f"No labelled row of {table.name} has a time in {timeline.column!r}.")
    if blank.any():
        table.notices.append(f"Dropped {count_of(blank)} with no time in {timeline.column!r}.")
    return ~blank


def imputed_rows(stack: Stack, usable: Array) -> Ints:
    """Return the rows that are usable in every imputation, in shape (n_imputations, n_rows)."""
    rows = np.array(stack.imputations)
    return np.asarray(rows[:, usable[rows].all(axis=0)])


def for_every_imputation(audit: Audit, stack: Stack, n_rows: int) -> Audit:
    """Extend the audit of one imputation to the stack. A row's imputations stay together."""
    n_imputations = len(stack.imputations)

    def repeated(numbers: Ints | None) -> Ints:
        return np.tile(np.arange(n_rows) if numbers is None else numbers, n_imputations)

    return replace(
        audit,
        findings=[StackedImputations(stack.column, n_imputations), *audit.findings],
        groups=repeated(audit.groups),
        duplicates=repeated(audit.duplicates),
    )


def without_vouched_leaks(audit: Audit, vouched: list[str]) -> Audit:
    """Drop the findings of target leakage in columns that the schema says are to be used."""
    answered = [leak for leak in audit.of_kind(Leakage) if leak.column in vouched]
    return replace(audit, findings=[each for each in audit.findings if each not in answered])
