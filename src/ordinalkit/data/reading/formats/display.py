"""What a display format of SPSS, Stata or SAS says of a column of numbers.

These programs store a date as a count of some unit, and only its format tells it from a number.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd


class TimeUnit(NamedTuple):
    """A stored 1 is `size` of NumPy's `unit` after `origin`. A duration has no origin.

    The unit "week" is Stata's: every year has 52, of which the first starts on 1 January.
    """

    size: int
    unit: str
    origin: str | None = "1960-01-01"


_DURATION = TimeUnit(1000, "ms", None)
_TIME_FORMATS = {
    "SPSS": {
        "[AEJS]?DATE|QYR|MOYR|WKYR|DATETIME|YMDHMS": TimeUnit(1000, "ms", "1582-10-14"),
        "[DM]?TIME": _DURATION,
    },
    "Stata": {
        "%-?t[cC](HH|Hh|hH|hh)[HhMmSsAaPp:._]*": TimeUnit(1, "ms", None),
        "%-?t[cC].*": TimeUnit(1, "ms"),
        "%-?t?d.*": TimeUnit(1, "D"),
        "%-?tw.*": TimeUnit(1, "week"),
        "%-?tm.*": TimeUnit(1, "M"),
        "%-?tq.*": TimeUnit(3, "M"),
        "%-?th.*": TimeUnit(6, "M"),
    },
    "SAS": {
        "DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|(WEEK|WORD)DAT[EX]"
        "|JULIAN|JULDAY|DAY|DOWNAME|WEEKDAY|WEEK[UVW]|MONNAME|MONTH|QTRR?|YEAR|MINGUO|NENGO"
        "|(B|E|IS)8601DA|NLDATE[A-Z]*|EURDF(DD|DE|DN|DWN|MN|MY|WDX|WKX)": TimeUnit(1, "D"),
        "DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(B|E|IS)8601(D[NTXZ]|LX)"
        "|NLDATM[A-Z]*|EURDFDT": TimeUnit(1000, "ms"),
        "TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|(B|E|IS)8601(T[MXZ]|LZ)|NLTIM[A-Z]*": _DURATION,
    },
}
_SAS_NUMBERS = re.compile(
    "|[DEFZ]|BEST[DX]?|(COMMA|DOLLAR|EURO)X?|NUMX|YEN|PERCENTN?|NEGPAREN|FRACT|PVALUE|ODDSR"
    "|BINARY|OCTAL|HEX|ROMAN|SSN|WORD[FS]|FLOAT|IEEE|P?IBR?|PD|PK|RB|ZD|S370F[A-Z]*|SIZEK[A-Z]*"
    "|NL(BEST|NUM|MN|PCT|PVALUE)[A-Z]*"
)
_FIRST_DAY, _LAST_DAY = np.datetime64("0001-01-01", "ms"), np.datetime64("9999-12-31T23:59:59")
# No more of each unit than this fit in 10,000 years, so that the arithmetic can't overflow.
_MOST = {"ms": 4e14, "D": 4e6, "week": 6e5, "M": 2e5}


def time_unit(program: str, display: str) -> TimeUnit | None:
    """Return what a column's numbers count, if its format shows dates or times.

    >>> time_unit("Stata", "%tqCCYY!qq"), time_unit("SAS", "COMMA8.2")
    (TimeUnit(size=3, unit='M', origin='1960-01-01'), None)
    """
    name = display if program == "Stata" else _name(display)
    formats = _TIME_FORMATS[program]
    return next((unit for pattern, unit in formats.items() if re.fullmatch(pattern, name)), None)


def is_users_format(display: str) -> bool:
    """Tell whether a SAS format of numbers is not one of SAS's own."""
    return not (_SAS_NUMBERS.fullmatch(_name(display)) or time_unit("SAS", display))


def as_times(numbers: pd.Series, unit: TimeUnit) -> pd.Series:
    """Return dates or durations. What lies outside the years 1 to 9999 is missing."""
    steps = numbers.to_numpy(dtype=float, na_value=np.nan)
    known = np.abs(steps) < _MOST[unit.unit] / unit.size
    steps = np.where(known, steps, 0) * unit.size
    steps = (np.round(steps) if unit.unit == "ms" else np.floor(steps)).astype(np.int64)
    if unit.origin is None:
        return pd.Series(steps.astype("timedelta64[ms]"), numbers.index).where(known)
    origin = np.array(unit.origin, "datetime64[D]")
    if unit.unit == "week":
        years, weeks = np.divmod(steps, 52)
        dates = (origin.astype("datetime64[Y]") + years).astype("datetime64[D]") + 7 * weeks
    else:
        dates = origin.astype(f"datetime64[{unit.unit}]") + steps
    dates = dates.astype("datetime64[ms]")
    known &= (dates >= _FIRST_DAY) & (dates <= _LAST_DAY)
    return pd.Series(dates, numbers.index).where(known)


def _name(display: str) -> str:
    """Drop the width and the decimals from a format such as DATETIME20.3."""
    return display.upper().rstrip("0123456789.")
