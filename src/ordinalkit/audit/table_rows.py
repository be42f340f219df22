"""Look for duplicate rows in a table of which an analysis reads only some columns."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ordinalkit.audit.duplicates import find_duplicates
from ordinalkit.core.types import Array, Ints
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.table import Table

#: Of the unused columns, only as many as make so many cells are compared.
_MOST_CELLS = 300_000
_FEWEST_COLUMNS = 5
_SAMPLE = 20_000


def duplicates_in(
    table: Table, others: Iterable[str], rows: Ints, X: pd.DataFrame, ranks: Ints
) -> Ints | None:
    """Return the duplicates among a table's `rows`, whose analysed columns are `X` and `ranks`.

    The `others` tell apart the rows that match by chance. Those that never repeat, such as row
    numbers, are set aside, since copies may have been numbered afterwards.
    """
    if any(
        map(_never_repeats, (column.to_numpy() for _, column in X.select_dtypes(float).items()))
    ):
        return None
    names = list(others)[: max(_MOST_CELLS // len(rows), _FEWEST_COLUMNS)]
    columns = [column.array for _, column in X.items()]
    if len(rows) > _SAMPLE and not names and not _are_varied(X):
        return None
    for name in names:
        cells = _cells(table.columns[name])[rows]
        if not _never_repeats(cells):
            columns.append(cells)
    if not columns:
        return None
    return find_duplicates(pd.DataFrame(dict(enumerate(columns)), copy=False), ranks)


def _never_repeats(cells: Array) -> bool:
    """Tell whether fewer than one cell in a hundred repeats another."""
    if len(cells) > _SAMPLE and cells.dtype.kind == "f":
        # A sample by value, and not by row, keeps a value's copies together.
        top = cells[:_SAMPLE]
        cells = cells[cells <= np.nanquantile(top, _SAMPLE / len(cells))]
    return len(pd.unique(cells)) > 0.99 * len(cells)


def _are_varied(X: pd.DataFrame) -> bool:
    """Tell whether a long table has more than a few patterns, which would all recur anyway."""
    top = X.iloc[:1000]
    return bool(X.shape[1] and top.duplicated().mean() < 0.9)


def _cells(column: Column) -> Array:
    """Return numbers that are equal where the cells are."""
    series = getattr(column, "series", None)
    if series is not None and series.dtype.kind in "iuf":
        return np.asarray(series.to_numpy(dtype=np.float64, na_value=np.nan))
    codes = column.codes
    column.forget()
    return codes
