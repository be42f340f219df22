"""Effect modification: which columns an effect depends on, at which values, and the test."""

from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.formulas.functions import FACTORS
from ordinalkit.analysis.regression.formulas.syntax import LAGGED
from ordinalkit.analysis.regression.formulas.terms import short_name
from ordinalkit.analysis.regression.longitudinal.schedule import (
    by_time,
    typical_times,
    varies_within,
)
from ordinalkit.analysis.regression.post_estimation import grid
from ordinalkit.analysis.regression.post_estimation.tests import TestResult, without_columns

if TYPE_CHECKING:
    from ordinalkit.analysis.regression.post_estimation.effects import Change

#: An effect is shown at up to so many categories or visits, and so many values of another number.
MOST_SHOWN, _MOST_NUMBERS = 12, 8
#: The modifiers' values are crossed, unless that makes more settings than this.
_MOST_SETTINGS = 24
_BY_VALUE = (*FACTORS, "mo")


def modifiers(analysis: Analysis, column: str) -> list[str]:
    """Return the other columns of the terms that have a column, in the formula's order."""
    designs = analysis.designs
    terms = [d.columns_of(t) for d in (designs.location, designs.scale) for t in d.terms.values()]
    found = {name for term in terms if column in term for name in term}
    return [name for name in designs.inputs if name in found and name != column]


def modifier_grids(
    analysis: Analysis,
    columns: str | list[str],
    at: dict[str, list[Any]],
    but: str | list[str] | None = None,
) -> list[dict[str, list[Any]]]:
    """Add to `at` the values of each other column that modifies the effect of some `columns`.

    There is one grid or, if that would be too large, one for each modifier. All have the time.
    """
    columns = [columns] if isinstance(columns, str) else columns
    taken = {*columns, *at, *([but] if isinstance(but, str) else but or ())}
    others = [name for column in columns for name in modifiers(analysis, column)]
    found = {name: shown_values(analysis, name) for name in others if name not in taken}
    if (time := time_column(analysis)) in found:
        at = at | {time: found.pop(time)}
    if len(found) < 2 or prod(map(len, (found | at).values())) <= _MOST_SETTINGS:
        return [found | at]
    return [{name: values} | at for name, values in found.items()]


def averaged_over(analysis: Analysis, change: "Change") -> str:
    """Return the end of a label, which names any modifiers that a change does not hold."""
    held = {*change.held, change.by}
    others = [name for name in modifiers(analysis, change.column) if name not in held]
    return f", averaged over {' and '.join(others)}" if others else ""


def where_coefficients_hold(analysis: Analysis) -> dict[str, str]:
    """For each coefficient of a term within an interaction, say what the other variables are."""
    design, fit = analysis.designs.location, analysis.fit
    found: dict[str, str] = {}
    for text, term in design.terms.items():
        own = design.columns_of(term)
        outer = [t for t in design.terms.values() if own < design.columns_of(t)]
        zeros = {}
        for variable in (v for each in outer for v in each if not design.columns_of([v]) <= own):
            name = short_name(design.variables[variable])
            zeros[name] = design.levels[variable][0] if variable in design.levels else 0
        label = ", ".join(f"{name} = {value}" for name, value in zeros.items())
        if label:
            found |= {fit.names[place]: label for place in fit.places(design.term_columns[text])}
    return found


def arm_column(analysis: Analysis) -> str | None:
    """Return the likeliest treatment of a trial with visits: a column of a few categories.

    One that interacts with the time comes first, then one that is constant within subjects, and
    then the formula's order decides.
    """
    sample, time = analysis.sample, time_column(analysis)
    if sample.visits is None or time is None:
        return None
    subjects, with_time = sample.visits.subjects[sample.origin], modifiers(analysis, time)
    ranks = {}
    for name in analysis.designs.location.inputs:
        if name != time and 1 < len(grid.usual_values(analysis, name) or ()) <= MOST_SHOWN:
            ranks[name] = (name not in with_time, varies_within(sample.X[name], subjects))
    return min(ranks, key=ranks.__getitem__, default=None)


def time_column(analysis: Analysis) -> str | None:
    """Return the formula's column of the visits' times, or else one that the time settles."""
    visits = analysis.sample.visits
    if visits is None or visits.columns.time is None:
        return None
    if visits.columns.time in analysis.designs.inputs:
        return visits.columns.time
    others = (name for name in analysis.designs.inputs if name not in LAGGED)
    return next((name for name in others if values_by_time(analysis, name) is not None), None)


def values_by_time(analysis: Analysis, name: str) -> pd.Series | None:
    """Return a column's value at each time, if the time settles it, as it does "after baseline"."""
    sample, visits = analysis.sample, analysis.sample.visits
    return None if visits is None else by_time(sample.X[name], visits.times[sample.origin])


