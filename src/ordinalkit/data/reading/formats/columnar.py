"""Parquet and Feather files."""

import re
from typing import Any

import pyarrow as pa

from ordinalkit.data.reading.formats.limits import check_cells
from ordinalkit.data.reading.frames import Frame, read_frame


def read_columnar(content: bytes, kind: str, name: str) -> Frame:
    """Read a file whose `kind` is "Parquet" or "Feather"."""
    from pyarrow import feather, parquet

    try:
        if kind == "Feather":
            table = feather.read_table(pa.BufferReader(content))
        else:
            file = parquet.ParquetFile(pa.BufferReader(content))
            check_cells(file.metadata.num_rows, file.metadata.num_columns, name)
            table = _without_lost_levels(file.read(), file.metadata)
        table.validate(full=True)
        row_numbers = [n for n in table.column_names if re.fullmatch(r"__index_level_\d+__", n)]
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise ValueError(f"{name} is a damaged {kind} file ({error}). Export it again.") from None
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
