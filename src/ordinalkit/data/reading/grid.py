"""A file's cells before the table is found among them, kept in blocks of Arrow arrays."""

from collections.abc import Callable, Iterable, Set
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ordinalkit.core.types import Ints
from ordinalkit.data.reading.strings import is_filled

FORMATS = "Give a CSV, TSV, ARFF, SPSS, Stata, SAS, Parquet or Feather file, or a workbook."
UNCOMPUTED = "#N/A"  # the missing value that stands for a formula with no stored value


class Block(NamedTuple):
    """Some rows: their columns as Arrow arrays, and how many cells each row has."""

    columns: list[Any]
    widths: Ints


class Grid:
    """Rows of text, with null for an empty cell. Row i is the one that a spreadsheet numbers i + 1.

    Attributes
    ----------
    names, levels
        What an ARFF file declares: its columns' names, and the levels of the nominal ones.
    stored : set of str
        The spellings of a workbook's numbers.
    uncomputed : dict
        For each column of a workbook, the rows whose formulas have no stored value.
    """

    def __init__(self, separator: str | None = None) -> None:
        self.separator = separator
        self.names: list[str] | None = None
        self.levels: dict[int, list[str]] = {}
        self.stored: Set[str] = frozenset()
        self.uncomputed: dict[int, list[int]] = {}
        self.notices: list[str] = []
        self.blocks: list[Block] = []

    @property
    def n_rows(self) -> int:
        """The number of rows, blank ones included."""
        return sum(len(block.widths) for block in self.blocks)

    def add(self, rows: Iterable[list[str]]) -> None:
        """Append rows of any lengths."""
        rows = iter(rows)
        while some := list(islice(rows, 1000)):
            columns = [
                pa.array([c or None for c in cells], "string") for cells in zip_longest(*some)
            ]
            self.blocks.append(Block(columns, np.array([*map(len, some)], dtype=np.int32)))

    def add_batch(self, batch: Any) -> None:
        """Append an Arrow record batch of text."""
        self.blocks.append(Block(batch.columns, np.full(len(batch), batch.num_columns, np.int32)))

    def extents(self) -> tuple[Ints, Ints]:
        """Return each row's number of cells, and the number up to its last filled one."""
        if not self.blocks:
            return np.zeros(0, np.intp), np.zeros(0, np.intp)
        widths = [block.widths for block in self.blocks]
        return np.concatenate(widths), np.concatenate([*map(_filled_widths, self.blocks)])

    def take(self, places: Ints) -> list[list[str]]:
        """Return a few rows, whose places are in rising order."""
        rows, start = [], 0
        for columns, widths in self.blocks:
            own = places[(places >= start) & (places < start + len(widths))] - start
            if len(own):
                cells = [column.take(own).to_pylist() for column in columns]
                for i, width in enumerate(widths[own]):
                    rows.append([column[i] or "" for column in cells[:width]])
            start += len(widths)
        return rows

    def column(self, i: int) -> Any:
        """Return a column's cells, with blanks for the rows that are too short."""
        return pa.chunked_array(
            columns[i] if i < len(columns) else pa.nulls(len(widths), "string")
            for columns, widths in self.blocks
        )


class Piece(NamedTuple):
    """Some rows of a grid, which is a whole file or the part that follows `offset` rows.

    `places` are the rows' in the grid. `widths` and `filled_widths` are their `Grid.extents`.
    """

    grid: Grid
    offset: int
    places: Ints
    widths: Ints
    filled_widths: Ints

    @classmethod
    def of(cls, grid: Grid, offset: int = 0) -> "Piece":
        """Return the rows that are not blank."""
        widths, filled_widths = grid.extents()
        places = np.flatnonzero(filled_widths)
        return cls(grid, offset, places, widths[places], filled_widths[places])

    @property
    def numbers(self) -> Ints:
        """Each row's number in the file, from 1."""
        return self.places + (self.offset + 1)

    def only(self, rows: Any) -> "Piece":
        """Return the rows that a mask or a slice selects."""
        selected = self.places[rows], self.widths[rows], self.filled_widths[rows]
        return Piece(self.grid, self.offset, *selected)

    def rows(self) -> dict[int, list[str]]:
        """Return the cells of a few rows, by the rows' numbers."""
        return dict(zip(self.numbers.tolist(), self.grid.take(self.places), strict=True))

    def cells(self, i: int) -> Any:
        """Return the rows' cells in one column."""
        places, column = self.places, self.grid.column(i)
        has_no_gaps = len(places) and places[-1] - places[0] < len(places)
        return column[places[0] : places[-1] + 1] if has_no_gaps else column.take(places)


#: Begins a pass over a file's rows.
Pieces = Callable[[], Iterable[Piece]]


def _filled_widths(block: Block) -> Ints:
    found: Any = np.zeros(len(block.widths), dtype=np.int32)
    for width in range(len(block.columns), 0, -1):
        found[(found == 0) & is_filled(block.columns[width - 1])] = width
        if found.all():
            break
    return found
