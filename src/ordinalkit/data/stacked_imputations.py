"""A table that holds several imputations of the same rows, one below the other."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Array, Ints
from ordinalkit.data.reading.table import Table

#: The column that numbers the imputations, by the program that names it so.
_PROGRAMS = {
    "Imputation_": "SPSS",
    "_mi_m": "Stata",
    "_mj": "Stata",
    ".imp": "mice",
    "_Imputation_": "SAS",
}
_BOOKKEEPING = (".id", "_mi_id", "_mi_miss", "_mi")
_ORIGINAL = {"0", "original data", "original"}


class Stack(NamedTuple):
    """The rows of each imputation, and those of the unimputed copy, which may be none."""

    column: str
    imputations: list[Ints]
    original: Ints
    bookkeeping: list[str]

    def wanted(self, rows: Array | None) -> list[Ints]:
        """Return the imputations that have any of some rows, or else the unimputed copy."""
        found = [own for own in self.imputations if rows is None or rows[own].any()]
        return found or [self.original]


def read_stack(table: Table, given: Any = None) -> Stack | None:
    """Return the stack that the column `given` numbers, or one that a known program wrote."""
    if given is None:
        name = next((name for name in _PROGRAMS if name in table.columns), None)
    elif isinstance(given, str):
        name = table.find(given, "imputation")
    else:
        raise ValueError(argument("imputation") + f" takes a column's name; got {given!r}.")
    if name is None:
        return None
    numbers = table.categories(name).remove_unused_categories()
    if n_blank := int(np.sum(numbers.codes < 0)):
        raise ValueError(
            f"{name!r} numbers the imputations, and is blank in {n_blank:,} of the rows. Give "
            "each row its number, with 0 for the unimputed copy."
        )
    is_original = numbers.categories.str.lower().isin(_ORIGINAL)
    copies = [np.flatnonzero(numbers.codes == code) for code in np.flatnonzero(~is_original)]
    original = np.flatnonzero(is_original[numbers.codes])
    if given is None and len(numbers.categories) < 2:
        return None
    if len(copies) < 2:
        raise ValueError(
            f"{name!r} numbers fewer than two imputations, and pooling needs two or more. Check "
            + argument("imputation")
            + ", or delete that column and keep one copy of the rows."
        )
    if "_mi_id" in table.columns:
        identities = pd.Index(table.numbers("_mi_id"))
        copies = [_with_complete_rows(rows, original, identities) for rows in copies]
    if len(sizes := {len(rows) for rows in copies}) > 1:
        raise ValueError(
            f"The imputations in {name!r} have from {min(sizes):,} to {max(sizes):,} rows, and "
            "each must have the same rows. Check " + argument("imputation") + "."
        )
    if given is None:
        table.notices.append(f"Took {name!r} for {_PROGRAMS[name]}'s numbering of imputations.")
    return Stack(name, copies, original, [name, *(n for n in _BOOKKEEPING if n in table.columns)])


def _with_complete_rows(rows: Ints, original: Ints, identities: pd.Index) -> Ints:
    """Add the rows that Stata's style mlong keeps only in the unimputed copy."""
    rows = np.append(original[~identities[original].isin(identities[rows])], rows)
    return rows[np.argsort(identities[rows], kind="stable")]
