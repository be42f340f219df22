"""The files of SPSS, Stata and SAS, and Parquet and Feather files."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.advice import advice
from ordinalkit.data.answers import non_answers
from ordinalkit.data.reading.cells import spelt
from ordinalkit.data.reading.frames import Frame, TypedColumn, read_frame
from ordinalkit.data.spelling import key, places, tidy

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


class LabelledColumn(TypedColumn):
    """Codes with value labels. Either names a cell, in an order or among the missing codes.

    The column holds categories if most of its codes have a label. It holds numbers if only the
    ends of a scale have one, or only the codes for no answer.
    """

    def __init__(self, column: TypedColumn, cells: pd.Series, labels: dict[Any, str]) -> None:
        cells = cells if cells.dtype.kind in "iuf" else cells.astype(object)
        super().__init__(column.name, lambda: cells, column.rows)
        self._labels = {code: tidy(label) for code, label in labels.items() if tidy(label)}
        self.value_labels = {spelt(code): label for code, label in self._labels.items()}

    @cached_property
    def declared(self) -> list[str] | None:  # type: ignore[override]
        """The labels and the unlabelled codes, in the order of the codes."""
        present = {*self._distinct[1]}
        answers = {*present, *self._labels} - {*self.non_answer_codes(), *self._omitted_codes}
        if self._holds_numbers and not (
            2 * len(answers & {*self._labels}) > len(answers)
            and answers & present & {*self._labels}
        ):
            return None
        return list(dict.fromkeys(map(self._spelt, sorted({*present, *self._labels}))))

    @property
    def levels(self) -> list[str]:
        omitted = set(map(self._spelt, self._omitted_codes))
        return [level for level in self.declared or () if level not in omitted]

    @cached_property
    def omitted(self) -> Any:
        omitted = set(map(self._spelt, self._omitted_codes))
        return np.array([text in omitted for text in self.spellings])

    @cached_property
    def missing(self) -> Any:
        return self.omitted | [not text for text in self.spellings]

    def scale(self, used: list[str]) -> list[str] | None:
        """Keep the levels that nobody chose, if they lie between others."""
        if not (self.declared and used):
            return None
        levels = [level for level in self.levels if level in used or not non_answers([level])]
        return levels[levels.index(used[0]) : levels.index(used[-1]) + 1]

    def non_answer_codes(self) -> list[Any]:
        labelled = (code for code, label in self._labels.items() if non_answers([label]))
        return [int(code) if self._holds_numbers else code for code in labelled]

    def is_numeric(self) -> bool:
        return not self.declared

    def places(self, levels: Sequence[Any]) -> Ints:
        code_of = {self._spelt(code): spelt(code) for code in self._distinct[1]}
        by_code = np.array(places([code_of.get(text, "") for text in self.spellings], levels))
        by_label = super().places(levels)
        return by_code if np.sum(by_code >= 0) > np.sum(by_label >= 0) else by_label

    def _spelt(self, value: Any) -> str:
        return self._labels.get(value) or spelt(value)

    @cached_property
    def _omitted_codes(self) -> list[Any]:
        keys = set(map(key, self.missing_codes))
        codes = {*self._distinct[1], *self._labels}
        return [code for code in codes if {key(spelt(code)), key(self._spelt(code))} & keys]

    @cached_property
    def _missing_values(self) -> list[Any]:
        return self._omitted_codes

    @cached_property
    def _plain(self) -> Floats | None:
        return super()._plain if self._holds_numbers else None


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
            table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{name} is a damaged {kind} file ({error}). Export it again.") from None
    row_numbers = [n for n in table.column_names if re.fullmatch(r"__index_level_\d+__", n)]
    return read_frame(table.drop_columns(row_numbers), name)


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
            used = Counter(tidy(labels[code]) for code in codes[codes.isin(cells)])
            if shared := [text for text, n in used.items() if n > 1 and not non_answers([text])]:
                frame.notices.append(
                    f"In {column!r}, the codes that share the label {listing(shared)} are read as "
                    "one. To keep them apart, give each its own label."
                )
    for column, label in meta.column_names_to_labels.items():
        if label and tidy(label) not in ("", column):
            frame.labels[column] = tidy(label)
    if masked:
        frame.notices.append(
            f"Left out the values that {name} declares missing, in {listing(masked)}."
        )
    return frame._replace(missing=missing)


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
