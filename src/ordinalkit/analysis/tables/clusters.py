"""Audit a tabulation's rows: find the clusters within which its items are alike, and duplicates."""

import numpy as np
import pandas as pd

from ordinalkit.analysis.tables.items import Item
from ordinalkit.analysis.tables.tables import Groups
from ordinalkit.audit.clusters import candidates_in, find_clusters
from ordinalkit.audit.table_rows import duplicates_in
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.audit_findings import Clusters
from ordinalkit.data.reading.table import Table

_MOST_ITEMS = 30
#: Of an unordered item, only so many levels are looked at, from the commonest.
_MOST_LEVELS = 3


def audit_items(
    table: Table,
    items: list[Item],
    names: list[str],
    groups: Groups | None,
    rows: Ints,
    counts: Floats,
) -> Clusters | None:
    """Return the clusters of the table's `rows`, if any of the columns `names` shows some."""
    candidates = candidates_in(table, names, rows)
    # A column of many repeating values may describe another such column, so it is no evidence.
    labels = {candidate.name for candidate in candidates}
    examined = [item for item in items if item.name not in labels][:_MOST_ITEMS]
    if not examined:
        examined = items[:_MOST_ITEMS]
        candidates = [each for each in candidates if each.name not in {i.name for i in examined}]
    codes = np.zeros(len(rows), dtype=np.intp) if groups is None else groups.codes

    def design() -> Floats:
        return (codes[:, None] == np.unique(codes)[1:]).astype(float)

    duplicates = None
    if np.all(counts == 1):
        # Copies agree in every column, so any item of few levels will do as their outcome.
        outcome = min(examined, key=lambda item: item.kind == "number")
        ranks = pd.factorize(_outcomes(outcome)[0], use_na_sentinel=False)[0]
        others = [name for name in names if name != outcome.name]
        X = pd.DataFrame({} if groups is None else {"by": codes}, index=range(len(rows)))
        duplicates = duplicates_in(table, others, rows, X, ranks)
    outcomes = (each for item in examined for each in _outcomes(item))
    return find_clusters(candidates, design, outcomes, duplicates=duplicates, counts=counts)


def _outcomes(item: Item) -> list[Floats]:
    """Return an item as columns of numbers, with NaN for no answer."""
    if item.kind == "options":
        columns = list(item.values.T[np.argsort(-item.values.sum(axis=0))[:_MOST_LEVELS]])
    elif item.kind == "category" and len(item.levels) > 2:
        sizes = np.bincount(item.values + 1, minlength=len(item.levels) + 1)[1:]
        columns = [item.values == level for level in np.argsort(-sizes)[:_MOST_LEVELS]]
    else:
        columns = [item.values]
    return [np.where(item.is_blank, np.nan, column) for column in columns]
