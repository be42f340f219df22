"""Carry the clusters that the audit found in one sample over to every row that is fitted."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.imputation.imputer import Imputer
from ordinalkit.analysis.regression.rows import TableRows
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.audit.group_structure import as_groups, unused_column
from ordinalkit.audit.table_rows import duplicates_in
from ordinalkit.core.types import Ints
from ordinalkit.data.audit_findings import Clusters
from ordinalkit.data.reading.table import Table


def clusters_of_table(
    found: Clusters, audited: Ints, rows: TableRows, table: Table, others: list[str], blank: Ints
) -> Clusters:
    """Extend the clusters that were found in the `audited` rows to all of a table's rows.

    The rows whose `blank` responses are imputed may be duplicates too, unless one of the `others`,
    the columns that are not analysed, tells them apart.
    """
    size = len(rows.y)
    groups = np.arange(size)
    if found.column is not None:
        groups = as_groups(unused_column(table, found.column))
    of_group = size + np.arange(groups.max() + 1)
    of_group[groups[audited]] = found.codes
    codes = of_group[groups]
    codes[audited] = found.codes
    if found.duplicates is None:
        return replace(found, codes=codes)
    duplicates = np.arange(size)
    duplicates[audited] = _first_copies(audited, found.duplicates)
    if len(blank):
        X = pd.DataFrame({name: values[blank] for name, values in rows.columns.items()})
        if (copies := duplicates_in(table, others, blank, X, np.zeros_like(blank))) is not None:
            duplicates[blank] = _first_copies(blank, copies)
            codes[blank] = codes[duplicates[blank]]
    return replace(found, codes=codes, duplicates=duplicates)


def responses_to_impute(rows: TableRows, imputer: Imputer | None) -> Ints:
    """Return the rows whose blank responses are imputed, in a table that has no visits."""
    imputes = imputer is not None and imputer.informs_responses
    return np.flatnonzero((rows.codes < 0) & rows.wanted & imputes)


def clustered(rows: TableRows, found: Clusters, samples: list[Sample], blank: Ints) -> TableRows:
    """Give a table's clusters to the rows that are fitted: the samples', and the `blank` ones."""
    fitted = np.concatenate([*(sample.origin for sample in samples), blank])
    roles = rows.roles.clustered(replace(found, codes=found.codes[fitted]), fitted, len(rows.y))
    return replace(rows, roles=roles)


def _first_copies(rows: Ints, duplicates: Ints) -> Ints:
    """Return, for each of some rows, the first of them that has its number in `duplicates`."""
    return rows[np.unique(duplicates, return_index=True)[1][duplicates]]
