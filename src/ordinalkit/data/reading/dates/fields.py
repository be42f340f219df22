"""Dates of three fields, such as 01/02/24 or 30-Sep-21, in each order that the fields may have.

An order is "dmy", "mdy" or "ymd".
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ordinalkit.core.types import Array, Ints

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_FIELDS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<first>\d{4}|\d\d?)"
    r"(?:(?P<mark>[-/.]) ?(?P<second>\d\d?)[-/.] ?"
    rf"|(?:st|nd|rd|th)?(?P<gap>[-/. ]*)(?P<month>{'|'.join(_MONTHS)})[a-z]*[-/., ]*)"
    r"(?P<third>\d{4}|\d\d?)(?:(?:,? +|[t:])(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<seconds>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?)?$"
)
_FEWEST_DATES = 8  # from which even spacing or sorting is no accident
_DAYS_OF_PERIODS = [1, 15, 28, 29, 30, 31]  # on which monthly and quarterly data really crowd


def order_of(date_format: str | None) -> str:
    """Return the order of a format's day, month and year.

    >>> order_of("%d/%b/%y %H:%M")
    'dmy'
    """
    return re.sub("[bB]", "m", "".join(re.findall("%-?([dmbByY])", date_format or ""))).lower()


class Fields:
    """The cells that have three fields. `places` are their labels among the `texts`."""

    def __init__(self, texts: pd.Series) -> None:
        parts = pc.extract_regex(pa.array(texts, pa.string()), _FIELDS)
        self.places = texts.index[np.asarray(parts.is_valid())].to_numpy()
        self._parts = parts.drop_null()
        self._first, self._third = self._whole("first"), self._whole("third")
        month = pc.index_in(pc.ascii_lower(self._text("month")), pa.array(_MONTHS)).fill_null(-1)
        self._named = np.asarray(month) >= 0
        self._second = self._whole("second") + np.asarray(month) + 1
        self._year_first, self._year_last = self._first > 99, self._third > 99
        #: Whether each cell's year has two digits.
        self.is_short = ~(self._year_first | self._year_last)
        self._time = self._times_of_day()

    def orders(self, known: str) -> list[str]:
        """Return the orders that give different dates and fit every cell, or else the best one."""
        if known in ("dmy", "mdy") or (known == "ymd" and not self._year_last.any()):
            return [known]
        if self._year_first.all():
            return ["ymd"]
        orders = ["dmy", "mdy"] if self._year_last.any() else ["dmy", "mdy", "ymd"]
        readings = {order: self.dates(order) for order in orders}
        misfits = {order: np.isnat(dates).sum() for order, dates in readings.items()}
        if min(misfits.values()):
            return [min(orders, key=misfits.__getitem__)]
        distinct: dict[bytes, str] = {}
        for order in orders:
            if not misfits[order]:
                distinct.setdefault(readings[order].tobytes(), order)
        return list(distinct.values())

    def shows(self, order: str) -> bool:
        """Tell whether the cells say how to read others, which 2024/01/31 and 02/02/2024 don't."""
        if order == "ymd":
            return bool(self.is_short.any())
        return bool(np.any(~self._year_first & (self._named | (self._first != self._second))))

    def years(self, order: str) -> Ints:
        """Return each cell's year as it is written."""
        return self._split(order)[0]

    def dates(self, order: str, latest_year: int = 2068) -> Any:
        """Return the local times, with NaT for a cell that the order does not fit."""
        years, months, days = self._split(order)
        years = np.where(self.is_short, latest_year - (latest_year - years) % 100, years)
        month = (12 * (years - 1970) + months - 1).astype("datetime64[M]")
        dates = month.astype("datetime64[D]") + (days - 1).astype("timedelta64[D]")
        fits = (months >= 1) & (months <= 12) & (dates.astype("datetime64[M]") == month)
        return np.where(fits, dates + self._time, np.datetime64("NaT", "us"))

    def date_format(self, order: str) -> str:
        """Return the format of the date in the first cell whose order matters."""
        at = int(np.argmin(self._year_first))
        mark = self._text("gap" if self._named[at] else "mark")[at].as_py()
        codes = {
            "d": "%d",
            "m": "%b" if self._named[at] else "%m",
            "y": "%y" if self.is_short[at] else "%Y",
        }
        return str(mark.join(codes[field] for field in order))

    def likeliest(self, orders: list[str], rows: Ints) -> tuple[str, str] | None:
        """Return the one order that the evidence supports, and why. `rows` index the cells."""
        days = {order: self.dates(order).astype("datetime64[D]") for order in orders}
        as_text = (self._first * 100 + self._second) * 10_000 + self._third
        tests: dict[str, Callable[[str], bool]] = {
            "only so are the dates evenly spaced": lambda order: _is_evenly_spaced(days[order]),
            "only so do the days fill the month": lambda order: all(
                _fills_the_month(self._split(order)[2], self._split(other)[2])
                for other in orders
                if other != order
            ),
            "only so are the dates sorted": lambda order: (
                _is_sorted(days[order][rows].astype(np.int64)) and not _is_sorted(as_text[rows])
            ),
        }
        for reason, passes in tests.items():
            if len(passed := [order for order in orders if passes(order)]) == 1:
                return passed[0], reason
        by_custom = self._named | np.asarray(pc.equal(self._text("mark"), "."))
        if "dmy" in orders and (by_custom | self._year_first).all():
            return "dmy", "the day comes first beside points or a month's name"
        return None

    def _split(self, order: str) -> tuple[Ints, Ints, Ints]:
        """Return the years, months and days. A full year or a month's name keeps its place."""
        year_first = self._year_first | (self.is_short & (order == "ymd"))
        month_first = ~year_first & ~self._named & (order == "mdy")
        return (
            np.where(year_first, self._first, self._third),
            np.where(month_first, self._first, self._second),
            np.select([year_first, month_first], [self._third, self._second], self._first),
        )

    def _times_of_day(self) -> Any:
        hours, minutes, seconds = self._whole("hour"), self._whole("minute"), self._value("seconds")
        half = pc.ascii_lower(self._text("half"))
        is_pm, is_am = np.asarray(pc.equal(half, "pm")), np.asarray(pc.equal(half, "am"))
        hours = hours + 12 * (is_pm & (hours < 12)) - 12 * (is_am & (hours == 12))
        micro = np.round(1e6 * (3600 * hours + 60 * minutes + seconds)).astype("timedelta64[us]")
        fits = (hours < 24) & (minutes < 60) & (seconds < 61)
        return np.where(fits, micro, np.timedelta64("NaT", "us"))

    def _text(self, name: str) -> Any:
        return pc.struct_field(self._parts, name)

    def _value(self, name: str) -> Array:
        digits = pc.utf8_lpad(pc.replace_substring(self._text(name), ",", "."), 1, "0")
        return np.asarray(digits.cast(pa.float64()))

    def _whole(self, name: str) -> Ints:
        return self._value(name).astype(np.intp)


def _is_evenly_spaced(days: Any) -> bool:
    days = np.unique(days)
    gaps = (np.diff(each).astype(np.int64) for each in (days, days.astype("datetime64[M]")))
    return len(days) >= _FEWEST_DATES and any(0 < each.min() == each.max() for each in gaps)


def _fills_the_month(days: Ints, rivals: Ints) -> bool:
    """Tell whether days range over the month, where another order crowds them on a few."""
    days, rivals = np.unique(days), np.unique(rivals)
    if np.isin(rivals, _DAYS_OF_PERIODS).all():
        return False
    return bool(len(days) >= 5 and np.ptp(days) >= max(20, 1.5 * np.ptp(rivals)))


def _is_sorted(values: Array) -> bool:
    steps = np.diff(values)
    return len(np.unique(values)) >= _FEWEST_DATES and bool(steps.min() >= 0 or steps.max() <= 0)
