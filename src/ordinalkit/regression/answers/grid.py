"""The values at which a user wants an answer, and the sample's rows with those values put in."""

import warnings
from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.frames import as_pandas
from ordinalkit.core.messages import listing
from ordinalkit.regression.analysis import Analysis
from ordinalkit.regression.formulas.functions import place_of, recoded

MAX_CROSSED = 100_000


def read_at(analysis: Analysis, at: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `at` as a frame to show, and the model's columns of it as the model takes them."""
    if at is None or isinstance(at, Mapping):
        lists = {n: list(v) if pd.api.types.is_list_like(v) else [v] for n, v in (at or {}).items()}
        if prod(map(len, lists.values())) > MAX_CROSSED:
            raise ValueError(f"`at` makes more than {MAX_CROSSED:,} combinations. Give fewer.")
        shown = pd.DataFrame(list(product(*lists.values())), columns=list(lists))
        names = {analysis.find(name): name for name in lists}
    elif isinstance(shown := as_pandas(at), pd.DataFrame):
        shown, inputs = shown.reset_index(drop=True), analysis.designs.inputs
        names = {str(name): name for name in shown if str(name) in inputs}
        others = [name for name in shown if str(name) not in inputs]
        if groups := [name for name in others if name in analysis.designs.groups]:
            warnings.warn(
                f"These probabilities are not for the groups in {listing(groups)}. For a row's own "
                "group, use predict_proba.",
                stacklevel=4,
            )
        elif others and len(names) < len(inputs):
            warnings.warn(
                f"The model does not use {listing(others)}. It averages over "
                f"{listing(name for name in inputs if name not in names)}, which `at` lacks.",
                stacklevel=4,
            )
    else:
        raise ValueError(
            "`at` must be a data frame, or a dict of values to cross, such as "
            f"{{'age': [30, 60]}}; got {type(at).__name__}."
        )
    if not len(shown):
        raise ValueError("`at` has no rows. Give each column at least one value.")
    typed = {name: _typed(analysis, name, shown[given]) for name, given in names.items()}
    return shown, pd.DataFrame(typed, index=shown.index)


def with_values(data: pd.DataFrame, values: pd.DataFrame, row: int) -> pd.DataFrame:
    """Return rows that all have the values of one row of `values`."""
    changed, repeated = data.copy(deep=False), np.full(len(data), row)
    for name, column in values.items():
        changed[name] = column.array.take(repeated)
    return changed


def check_complete(analysis: Analysis, data: pd.DataFrame) -> pd.DataFrame:
    """Return rows, unless a term has no value in one of them."""
    if not (complete := analysis.designs.complete(data)).all():
        row = ", ".join(f"{k} = {v}" for k, v in data.iloc[int(np.argmin(complete))].items())
        raise ValueError(f"A term of the model has no value where {row}. Choose other values.")
    return data


def usual_values(analysis: Analysis, name: str) -> list[Any] | None:
    """Return a column's categories, with the baseline first, or 0 and 1; else None."""
    column, designs = analysis.sample.data[name], analysis.designs
    if column.dtype == "category":
        levels = column.cat.remove_unused_categories().cat.categories.tolist()
    else:
        levels = np.unique(column).tolist()
    for design in designs.every:
        for text, own in design.levels.items():
            if design.variables[text].columns() == [name] and len(own) == len(levels):
                order = recoded(levels, own).codes
                if order.min() >= 0:
                    return [levels[i] for i in np.argsort(order)]
    return levels if column.dtype == "category" else [0, 1] if levels == [0, 1] else None


def warn_unknown(count: int) -> None:
    """Say that some answers are left empty."""
    if count:
        warnings.warn(
            f"{count:,} of the results depend on aliased coefficients, as those for an empty cell "
            "do. The rows can't determine them, so they are left empty.",
            stacklevel=4,
        )


def _typed(analysis: Analysis, name: str, values: pd.Series) -> Any:
    if values.isna().any():
        raise ValueError(f"`at` has a blank in {name!r}. Give a value, or leave the column out.")
    column = analysis.sample.data[name]
    if column.dtype == "category":
        levels = column.cat.remove_unused_categories().cat.categories.tolist()
        found = recoded(values, levels)
        for value in values[found.codes < 0].tolist()[:1]:
            place_of(value, levels, f"Among the rows of the fit, {name!r}")
        return found
    try:
        return values.to_numpy(dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name!r} holds numbers; got {listing(values.unique())}.") from None
