"""Whose visit each row of a long table is, and when it was."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.formulas.random_terms import read_random
from ordinalkit.analysis.regression.formulas.syntax import LAGGED
from ordinalkit.analysis.regression.formulas.terms import expand, split
from ordinalkit.analysis.regression.longitudinal.times import TimeKind, read_times
from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.reading.table import Table
from ordinalkit.inference.designs.roles import DesignOptions, find_all


@dataclass(frozen=True)
class VisitColumns:
    """What a fit keeps of its visits, in plain values.

    Attributes
    ----------
    subject, time : str
        The columns. There may be no `time`.
    time_kind : {"number", "date", "duration", "visit"}
        Dates are read as days since the subject's first visit, and durations as days.
    visit_times : dict
        For named visits, each one's time as a number, from first to last.
    absorbing : list
        The response's levels that no subject leaves.
    """

    subject: str
    time: str | None = None
    time_kind: TimeKind = "number"
    visit_times: dict[str, float] = field(default_factory=dict)
    absorbing: list[Any] = field(default_factory=list)

    def value_at(self, time: float) -> Any:
        """Return what the column of times holds at a time: the visit's name, or the number."""
        names = {own: name for name, own in self.visit_times.items()}
        return names.get(time, int(time) if float(time).is_integer() else float(time))

    def describe(self, time: float) -> str:
        """Name a time, as in "week 6"."""
        if self.time_kind == "visit":
            return str(self.value_at(time))
        return f"{self.time if self.time_kind == 'number' else 'day'} {time:.10g}"


class FirstVisits(NamedTuple):
    """Where each subject of a transition model starts, and what the model's rows leave out.

    Attributes
    ----------
    subjects, times, levels, counts : arrays
        Of each subject's first visit that has a response. `levels` count among all there are.
    data : DataFrame
        The columns at that visit.
    gaps : float array
        For each of the table's rows, the time since the subject's previous response.
    n_absorbed : int
        The number of rows that follow an absorbing level.
    """

    subjects: Ints
    times: Floats
    levels: Ints
    counts: Floats
    data: pd.DataFrame
    gaps: Floats
    n_absorbed: int


@dataclass(frozen=True, eq=False)
class Visits:
    """The subject and the time of each of the table's rows. A sample's `origin` picks its own.

    Attributes
    ----------
    subjects : int array
        Places among the `names`, with −1 for a blank.
    times : float array
        NaN for a blank, and throughout if there is no column of times.
    first : FirstVisits or None
        None unless the formula has ``previous()``.
    """

    columns: VisitColumns
    subjects: Ints
    names: pd.Index
    times: Floats
    first: FirstVisits | None = None

    @property
    def is_known(self) -> Array:
        """Whether each row has a subject and a time."""
        return np.asarray((self.subjects >= 0) & ~np.isnan(self.times))

    def take(self, rows: Ints) -> "Visits":
        """Return those of some rows."""
        return replace(self, subjects=self.subjects[rows], times=self.times[rows])

    def with_first_of(self, part: "Visits", rows: Ints) -> "Visits":
        """Adopt the first visits that were found among some of the `rows`."""
        if part.first is None:
            return self
        gaps = np.full(len(self.times), np.nan)
        gaps[rows] = part.first.gaps
        return replace(self, first=part.first._replace(gaps=gaps))

    def in_order(self) -> Ints:
        """Return the rows that have a subject and a time, sorted by both."""
        rows = np.flatnonzero(self.is_known)
        return rows[np.lexsort((self.times[rows], self.subjects[rows]))]

    def repeats(self, ordered: Ints) -> Ints:
        """Return those of the rows `in_order` whose subject and time the row before has too."""
        is_same = (np.diff(self.subjects[ordered]) == 0) & (np.diff(self.times[ordered]) == 0)
        return np.asarray(ordered[1:][is_same])

    def who(self, row: int) -> str:
        """Name a row's subject, for a message."""
        return f"{self.columns.subject} {self.names[self.subjects[row]]!r}"

    def when(self, row: int) -> str:
        """Name a row's time, for a message."""
        since = f" after their first {self.columns.time!r}"
        named = self.columns.describe(self.times[row])
        return named + since if self.columns.time_kind == "date" else named


