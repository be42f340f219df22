"""The reference grid: the values to predict at, and the sample's rows with those values put in."""

import warnings
from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.formulas.functions import place_of, recoded
from ordinalkit.core.arguments import argument
from ordinalkit.core.frames import as_pandas
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats

MAX_CROSSED = 100_000
MAX_SUBGROUPS = 100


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


def read_values(analysis: Analysis, at: Any) -> dict[str, list[Any]]:
    """Check a dict of values to cross, and return it by the model's names for the columns."""
    if at is not None and not isinstance(at, Mapping):
        raise ValueError("`at` must be a dict of values, such as {'sex': ['female', 'male']}.")
    found = {}
    for name, values in (at or {}).items():
        ((own, typed),) = read_at(analysis, {name: values})[1].items()
        is_named = typed.dtype == "category"
        found[str(own)] = typed.tolist() if is_named else plain_numbers(typed.to_numpy())
    return found


def with_values(data: pd.DataFrame, values: pd.DataFrame, row: int) -> pd.DataFrame:
    """Return rows that all have the values of one row of `values`."""
    changed, repeated = data.copy(deep=False), np.full(len(data), row)
    for name, column in values.items():
        changed[name] = column.array.take(repeated)
    return changed


def with_nested(analysis: Analysis, values: pd.DataFrame, row: int) -> tuple[Floats, pd.DataFrame]:
    """Return the settings that one row of `values` stands for, with their shares.

    A category that is nested in those given, as a plot is in a farm, can't keep its own values. It
    takes each of those that occur with the given ones, in equal shares.
    """
    given, data = values.iloc[[row]], analysis.sample.X
    nested = [name for name in data if name not in values and _is_nested(analysis, name, values)]
    if nested:
        outer = [name for name in values if data[name].dtype == "category"]
        matches = np.all([np.asarray(data[name]) == given[name].iloc[0] for name in outer], axis=0)
        if len(found := data.loc[matches, nested].drop_duplicates()):
            given = with_values(found, values, row)
    return np.full(len(given), 1 / len(given)), given


def _is_nested(analysis: Analysis, name: str, given: pd.DataFrame) -> bool:
    """Tell whether a category comes only in interactions with given ones, which lack cells."""
    design, data = analysis.designs.location, analysis.sample.X
    if analysis.fit.null is None or data[name].dtype != "category":
        return False
    terms = [own for own in map(design.columns_of, design.terms.values()) if name in own]
    outer = [other for other in given if data[other].dtype == "category"]
    return bool(terms) and any(all(other in own for own in terms) for other in outer)


def check_complete(analysis: Analysis, data: pd.DataFrame) -> pd.DataFrame:
    """Return rows, unless a term has no value in one of them."""
    if not (complete := analysis.designs.complete(data)).all():
        row = ", ".join(f"{k} = {v}" for k, v in data.iloc[int(np.argmin(complete))].items())
        raise ValueError(f"A term of the model has no value where {row}. Choose other values.")
    return data


def usual_values(analysis: Analysis, name: str) -> list[Any] | None:
    """Return a column's categories, with the baseline first, or its two numbers; else None."""
    column, designs = analysis.sample.X[name], analysis.designs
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
    if column.dtype == "category":
        return levels
    return [int(v) if float(v).is_integer() else v for v in levels] if len(levels) == 2 else None


def few_values(analysis: Analysis, name: str, most: int) -> list[Any] | None:
    """Return a column's categories, or its distinct numbers unless there are over `most`."""
    if analysis.sample.X[name].dtype == "category":
        return usual_values(analysis, name)
    values = np.unique(analysis.sample.X[name])
    return None if len(values) > most else plain_numbers(values)


def plain_numbers(values: Floats) -> list[Any]:
    """Return numbers as a list, of ints if all are whole."""
    return list((values if np.any(values % 1) else values.astype(np.int64)).tolist())


def subgroups_of(analysis: Analysis, by: str, but: str) -> list[Any]:
    """Return the values of a column that names subgroups."""
    if by == but:
        raise ValueError(argument("by") + f" must be a column other than {but!r}.")
    if (values := usual_values(analysis, by) or few_values(analysis, by, MAX_SUBGROUPS)) is None:
        quartiles = np.quantile(analysis.sample.X[by], [0.25, 0.5, 0.75], method="nearest")
        raise ValueError(
            f"{by!r} holds over {MAX_SUBGROUPS} different numbers, too many for subgroups. Choose "
            "some values, as in " + argument("at", {by: plain_numbers(quartiles)}) + "."
        )
    return values


def spelt_value(value: Any) -> str:
    """Return a column's value as a label shows it."""
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def describe_rows(values: pd.DataFrame) -> list[str]:
    """Return each row as text, such as "week = 6, sex = f", which is empty with no columns."""
    columns = [[f"{name} = {spelt_value(v)}" for v in own] for name, own in values.items()]
    return [", ".join(own[row] for own in columns) for row in range(len(values))]


def beside(shown: pd.DataFrame, inner: dict[str, list[Any]], answers: pd.DataFrame) -> pd.DataFrame:
    """Repeat each row for the `inner` values, and add the answers. A taken name gets "_at"."""
    added = {name: values * len(shown) for name, values in inner.items()}
    added |= {name: column.to_numpy() for name, column in answers.items()}
    table = shown.iloc[np.repeat(np.arange(len(shown)), len(answers) // len(shown))]
    table = table.reset_index(drop=True).rename(columns={name: f"{name}_at" for name in added})
    return table.assign(**added)


class NotEstimableWarning(UserWarning):
    """Some results depend on aliased coefficients."""


def warn_unknown(count: int) -> None:
    """Say that some answers are left empty."""
    if count:
        warnings.warn(
            f"{count:,} of the results depend on aliased coefficients, as those for an empty cell "
            "do. The rows can't determine them, so they are left empty.",
            NotEstimableWarning,
            stacklevel=4,
        )


def _typed(analysis: Analysis, name: str, values: pd.Series) -> Any:
    if values.isna().any():
        raise ValueError(f"`at` has a blank in {name!r}. Give a value, or leave the column out.")
    column = analysis.sample.X[name]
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
