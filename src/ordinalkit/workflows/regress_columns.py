"""The columns of a table that a regression uses: its response, its inputs and their roles."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats
from ordinalkit.data.answers import stray_codes
from ordinalkit.data.reading.table import Table
from ordinalkit.data.target import MAX_LEVELS, read_target
from ordinalkit.regression.formulas.model_terms import ModelTerms
from ordinalkit.regression.formulas.syntax import Node
from ordinalkit.regression.sample import Roles, sorted_categories


def read_variables(
    table: Table, terms: ModelTerms, order: Any
) -> tuple[pd.Series, bool, dict[str, Any]]:
    """Return the response, whether its order was declared, and the columns that `terms` use."""
    y, declared = _response(table, terms.response, order)
    factors = terms.factors
    return y, declared, {name: _column(table, name, name in factors) for name in terms.inputs}


def read_baseline(table: Table, name: Any, level: Any) -> tuple[Any, Any]:
    """Return the column and the category that are meant. A code may stand for its value label."""
    if (found := table.match(str(name))) is None:
        return name, level
    return found, table.columns[found].labelled([level])[0]


def read_roles(table: Table, is_file: bool, names: Roles) -> Roles:
    found: dict[str, pd.Series] = {}
    for role, given in names._asdict().items():
        if given is None:
            continue
        if not isinstance(given, str):
            raise ValueError(
                argument(role) + f" takes a column's name; got {type(given).__name__}. Add the "
                "values to the table as a column."
            )
        name = table.find(given)
        if role.endswith("weights"):
            values: Any = table.numbers(name, "Weights must be numbers.")
        elif role == "cluster" and not is_file and _holds_numbers(table, name):
            values = table.numbers(name)  # far quicker, for many clusters, than spelling each
        else:
            values = table.categories(name)
        found[role] = pd.Series(values, name=name, copy=False)
    return Roles(**found)


def _holds_numbers(table: Table, name: str) -> bool:
    series = getattr(table.columns[name], "series", None)
    return series is not None and series.dtype.kind in "iuf" and not table.columns[name].is_codes()


def _response(table: Table, name: str, order: Any) -> tuple[pd.Series, bool]:
    """Return the response as an ordered Categorical, and whether its order was declared."""
    column = table.columns[name]
    if order is not None or column.declared or not column.is_numeric():
        y = read_target(table, name, order)
        if column.declared:  # the summary shows the order, and nothing was guessed
            table.notices[:] = [n for n in table.notices if not n.startswith("Took the order")]
        return pd.Series(y, name=name), True
    values = table.numbers(
        name, "Correct or empty that cell, or list it in " + argument("missing") + "."
    )
    codes, seen = pd.factorize(values, sort=True)
    if len(seen) > MAX_LEVELS:
        raise ValueError(
            f"The response {name!r} has {len(seen):,} different values, and the limit is "
            f"{MAX_LEVELS} levels. If it is a measurement, cut it into grades first."
        )
    levels = seen if np.any(seen % 1) or np.any(abs(seen) > 1e15) else seen.astype(np.int64)
    whole = [int(level) for level in seen if level % 1 == 0]
    strays = [*stray_codes(whole), *column.non_answer_codes()] if whole else []
    _point_out(table, name, sorted(set(strays) & set(whole)))
    return pd.Series(pd.Categorical.from_codes(codes, levels, ordered=True), name=name), False


def _column(table: Table, name: str, is_factor: bool) -> Any:
    """Return floats, or categories in the order that settles their baseline."""
    column = table.columns[name]
    remedy = f"If the column holds categories, write factor({Node('column', name)}) in the formula."
    if not is_factor and column.is_dates():
        raise ValueError(f"{name!r} holds dates. Turn them into numbers, such as years. {remedy}")
    if not (is_factor or column.declared) and column.is_numeric() and not column.is_codes():
        numbers = table.numbers(name, f"Correct or empty that cell. {remedy}")
        if column.holds_only_text():
            table.notices.append(f"Read the text in {name!r} as numbers. {remedy}")
        _point_out(table, name, _far_codes(numbers, column.non_answer_codes()))
        return numbers
    values = table.values(name, categorical=is_factor)
    assert isinstance(values, pd.Categorical)
    if not column.declared:
        return sorted_categories(values)
    return values.as_ordered() if column.scale(values.categories.tolist()) else values


def _far_codes(values: Floats, named: list[Any]) -> list[Any]:
    """Return the `named` codes that occur, and an end such as -99 that lies far from all else."""
    codes = [code for code in named if np.any(values == code)]
    for end in np.fmin.reduce(values), np.fmax.reduce(values):
        if re.fullmatch(r"-9|-?9+[6-9]", f"{end:.15g}") and end not in codes:
            rest = values[(values != end) & ~np.isnan(values)]
            if len(rest) and (rest.min() >= 0 > end or np.abs(rest - end).min() > np.ptp(rest) > 0):
                codes.append(int(end))
    return codes


def _point_out(table: Table, name: str, codes: list[Any]) -> None:
    """Mention numbers that probably stand for no answer."""
    if codes:
        table.notices.append(
            f"Took {listing(codes)} in {name!r} at face value. If that means no answer, add "
            + argument("missing", {name: codes})
        )