def read_visits(table: Table, subject: Any, time: Any) -> Visits | None:
    """Read the columns that `subject` and `time` name. The caller asks the table's questions."""
    if subject is None:
        if time is not None:
            raise ValueError(
                argument("time") + " needs " + argument("subject") + ", the column that says "
                "whose visit each row is."
            )
        return None
    subject = _one_column(table, "subject", subject)
    subjects, names = read_subjects(table, subject)
    if len(names) < 2:
        raise ValueError(
            f"{subject!r} names fewer than two subjects. Check " + argument("subject") + "."
        )
    if time is None:
        return Visits(VisitColumns(subject), subjects, names, np.full(len(subjects), np.nan))
    if (time := _one_column(table, "time", time)) == subject:
        raise ValueError(f"{subject!r} can't be both the subject and the time.")
    times = read_times(table, time, subjects)
    if np.isinf(times.values).any() or len(np.unique(times.values[~np.isnan(times.values)])) < 2:
        table.ask_questions()
        raise ValueError(
            f"{time!r} must hold two or more different times, all finite. Check "
            + argument("time")
            + "."
        )
    return Visits(
        VisitColumns(subject, time, times.kind, times.names), subjects, names, times.values
    )


def find_in_formula(table: Table, visits: Visits | None, name: str) -> str:
    """Return the column that a formula's name means. The visits give those that are `LAGGED`."""
    if name not in LAGGED or name in table.columns:
        return table.find(name)
    if visits is None or visits.columns.time is None:
        raise ValueError(
            f"{name} looks back to the subject's visit before. Name the columns that say whose "
            "each row is, and when, in " + argument("subject") + " and " + argument("time") + "."
        )
    return name


def clustered_by_subject(
    table: Table, design: DesignOptions, visits: Visits | None, formula: str
) -> DesignOptions:
    """Make the subjects the clusters, unless the formula or the design already allows for them."""
    if visits is None or design.says_independent(table) or design.replicate_weights is not None:
        return design
    subject = visits.columns.subject
    right = split(formula)[1].renamed(partial(find_in_formula, table, visits))
    if random := read_random(expand(right).random):
        is_modelled = any(
            subject in term.group or _holds_whole_subjects(table, term.group, visits, alone=True)
            for term in random
        )
        if is_modelled:
            return design
        raise ValueError(
            f"The formula has random effects but none for {subject!r}, and a mixed model takes no "
            f"clusters. Add (1 | {subject}) or, to take a subject's visits as independent, give "
            + argument("cluster", "none")
            + "."
        )
    given = find_all(table, "cluster", design.cluster)
    if subject in given or (given and _holds_whole_subjects(table, given[:1], visits)):
        return design
    return replace(design, cluster=[*given, subject])


def _holds_whole_subjects(table: Table, names: Any, visits: Visits, *, alone: bool = False) -> bool:
    """Tell whether each subject lies in one group of some columns, if need be `alone`."""
    cells = pd.DataFrame({name: table.columns[name].codes for name in names})
    groups = cells.groupby(list(cells)).ngroup().to_numpy()
    pairs = pd.DataFrame({"subject": visits.subjects, "group": groups})
    pairs = pairs[visits.subjects >= 0].drop_duplicates()
    return bool(pairs["subject"].is_unique and (not alone or pairs["group"].is_unique))


def _one_column(table: Table, role: str, given: Any) -> str:
    if not isinstance(given, str):
        raise ValueError(argument(role) + f" takes one column's name; got {type(given).__name__}.")
    return table.find(given, role)


def read_subjects(table: Table, name: str) -> tuple[Ints, pd.Index]:
    """Return each row's place among the subjects, or −1 for a blank, and their names."""
    values = table.categories(name).remove_unused_categories()
    return values.codes.astype(np.intp), values.categories
