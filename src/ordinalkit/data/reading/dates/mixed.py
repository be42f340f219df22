"""Read dates as pandas' own parser does, for the models that were fitted on that reading.

It takes GMT+2 for two hours behind UTC, so those models need their new rows read likewise.
"""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.dates.column import (
    UnreadTimes,
    cell_texts,
    parsed_freely,
    parsed_iso,
    refuse_unread,
)
from ordinalkit.data.reading.dates.fields import Fields

#: The `date_format` of such a model's columns.
MIXED = "mixed"

_DAY_OR_MONTH_FIRST = r"^(?:[A-Za-z]+,? )?(\d\d?)([-/.]) ?(\d\d?)\2 ?\d{2,4}"
_LATEST_YEAR = 2076  # pandas' own moves with today's date


def read_mixed(column: Column, day_first: bool | None) -> Any:
    """Return a column as datetime64 in UTC. `day_first` settles what no cell does."""
    if (typed := column.typed_times()) is not None:
        return typed
    texts = cell_texts(column)
    dates = parsed_iso(texts)
    rest = texts[np.isnat(dates)].dropna()
    dates[rest.index] = parsed_freely(rest, bool(_day_comes_first(column, texts, day_first)))
    refuse_unread(column, dates, texts, None)
    fields = Fields(rest)
    short = fields.places[fields.is_short]
    late = short[dates[short] >= np.datetime64(str(_LATEST_YEAR + 1))]
    dates[late] = pd.DatetimeIndex(dates[late]) - pd.DateOffset(years=100)
    return dates[column.codes]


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
