"""Write tables that are safe to open in a spreadsheet."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ordinalkit.core.output.files import atomic_path
from ordinalkit.core.types import Floats
from ordinalkit.data.reading.strings import matches, run_together, whole
from ordinalkit.data.reading.table import Table
from ordinalkit.data.spelling import key

_FORMULA = re.compile(r"\s*[=+\-@]")
_MAY_BE_A_FORMULA = r"^[^!-~]*[=+\-@]|\r"  # for Arrow, which knows fewer spaces
_ROWS_AT_ONCE = 16_384
_HARMLESS = re.compile(r"\s*(?:[+-][$€£¥]?[\d., \xa0]+(?:[eE][+-]?\d+)?[%$€£¥]?|[+-]+)\s*")


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str] | TextIO) -> None:
    """Write a table, without its index, as UTF-8 CSV; or with tabs, if `path` ends in ``.tsv``.

    A file is replaced atomically. Text that a spreadsheet would run as a formula gets an
    apostrophe before it, which `read_table` takes off again.
    """
    separator = separator_for(path)
    with csv_output(path) as write:
        for start in range(0, max(len(frame), 1), _ROWS_AT_ONCE):
            write(csv_bytes(frame.iloc[start : start + _ROWS_AT_ONCE], separator, header=not start))


def separator_for(path: str | os.PathLike[str] | TextIO) -> str:
    """Return a tab for a name that ends in ``.tsv``, and otherwise a comma."""
    is_tsv = isinstance(path, str | os.PathLike) and Path(path).suffix.lower() == ".tsv"
    return "\t" if is_tsv else ","


@contextmanager
def csv_output(path: str | os.PathLike[str] | TextIO) -> Iterator[Callable[[bytes], Any]]:
    """Yield a function that writes `csv_bytes` to a stream, or to a file that is replaced last."""
    if not isinstance(path, str | os.PathLike):
        yield lambda text: path.write(text.decode())
        return
    with atomic_path(path) as draft, draft.open("wb") as file:
        yield file.write


def csv_bytes(frame: pd.DataFrame, separator: str, *, header: bool) -> bytes:
    """Return some rows as `write_csv` writes them. No cell's text depends on any other."""
    columns = [_texts(frame.iloc[:, i], separator) for i in range(frame.shape[1])]
    if header:
        names = _texts(pd.Series(list(frame.columns), dtype=object), separator)
        columns = [pa.concat_arrays([names[i : i + 1], cells]) for i, cells in enumerate(columns)]
    if not columns:
        return b"\n" * (len(frame) + header)
    if len(columns) == 1:  # a blank line would be no row
        columns = [pc.if_else(pc.equal(columns[0], ""), '""', columns[0])]
    ends = pc.binary_join_element_wise(columns.pop(), "\n", "")
    return run_together(pc.binary_join_element_wise(*columns, ends, separator))


def with_columns(table: Table, added: dict[str, Any]) -> pd.DataFrame:
    """Return the table's rows as the file spells them, followed by new columns.

    If a new name is taken, all the new ones get a number, so that nothing is overwritten.
    """
    taken = {key(name) for name in table.columns}
    suffix, attempt = "", 1
    while any(key(name + suffix) in taken for name in added):
        attempt += 1
        suffix = f"_{attempt}"
    if suffix:
        clash = next(name for name in added if key(name) in taken)
        table.notices.append(
            f"{table.name} already has a column {clash!r}, so the new ones end in {suffix}."
        )
    cells = [column.cells for name, column in table.columns.items() if name not in table.gathered]
    frame = pd.DataFrame(dict(enumerate([*cells, *added.values()])))
    frame.columns = [
        *(table.header or list(table.columns)[: len(cells)]),
        *(name + suffix for name in added),
    ]
    return frame


def _texts(column: pd.Series, separator: str) -> Any:
    """Return a column's cells as an Arrow array of what is written."""
    if column.dtype == np.float64:
        return _float_texts(column.to_numpy())
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
        return pa.array(column.to_numpy()).cast(pa.string())
    are_text: Any = True
    if isinstance(column.dtype, pd.StringDtype):
        cells = whole(pa.array(column)).cast(pa.string()).fill_null("")
    else:
        values = list(column.array) if column.dtype.kind == "f" else column.tolist()
        pairs = zip(values, column.isna().tolist(), strict=True)
        cells = pa.array(["" if is_blank else str(cell) for cell, is_blank in pairs], pa.string())
        are_text = np.array([isinstance(cell, str) for cell in values], dtype=bool)
    text = run_together(cells)
    if any(sign in text for sign in b"=+-@\r"):
        odd = matches(cells, _MAY_BE_A_FORMULA) & are_text
        distinct = cells.filter(odd).dictionary_encode()
        safe = pa.array(map(_defused, distinct.dictionary.to_pylist()), pa.string())
        cells = pc.replace_with_mask(cells, odd, safe.take(distinct.indices))
    if any(sign in text for sign in f'{separator}"\n\r'.encode()):
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
        cells = pc.if_else(matches(cells, f'[{separator}"\n\r]'), quoted, cells)
    return cells


def _float_texts(values: Floats) -> Any:
    """Spell numbers as Python does. Arrow is quicker, and agrees on fractions of middling size."""
    cells, sizes = pa.array(values, from_pandas=True).cast(pa.string()), np.abs(values)
    is_whole = (values == np.trunc(values)) & (sizes < 1e9)
    if is_whole.any():
        cells = pc.if_else(is_whole, pc.binary_join_element_wise(cells, ".0", ""), cells)
    if (odd := ((sizes > 0) & (sizes < 1e-4)) | (sizes >= 1e9)).any():
        spelt = pa.array(map(repr, values[odd].tolist()), pa.string())
        cells = pc.replace_with_mask(cells, odd, spelt)
    return cells.fill_null("")


def _defused(cell: str) -> str:
    if "\r" in cell:  # left unquoted, it would start a row of its own
        cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell
