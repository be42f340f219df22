"""Read a column of dates or of durations."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ordinalkit.core.types import Floats
from ordinalkit.data.reading.cells import is_date
from ordinalkit.data.reading.columns import Column

_DURATION = r"-?\d+ days?\b|-?\d+:\d\d(?::\d\d(?:\.\d+)?)?$"
_TIME_OF_DAY = r"(?i)\d\d?:\d\d(?::\d\d)? ?[ap]m$"
_DAY_OR_MONTH_FIRST = r"^(?:[A-Za-z]+,? )?(\d\d?)([-/.]) ?(\d\d?)\2 ?\d{2,4}"
_EPOCH = np.datetime64(0, "us")
_DAY = np.timedelta64(1, "D")


class UnreadTimes(ValueError):
    """A column's dates or durations are spelt in a way that can't be read, or read in two ways."""


def holds_durations(column: Column) -> bool:
    """Tell whether a column that `is_dates` has lengths of time, or times of day, and no days."""
    if (typed := column.typed_times()) is not None:
        return typed.dtype.kind == "m"
    texts = _texts(column).dropna()[:500]
    return bool((texts.str.match(_DURATION) | texts.str.match(_TIME_OF_DAY)).mean() > 0.5)


def read_times(column: Column, day_first: bool | None = None) -> tuple[Any, bool | None]:
    """Return a column as datetime64 in UTC, or as timedelta64; and whether the day came first.

    `day_first` settles 01/02/2024 where no cell of the column does.
    """
    if (typed := column.typed_times()) is not None:
        return typed, day_first
    texts = _texts(column)
    if holds_durations(column):
        times = _durations(texts)
    else:
        day_first = _day_comes_first(column, texts, day_first)
        times = _dates(texts, bool(day_first))
    if len(unread := np.flatnonzero(np.isnat(times) & texts.notna())):
        raise UnreadTimes(
            f"{column.where(int(unread[0]))}, which is not a date or a duration. Write those as "
            "2024-03-31, or as 2 days 06:30:00."
        )
    return times[column.codes], day_first


def as_days(times: Any) -> Floats:
    """Return the length of durations, or the time since 1970 of dates.

    >>> as_days(np.array(["1970-01-11T12:00", "NaT"], dtype="datetime64[s]")).tolist()
    [10.5, nan]
    """
    times = np.asarray(times)
    days: Floats = (times - _EPOCH if times.dtype.kind == "M" else times) / _DAY
    return days


def _texts(column: Column) -> pd.Series:
    return pd.Series(column.spellings, dtype="str").str.strip().mask(column.missing)


def _durations(texts: pd.Series) -> Any:
    on_a_clock = texts.str.match(_TIME_OF_DAY, na=False)
    with_seconds = texts.str.replace(r"^(-?\d+:\d\d)$", r"\1:00", regex=True)
    lengths = pd.to_timedelta(
        with_seconds.where(texts.str.match(_DURATION, na=False)), errors="coerce"
    ).to_numpy("timedelta64[us]", copy=True)
    moments = _parsed(texts[on_a_clock], format="mixed")
    lengths[on_a_clock] = moments - moments.astype("datetime64[D]")
    return lengths


def _day_comes_first(column: Column, texts: pd.Series, assumed: bool | None) -> bool | None:
    parts = texts.str.extract(_DAY_OR_MONTH_FIRST).dropna()
    first, second = parts[0].astype(int), parts[2].astype(int)
    if not len(parts):
        return assumed
    proves_day, proves_month = (first > 12).any(), (second > 12).any()
    if proves_day != proves_month:
        return bool(proves_day)
    if not proves_day and (assumed is not None or (first == second).all()):
        return assumed
    if not proves_day and (parts[1] == ".").all():  # no country puts the month first with points
        return True
    raise UnreadTimes(
        f"{column.where(int((first != second).idxmax()))}, and the column does not show whether "
        "the day or the month comes first. Write the dates as 2024-03-31."
    )


def _dates(texts: pd.Series, day_first: bool) -> Any:
    """Parse by ISO's spelling, then by the first other one, and only the rest cell by cell."""
    dates = _parsed(texts.where(texts.str.match(r"\d{4}-\d", na=False)), format="ISO8601")
    others = texts[np.isnat(dates)].dropna()
    # The parser would take "May" for a date, and a number might count days or milliseconds.
    texts = others[others.map(is_date).astype(bool)].reindex(texts.index)
    for guess in True, False:
        unread = np.flatnonzero(np.isnat(dates) & texts.notna())
        if len(unread):
            others = texts.iloc[unread]
            year_first = re.match(r"\d{4}", others.iloc[0])
            by_day = day_first and not year_first
            with warnings.catch_warnings(action="ignore"):  # that a month's name overrules by_day
                usual = guess_datetime_format(others.iloc[0], by_day) if guess else None
                dates[unread] = _parsed(others, format=usual or "mixed", dayfirst=by_day)
    return dates


def _parsed(texts: pd.Series, **how: Any) -> Any:
    dates = pd.to_datetime(texts, utc=True, errors="coerce", **how)
    return dates.dt.tz_localize(None).to_numpy("datetime64[us]", copy=True)
