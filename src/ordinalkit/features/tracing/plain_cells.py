"""Read the cells that can be read in only one way, and call for no note, without a table.

Each function returns a cell's code or its numbers, as `rows.TracedRows` has them. For any other
cell it returns None, which leaves that to the column's kind.
"""

import datetime
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ordinalkit.data.reading.cells import is_missing
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.spelling import key, number, tidy
from ordinalkit.features.kinds import check_box
from ordinalkit.features.kinds.multiple_response import split_options
from ordinalkit.features.kinds.number import usual_range
from ordinalkit.features.tracing.rows import OPTIONS_KIND, TIME_KINDS, TracedRows
from ordinalkit.features.tracing.vocabulary import BLANK, UNSEEN, Vocabulary

PlainReader = Callable[[Any], Any]

#: Three decimals after at most three digits could be a thousands separator.
_NUMBER = re.compile(r"(?!-?[1-9]\d{0,2}\.\d{3}$)-?(0|[1-9]\d{0,14})(\.\d+)?", re.ASCII)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?", re.ASCII)
_EPOCH, _DAY = datetime.datetime(1970, 1, 1), datetime.timedelta(days=1)
_REAL_TYPES = frozenset({float, int, np.float64, np.int64, np.int32})


def plain_reader(rows: TracedRows, name: str) -> PlainReader:
    """Return the function for a column."""
    column = rows.schema[name]
    if name in rows.vocabularies:
        return _of_labels(column, rows.vocabularies[name])
    if column.kind in TIME_KINDS:
        return _of_times(column)
    return _of_options(column) if column.kind == OPTIONS_KIND else _of_numbers(column)


def coded_cells(column: ColumnSchema) -> list[str]:
    """Return the cells that a column's schema gives a meaning of their own."""
    return [*column.no_answer, *column.recodes, *column.value_labels]


def coded_numbers(column: ColumnSchema) -> set[float]:
    """Return the numbers that `coded_cells` may stand for."""
    readings = filter(None, map(number, coded_cells(column)))
    return {value for each in readings for value in each[:2] if isinstance(value, float)}


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and cell != cell)


def _of_numbers(column: ColumnSchema) -> PlainReader:
    (lowest, highest), coded = usual_range(column), coded_numbers(column)
    ranges = column.no_answer_ranges

    def read(cell: Any) -> tuple[float] | None:
        if type(cell) not in _REAL_TYPES:
            if not (isinstance(cell, str) and _NUMBER.fullmatch(cell)):
                return (math.nan,) if cell is None else None
            cell = float(cell)
        if not lowest < cell < highest:
            return (math.nan,) if cell != cell else None
        if cell in coded or (ranges and any(low <= cell <= high for low, high in ranges)):
            return None
        if cell % 1 and float(f"{cell:.6g}") != cell and float(np.float32(cell)) == cell:
            return None  # it was stored in 32 bits, and is read as it was typed
        return (cell,)

    return read


def _of_labels(column: ColumnSchema, vocabulary: Vocabulary) -> PlainReader:
    coded, numbers = set(map(key, coded_cells(column))), coded_numbers(column)
    may_be_numbers = bool(numbers or column.no_answer_ranges)
    blank = vocabulary.code_of(check_box.BLANK) if column.kind == "check box" else BLANK

    def is_coded(label: str) -> bool:
        return key(label) in coded or (may_be_numbers and number(label) is not None)

    names = {name: code for name, code in vocabulary.names.items() if not is_coded(name)}

    def read(cell: Any) -> int | None:
        if type(cell) is int:
            cell = str(cell)
        if not isinstance(cell, str):
            return blank if _is_blank(cell) else None
        if (code := names.get(cell)) is not None:
            return code
        if not vocabulary.digests or is_missing(cell) or is_coded(cell):
            return None
        return None if (code := vocabulary.code_of(cell)) == UNSEEN else code

    return read


def _of_options(column: ColumnSchema) -> PlainReader:
    options, coded = [*map(key, column.levels)], bool(coded_cells(column))

    def read(cell: Any) -> list[float] | None:
        if _is_blank(cell):
            return [math.nan] * len(options)
        if coded or not isinstance(cell, str) or is_missing(cell):
            return None
        listed = set(map(key, split_options(tidy(cell), str(column.separator))))
        ticks = [float(option in listed) for option in options]
        return ticks if any(ticks) else None

    return read


def _of_times(column: ColumnSchema) -> PlainReader:
    is_date = column.kind == "date" and not coded_cells(column)
    takes_iso = (column.date_format or "%Y-%m-%d").startswith("%Y-%m-%d")

    def read(cell: Any) -> tuple[float, float] | None:
        if _is_blank(cell):
            return math.nan, math.nan
        if type(cell) is datetime.date:
            cell = datetime.datetime.combine(cell, datetime.time())
        elif takes_iso and isinstance(cell, str) and _ISO_DATE.fullmatch(cell):
            try:
                cell = datetime.datetime.fromisoformat(cell)
            except ValueError:
                return None
        if not (is_date and type(cell) is datetime.datetime and cell.tzinfo is None):
            return None
        return (days := (cell - _EPOCH) / _DAY), days

    return read
