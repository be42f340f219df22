"""Time zones: part them from a cell's clock time, and keep a row's UTC offset with its time."""

import datetime
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ordinalkit.data.reading.strings import matches

# A name of several zones, such as CST or IST, has its commonest meaning. Cycles don't depend on it.
_NAMES_BY_HOURS = {
    -10: "hst",
    -9: "akst hdt",
    -8: "pst akdt",
    -7: "mst pdt",
    -6: "cst mdt",
    -5: "est cdt cot pet",
    -4: "ast edt clt vet",
    -3.5: "nst",
    -3: "adt art brt clst uyt",
    -2.5: "ndt",
    -2: "brst",
    0: "z ut utc gmt wet",
    1: "bst cet met mez wat west",
    2: "cat cest eet mest mesz sast",
    3: "eat eest idt msk trt",
    3.5: "irst",
    4: "gst",
    5: "pkt",
    5.5: "ist",
    5.75: "npt",
    7: "ict wib",
    8: "awst hkt myt pht sgt wita",
    9: "jst kst wit",
    9.5: "acst",
    10: "aest",
    10.5: "acdt",
    11: "aedt",
    12: "nzst",
    13: "nzdt",
}
_HOURS = {name: hours for hours, names in _NAMES_BY_HOURS.items() for name in names.split()}
_OFFSET = r"(?:utc?|gmt)? ?([+-])(\d\d?)(?::?(\d\d))?"

#: A zone in lower case: an offset, an abbreviation, or a name such as Europe/Paris.
ZONE = rf"(?:utc?|gmt)? ?[+-]\d\d?(?::?\d\d)?|{'|'.join(_HOURS)}|[a-z]+/[a-z_/-]+"
#: What may repeat an offset, as in "+0100 (Central European Time)".
ZONE_REMARK = r" ?[(\[][^()]+[)\]]| [a-z]{3,4}"
_ZONED = (
    r"(?i)^(?P<clock>.*?\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?) ?"
    rf"(?P<zone>{ZONE})(?:{ZONE_REMARK})?(?P<year> \d{{4}}|)$"
)
_STEP = np.timedelta64(15, "m")
_STEPS_OF_UTC = 100  # so that zones to the west have positive codes too
_MOST_STEPS = 56


def split_zones(texts: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return the cells without their zones, and the zones of the cells that have one."""
    cells = pa.array(texts, pa.string(), from_pandas=True)
    zoned = matches(cells, _ZONED)
    if not zoned.any():
        return texts, texts[:0]
    parts = pc.extract_regex(cells.filter(zoned), _ZONED)
    clock, zone, year = (pc.struct_field(parts, name) for name in ("clock", "zone", "year"))
    clocks = texts.copy()
    clocks[zoned] = pc.binary_join_element_wise(clock, year, "").to_pandas().to_numpy()
    return clocks, zone.to_pandas().set_axis(texts.index[zoned])


def utc_offsets(local: Any, zones: pd.Series) -> Any:
    """Return how far each local time is ahead of UTC, or NaT if its zone is unknown."""
    offsets = np.zeros(len(local), "timedelta64[us]")
    for zone, found in zones.groupby(zones).indices.items():
        places = zones.index[found]
        offsets[places] = _offset(str(zone), local[places])
    return offsets


def _offset(zone: str, local: Any) -> Any:
    if zone.lower() in _HOURS:
        return np.timedelta64(round(60 * _HOURS[zone.lower()]), "m")
    if found := re.fullmatch(_OFFSET, zone.lower()):
        sign, hours, minutes = found.groups("0")
        return np.timedelta64(int(sign + "1") * (60 * int(hours) + int(minutes)), "m")
    try:
        placed = pd.DatetimeIndex(local).tz_localize(
            zone, ambiguous=np.ones(len(local), dtype=bool), nonexistent="shift_forward"
        )
    except (KeyError, ValueError, OSError):
        return np.timedelta64("NaT", "us")
    return local - placed.tz_convert(None).to_numpy("datetime64[us]")


def typed_offsets(cells: pd.Series) -> Any:
    """Return the UTC offsets of a frame's dates, which are 0 for those with no zone."""
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        offsets = cells.dt.tz_localize(None) - cells.dt.tz_convert(None)
    elif any(getattr(cell, "tzinfo", None) for cell in cells.dropna().iloc[:1]):
        offsets = pd.to_timedelta(cells.astype(object).map(_own_offset, na_action="ignore"))
    else:
        return np.zeros(len(cells), "timedelta64[us]")
    return offsets.fillna(pd.Timedelta(0)).to_numpy("timedelta64[us]")


def _own_offset(cell: Any) -> datetime.timedelta | None:
    return cell.utcoffset() if isinstance(cell, datetime.datetime) else None


def with_offsets(utc: Any, offsets: Any) -> Any:
    """Return times in UTC from which `local_times` can tell the local ones.

    A pandas column has one zone, and a file's rows may have many. Times are read to the
    microsecond, so a row's offset goes in its nanoseconds, and stays with it in any split.

    >>> times = with_offsets(np.array(["2024-01-31T08"], "M8[us]"), np.array([2], "m8[h]"))
    >>> print(times.astype("M8[m]"), local_times(times).astype("M8[m]"))
    ['2024-01-31T08:00'] ['2024-01-31T10:00']
    """
    known = ~np.isnat(utc)
    steps = np.where(known, np.round(offsets / _STEP), 0).astype(np.int64)
    if not steps.any():
        return utc
    fine = utc.astype("datetime64[ns]")
    if not np.array_equal(fine.astype(utc.dtype)[known], utc[known]):  # before 1678 or after 2262
        return utc + offsets
    return fine + (steps + _STEPS_OF_UTC).astype("timedelta64[ns]")


def local_times(times: Any) -> Any:
    """Return the clock times of what `with_offsets` gave."""
    times = np.asarray(times)
    if times.dtype != "datetime64[ns]":
        return times
    steps = times.astype(np.int64) % 1000 - _STEPS_OF_UTC
    return times.astype("datetime64[us]") + np.where(abs(steps) <= _MOST_STEPS, steps, 0) * _STEP
