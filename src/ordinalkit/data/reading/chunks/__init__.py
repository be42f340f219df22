"""Read a large file in chunks of rows, each of which is read as it would be in the whole table.

Passes over the file first settle its encoding, its layout and each column's vocabulary.
"""

import os
from pathlib import Path
from typing import Any

from ordinalkit.data.reading.chunks.delimited import DelimitedChunks
from ordinalkit.data.reading.chunks.parquet import ParquetChunks, count_cells
from ordinalkit.data.reading.formats import is_delimited
from ordinalkit.data.reading.formats.typed_files import typed_format
from ordinalkit.data.reading.options import ReadOptions

#: A file is large above so many bytes or, since Parquet is compressed, so many cells.
LARGE_BYTES, LARGE_CELLS = 8_000_000, 2_000_000

Chunks = DelimitedChunks | ParquetChunks


def chunk_reader(source: Any, options: ReadOptions) -> type[Chunks] | None:
    """Return the reader of a large file of delimited text or Parquet, and None for all else."""
    if not isinstance(source, str | os.PathLike) or options.sheet is not None:
        return None
    if not (path := Path(source)).is_file():  # a pipe can be read only once
        return None
    is_large = path.stat().st_size > LARGE_BYTES
    with path.open("rb") as file:
        top = file.read(2**16)
    if typed_format(top) == "Parquet":
        n_cells = count_cells(path)
        return ParquetChunks if n_cells and (is_large or n_cells > LARGE_CELLS) else None
    return DelimitedChunks if is_large and is_delimited(top) else None
