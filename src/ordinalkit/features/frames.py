"""An estimator's ``X`` as a table: infer its schema, and read its columns."""

import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, validate_data

from ordinalkit.core.frames import as_pandas
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import NOT_USED, Schema
from ordinalkit.features.records import as_records, cells_by_column, check_single_values, is_records
from ordinalkit.features.schema_inference import (
    describe_left_out,
    infer_schema,
    remedy_for_left_out,
)


def as_frame(X: Any) -> pd.DataFrame | None:
    """Return any library's frame, dicts, or an array that holds text as pandas'."""
    X = as_pandas(X)
    if is_records(X):
        return pd.DataFrame(as_records(X))
    if isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 2:
        return pd.DataFrame(X) if any(isinstance(cell, str) for cell in X.flat) else None
    return X if isinstance(X, pd.DataFrame) else None


def frame_of_records(X: Any, names: Collection[str]) -> pd.DataFrame:
    """Return dicts as a frame of some columns, with a blank and a warning for an absent key."""
    columns, notes = cells_by_column(as_records(X), names)
    for name, cells in columns.items():
        check_single_values(name, cells)
    for note in notes:
        warnings.warn(note, stacklevel=5)
    return pd.DataFrame(columns)


def as_rows(X: Any) -> pd.DataFrame:
    """Return an array, a sparse matrix or a list of rows as a frame with no names."""
    cells = check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False)
    return pd.DataFrame(cells if isinstance(cells, np.ndarray) else cells.toarray())


def input_names(estimator: Any) -> list[str]:
    """Return the names of the columns of a fit, which are x0, x1 and so on if they had none."""
    if hasattr(estimator, "feature_names_in_"):
        return list(estimator.feature_names_in_)
    return [f"x{place}" for place in range(estimator.n_features_in_)]


def training_table(estimator: Any, X: pd.DataFrame, reading: ReadOptions) -> Table:
    """Record a training frame's columns in an estimator, and return the frame as a table."""
    _refuse_empty(estimator, X)
    validate_data(estimator, X, reset=True, skip_check_array=True)
    return Table(_named(X, input_names(estimator)), reading, name="X", may_lack_columns=True)


def training_schema(
    estimator: Any,
    X: pd.DataFrame,
    kinds: Mapping[str, str] | None,
    reading: ReadOptions,
    wanted: Collection[str] = (),
) -> tuple[Schema, pd.DataFrame]:
    """Return a training frame's schema and the values of its used columns. Notes are warnings."""
    if (schema := Schema.carried_by(X)) is not None:
        validate_data(estimator, X, reset=True, skip_check_array=True)
        return schema, X
    table = training_table(estimator, X, reading)
    declared = {table.find(name, "kinds"): kind for name, kind in (kinds or {}).items()}
    schema, values = infer_schema(table, list(table.columns), kinds=declared, wanted=wanted)
    worth_noting = Schema(
        column
        for name, column in schema.items()
        if column.kind != "empty" and column.left_out != NOT_USED
        if name not in declared and not table.declared_kind(name)
    )
    if worth_noting.left_out:
        remedy = remedy_for_left_out(worth_noting)
        table.notices.append("Left out " + describe_left_out(worth_noting) + "." + remedy)
    _warn_of(table)
    return schema, values


def new_rows(
    estimator: Any, X: pd.DataFrame, read: Callable[[Table], pd.DataFrame]
) -> pd.DataFrame:
    """Return new rows as `read` gives them: by name or, if either side has none, by position."""
    if Schema.carried_by(X) is not None:
        return X
    _refuse_empty(estimator, X)
    has_names = any(isinstance(name, str) for name in X.columns)
    if not (has_names and hasattr(estimator, "feature_names_in_")):
        validate_data(estimator, X, reset=False, skip_check_array=True)
        X = _named(X, input_names(estimator))
    table = Table(X, name="X")
    values = read(table)
    _warn_of(table)
    return values


def _named(X: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return X if list(X.columns) == names else X.set_axis(names, axis="columns")


def _refuse_empty(estimator: Any, X: pd.DataFrame) -> None:
    if not X.size:
        check_array(np.empty(X.shape), estimator=estimator)  # which refuses it in the usual words


def _warn_of(table: Table) -> None:
    for notice in table.notices:
        warnings.warn(notice, stacklevel=5)
