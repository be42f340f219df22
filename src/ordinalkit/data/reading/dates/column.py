"""Read a column of dates by a format that is known, or by the only one that fits."""

import datetime
import re
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ordinalkit.data.questions import Answer, Question
from ordinalkit.data.reading.bad_rows import UnreadCells
from ordinalkit.data.reading.cells import is_date
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.dates import digits
from ordinalkit.data.reading.dates.centuries import latest_year_of
from ordinalkit.data.reading.dates.fields import Fields, order_of
from ordinalkit.data.reading.dates.zones import split_zones, typed_offsets, utc_offsets
from ordinalkit.data.reading.frames import TypedColumn

_FIRST_FIELDS = {"dmy": "day", "mdy": "month", "ymd": "year"}


class UnreadTimes(ValueError):
    """A column's dates or durations are spelt in a way that can't be read."""


class _UnreadTimeCells(UnreadTimes, UnreadCells):
    """Some of a column's cells are not dates or durations."""


@dataclass
class Dates:
    """A column's times in `utc`, their `offsets` from it, and how they were read.

    The reading is provisional if there are `questions`.
    """

    utc: Any = None
    offsets: Any = None
    date_format: str | None = None
    latest_year: int | None = None
    evidence: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)


def read_dates(
    column: Column, date_format: str | None = None, latest_year: int | None = None
) -> Dates:
    """Read a column's dates. A cell that has one meaning, as 2024-01-31 has, needs no format."""
    dates = Dates(date_format=date_format, latest_year=latest_year)
    if isinstance(column, TypedColumn) and (typed := column.typed_times()) is not None:
        dates.utc, dates.offsets = typed, typed_offsets(column.series)
    elif not _read_digits(column, dates):
        _read_texts(column, dates)
    if dates.offsets.any():
        dates.evidence.append("has time zones: the trend is in UTC, and cycles in local time")
    return dates


def cell_texts(column: Column) -> pd.Series:
    """Return the distinct cells, with NaN for those that are missing."""
    return pd.Series(column.spellings, dtype="str").str.strip().mask(column.missing)


def refuse_unread(column: Column, times: Any, texts: pd.Series, date_format: str | None) -> None:
    """Raise `UnreadTimes` for the first of the `texts` that gave no time."""
    if len(unread := np.flatnonzero(np.isnat(times) & texts.notna())):
        if date_format:
            expected = f"a date in the column's format, {date_format}"
            remedy = " Correct it, or write the dates as 2024-03-31."
        else:
            expected = "a date or a duration"
            remedy = " Write those as 2024-03-31, or as 2 days 06:30:00."
        raise _unread_cells(column, unread, expected, remedy)


def _unread_cells(column: Column, spellings: Any, expected: str, remedy: str = "") -> UnreadTimes:
    message = f"{column.where(int(spellings[0]))}, which is not {expected}.{remedy}"
    cells = [column.spellings[i] for i in spellings]
    return _UnreadTimeCells(message, column.name, cells, expected)


def parsed(texts: pd.Series, **how: Any) -> Any:
    """Return what pandas makes of some cells, in UTC, or NaT."""
    dates = pd.to_datetime(texts, utc=True, errors="coerce", **how)
    return dates.dt.tz_localize(None).to_numpy("datetime64[us]", copy=True)


def parsed_freely(texts: pd.Series, day_first: bool = False) -> Any:
    """Parse by the first cell's spelling, and only the rest cell by cell."""
    dates = np.full(len(texts), np.datetime64("NaT", "us"))
    # The parser would take "May" for a date, and a number might count days or milliseconds.
    are_dates = np.array([*map(is_date, texts)], dtype=bool)
    for guess in True, False:
        if len(unread := np.flatnonzero(np.isnat(dates) & are_dates)):
            others = texts.iloc[unread]
            by_day = day_first and not re.match(r"\d{4}", others.iloc[0])
            with warnings.catch_warnings(action="ignore"):  # that a month's name overrules by_day
                usual = guess_datetime_format(others.iloc[0], by_day) if guess else None
                dates[unread] = parsed(others, format=usual or "mixed", dayfirst=by_day)
    return dates


def parsed_iso(texts: pd.Series) -> Any:
    """Parse the cells that are spelt as ISO 8601 asks."""
    return parsed(texts.where(texts.str.match(r"\d{4}-\d", na=False)), format="ISO8601")


def _read_digits(column: Column, dates: Dates) -> bool:
    """Read the column if it is numbers that have a format, and tell whether it was."""
    values, date_format = column.plain_values(), dates.date_format
    if values is None:
        return False
    if date_format is None:  # a Unix time would be a guess, where 20240131 verifies itself
        found = digits.digits_format(values, column.name, are_dates=True)
        date_format = None if found in digits.PER_SECOND else found
    if date_format is None or date_format not in digits.DESCRIPTIONS:
        return False
    dates.utc = digits.from_digits(values, date_format)
    dates.offsets = np.zeros(len(values), "timedelta64[us]")
    if len(unread := np.flatnonzero(np.isnat(dates.utc) & ~np.isnan(values))):
        expected = f"a date in the column's format, {date_format}"
        raise _unread_cells(column, pd.unique(column.codes[unread]), expected)
    return True


