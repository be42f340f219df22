"""Read a new table's columns for a saved model, as the training table's were read."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import get_tags

from ordinalkit.core.nesting import unwrap
from ordinalkit.core.types import Floats
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.features.frames import input_names
from ordinalkit.features.schema_inference import read_by_schema
from ordinalkit.persistence.bundle import ModelBundle
from ordinalkit.prediction.column_roles import describe_blanks
from ordinalkit.workflows.predict.protocols import ReadsTables

_NOT_A_NUMBER = "The model takes numbers there: correct or empty that cell."


def features_for(model: Any, table: Table, bundle: ModelBundle) -> Any:
    """Return `read_features`, and note the blanks that the model will fill."""
    X = read_features(model, table, bundle)
    if fills_blanks(model):
        table.notices += describe_blanks(X[list(first_step(model).schema_)])
    return X


def fills_blanks(model: Any) -> bool:
    """Tell whether a model imputes the missing values of named columns."""
    first = first_step(model)
    return isinstance(first, PrepareColumns) and first.fill and hasattr(first, "feature_names_in_")


def read_features(model: Any, table: Table, bundle: ModelBundle) -> Any:
    """Return the table's columns as the model takes them: by name, or else by position."""
    table.follow(bundle.convention)
    first = first_step(model)
    if not hasattr(first, "feature_names_in_"):
        return _by_position(table, first.n_features_in_)
    if not isinstance(first, ReadsTables):
        return _without_a_schema(first, table)
    X, names = first.read_rows(table), input_names(first)
    if len(X.columns) < len(names) and first is not _outermost(model):
        # A wrapper checks that it gets the columns of its fit, used or not.
        schema = Schema.carried_by(X) or Schema([])
        unused = [name for name in names if name not in X]
        schema = Schema([*schema.values(), *(ColumnSchema(name, "empty") for name in unused)])
        X = schema.frame({name: X.get(name, np.nan) for name in names}, len(X))
    return X


def _outermost(model: Any) -> Any:
    """Return the first step that does anything with the columns."""
    transformers, last = unwrap(model)
    return next((step for step in transformers if getattr(step, "func", True) is not None), last)


def first_step(model: Any) -> Any:
    """Return what first looks at the columns, inside any wrappers that hand them on."""
    step = _outermost(model)
    if hasattr(step, "predict") and not isinstance(step, ReadsTables):
        for member in [getattr(step, "estimator_", None), *getattr(step, "estimators_", ())][:2]:
            names = getattr(member, "feature_names_in_", ())
            if len(names) and len(names) == getattr(step, "n_features_in_", None):
                return first_step(member)
    return step


def _without_a_schema(step: Any, table: Table) -> pd.DataFrame:
    """Read the columns of a step that stores no schema: as numbers, unless it may take text."""
    may_take_text = not hasattr(step, "predict") or get_tags(step).input_tags.allow_nan
    is_ours = type(step).__module__.startswith("ordinalkit")

    def holds_text(name: str) -> bool:
        found = table.match(name)
        return (
            found is not None and may_take_text and not is_ours and not table.holds_numbers(found)
        )

    names = list(step.feature_names_in_)
    numbers = Schema(ColumnSchema(name, "number") for name in names if not holds_text(name))
    columns = {name: values.to_numpy() for name, values in read_by_schema(table, numbers).items()}
    for name in names:
        if name not in columns:
            labels = table.values(table.find(name))
            columns[name] = labels if hasattr(step, "predict") else np.asarray(labels)
    return pd.DataFrame({name: columns[name] for name in names})


def _by_position(table: Table, count: int) -> Floats:
    if len(table.columns) not in (count, count + 1):
        raise ValueError(
            f"The model has no column names, so {table.name} needs its {count} features in order, "
            f"and at most the target after them. It has {len(table.columns)} columns."
        )
    if table.header is not None:
        table.notices.append(f"The model has no column names, so it takes the first {count}.")
    return np.column_stack([table.numbers(n, _NOT_A_NUMBER) for n in list(table.columns)[:count]])
