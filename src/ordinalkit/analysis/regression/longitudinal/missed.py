"""Give a long table a row for each planned visit that a subject missed."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.longitudinal.schedule import (
    by_time,
    planned_times,
    varies_within,
)
from ordinalkit.analysis.regression.longitudinal.visits import Visits
from ordinalkit.analysis.regression.rows import TableRows
from ordinalkit.core.types import Array, Floats, Ints

MAX_ADDED_ROWS = 5_000_000


class MissedVisits(NamedTuple):
    """The rows to add after those of a table.

    Attributes
    ----------
    visits : Visits
        Those of the table's rows, and then of the added ones.
    planned : float array
        The planned times.
    donors : int array
        For each of the table's rows, itself; for an added row, the last of its subject.
    """

    visits: Visits
    planned: Floats
    donors: Ints
    n_added: int

    @classmethod
    def of(cls, visits: Visits, has_response: Array) -> "MissedVisits | None":
        """Return None if the visits follow no common schedule, or one of them has several rows."""
        rows = visits.in_order()
        seen = rows[has_response[rows]]
        if not len(seen) or len(visits.repeats(rows)):
            return None
        if (planned := planned_times(visits.subjects[seen], visits.times[seen])) is None:
            return None
        lasts = rows[np.diff(visits.subjects[rows], append=-1) != 0]
        if (size := len(lasts) * len(planned)) - len(rows) > MAX_ADDED_ROWS:
            raise ValueError(
                f"The subjects have {size:,} planned visits, and at most {MAX_ADDED_ROWS:,} "
                "missed ones can be imputed. Keep fewer visits in the table."
            )
        has_row = np.zeros((len(visits.names), len(planned)), dtype=bool)
        on_time = rows[np.isin(visits.times[rows], planned)]
        has_row[visits.subjects[on_time], np.searchsorted(planned, visits.times[on_time])] = True
        subject, visit = np.nonzero(~has_row[visits.subjects[lasts]])
        donors = np.append(np.arange(len(has_response)), lasts[subject])
        whole = replace(visits.take(donors), times=np.append(visits.times, planned[visit]))
        return cls(whole, planned, donors, len(visit))

    def added_to(self, rows: TableRows) -> TableRows:
        """Add the rows, with blank responses. Each has its subject's place in the design."""
        whole, n_rows = rows.take(self.donors), len(rows.y)
        y = whole.y.where(np.arange(len(self.donors)) < n_rows)
        is_blank = y.isna().to_numpy()
        columns = {name: self.filled(values, is_blank) for name, values in rows.columns.items()}
        subset = rows.subset and rows.subset._replace(rows=self._wanted(rows.subset.rows))
        return replace(whole, y=y, columns=columns, subset=subset, visits=self.visits)

    def filled(self, values: Any, is_blank: Array) -> Any:
        """Extend a column. Where the response `is_blank`, the subject or the time may settle it."""
        subjects, times = self.visits.subjects, self.visits.times
        column = pd.Series(values).reindex(range(len(self.donors)))
        if not varies_within(column, subjects):
            known = column.groupby(subjects).transform("first").where(subjects >= 0)
        elif (own := by_time(column, times)) is not None:
            known = own.reindex(times).reset_index(drop=True)
        else:
            known = column
        column = column.mask(is_blank & column.isna(), known)
        return column.array if column.dtype == "category" else column.to_numpy()

    def _wanted(self, wanted: Array) -> Array:
        """Extend a subset, taking its condition to be one on the subjects and one on the times."""
        subjects, times = self.visits.subjects, self.visits.times
        own, added = slice(len(wanted)), slice(len(wanted), None)
        is_wanted_time = np.isin(times, times[own][wanted])
        refused = np.setdiff1d(subjects[own][is_wanted_time[own]], subjects[own][wanted])
        # A subject with no row at a wanted time is in only if no one was refused.
        is_wanted = np.isin(subjects[added], subjects[own][wanted]) | (len(refused) == 0)
        return np.append(wanted, is_wanted & is_wanted_time[added])