def _read_texts(column: Column, dates: Dates) -> None:
    texts = cell_texts(column)
    clocks, zones = split_zones(texts)
    local = np.full(len(texts), np.datetime64("NaT", "us"))

    def unread() -> pd.Series:
        return clocks[np.isnat(local)].dropna()

    if dates.date_format and dates.date_format not in digits.DESCRIPTIONS:
        rest = unread()
        local[rest.index] = _by_format(column, rest, dates)
    rest = unread()
    local[rest.index] = parsed_iso(rest)
    if len(rest := unread()) and len((fields := Fields(rest)).places):
        local[fields.places] = _by_fields(column, fields, dates)
        rest = rest.drop(fields.places)
    rest = rest[~rest.str.match(r"\d\d?:\d\d")]  # a time with no date would get today's
    local[rest.index] = parsed_freely(rest)
    offsets = utc_offsets(local, zones)
    refuse_unread(column, utc := local - offsets, texts, dates.date_format)
    dates.utc, dates.offsets = utc[column.codes], offsets[column.codes]


def _by_format(column: Column, clocks: pd.Series, dates: Dates) -> Any:
    """Parse the cells that the whole format fits. Their zones are already gone."""
    date_format = re.sub(" ?%[zZ]|Z$", "", dates.date_format or "")
    try:
        fits = not np.isnat(parsed(clocks[:50], format=date_format)).all()
    except (ValueError, re.error) as error:
        raise ValueError(
            f"The date_format of {column.name!r} can't be used: {error}. Write it as %d/%m/%Y is."
        ) from None
    if not fits:
        return np.datetime64("NaT", "us")
    local = parsed(clocks, format=date_format)
    if "%y" in date_format:
        known = ~np.isnat(local)
        months = local[known].astype("datetime64[M]")
        years = months.astype(np.int64) // 12 + 1970
        centuries = (_latest_year(column, years % 100, dates) - years) // 100
        local[known] = months + (1200 * centuries).astype("m8[M]") + (local[known] - months)
    return local


def _by_fields(column: Column, fields: Fields, dates: Dates) -> Any:
    order, *rivals = fields.orders(order_of(dates.date_format))
    if rivals:
        order = _chosen_order(column, fields, [order, *rivals], dates)
    fits = not np.isnat(fields.dates(order)).any()
    if fits and dates.date_format is None and fields.shows(order):
        dates.date_format = fields.date_format(order)
        if not rivals:
            dates.evidence.append(f"only {dates.date_format} fits every cell")
    if not (fits and fields.is_short.any()):
        return fields.dates(order)
    return fields.dates(order, _latest_year(column, fields.years(order)[fields.is_short], dates))


def _chosen_order(column: Column, fields: Fields, orders: list[str], dates: Dates) -> str:
    """Return the order that the evidence supports, or else ask, and return the first."""
    rows = pd.Index(fields.places).get_indexer(pd.Index(column.succession))
    if found := fields.likeliest(orders, rows[rows >= 0]):
        dates.evidence.append(f"read as {fields.date_format(found[0])}: {found[1]}")
        return found[0]
    differs = np.argmax(fields.dates(orders[0]) != fields.dates(orders[1]))
    firsts = [f"the {_FIRST_FIELDS[order]}" for order in orders]
    text = (
        f"{column.where(int(fields.places[differs]))}, and the column does not show whether "
        f"{' or '.join(firsts)} comes first."
    )
    answers = (
        Answer(f"If {first} does", {"date_format": fields.date_format(order)})
        for first, order in zip(firsts, orders, strict=True)
    )
    dates.questions.append(Question(column.name, text, tuple(answers)))
    return orders[0]


def _latest_year(column: Column, years: Any, dates: Dates) -> int:
    """Return the last year that two digits stand for, and record it or ask for it."""
    if dates.latest_year is None:
        this_year = datetime.date.today().year
        found = latest_year_of(years, this_year)
        dates.latest_year = latest = found or this_year
        if found:
            dates.evidence.append(f"two-digit years form one run, within {latest - 99} to {latest}")
        elif not dates.questions:  # the years are unknown while the order is
            text = (
                f"The column {column.name!r} has two-digit years from {years.min():02} to "
                f"{years.max():02}, which do not show their century."
            )
            century = this_year // 100 * 100
            answers = (
                Answer("If no date is in the future", {"latest_year": this_year}),
                Answer(f"If all are from {century} on", {"latest_year": century + 99}),
            )
            dates.questions.append(Question(column.name, text, answers))
    return dates.latest_year
