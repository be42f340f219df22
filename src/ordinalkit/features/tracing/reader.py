"""Read dicts into the inputs of a graph, as the columns of a frame would be read."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.reading.frames import TypedColumn
from ordinalkit.data.reading.table import Table
from ordinalkit.features.records import Record, cells_by_column, check_single_values
from ordinalkit.features.schema_inference import read_column
from ordinalkit.features.tracing.plain_cells import plain_reader
from ordinalkit.features.tracing.rows import TracedRows
from ordinalkit.features.unseen import unseen_notices

#: The number of unusual cells whose readings are remembered, and the length of such a cell.
_REMEMBERED, _LONGEST = 10_000, 200


def read_cells(
    rows: TracedRows, columns: Mapping[str, Sequence[Any]]
) -> tuple[dict[str, Array], list[str]]:
    """Read some columns by their kinds. Return their `TracedRows.inputs_of`, and the notes."""
    table = Table(pa.table({name: pa.nulls(len(own)) for name, own in columns.items()}), name="X")
    for name, cells in columns.items():
        check_single_values(name, cells)
        table.columns[name] = TypedColumn(name, pd.Series(cells).copy, table.rows)
    values = {name: read_column(table, name, rows.schema[name]) for name in columns}
    series = {name: pd.Series(own) for name, own in values.items()}
    notes = [*table.notices, *unseen_notices(series, rows.encoders)]
    return {name: rows.inputs_of(name, own) for name, own in values.items()}, notes


class RecordReader:
    """Reads plain cells at once, and a column with any other cell by its kind."""

    def __init__(self, rows: TracedRows) -> None:
        self._rows = rows
        self._plain = {name: plain_reader(rows, name) for name in rows.schema}
        self._remembered: dict[tuple[str, type, Any], tuple[list[Any], list[str]]] = {}

    def __call__(self, records: Sequence[Record]) -> tuple[Floats, Ints, list[str]]:
        """Return the numbers, the codes and the notes."""
        columns, notes = cells_by_column(records, self._plain)
        read = {name: [*map(self._plain[name], cells)] for name, cells in columns.items()}
        if unusual := [name for name, found in read.items() if None in found]:
            notes += self._read_unusual(unusual, columns, read)
        n_rows, rows = len(records), self._rows
        numbers = [[x for name in rows.places for x in read[name][i]] for i in range(n_rows)]
        codes = [[read[name][i] for name in rows.vocabularies] for i in range(n_rows)]
        return np.array(numbers, np.float64), np.array(codes, np.intp), notes

    def _read_unusual(
        self, names: list[str], columns: dict[str, list[Any]], read: dict[str, list[Any]]
    ) -> list[str]:
        """Put the readings of some columns in `read`, and return the notes."""
        notes, together = [], {}
        for name in names:
            if self._stands_alone(name, columns[name]):
                read[name], own = self._read_alone(name, columns[name][0])
                notes += own
            else:
                together[name] = columns[name]
        if together:  # any number that is spelt may prove the decimal mark of the others
            for name, cells in columns.items():
                if self._is_number(name) and any(map(_has_a_mark, cells)):
                    together[name] = cells
            inputs, own = read_cells(self._rows, together)
            read.update({name: values.tolist() for name, values in inputs.items()})
            notes += own
        return notes

    def _stands_alone(self, name: str, cells: list[Any]) -> bool:
        """Tell whether a column is one cell, which is worth remembering and depends on no other."""
        cell = cells[0]
        if len(cells) > 1 or not isinstance(cell, str | int | float):
            return False
        return len(str(cell)) <= _LONGEST and not (self._is_number(name) and _has_a_mark(cell))

    def _read_alone(self, name: str, cell: Any) -> tuple[list[Any], list[str]]:
        if (found := self._remembered.get(key := (name, type(cell), cell))) is None:
            inputs, notes = read_cells(self._rows, {name: [cell]})
            if len(self._remembered) >= _REMEMBERED:
                self._remembered.clear()
            found = self._remembered[key] = inputs[name].tolist(), notes
        return found

    def _is_number(self, name: str) -> bool:
        return self._rows.schema[name].kind == "number"


def _has_a_mark(cell: Any) -> bool:
    return isinstance(cell, str) and ("." in cell or "," in cell)
