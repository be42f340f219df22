"""Cells that hold neither a label nor a number: missing values and dates."""

import datetime
import re
from typing import Any

from ordinalkit.data.reading.dates.zones import ZONE, ZONE_REMARK
from ordinalkit.data.spelling import key

MISSING = frozenset(
    {"", "na", "n/a", "n.a", "nan", "-nan", "<na>", "nat", "null", "(null)", "\\n", "missing"}
    | {"(blank)", "?", ".", "..", "...", "-", "--", "---"}
    | {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = (
    r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?"
    rf"(?:(?:{ZONE})(?:{ZONE_REMARK})?|[a-z]{{1,3}}t)?"
)
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.]) ?\d\d?\2 ?(?:\d\d|\d{4})|(?:19|20)\d\d-[01]\d"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[ /-]?{_MONTH},?[ /-]?\d{{2,4}}"
    rf"|\d{{4}}[ /-]{_MONTH}[ /-]\d\d?|\d\d?\.? [^\W\d]{{3,10}}\.? \d{{4}}"
    rf"|{_MONTH} \d\d? {_TIME} ?\d{{4}}"
    rf"|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}})(?:,?[ t:]{_TIME})?|{_TIME}"
    r"|-?(?:\d+ days?,? )?\d+:\d\d:\d\d(?:\.\d+)?|-?\d+ days?"
)


def is_missing(text: str) -> bool:
    """Tell whether a cell is blank or holds a mark for a missing value. "None" is not one."""
    return key(text) in MISSING


def spelt(value: Any) -> str:
    """Return the text of a cell that a workbook or a frame holds as a value of some type."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):  # as a spreadsheet shows it: 29:00:00
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def is_date(text: str) -> bool:
    """Tell whether a cell spells a date or a time of day."""
    return _DATE.fullmatch(key(text)) is not None
