"""Read a user's table."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ordinalkit._messages import suggestion
from ordinalkit._types import Floats
from ordinalkit.preprocessing.spelling import key, number
from ordinalkit.tables.reading.cells import spelt
from ordinalkit.tables.reading.columns import Column
from ordinalkit.tables.reading.formats import read_rows
from ordinalkit.tables.reading.frames import frame_columns
from ordinalkit.tables.reading.layout import find_table

_DECIMAL_MARKS = {".": ".", "point": ".", ",": ",", "comma": ","}
_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_SEPARATORS |= {"bar": "|", "pipe": "|", "colon": ":"}


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    categorical: Iterable[str] = (),
    decimal: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: int | None = None,
    missing: Any = None,
) -> pd.DataFrame:
    """Read a CSV, TSV or ARFF file, a workbook, or a file of numbers with no header.

    The separator, the decimal mark and the header's row are found from the content. Whatever is
    skipped or assumed is reported as a warning.

    Parameters
    ----------
    path : path
    sheet : str or int, optional
        A workbook's sheet, by name or by its position from 1. The default is the first large one.
    categorical : list of str
        Columns to read as text, though they look like numbers.
    decimal : {"point", "comma"}, optional
        The decimal mark, for a file where "1.250" or "1,250" could be read both ways.
    encoding : str, optional
        Such as "cp1251", for text that is neither Unicode nor Western European.

    Returns
    -------
    DataFrame
        Columns of numbers, and of text, with NaN for missing values. Spellings of a label that
        differ only in letter case or spaces become the commonest one. Dates stay text.

    Raises
    ------
    ValueError
        If the file is ambiguous, or a column of numbers holds a word. The message names the cell.
    """
    table = Table(
        path,
        sheet=sheet,
        decimal=decimal,
        encoding=encoding,
        separator=separator,
        header=header,
        missing=missing,
    )
    as_text = table.select(categorical)
    frame = {}
    for name, column in table.columns.items():
        if column.ranked and name not in as_text and all(map(number, column.declared)):
            column.declared = None  # ARFF's {1,2,3} are the numbers that a model can rank
        values = table.values(name, categorical=name in as_text)
        if isinstance(values, pd.Categorical):
            frame[name] = values if values.ordered else np.asarray(values, dtype=object)
        else:
            whole = np.all((values == np.round(values)) & (np.abs(values) < 2**53))
            frame[name] = values.astype(np.int64) if whole else values
    for notice in table.notices:
        warnings.warn(notice, stacklevel=2)
    return pd.DataFrame(frame)


class Table:
    """A file's columns, still as text, so that each can be read as its role asks.

    Attributes
    ----------
    columns : dict from name to Column
    header : list of str, or None
        The names as the file spells them.
    rows : list of int
        Each row's number in the file.
    labels : dict
        The variable label of each column that has one.
    notices : list of str
        What has been skipped or assumed so far.
    """

    def __init__(
        self,
        source: Any,
        *,
        sheet: str | int | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        header: int | None = None,
        missing: Any = None,
        name: str = "the table",
    ) -> None:
        if decimal is not None and decimal.lower() not in _DECIMAL_MARKS:
            raise ValueError(f"The decimal mark must be 'point' or 'comma'; got {decimal!r}.")
        separator = separator and _SEPARATORS.get(separator.lower(), separator)
        self.labels: dict[str, str] = {}
        self.built_in = False
        self._typed = not isinstance(source, str | os.PathLike)
        if not self._typed:
            self.name = Path(source).name
            file = read_rows(Path(source), sheet, encoding, separator)
            layout = find_table(file, self.name, header)
            self.header, self.rows = layout.header, layout.numbers
            self.notices = file.notices + layout.notices
            self.columns = {
                name: Column(
                    name, pa.array(cells, pa.string()), self.rows, file.levels.get(i), file.stored
                )
                for i, (name, cells) in enumerate(zip(layout.names, layout.columns, strict=True))
            }
            self._separator = file.separator
        else:
            self.name, self.notices, self._separator = name, [], None
            self.columns = frame_columns(source)
            self.header, self.rows = list(self.columns), next(iter(self.columns.values())).rows
        self._decimal = decimal and _DECIMAL_MARKS[decimal.lower()]
        self._missing: list[list[Any]] = []
        for column, codes in (missing if isinstance(missing, Mapping) else {None: missing}).items():
            self._omit(None if column is None else self.find(column), codes)

    def match(self, name: str) -> str | None:
        """Return the column that `name` means, whatever its letter case and spacing."""
        if name in self.columns:
            return name
        for simplify, index in zip((key, _bare), self._indexes, strict=True):
            if len(found := index.get(simplify(name), [])) == 1:
                return found[0]
        return None

    def find(self, name: str) -> str:
        """Return the column that `name` means, and refuse a name that means none."""
        if (found := self.match(name)) is None:
            raise ValueError(
                f"{self.name} has no column {name!r}. {suggestion(name, self.columns)}"
            )
        return found

    def select(self, names: Iterable[str]) -> list[str]:
        """Return the columns that the names mean, each once."""
        return list(
            dict.fromkeys(map(self.find, names if pd.api.types.is_list_like(names) else [names]))
        )

    def convention(self) -> dict[str, Any]:
        """Return the separator, the decimal mark if given or proven, and any missing codes."""
        marks = {self._decimal} if self._decimal else set() if self._typed else self._proven_marks
        found = {"separator": self._separator, "decimal": min(marks) if len(marks) == 1 else None}
        return found | {"missing": list(self._missing)} if self._missing else found

    def follow(self, convention: dict[str, Any]) -> None:
        """Take an earlier table's missing codes, and its decimal mark if this one proves none."""
        for column, codes in convention.get("missing", ()):
            if column is None or (column := self.match(column)):
                self._omit(column, codes)
        mark = convention.get("decimal")
        if mark and convention.get("separator") == self._separator and not self._proven_marks:
            self._proven_marks = {mark}

    def _omit(self, name: str | None, codes: Any) -> None:
        """Take some codes for missing values, in one column or in all."""
        if codes is not None:
            codes = [
                spelt(code) for code in (codes if pd.api.types.is_list_like(codes) else [codes])
            ]
            self._missing.append([name, codes])
            for column in self.columns.values() if name is None else [self.columns[name]]:
                column.omit(codes)

    def values(self, name: str, *, categorical: bool = False) -> Floats | pd.Categorical:
        """Read a column as what it seems to hold."""
        column = self.columns[name]
        if categorical or column.declared or column.is_dates() or not column.is_numeric():
            return self.categories(name)
        if column.is_codes():
            self.notices.append(
                f"Read {name!r} as codes, not numbers, for its leading zeros or its length."
            )
            return self.categories(name)
        return self.numbers(
            name, "Correct or empty that cell. If the column holds categories, use --categorical."
        )

    def categories(self, name: str) -> pd.Categorical:
        """Read a column as categories."""
        values, merged = self.columns[name].categories()
        if merged:
            more = f" and {len(merged) - 3} more likewise" if len(merged) > 3 else ""
            self.notices.append(f"In {name!r}, read {', '.join(merged[:3])}{more}.")
        return values

    def numbers(self, name: str, remedy: str = "Correct or empty that cell.") -> Floats:
        """Read a column as numbers. The error for a cell that is not one ends with `remedy`."""
        column = self.columns[name]
        values = column.numbers(marks := self._marks(column) if column.marks else {}, remedy)
        if self._decimal or "," not in column.marks:
            return values
        if self._separator == "," and "," in column.decimal_marks:
            self.notices.append(
                f"Read the commas in {name!r} as decimal marks. If they part several answers, "
                "use --categorical."
            )
        elif not self._proven_marks:
            role = "decimal marks" if marks[","] == "," else "thousands separators"
            self.notices.append(f"Read the commas in {name!r} as {role}. If not, use --decimal.")
        return values

    def _marks(self, column: Column) -> dict[str, str]:
        """Settle "1.250" and "1,250" by the column, else the other columns, else the separator."""
        proven = {self._decimal} if self._decimal else column.decimal_marks or self._proven_marks
        if len(proven) == 1:
            return dict.fromkeys(".,", *proven)
        if self._separator == ";":
            return {} if proven else {",": ","}
        return {".": ".", ",": "."} if self._separator == "," and not proven else {".": "."}

    @cached_property
    def _proven_marks(self) -> set[str]:
        marks = set().union(*(column.decimal_marks for column in self.columns.values()))
        # Between commas, "1,3" may be a list of answers, and proves nothing of other columns.
        return marks | {"."} if marks and self._separator == "," else marks

    @cached_property
    def _indexes(self) -> list[dict[str, list[str]]]:
        indexes: list[dict[str, list[str]]] = [{}, {}]
        for name in self.columns:
            indexes[0].setdefault(key(name), []).append(name)
            indexes[1].setdefault(_bare(name), []).append(name)
        return indexes


def _bare(name: object) -> str:
    """Drop what programs put in place of a space, but not the point of "Q1.1"."""
    return re.sub(r"(?<!\d)[\s_.-]+|[\s_.-]+(?!\d)", "", key(name))
