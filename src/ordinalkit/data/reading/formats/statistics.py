"""The files of SPSS, Stata and SAS, with their labels, missing values and dates."""

import io
import re
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.messages import listing
from ordinalkit.core.types import Array
from ordinalkit.data.advice import advice
from ordinalkit.data.reading.cells import spelt
from ordinalkit.data.reading.formats.display import as_times, is_users_format, time_unit
from ordinalkit.data.reading.formats.limits import check_cells
from ordinalkit.data.reading.formats.truncation import is_cut_short
from ordinalkit.data.reading.frames import Frame, TypedColumn, read_frame
from ordinalkit.data.reading.labelled import LabelledColumn
from ordinalkit.data.spelling import tidy

Ranges = list[dict[str, Any]]  # as pyreadstat gives them: [{"lo": -9, "hi": -1}]

_READERS = {
    "SPSS": "read_sav",
    "SPSS portable": "read_por",
    "Stata": "read_dta",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}
# A user's format on more values than this only groups a measurement, such as an age, for display.
_MOST_CODES = 25


def read_statistics_file(content: bytes, kind: str, name: str, encoding: str | None) -> Frame:
    """Read a file of one of the kinds in `_READERS`."""
    data, meta = _read(content, kind, name, encoding)
    program = kind.split()[0]
    missing = [
        [tidy(column), _missing_codes(data[column], meta.variable_value_labels.get(column), ranges)]
        for column, ranges in meta.missing_ranges.items()
    ]
    spans = {column: _spans(ranges) for column, ranges in meta.missing_ranges.items()}
    notices = []
    if masked := _mask_missing(data, meta):
        notices.append(f"Left out the values that {name} declares missing, in {listing(masked)}.")
    data = data.infer_objects()  # whole numbers with blanks come as objects
    if impossible := _convert_times(data, meta, program):
        notices.append(f"Left out the impossible dates or times in {listing(impossible)}.")
    if program == "SAS":
        _categorise_formatted(data, meta)
    columns = read_frame(data, name).columns
    for column, plain in columns.items():
        assert isinstance(plain, TypedColumn)
        if (labels := _value_labels(data[column], meta)) and not plain.is_dates():
            columns[column] = LabelledColumn(plain, data[column], labels)
    titles = {column: tidy(title or "") for column, title in meta.column_names_to_labels.items()}
    return Frame(
        columns,
        labels={column: title for column, title in titles.items() if title not in ("", column)},
        notices=notices,
        missing=missing,
        missing_ranges={column: ranges for column, ranges in spans.items() if ranges},
        masked=masked,
    )


def _read(content: bytes, kind: str, name: str, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    """Return the values as they are stored, and the metadata. Refuse a damaged file."""
    import pyreadstat

    def damaged(cause: object, remedy: str = "Export it again.") -> ValueError:
        return ValueError(f"The {kind} file {name} can't be read ({cause}). " + remedy)

    def read(**options: Any) -> Any:
        if kind != "SPSS portable":  # which has its own table of characters
            options["encoding"] = encoding
        reader = getattr(pyreadstat, _READERS[kind])
        try:
            return reader(io.BytesIO(content), disable_datetime_conversion=True, **options)
        except Exception as error:  # pyreadstat's own errors have no common public class
            if isinstance(error, UnicodeError) or re.search("encoding|character set", str(error)):
                remedy = advice("Name its encoding, such as `encoding='cp1252'`.")
                raise damaged(error, remedy) from None
            raise damaged(error) from None

    meta = read(metadataonly=True)[1]
    if not all(meta.column_names):
        raise damaged("a column has no name")
    check_cells(meta.number_rows or 0, meta.number_columns, name)
    if kind == "SAS transport" and content.count(b"HEADER RECORD*******MEMB") > 1:
        raise damaged("it holds several tables", "Export one table to a file of its own.")
    if is_cut_short(content, kind, meta):
        raise damaged("it is cut short", "Export it again, or copy the whole file.")
    return read(user_missing=True) if kind == "SPSS" else read()


def _missing_codes(cells: pd.Series, labels: dict[Any, str] | None, ranges: Ranges) -> list[str]:
    """Return the codes that a column declares missing, as far as the file names or uses them.

    Their labels are among them, but for one that an answer has too.
    """
    labels = labels or {}
    named = pd.Series([*labels, *(each[end] for each in ranges for end in ("lo", "hi"))])
    codes = {*cells[_within(cells, ranges)], *named[_within(named, ranges)]} - {np.inf, -np.inf}
    of_answers = {label for code, label in labels.items() if code not in codes}
    return sorted({*map(spelt, codes), *labels.values()} - of_answers)


def _spans(ranges: Ranges) -> list[list[float]]:
    """Return the ranges that hold more than one value, with finite ends, which JSON can store."""
    return [np.nan_to_num([r["lo"], r["hi"]]).tolist() for r in ranges if r["lo"] != r["hi"]]


def _mask_missing(data: pd.DataFrame, meta: Any) -> dict[str, pd.Series]:
    """Blank the values that are declared missing, and return them or else their labels."""
    masked = {}
    for column, ranges in meta.missing_ranges.items():
        if (absent := _within(data[column], ranges)).any():
            cells, labels = data[column][absent], meta.variable_value_labels.get(column, {})
            masked[column] = cells.map({code: labels.get(code, spelt(code)) for code in set(cells)})
            data[column] = data[column].mask(absent)
    return masked


def _convert_times(data: pd.DataFrame, meta: Any, program: str) -> list[str]:
    """Convert the numbers that count time, and return the columns that had impossible ones."""
    impossible = []
    for column, display in meta.original_variable_types.items():
        unit = time_unit(program, display or "")
        if unit and data[column].dtype.kind in "iuf":
            times = as_times(data[column], unit)
            if times.count() < data[column].count():
                impossible.append(column)
            data[column] = times
    return impossible


def _categorise_formatted(data: pd.DataFrame, meta: Any) -> None:
    """Make categories of codes with a user's SAS format. Their labels lie in another file."""
    for column, display in meta.original_variable_types.items():
        if data[column].dtype.kind in "iuf" and is_users_format(display or ""):
            codes = data[column].dropna().unique()
            if 0 < len(codes) <= _MOST_CODES and np.all(codes == np.round(codes)):
                data[column] = data[column].astype("category")


def _value_labels(cells: pd.Series, meta: Any) -> dict[Any, str]:
    """Return the label of each code that is an answer, or nothing if the cells are not codes."""
    holds_numbers = cells.dtype.kind in "iuf"
    if not (labels := meta.variable_value_labels.get(cells.name)):
        return {}
    # Stata's .a to .z have labels too, but their cells are already missing.
    codes = pd.Series([code for code in labels if isinstance(code, str) != holds_numbers])
    codes = codes[~_within(codes, meta.missing_ranges.get(cells.name, []))]
    return {code: labels[code] for code in codes}


def _within(cells: pd.Series, ranges: Ranges) -> Array:
    found = np.zeros(len(cells), dtype=bool)
    for each in ranges:
        one = each["lo"] == each["hi"]
        found |= np.asarray(cells == each["lo"] if one else cells.between(each["lo"], each["hi"]))
    return found
