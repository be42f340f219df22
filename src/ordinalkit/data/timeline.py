"""The column that says which rows come later: dates, numbers, or the levels of a declared order."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.declarations import Declaration
from ordinalkit.data.orders import contradicted_order
from ordinalkit.data.reading.dates.digits import digits_format
from ordinalkit.data.reading.table import Table
from ordinalkit.data.reading.times import as_days, has_dates_as_numbers, read_times
from ordinalkit.data.scales import likely_order
from ordinalkit.data.target import ranks_among

_QUARTER = r"(?i)^\s*(?:(\d{4})[ -]?Q([1-4])|Q([1-4])[ -/]?(\d{4}))\s*$"
_MONTH = r"^\s*(\d{4})[-/Mm](0?[1-9]|1[0-2])\s*$"
_WEEK = r"(?i)^\s*(\d{4})-?W(\d\d)\s*$"
_MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each row's time as a number, which is NaN for a blank.

    Attributes
    ----------
    are_dates : bool
        Whether the `values` are days since 1970.
    levels : list of str, optional
        The names of periods, such as a survey's waves, which the `values` count from 0.
    day_first : bool, optional
        Whether dates were spelt as 31/01/2024 or as 01/31/2024, if either.
    """

    column: str
    values: Floats
    are_dates: bool = False
    levels: list[str] | None = None
    day_first: bool | None = None

    def take(self, numbers: Ints) -> Self:
        """Return the times of some rows."""
        return replace(self, values=self.values[numbers])

    def spans(self, periods: list[Floats]) -> list[str]:
        """Spell the first and the last time of each period, no more finely than tells them apart.

        >>> Timeline("sold", np.arange(0), True).spans([np.array([0.5, 3]), np.array([4.25])])
        ['1970-01-01 to 1970-01-04', '1970-01-05']
        """
        ends = np.array([(times.min(), times.max()) for times in periods])
        if self.levels is not None:
            spelt = np.array(self.levels)[ends.astype(np.intp)]
        elif not self.are_dates:
            spelt = np.char.mod("%.12g", ends)
        else:
            moments = np.round(ends * _MICROSECONDS_A_DAY).astype("datetime64[us]")
            for unit in "D", "m", "s":
                spelt = np.char.replace(moments.astype(f"datetime64[{unit}]").astype(str), "T", " ")
                if len(set(spelt[:, 0])) == len(spelt):
                    break
        return [first if first == last else f"{first} to {last}" for first, last in spelt.tolist()]


def read_timeline(table: Table, name: str, like: Timeline | None = None) -> Timeline:
    """Read a table's column of times, in the way that another table's was read if `like` it."""
    column = table.columns[name]
    if column.is_dates() or table.declaration(name).date_format or has_dates_as_numbers(column):
        day_first = None if like is None else like.day_first
        times, day_first = read_times(column, day_first, _with_digits_format(table, name))
        return Timeline(name, as_days(times), times.dtype.kind == "M", day_first=day_first)
    if column.is_numeric() and not column.declared:
        return Timeline(name, table.numbers(name, "A time must be a number or a date."))
    cells = column.categories()[0]
    labels = [str(label) for label in cells.categories]
    if (starts := _starts_of_periods(labels)) is not None:
        return Timeline(name, np.append(starts, np.nan)[cells.codes], are_dates=True)
    declared = table.declaration(name).levels
    levels = (
        [str(level) for level in column.labelled(declared)] if declared else column.scale(labels)
    )
    if not levels:
        raise ValueError(
            argument("time") + f" needs dates, numbers or ordered categories, but {name!r} has "
            f"{listing(labels, 3) or 'only blanks'}. Write dates as 2024-03-31, or number the "
            "periods."
        )
    if not declared and (likely := likely_order(levels)):
        table.add_question(contradicted_order(name, levels, likely, is_target=False))
        table.ask_questions([name])
    known = (like and like.levels) or []
    levels = list(dict.fromkeys([*known, *levels]))
    places = ranks_among(column, levels)
    return Timeline(name, np.where(places < 0, np.nan, places), levels=levels)


def _with_digits_format(table: Table, name: str) -> Declaration:
    """Return a column's declaration, with the format of any dates that are spelt as numbers."""
    declared, values = table.declaration(name), table.columns[name].plain_values()
    return replace(declared, date_format=declared.date_format or digits_format(values, name))


def timeline_of(values: Any) -> Timeline:
    """Read times that were given apart from any table."""
    values = pd.Series(values).reset_index(drop=True)
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.start_time
    return read_timeline(Table(values.to_frame("time"), name="time"), "time")


def period_numbers(time: Floats, n_periods: int) -> Ints:
    """Number periods of about equal size from 0. Rows of one time share theirs.

    >>> period_numbers(np.array([5, 1, 1, 1, 7, 9]), 3).tolist()
    [0, 0, 0, 0, 1, 1]
    """
    starts = np.sort(time)[len(time) * np.arange(1, n_periods) // n_periods]
    return np.unique(np.searchsorted(starts, time, side="right"), return_inverse=True)[1]


def _starts_of_periods(labels: list[str]) -> Floats | None:
    """Return the first days of labels such as 2024Q1, 2024-03 or 2024-W09, if all are alike."""
    texts = pd.Series(labels, dtype="str")
    if not labels:
        return None
    if texts.str.match(_QUARTER).all():
        parts = texts.str.extract(_QUARTER).astype(float)
        years, months = parts[0].fillna(parts[3]), 3 * parts[1].fillna(parts[2]) - 2
    elif texts.str.match(_MONTH).all():
        years, months = texts.str.extract(_MONTH).astype(float).T.to_numpy()
    elif texts.str.match(_WEEK).all():
        mondays = texts.str.replace(_WEEK, r"\1-\2-1", regex=True)
        return as_days(pd.to_datetime(mondays, format="%G-%V-%u", errors="coerce"))
    else:
        return None
    since_1970 = np.asarray(12 * (years - 1970) + months - 1, dtype=np.int64)
    return as_days(since_1970.astype("datetime64[M]"))
