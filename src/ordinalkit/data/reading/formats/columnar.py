"""Parquet and Feather files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from ordinalkit.data.reading.formats.limits import check_cells
from ordinalkit.data.reading.frames import Frame, read_frame


def read_columnar(content: bytes, kind: str, name: str) -> Frame:
    """Read a file whose `kind` is "Parquet" or "Feather"."""
    from pyarrow import feather, parquet

    with refusing_damage(kind, name):
        if kind == "Feather":
            table = feather.read_table(pa.BufferReader(content))
        else:
            file = parquet.ParquetFile(pa.BufferReader(content))
            check_cells(file.metadata.num_rows, file.metadata.num_columns, name)
            table = without_lost_levels(file.read(), plainly_stored(file.metadata))
        table = checked_columns(table)
    return read_frame(table, name)


@contextmanager
def refusing_damage(kind: str, name: str) -> Iterator[None]:
    """Turn Arrow's errors in reading a file into one that gives the remedy."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise ValueError(f"{name} is a damaged {kind} file ({error}). Export it again.") from None


def checked_columns(table: Any) -> Any:
    """Validate an Arrow table, and drop the row numbers that pandas stores."""
    table.validate(full=True)
    row_numbers = [n for n in table.column_names if re.fullmatch(r"__index_level_\d+__", n)]
    return table.drop_columns(row_numbers)


def plainly_stored(metadata: Any) -> set[str]:
    """Return the columns that some row group of a Parquet file stores with no dictionary."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (group.column(i) for group in groups for i in range(group.num_columns))
    return {c.path_in_schema for c in chunks if "DICTIONARY" not in " ".join(c.encodings)}


def without_lost_levels(table: Any, lost: set[str]) -> Any:
    """Turn into plain text each categorical column that is `plainly_stored`.

    Arrow makes up the levels of such a column as they appear, and still calls them ordered.
    """
    for i, field in enumerate(table.schema):
        if field.name in lost and pa.types.is_dictionary(field.type):
            table = table.set_column(i, field.name, table.column(i).cast(field.type.value_type))
    return table
