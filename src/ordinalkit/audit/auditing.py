"""Audit a table's rows and columns, and act on what is found."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ordinalkit.audit.duplicates import find_duplicates, with_duplicates
from ordinalkit.audit.group_structure import FEWEST_GROUPS, as_groups
from ordinalkit.audit.groups import find_groups
from ordinalkit.audit.leakage import find_leakage
from ordinalkit.core.types import Ints
from ordinalkit.data.audit_findings import Audit, Duplicates, Finding, Groups, Identifiers, Leakage
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import Schema
from ordinalkit.data.spelling import key
from ordinalkit.features.kinds.identifier import could_number_rows

#: What `overrule` takes, beside the names of columns.
OVERRULED_WORDS = ("copies", "groups")
#: Of a wider table, only so many numeric columns are examined: those that follow the target best.
_MOST_COLUMNS = 300


def audit_rows(
    X: Any,
    ranks: Ints,
    levels: list[Any],
    *,
    target: str = "y",
    groups: Ints | None = None,
    others: Mapping[str, pd.Series] | None = None,
    overrule: Collection[str] = (),
    wanted: Collection[str] = (),
    draws_folds: bool = True,
) -> Audit:
    """Look for identifiers, duplicate rows, groups and target leakage.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
        The features. An array's columns are called x0, x1 and so on.
    groups : int array, optional
        The user's own. No others are then looked for.
    others : dict of Series, optional
        Columns that are no features, but by which rows may belong together.
    overrule : list of str
        Columns to take as ordinary predictors, and any of the `OVERRULED_WORDS`.
    wanted : list of str
        Columns that the user chose by name. They are examined, but not left out.
    draws_folds : bool
        False if time or the user decides the splits, so that duplicates and groups don't matter.
    """
    columns = _examined(X, ranks)
    suspects = columns.drop(columns=list(overrule), errors="ignore")
    leaks = find_leakage(suspects, ranks, levels, target)
    numberings = _numberings(suspects, leaks, have_names=isinstance(X, pd.DataFrame))
    left_out = [name for name in numberings if name not in wanted]
    findings: list[Finding] = [each for each in leaks if each.column not in left_out]
    if left_out:
        findings.append(Identifiers(list(left_out)))
    if not draws_folds:
        return Audit(findings, groups, None, left_out)

    duplicates = (
        None if "copies" in overrule else find_duplicates(without_columns(X, left_out), ranks)
    )
    if duplicates is not None:
        findings.append(Duplicates(len(duplicates) - int(duplicates.max()) - 1))
    if groups is None and "groups" not in overrule:
        schema = Schema.carried_by(X) or Schema([])
        lists = [name for name, column in schema.items() if column.kind == "multiple response"]
        candidates = {
            **(others or {}),
            **dict(suspects.drop(columns=lists, errors="ignore").items()),
        }
        originals = (
            slice(None) if duplicates is None else np.unique(duplicates, return_index=True)[1]
        )
        grouping = find_groups(
            ((str(name), values.iloc[originals]) for name, values in candidates.items()),
            columns.iloc[originals],
            ranks[originals].astype(np.float64),
        )
        if grouping is not None:
            name, values = grouping.column, candidates[grouping.column]
            groups = as_groups(values)
            findings.append(Groups(name, values.nunique(), grouping.correlation))
    held_together = duplicates if groups is None else with_duplicates(groups, duplicates)
    return Audit(findings, held_together, duplicates, left_out)


def overruled_findings(overrule: Iterable[str], table: Table) -> list[str]:
    """Return the words and columns that `overrule` lists, and those that a schema says to use."""
    declared = [name for name in table.columns if table.declaration(name).used]
    return declared + [
        key(name) if key(name) in OVERRULED_WORDS else table.find(name, "overrule")
        for name in overrule
    ]


def without_columns(X: Any, names: Iterable[str]) -> Any:
    """Leave out some columns of a frame. Those of an array keep their places, and become 0."""
    if not (names := list(names)):
        return X
    if isinstance(X, pd.DataFrame):
        return X.drop(columns=names)
    return np.where(np.isin(_array_names(X), names), 0, X)


def columns_naming(groups: Ints | None, X: Any) -> list[str]:
    """Return the categories that tell a row's group, so that a new group has unseen ones."""
    if groups is None or not isinstance(X, pd.DataFrame):
        return []

    def names_groups(codes: Ints) -> bool:
        known = codes >= 0
        pairs = pd.unique(codes[known].astype(np.int64) * (groups.max() + 1) + groups[known])
        n_categories = len(pd.unique(codes[known]))
        rows_recur = n_categories < 0.9 * known.sum()
        return bool(
            n_categories >= FEWEST_GROUPS and rows_recur and len(pairs) < 1.1 * n_categories
        )

    categories = X.select_dtypes("category").items()
    return [str(name) for name, column in categories if names_groups(column.cat.codes.to_numpy())]


def _examined(X: Any, ranks: Ints) -> pd.DataFrame:
    """Return the columns that are examined one by one."""
    if sparse.issparse(X):
        return pd.DataFrame(index=range(len(ranks)))
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=_array_names(X))
    numbers = frame.select_dtypes("number", exclude="timedelta")
    if numbers.shape[1] <= _MOST_COLUMNS:
        return frame
    step = max(len(ranks) // 1000, 1)
    values, target = np.nan_to_num(numbers.iloc[::step].to_numpy(dtype=np.float64)), ranks[::step]
    following = np.abs((target - target.mean()) @ values) / (values.std(axis=0) + 1e-300)
    return frame.drop(columns=numbers.columns[np.argsort(-following)[_MOST_COLUMNS:]])


def _numberings(columns: pd.DataFrame, leaks: list[Leakage], *, have_names: bool) -> list[str]:
    """Return the columns that number the rows of a table that was sorted by its target.

    A frame with a schema has lost its plain identifiers already. An array's are found here.
    """
    has_schema, leaking = Schema.carried_by(columns) is not None, {each.column for each in leaks}
    found = [
        str(name)
        for name, column in columns.select_dtypes("number", exclude="timedelta").items()
        if name in leaking or not has_schema
        if could_number_rows(
            column.to_numpy(dtype=np.float64, na_value=np.nan),
            str(name) * have_names,
            leaks=name in leaking,
        )
    ]
    return found if len(found) < columns.shape[1] else []


def _array_names(X: Any) -> list[str]:
    return [f"x{place}" for place in range(X.shape[1])]
