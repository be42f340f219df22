"""Apply the user's recodes and missing values to a table: the arguments', then the schema's."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from ordinalkit.core.messages import did_you_mean, listing
from ordinalkit.data.advice import advice
from ordinalkit.data.declarations import Declaration
from ordinalkit.data.reading.cells import spelt
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.recoding import Recodes, recodes_by_column, unmatched

if TYPE_CHECKING:
    from ordinalkit.data.reading.table import Table


def matched_declarations(
    table: "Table", declared: dict[str, Declaration], may_lack_columns: bool
) -> dict[str, Declaration]:
    """Return the declarations by the table's own names, and refuse a column that is not there."""
    found = {name: table.match(name) for name in declared}
    undeclared = set(table.columns) - set(found.values())
    for name in (name for name, match in found.items() if match is None):
        is_a_slip = did_you_mean(name, undeclared) or not any(found.values())
        if is_a_slip or not may_lack_columns:
            table.find(name, "schema")
    return {match: declared[name] for name, match in found.items() if match}


def apply_user_codes(
    table: "Table", options: ReadOptions, declarations: Mapping[str, Declaration]
) -> set[str]:
    """Recode and omit cells, and return the columns whose missing values the user has named."""
    _recode(table, recodes_by_column(options.recode))
    missing, settled = options.missing, set()
    for given, codes in (missing if isinstance(missing, Mapping) else {None: missing}).items():
        name = None if given is None else table.find(given, "missing")
        if codes is not None:
            _omit(table, table.columns if name is None else [name], codes)
            settled |= set() if name is None else {name}
    for name, declared in declarations.items():
        table.recode(name, recodes_by_column(declared.recode).get(None, {}))
        if name not in settled and declared.missing is not None:
            _omit(table, [name], declared.missing)
            settled.add(name)
    return settled


def _recode(table: "Table", by_column: dict[str | None, Recodes]) -> None:
    for given in sorted(by_column, key=lambda name: name is None):  # a column's own come first
        names = list(table.columns) if given is None else [table.find(given, "recode")]
        absent = by_column[given]
        for name in names:
            if absent:
                absent = {old: absent[old] for old in unmatched(table.columns[name], absent)}
            table.recode(name, by_column[given])
        if absent:
            where = table.name if given is None else repr(names[0])
            table.notices.append(
                f"No cell of {where} is {listing(absent)}. " + advice("Check `recode`.")
            )


def _omit(table: "Table", names: Iterable[str], codes: Any) -> None:
    cells = [spelt(code) for code in (codes if pd.api.types.is_list_like(codes) else [codes])]
    for name in names:
        table.columns[name].omit(cells)