def shown_values(analysis: Analysis, name: str) -> list[Any]:
    """Return the values of a modifier at which to give an effect, where the user names none.

    They are its commonest categories, a few numbers, the visits up to the last, or its quartiles.
    """
    column = analysis.sample.X[name]
    if name == time_column(analysis):
        return _at_most_shown(visit_values(analysis))
    if column.dtype == "category":
        commonest = column.value_counts().index[:MOST_SHOWN]
        return [value for value in grid.usual_values(analysis, name) or () if value in commonest]
    if values := grid.few_values(analysis, name, _MOST_NUMBERS):
        return values
    if in_factor(analysis, name):
        return _at_most_shown(grid.plain_numbers(np.unique(column)))
    return _quantiles(analysis, name, [0.25, 0.5, 0.75])


def visit_values(analysis: Analysis) -> list[Any]:
    """Return the planned visits, from first to last, or else typical times of the subjects'."""
    sample, name = analysis.sample, time_column(analysis)
    assert sample.visits is not None
    times, subjects = sample.visits.times[sample.origin], sample.visits.subjects[sample.origin]
    if len(distinct := typical_times(subjects, times)) < 2:
        distinct = np.unique(times)
    if name != sample.visits.columns.time:
        settled = by_time(sample.X[name], times)
        assert settled is not None
        values = settled.reindex(distinct).dropna().drop_duplicates(keep="last")
        return grid.read_values(analysis, {name: values.tolist()})[str(name)]
    if sample.X[name].dtype == "category":
        return [sample.visits.columns.value_at(time) for time in distinct.tolist()]
    return grid.plain_numbers(distinct)


def compared_values(analysis: Analysis, name: str) -> list[Any] | None:
    """Return the values between which to give an effect, or None if it is linear, and per unit."""
    if values := grid.usual_values(analysis, name):
        return values
    variables = [v for d in analysis.designs.every for v in d.variables.values()]
    if all(variable.kind == "column" for variable in variables if name in variable.columns()):
        return None
    if name == time_column(analysis):
        visits = visit_values(analysis)
        return [visits[0], visits[-1]]
    return _quantiles(analysis, name, [0.25, 0.75])


def in_factor(analysis: Analysis, name: str) -> bool:
    """Tell whether a term has a category for each value of a numeric column, and no others."""
    return any(
        design.variables[text].columns() == [name] and design.variables[text].value in _BY_VALUE
        for design in analysis.designs.every
        for text in design.levels
    )


def _quantiles(analysis: Analysis, name: str, shares: list[float]) -> list[Any]:
    """Return distinct quantiles, rounded where that is safe; or the extremes, if all are tied."""
    values, weights = analysis.sample.X[name].to_numpy(), analysis.sample.weights
    found = np.unique(np.quantile(values, shares, weights=weights, method="inverted_cdf"))
    if len(found) == 1:
        return grid.plain_numbers(np.unique([values.min(), *found, values.max()]))
    rounded = np.round(found, 2 - int(np.floor(np.log10(np.ptp(found)))))
    is_inside = values.min() <= rounded[0] and rounded[-1] <= values.max()
    is_safe = is_inside and not in_factor(analysis, name)
    return grid.plain_numbers(np.unique(rounded) if is_safe else found)


def _at_most_shown(values: list[Any]) -> list[Any]:
    return values if len(values) <= MOST_SHOWN else thinned(values, _MOST_NUMBERS)


def thinned(values: list[Any], count: int) -> list[Any]:
    """Return at most `count` evenly spread values, always with the last."""
    places = np.linspace(len(values) - 1, 0, min(count, len(values))).round().astype(int)
    return [values[place] for place in places[::-1]]


def with_interaction(analysis: Analysis, column: str, by: str) -> Analysis:
    """Return the analysis, fitted again with the interaction of two columns if it has none."""
    design = analysis.designs.location
    if _joint_terms(design, column, by):
        return analysis
    mains = [
        [term[0] for term in design.terms.values() if design.columns_of(term) == {name}]
        for name in (column, by)
    ]
    for name, variables in zip((column, by), mains, strict=True):
        if not variables or variables[0] in design.monotone:
            raise ValueError(
                f"Subgroups need {name!r} as a plain term of its own. Add it to the formula, "
                "outside any mo()."
            )
    design = design.with_terms([[a, b] for a in mains[0] for b in mains[1]])
    designs = analysis.designs._replace(location=design)

    def widened(one: Analysis) -> Analysis:
        rows = designs.rows(one.sample.X)
        predictors = replace(one.predictors, rows=rows, columns=design.names)
        return one._replace(designs=designs, predictors=predictors, fit=one.fitter.fit(predictors))

    return analysis.mapped(widened)


def interaction_test(analysis: Analysis, column: str, by: str) -> TestResult:
    """Test all the terms that have both columns, on the scale of the link."""
    wide = with_interaction(analysis, column, by)
    design = wide.designs.location
    columns = [design.term_columns[name] for name in _joint_terms(design, column, by)]
    return without_columns(wide, np.concatenate(columns))


def _joint_terms(design: DesignSpec, column: str, by: str) -> list[str]:
    return [name for name, term in design.terms.items() if {column, by} <= design.columns_of(term)]
