"""Write tables that are safe to open in a spreadsheet."""

import os
import re
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from ordinalkit.core.output.files import atomic_path
from ordinalkit.data.reading.table import Table
from ordinalkit.data.spelling import key

_FORMULA = re.compile(r"\s*[=+\-@]")
_HARMLESS = re.compile(r"\s*(?:[+-][$€£¥]?[\d., \xa0]+(?:[eE][+-]?\d+)?[%$€£¥]?|[+-]+)\s*")


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str] | TextIO) -> None:
    """Write a table, without its index, as UTF-8 CSV; or with tabs, if `path` ends in ``.tsv``.

    A file is replaced atomically. Text that a spreadsheet would run as a formula gets an
    apostrophe before it, which `read_table` takes off again.
    """
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            cells = [_defused(cell) for cell in frame.iloc[:, position].tolist()]
            safe.isetitem(position, pd.Series(cells, index=frame.index, dtype=object))
    safe.columns = [_defused(name) for name in frame.columns]
    if not isinstance(path, str | os.PathLike):
        safe.to_csv(path, index=False, lineterminator="\n")
        return
    separator = "\t" if Path(path).suffix.lower() == ".tsv" else ","
    with atomic_path(path) as draft:
        safe.to_csv(draft, index=False, sep=separator, lineterminator="\n", encoding="utf-8")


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


def _defused(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    if "\r" in cell:  # left unquoted, it would start a row of its own
        cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell
