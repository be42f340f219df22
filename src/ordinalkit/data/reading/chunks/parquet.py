"""A Parquet file in chunks."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ordinalkit.data.reading.chunks.batching import rebatched
from ordinalkit.data.reading.chunks.vocabulary import ChunkColumn, Vocabulary
from ordinalkit.data.reading.formats.columnar import (
    checked_columns,
    plainly_stored,
    refusing_damage,
    without_lost_levels,
)
from ordinalkit.data.reading.frames import Frame, TypedColumn, read_frame
from ordinalkit.data.reading.options import ReadOptions

_READ_ROWS = 16_384
_BUFFER_BYTES = 2**16  # for each column, so that a large row group is not read whole


def count_cells(path: Path) -> int:
    """Return the number of cells that a file states."""
    from pyarrow import parquet

    with refusing_damage("Parquet", path.name):
        metadata = parquet.read_metadata(path)
    return int(metadata.num_rows * metadata.num_columns)


class ParquetChunks:
    """A file that has been surveyed, and has `n_rows`."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path, self.n_rows = path, 0
        self._vocabularies = defaultdict[str, Vocabulary](Vocabulary)
        self._levels = defaultdict[str, dict[Any, None]](dict)
        self._need_64_bits: set[str] = set()
        for table in self._tables():
            rows = np.arange(len(table)) + self.n_rows + 1
            for name, cells in zip(table.column_names, table.columns, strict=True):
                self._survey(name, cells, rows)
            self.n_rows += len(table)

    def chunks(self, n_rows: int) -> Iterator[Frame]:
        """Yield the table, so many rows at a time."""
        for place, chunk in enumerate(rebatched(self._tables(), n_rows)):
            frame = read_frame(chunk, self._path.name)
            rows = range(place * n_rows + 1, place * n_rows + len(chunk) + 1)
            for name, column in frame.columns.items():
                assert isinstance(column, TypedColumn)
                column.rows, column.needs_64_bits = rows, name in self._need_64_bits
                if name in self._levels:
                    levels = pd.Index(list(self._levels[name]))
                    column.series = column.series.cat.set_categories(levels)
                elif name in self._vocabularies:
                    text = chunk[name].cast(pa.string())
                    frame.columns[name] = ChunkColumn(name, text, rows, self._vocabularies[name])
            yield frame

    def _survey(self, name: str, cells: Any, rows: Any) -> None:
        if cells.type in (pa.string(), pa.large_string(), pa.string_view()):
            self._vocabularies[name].add(cells.cast(pa.string()), rows)
        elif pa.types.is_dictionary(cells.type):
            for part in cells.chunks:
                self._levels[name] |= dict.fromkeys(part.dictionary.to_pylist())
        elif cells.type == pa.float64() and name not in self._need_64_bits:
            values = cells.to_numpy()
            with np.errstate(over="ignore"):
                if not np.array_equal(values.astype(np.float32), values, equal_nan=True):
                    self._need_64_bits.add(name)

    def _tables(self) -> Iterator[Any]:
        from pyarrow import parquet

        with (
            refusing_damage("Parquet", self._path.name),
            parquet.ParquetFile(self._path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file,
        ):
            lost = plainly_stored(file.metadata)
            for batch in file.iter_batches(_READ_ROWS, use_threads=False):
                yield checked_columns(without_lost_levels(pa.table(batch), lost))
