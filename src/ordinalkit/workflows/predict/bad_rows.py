"""Read a table's features in spite of the rows that can't be read, or else name that option."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ordinalkit.core.arguments import argument, message_of
from ordinalkit.core.types import Array
from ordinalkit.data.reading.bad_rows import BadRows, UnreadCells
from ordinalkit.data.reading.table import Table
from ordinalkit.data.spelling import tidy
from ordinalkit.persistence.bundle import ModelBundle
from ordinalkit.workflows.predict.features import read_features


@contextmanager
def offering_to_skip() -> Iterator[None]:
    """Add the remedy `skip_bad_rows` to the refusal of a row."""
    try:
        yield
    except BadRows as error:
        remedy = " To predict the other rows, add " + argument("skip_bad_rows", True) + "."
        raise ValueError(message_of(error) + remedy) from None


def features_and_problems(model: Any, table: Table, bundle: ModelBundle) -> tuple[Any, Array]:
    """Return the features, with blanks for bad cells, and what is wrong with each row, or None."""
    problems = np.full(len(table.rows), None, dtype=object)
    problems[np.searchsorted(table.rows, list(table.bad_rows))] = list(table.bad_rows.values())
    n_notices = len(table.notices)
    while True:
        try:
            return read_features(model, table, bundle), problems
        except UnreadCells as error:
            column, cells = table.columns[error.column], set(error.cells)
            if cells <= set(column.missing_codes):
                raise
            is_bad = np.array([spelling in cells for spelling in column.spellings])
            for row in np.flatnonzero(is_bad[column.codes]):
                cell = tidy(column.spellings[column.codes[row]])[:60]
                problem = f"{cell!r} in the column {column.name!r} is not {error.expected}."
                problems[row] = f"{problems[row]} {problem}" if problems[row] else problem
            column.omit(error.cells)
            del table.notices[n_notices:]  # the next reading makes them again
