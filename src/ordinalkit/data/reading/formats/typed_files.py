"""The files of SPSS, Stata and SAS, and Parquet and Feather files."""

import io
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ordinalkit.core.messages import listing
from ordinalkit.data.advice import advice
from ordinalkit.data.reading.cells import spelt
from ordinalkit.data.reading.frames import Frame, TypedColumn, read_frame
from ordinalkit.data.reading.labelled import LabelledColumn
from ordinalkit.data.spelling import tidy

MAX_CELLS = 500_000_000

_SIGNATURES = {
    "SPSS": rb"\$FL[23]@\(#\)",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "Parquet": rb"PAR1[\0-\x1f](?<![\t\n\r])",
    "Feather": rb"ARROW1\0|FEA1\0",
}
_READERS = {"SPSS": "sav", "Stata": "dta", "SAS": "sas7bdat", "SAS transport": "xport"}


def typed_format(content: bytes) -> str | None:
    """Return the name of the format that a file's first bytes announce."""
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, content)), None)


def read_typed_file(content: bytes, kind: str, name: str, encoding: str | None) -> Frame:
    """Read a file in one of the formats that `typed_format` names."""
    if kind in _READERS:
        return _statistics_file(content, kind, name, encoding)
    from pyarrow import feather, parquet

    try:
        if kind == "Feather":
            table = feather.read_table(pa.BufferReader(content))
        else:
            file = parquet.ParquetFile(pa.BufferReader(content))
            _check_size(file.metadata.num_rows, file.metadata.num_columns, name)
            table = _without_lost_levels(file.read(), file.metadata)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{name} is a damaged {kind} file ({error}). Export it again.") from None
    row_numbers = [n for n in table.column_names if re.fullmatch(r"__index_level_\d+__", n)]
    return read_frame(table.drop_columns(row_numbers), name)


def _without_lost_levels(table: Any, metadata: Any) -> Any:
    """Turn into plain text each categorical column that a Parquet file stores with no dictionary.

    Arrow makes up the levels of such a column as they appear, and still calls them ordered.
    """
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (group.column(i) for group in groups for i in range(group.num_columns))
    lost = {c.path_in_schema for c in chunks if "DICTIONARY" not in " ".join(c.encodings)}
    for i, field in enumerate(table.schema):
        if field.name in lost and pa.types.is_dictionary(field.type):
            table = table.set_column(i, field.name, table.column(i).cast(field.type.value_type))
    return table


def _statistics_file(content: bytes, kind: str, name: str, encoding: str | None) -> Frame:
    import pyreadstat

    def read(**options: Any) -> Any:
        reader = getattr(pyreadstat, f"read_{_READERS[kind]}")
        try:
            return reader(io.BytesIO(content), encoding=encoding, **options)
        except Exception as error:  # pyreadstat's own errors have no common public class
            remedy = "Export it again."
            if isinstance(error, UnicodeError) or re.search("encoding|character set", str(error)):
                remedy = advice("Name its encoding, such as `encoding='cp1252'`.")
            raise ValueError(f"The {kind} file {name} can't be read ({error}). " + remedy) from None

    meta = read(metadataonly=True)[1]
    _check_size(meta.number_rows or 0, meta.number_columns, name)
    data, meta = read(user_missing=True) if kind == "SPSS" else read()
    masked, missing = [], []
    for column, ranges in meta.missing_ranges.items():
        absent, named = _within(data[column], ranges), meta.variable_value_labels.get(column, {})
        listed = pd.Series([*named, *(each[end] for each in ranges for end in ("lo", "hi"))])
        gone = {*data[column][absent], *listed[_within(listed, ranges)]} - {np.inf, -np.inf}
        missing.append(
            [tidy(column), sorted({*map(spelt, gone), *(named[c] for c in gone & {*named})})]
        )
        if absent.any():
            data[column] = data[column].mask(absent)
            masked.append(column)
    frame = read_frame(data := data.infer_objects(), name)  # whole numbers with blanks are objects
    for column, labels in meta.variable_value_labels.items():
        cells, plain = data[column], frame.columns[column]
        # Stata's .a to .z have labels too, but their cells are already missing.
        codes = pd.Series([c for c in labels if isinstance(c, str) != (cells.dtype.kind in "iuf")])
        codes = codes[~_within(codes, meta.missing_ranges.get(column, []))]
        if len(codes) and isinstance(plain, TypedColumn) and not plain.is_dates():
            frame.columns[column] = LabelledColumn(plain, cells, {c: labels[c] for c in codes})
    for column, label in meta.column_names_to_labels.items():
        if label and tidy(label) not in ("", column):
            frame.labels[column] = tidy(label)
    if masked:
        frame.notices.append(
            f"Left out the values that {name} declares missing, in {listing(masked)}."
        )
    spans = {column: _spans(ranges) for column, ranges in meta.missing_ranges.items()}
    return frame._replace(missing=missing, missing_ranges={c: s for c, s in spans.items() if s})


def _spans(ranges: list[dict[str, Any]]) -> list[list[float]]:
    """Return the ranges that hold more than one value, with finite ends, which JSON can store."""
    return [np.nan_to_num([r["lo"], r["hi"]]).tolist() for r in ranges if r["lo"] != r["hi"]]


def _within(cells: pd.Series, ranges: list[dict[str, Any]]) -> Any:
    found = np.zeros(len(cells), dtype=bool)
    for each in ranges:
        one = each["lo"] == each["hi"]
        found |= np.asarray(cells == each["lo"] if one else cells.between(each["lo"], each["hi"]))
    return found


def _check_size(n_rows: int, n_columns: int, name: str) -> None:
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"{name} has {n_rows:,} rows of {n_columns:,} columns, and the limit is "
            f"{MAX_CELLS:,} cells. Keep fewer rows or columns."
        )
