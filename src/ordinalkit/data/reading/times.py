"""Read a column of dates or of durations."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.types import Floats
from ordinalkit.data.declarations import Declaration
from ordinalkit.data.questions import OpenQuestions
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.dates.column import cell_texts, parsed, read_dates, refuse_unread
from ordinalkit.data.reading.dates.digits import digits_format
from ordinalkit.data.reading.dates.fields import order_of
from ordinalkit.data.reading.dates.zones import split_zones

_DURATION = r"-?\d+ days?\b|-?\d+:\d\d(?::\d\d(?:\.\d+)?)?$"
_TIME_OF_DAY = r"(?i)\d\d?:\d\d(?::\d\d)? ?[ap]m$"
_EPOCH = np.datetime64(0, "us")
_DAY = np.timedelta64(1, "D")


def holds_durations(column: Column) -> bool:
    """Tell whether a column that `is_dates` has lengths of time, or times of day, and no days."""
    if (typed := column.typed_times()) is not None:
        return typed.dtype.kind == "m"
    if column.plain_values() is not None:
        return False
    texts = split_zones(cell_texts(column).dropna()[:500])[0]
    return bool((texts.str.match(_DURATION) | texts.str.match(_TIME_OF_DAY)).mean() > 0.5)


def has_dates_as_numbers(column: Column) -> bool:
    """Tell whether a column has dates that are spelt as numbers: 20240131, or Unix times."""
    return not column.declared and digits_format(column.plain_values(), column.name) is not None


def read_durations(column: Column) -> Any:
    """Return lengths of time, or local times of day, as timedelta64."""
    if (typed := column.typed_times()) is not None:
        return typed
    texts = cell_texts(column)
    lengths = _durations(split_zones(texts)[0])
    refuse_unread(column, lengths, texts, None)
    return lengths[column.codes]


def read_times(
    column: Column, day_first: bool | None = None, declared: Declaration | None = None
) -> tuple[Any, bool | None]:
    """Return a column as datetime64 in UTC, or as timedelta64; and whether the day came first.

    `day_first` settles 01/02/2024, unless a format is `declared`.
    """
    if holds_durations(column):
        return read_durations(column), day_first
    declared = declared or Declaration()
    assumed = {True: "%d/%m/%Y", False: "%m/%d/%Y", None: None}[day_first]
    dates = read_dates(column, declared.date_format or assumed, declared.latest_year)
    if dates.questions:
        raise OpenQuestions(dates.questions)
    return dates.utc, {"dmy": True, "mdy": False}.get(order_of(dates.date_format))


def as_days(times: Any) -> Floats:
    """Return the length of durations, or the time since 1970 of dates.

    >>> as_days(np.array(["1970-01-11T12:00", "NaT"], dtype="datetime64[s]")).tolist()
    [10.5, nan]
    """
    times = np.asarray(times)
    if times.dtype.kind == "M":
        times = times.astype(_EPOCH.dtype) - _EPOCH
    days: Floats = times / _DAY
    return days


def _durations(texts: pd.Series) -> Any:
    on_a_clock = texts.str.match(_TIME_OF_DAY, na=False)
    with_seconds = texts.str.replace(r"^(-?\d+:\d\d)$", r"\1:00", regex=True)
    lengths = pd.to_timedelta(
        with_seconds.where(texts.str.match(_DURATION, na=False)), errors="coerce"
    ).to_numpy("timedelta64[us]", copy=True)
    moments = parsed(texts[on_a_clock], format="mixed")
    lengths[on_a_clock] = moments - moments.astype("datetime64[D]")
    return lengths
