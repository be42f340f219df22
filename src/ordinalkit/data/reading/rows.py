"""A file's cells before the table is found among them, kept in blocks of Arrow arrays."""

from collections.abc import Iterable, Set
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from ordinalkit.core.types import Ints
from ordinalkit.data.reading.strings import is_filled

FORMATS = "Give a CSV, TSV, ARFF, SPSS, Stata, SAS, Parquet or Feather file, or a workbook."


class Rows:
    """Rows of text, with null for an empty cell. Row i is the one that a spreadsheet numbers i + 1.

    An ARFF file declares `names`, and the `levels` of its nominal columns. `stored` has the
    spellings of a workbook's numbers.
    """

    def __init__(self, separator: str | None = None) -> None:
        self.separator = separator
        self.names: list[str] | None = None
        self.levels: dict[int, list[str]] = {}
        self.stored: Set[str] = frozenset()
        self.notices: list[str] = []
        self.blocks: list[tuple[list[Any], Ints]] = []  # the columns, and each row's width

    def add(self, rows: Iterable[list[str]]) -> None:
        """Append rows of any lengths."""
        rows = iter(rows)
        while some := list(islice(rows, 1000)):
            columns = [
                pa.array([c or None for c in cells], "string") for cells in zip_longest(*some)
            ]
            self.blocks.append((columns, np.array([*map(len, some)], dtype=np.int32)))

    def extents(self) -> tuple[Ints, Ints]:
        """Return each row's number of cells, and the number up to its last filled one."""
        ends = [np.zeros(len(widths), dtype=np.int32) for _, widths in self.blocks]
        for (columns, _), end in zip(self.blocks, ends, strict=True):
            for count in range(len(columns), 0, -1):
                end[(end == 0) & is_filled(columns[count - 1])] = count
                if end.all():
                    break
        return np.concatenate([widths for _, widths in self.blocks]), np.concatenate(ends)

    def take(self, places: Ints) -> list[list[str]]:
        """Return a few rows, whose places are in rising order."""
        rows, start = [], 0
        for columns, widths in self.blocks:
            if len(own := places[(places >= start) & (places < start + len(widths))] - start):
                cells = zip(
                    *(column.take(own).fill_null("").to_pylist() for column in columns), strict=True
                )
                rows += [list(row[:width]) for row, width in zip(cells, widths[own], strict=True)]
            start += len(widths)
        return rows

    def column(self, i: int) -> Any:
        """Return a column's cells, with blanks for the rows that are too short."""
        return pa.chunked_array(
            [cells[i] if i < len(cells) else pa.nulls(len(n), "string") for cells, n in self.blocks]
        )
