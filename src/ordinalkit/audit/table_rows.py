"""Look for duplicate rows in a table of which an analysis reads only some columns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ordinalkit.audit.duplicates import are_chance_matches, find_duplicates, may_have_duplicates
from ordinalkit.core.types import Array, Ints
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.layout import UncomputedColumn
from ordinalkit.data.reading.strings import whole
from ordinalkit.data.reading.table import Table

_MOST_OTHERS = 60
_SAMPLE, _MOST_SAMPLED = 2_000, 10_000


def duplicates_in(
    table: Table, others: Sequence[str], rows: Ints, X: pd.DataFrame, ranks: Ints
) -> Ints | None:
    """Return the duplicates among a table's `rows`, whose analysed columns are `X` and `ranks`.

    The `others` tell apart the rows that match by chance. Those that never repeat, such as row
    numbers, are set aside, since copies may have been numbered afterwards.
    """
    analysed = [
        column.array.codes if column.dtype == "category" else column.to_numpy()
        for _, column in X.items()
    ]
    sample = _sample_by_value([*analysed, ranks])
    if any(cells.dtype.kind == "f" and _never_repeats(cells[sample]) for cells in analysed):
        return None
    others = [name for name in others if not isinstance(table.columns[name], UncomputedColumn)]
    for name in others[:_MOST_OTHERS]:  # a short scale alone leaves a whole level's rows
        if len(sample) <= _MOST_SAMPLED:
            break
        if not _never_repeats(cells := _cells(table.columns[name], rows[sample])):
            sample = sample[_sample_by_value([cells])]
    sampled = {name: _cells(table.columns[name], rows[sample]) for name in others[:_MOST_OTHERS]}
    sampled = {name: cells for name, cells in sampled.items() if not _never_repeats(cells)}
    columns = [cells[sample] for cells in analysed] + list(sampled.values())
    if not columns or not may_have_duplicates(np.column_stack(columns), ranks[sample]):
        return None
    found = find_duplicates(_frame(columns), ranks[sample])
    if found is None or are_chance_matches(np.column_stack([*columns, ranks[sample]]), found):
        return None
    if len(sample) == len(rows):
        return found
    columns = analysed + [_cells(table.columns[name], rows) for name in sampled]
    return find_duplicates(_frame(columns), ranks)


def _sample_by_value(columns: list[Array]) -> Ints:
    """Return some rows of a long table, chosen by their values, so that copies stay together."""
    rows = np.arange(len(columns[0]))
    for column in columns:
        if len(rows) <= 2 * _SAMPLE:
            break
        cells = column if len(rows) == len(column) else column[rows]
        some = np.sort(cells[:: len(cells) // _SAMPLE])
        rows = rows[~(cells > some[len(some) * _SAMPLE // len(cells)])]
    return rows


def _never_repeats(cells: Array) -> bool:
    """Tell whether fewer than one cell in a hundred repeats another."""
    return len(pd.unique(cells)) > 0.99 * len(cells)


def _frame(columns: list[Array]) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(columns)), copy=False)


def _cells(column: Column, rows: Ints) -> Array:
    """Return numbers that are equal where some rows' cells are."""
    if (series := getattr(column, "series", None)) is None:
        return np.asarray(whole(column.text.take(rows)).fill_null("").dictionary_encode().indices)
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
        return np.asarray(series.to_numpy()[rows])
    return np.asarray(pd.factorize(series.iloc[rows].astype(str))[0])
