"""Dates that are spelt as numbers: 20240131, and Unix times."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.types import Floats

UNIX_SECONDS, UNIX_MILLISECONDS = "%s", "%Q"
#: What the formats are called, as evidence.
DESCRIPTIONS = {
    "%Y%m%d": "every number is a date, as 20240131 is",
    "%Y%m%d%H%M%S": "every number is a date and a time, as 20240131172000 is",
    UNIX_SECONDS: "Unix times in seconds",
    UNIX_MILLISECONDS: "Unix times in milliseconds",
}

PER_SECOND = {UNIX_SECONDS: 1, UNIX_MILLISECONDS: 1000}
_CALENDAR_RANGES = {"%Y%m%d": (1800e4, 2200e4), "%Y%m%d%H%M%S": (1800e10, 2200e10)}
_UNIX_RANGE = 3.2e8, 2.2e9  # from 1980 to 2039
_MOST_SECONDS = 1e10
_HOUR, _DAY = 3600, 86_400
_TIME_WORDS = re.compile(
    r"(?i)(?:^|_)(?:ts|dt|date|time|datetime|when|created|updated|modified)(?:_|$)"
    r"|timestamp|epoch|unix|_(?:at|on|utc)$"
)
_ID_WORDS = re.compile(r"(?i)(?:^|_)(?:id|no|number|key)$")
_CONTROL_PERIODS = _DAY * np.geomspace(0.53, 1.9, 12)
_LEAST_RHYTHM = 12  # Rayleigh's statistic, which chance exceeds once in 160,000 columns
_MOST_TESTED = 20_000


def digits_format(values: Floats | None, name: str, *, are_dates: bool = False) -> str | None:
    """Return the format of whole numbers that are plainly dates, or that the user says are."""
    if values is None or (values[:20] < _CALENDAR_RANGES["%Y%m%d"][0]).any():
        return None
    values = values[~np.isnan(values)]
    if not len(values) or np.any(values % 1):
        return None
    lowest, highest = values.min(), values.max()
    if lowest == highest and not are_dates:
        return None
    for date_format, (first, last) in _CALENDAR_RANGES.items():
        if first <= lowest and highest < last:
            return None if np.isnat(from_digits(values, date_format)).any() else date_format
    for date_format, unit in PER_SECOND.items():
        if _UNIX_RANGE[0] <= lowest / unit and highest / unit < _UNIX_RANGE[1]:
            return date_format if are_dates or _are_unix_times(values / unit, name) else None
    return None


def from_digits(values: Floats, date_format: str) -> Any:
    """Return the dates of numbers, with NaT for those that the format does not fit."""
    if date_format in PER_SECOND:
        seconds = values / PER_SECOND[date_format]
        micro = np.round(np.where(abs(seconds) < _MOST_SECONDS, seconds, np.nan) * 1e6)
        return micro.astype("datetime64[us]")
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    first, last = _CALENDAR_RANGES[date_format]
    whole = np.where((first <= distinct) & (distinct < last) & (distinct % 1 == 0), distinct, 0)
    texts = whole.astype(np.int64).astype(str)
    dates = pd.to_datetime(texts, format=date_format, exact=True, errors="coerce")
    return dates.to_numpy("datetime64[us]")[codes]


def _are_unix_times(seconds: Floats, name: str) -> bool:
    """Judge numbers in the range of Unix times by whether they follow the clock.

    Times that fall evenly round the clock look like any other numbers, so the name decides.
    """
    seconds = np.unique(seconds[:: len(seconds) // _MOST_TESTED + 1])
    if len(seconds) >= 12 and not np.any(seconds % 900):  # round prices are no multiples of 9
        return True
    if np.ptp(seconds) >= 7 * _DAY and _has_a_daily_rhythm(seconds):
        return True
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", name)
    is_round = not np.any(seconds % 1000) and np.any(seconds % 900)
    return bool(_TIME_WORDS.search(words) and not _ID_WORDS.search(words) and not is_round)


def _has_a_daily_rhythm(seconds: Floats) -> bool:
    """Rayleigh's test at a period of a day, against others, at which any clusters show as well."""
    hours = np.unique(seconds // _HOUR) * _HOUR
    periods = np.append(_DAY, _CONTROL_PERIODS)[:, None]
    power = abs(np.exp(2j * np.pi * hours / periods).sum(axis=1)) ** 2 / len(hours)
    return bool(power[0] > _LEAST_RHYTHM * max(1, power[1:].mean()))
