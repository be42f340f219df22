"""Rows that are given as dicts, in which an absent key is a blank."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from scipy import sparse

from ordinalkit.core.messages import listing
from ordinalkit.data.reading.names import NameIndex

Record = Mapping[Any, Any]


def is_records(X: Any) -> bool:
    """Tell whether `X` is one row as a dict, or a list of such rows."""
    if isinstance(X, list | tuple):
        return len(X) > 0 and isinstance(X[0], dict | Mapping)
    return isinstance(X, dict | Mapping) and not sparse.issparse(X)  # a DOK matrix is a dict


def as_records(X: Any) -> Sequence[Record]:
    """Return what `is_records` as a list of rows."""
    if isinstance(X, dict | Mapping):
        return [X]
    for number, row in enumerate(X, 1):
        if not isinstance(row, dict | Mapping):
            raise ValueError(f"Row {number} is a {type(row).__name__}. Give every row as a dict.")
    return list(X)


def cells_by_column(
    records: Sequence[Record], names: Collection[str]
) -> tuple[dict[str, list[Any]], list[str]]:
    """Return each column's cells, and a note on any absent keys.

    A key is matched as a table's column is, whatever its letter case and spacing.
    """
    try:
        return {name: [row[name] for row in records] for name in names}, []
    except KeyError:
        pass
    columns: dict[str, list[Any]] = {name: [] for name in names}
    keys_of: dict[tuple[Any, ...], dict[str, Any]] = {}
    absent: dict[str, None] = {}
    n_incomplete = 0
    for number, row in enumerate(records, 1):
        if (keys := keys_of.get(given := tuple(row))) is None:
            keys = keys_of[given] = _matched(given, names)
        if not keys:
            raise ValueError(
                f"Row {number} has none of the model's columns, which are {listing(names)}. "
                + (f"Its keys are {listing(given)}." if given else "It is empty.")
            )
        for name, cells in columns.items():
            cells.append(row[keys[name]] if name in keys else None)
        if len(keys) < len(names):
            absent.update(dict.fromkeys(name for name in names if name not in keys))
            n_incomplete += 1
    if not absent:
        return columns, []
    rows = "The row lacks" if len(records) == 1 else f"{n_incomplete:,} of the rows lack some of"
    return columns, [f"{rows} the keys {listing(absent)}. An absent key counts as a blank."]


def check_single_values(name: str, cells: Iterable[Any]) -> None:
    """Refuse cells that hold several values, as in a dict of columns."""
    for cell in cells:
        if hasattr(cell, "__len__") and not isinstance(cell, str | bytes):
            raise ValueError(
                f"The key {name!r} holds a {type(cell).__name__}, and a dict is one row. Give "
                "several rows as a list of dicts, or as a DataFrame."
            )


def _matched(keys: Iterable[Any], names: Collection[str]) -> dict[str, Any]:
    """Return the key of each column that has one."""
    spelt = {str(key): key for key in keys}
    found = {name: spelt[name] for name in names if name in spelt}
    if others := spelt.keys() - found.keys():
        index = NameIndex(others)
        matches = ((name, index.match(name)) for name in names if name not in found)
        found |= {name: spelt[match] for name, match in matches if match is not None}
    return found
