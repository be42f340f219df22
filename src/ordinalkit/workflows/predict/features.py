"""Read a new table's columns for a saved model, as the training table's were read."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import get_tags

from ordinalkit.core.messages import listing, suggestion
from ordinalkit.core.nesting import unwrap
from ordinalkit.core.types import Floats
from ordinalkit.data.problem import describe_blanks
from ordinalkit.data.reading.table import Table
from ordinalkit.data.spelling import tidy
from ordinalkit.data.target import ranks_among
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.features.measures import as_days

_NOT_A_NUMBER = "The model takes numbers there: correct or empty that cell."


def features_for(model: Any, table: Table, training: dict[str, Any]) -> Any:
    """Return the table's columns as the model takes them: by name, or else by position."""
    table.follow(training.get("convention", {}))
    first = _first_step(model)
    ours = type(first).__module__.startswith("ordinalkit")
    kinds = getattr(first, "categories_", None) if ours else None
    if not hasattr(first, "feature_names_in_"):
        return _by_position(table, first.n_features_in_)
    names, optional = list(first.feature_names_in_), getattr(first, "_optional_columns", ())
    found = [table.match(name) for name in names]
    absent = [name for name, match in zip(names, found, strict=True) if match is None]
    if missing := [name for name in absent if name not in optional]:
        hint = suggestion(missing[0], set(table.columns) - set(found))
        raise ValueError(
            f"{table.name} lacks columns that the model needs: {listing(missing)}. "
            + (hint if hint.startswith("Did") else f"Its columns are {listing(table.columns)}.")
        )
    columns: dict[str, Any] = {}
    for i, (name, match) in enumerate(zip(names, map(str, found), strict=True)):
        if name in absent:
            continue
        if kinds is not None and (categories := kinds[i]) is not None:
            columns[name] = _known_categories(table, match, categories)
        elif i in getattr(first, "_timed", ()):
            columns[name] = _times(table, match)
        elif ours and (truths := _truth_values(table, match)) is not None:
            columns[name] = truths
        elif kinds is not None or (
            hasattr(first, "predict") and _takes_numbers(first, table, match)
        ):
            columns[name] = table.numbers(match, _NOT_A_NUMBER)
            _check_range(table, match, columns[name], training.get("ranges", {}).get(name))
        else:
            values = table.values(match)
            columns[name] = values if hasattr(first, "predict") else np.asarray(values)
    X = pd.DataFrame(columns, index=range(len(table.rows)))
    if isinstance(first, PrepareColumns) and first.fill:
        table.notices += describe_blanks(X)
    return X


def _first_step(model: Any) -> Any:
    """Return what first looks at the columns, inside any wrappers that hand them on."""
    transformers, last = unwrap(model)
    working = [step for step in transformers if getattr(step, "func", True) is not None]
    inner = [getattr(last, "estimator_", None), *getattr(last, "estimators_", ())][:2]
    for member in () if working or hasattr(last, "categories_") else inner:
        names = getattr(member, "feature_names_in_", ())
        if len(names) and len(names) == getattr(last, "n_features_in_", None):
            return _first_step(member)
    return [*working, last][0]


def _takes_numbers(model: Any, table: Table, name: str) -> bool:
    """Tell whether a column must hold numbers: a model that takes blanks may take categories."""
    return table.columns[name].is_numeric() or not get_tags(model).input_tags.allow_nan


def _by_position(table: Table, count: int) -> Floats:
    if len(table.columns) not in (count, count + 1):
        raise ValueError(
            f"The model has no column names, so {table.name} needs its {count} features in order, "
            f"and at most the target after them. It has {len(table.columns)} columns."
        )
    if table.header is not None:
        table.notices.append(f"The model has no column names, so it takes the first {count}.")
    return np.column_stack([table.numbers(n, _NOT_A_NUMBER) for n in list(table.columns)[:count]])


def _known_categories(table: Table, name: str, categories: list[Any]) -> pd.Categorical:
    column = table.columns[name]
    codes = ranks_among(column, categories, strict=False)
    if count := int(np.sum(unseen := codes == -2)):
        labels = dict.fromkeys(tidy(column.spellings[i]) for i in np.unique(column.codes[unseen]))
        table.notices.append(
            f"The column {name!r} has categories that are unseen in training: {listing(labels)}. "
            f"They count as missing, in {count:,} of the rows."
        )
    return pd.Categorical.from_codes(np.maximum(codes, -1), categories)


def _truth_values(table: Table, name: str) -> Floats | None:
    """Return a column of True and False as 1 and 0, which is how a model takes such a column."""
    if (column := table.columns[name]).is_numeric():
        return None
    codes = ranks_among(column, ["False", "True"], strict=False)
    return None if np.any(codes == -2) else np.where(codes < 0, np.nan, codes)


def _times(table: Table, name: str) -> Floats:
    """Return dates or durations as days. Only ISO's spelling says which number is the month."""
    column = table.columns[name]
    texts = pd.Series(column.spellings).str.strip().mask(column.missing)
    is_length = texts.str.match(r"-?\d+(?: days?|:)", na=False)
    lengths = pd.to_timedelta(texts.where(is_length), errors="coerce")
    is_date = texts.str.match(r"\d{4}[-/]", na=False)
    dates = pd.to_datetime(texts.where(is_date), format="ISO8601", utc=True, errors="coerce")
    days = as_days(dates).fillna(as_days(lengths))
    if len(unread := np.flatnonzero(days.isna() & texts.notna())):
        raise ValueError(
            f"{column.where(int(unread[0]))}, where the model takes dates or durations. Write "
            "them as 2024-03-31, or as 2 days 06:30:00."
        )
    return np.asarray(days)[column.codes]


def _check_range(table: Table, name: str, values: Floats, known: list[float] | None) -> None:
    """Point out values so far from the training rows' that the unit has probably changed."""
    if known is None:
        return
    low, high = known
    far = np.flatnonzero(np.abs(values - np.clip(values, low, high)) > 5 * (high - low))
    if len(far) and high > low:
        table.notices.append(
            f"Row {table.rows[far[0]]} has {values[far[0]]:g} in the column {name!r}, where "
            f"training had {low:g} to {high:g}. Check its unit and its decimal mark."
        )
