"""What the readers of wide and long tables share: the request, and the cases' names."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.core.types import Array, Ints
from ordinalkit.data.reading.table import Table
from ordinalkit.inference.designs.selection import Subset

MAX_LEVELS = 101


class Request(NamedTuple):
    """The user's `data`, the `table` that was read from it, and the rows and levels they gave."""

    data: Any
    table: Table
    subset: Subset | None
    order: Any

    @property
    def wanted(self) -> Array:
        """Whether each row is in the subset."""
        return np.ones(len(self.table.rows), bool) if self.subset is None else self.subset.rows


class Source(NamedTuple):
    """Where ratings came from.

    Attributes
    ----------
    row_cases : int array
        The case of each of the table's rows, or −1.
    of_ratings : list of str
        The columns that hold ratings or raters.
    """

    request: Request
    row_cases: Ints
    of_ratings: list[str]


def read_names(request: Request, columns: list[str]) -> tuple[Ints, pd.Index]:
    """Return each row's place among the values of one or more columns, and those values in order.

    A row that is blank in one of them, or outside the subset, has the place −1.
    """
    codes, values = zip(*(_coded(request.table, name) for name in columns), strict=True)
    is_named = request.wanted & np.all(np.greater_equal(codes, 0), axis=0)
    if len(columns) == 1:
        return np.where(is_named, codes[0], -1), values[0]
    places = np.full(len(is_named), -1)
    found, places[is_named] = np.unique(np.array(codes)[:, is_named], return_inverse=True, axis=1)
    return places, pd.MultiIndex(values, found, names=columns)


def _coded(table: Table, name: str) -> tuple[Ints, pd.Index]:
    is_numeric = table.holds_numbers(name) and not table.columns[name].words_among_numbers()
    cells = table.numbers(name) if is_numeric else table.categories(name)
    codes, values = pd.factorize(cells, sort=True)
    values = np.asarray(values)
    if is_numeric and not np.any(values % 1):
        values = values.astype(np.int64)
    return codes, pd.Index(values, name=name)
