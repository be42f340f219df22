"""A term's slope at each threshold beside its common one, by which to judge proportional odds."""

from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.fitters.measurement.fitter import in_grades
from ordinalkit.analysis.regression.post_estimation import grid
from ordinalkit.analysis.regression.post_estimation.effects import Change
from ordinalkit.analysis.regression.post_estimation.interactions import (
    compared_values,
    modifiers,
    shown_values,
)
from ordinalkit.analysis.regression.post_estimation.latent import (
    design_differences,
    differences_table,
)
from ordinalkit.analysis.regression.post_estimation.predicted import INTERVAL
from ordinalkit.analysis.regression.post_estimation.tests import by_threshold
from ordinalkit.inference.estimates import picking, wald_table

COMMON = "all cuts"


def slopes_by_cut(analysis: Analysis, column: Any, at: Any, confidence: float) -> pd.DataFrame:
    """Return the slopes of a column's terms. A measurement is cut into fifths."""
    name, design = analysis.find(column), analysis.designs.location
    terms = [
        design.term_columns[text]
        for text, term in design.terms.items()
        if design.columns_of(term) == {name} and not set(term) & set(design.curves)
    ]
    if at is not None or modifiers(analysis, name):
        return _at_values(analysis, name, at, confidence)
    if not terms:
        raise ValueError(
            f"{name!r} has no slope of its own outside a curve or an interaction. "
            "proportional_odds_test has a test for each term."
        )
    columns = np.concatenate(terms)
    test, wide = by_threshold(in_grades(analysis), columns)
    tables, fit = [], wide.fit
    for j in columns:
        at_cuts = fit.layout.slopes_at_cuts(np.eye(fit.layout.n_columns)[j])
        parts = [wald_table(fit.combinations(at_cuts), _cut_names(wide), confidence)]
        if j not in analysis.predictors.nonproportional:
            common = analysis.fit.combinations(picking(analysis.fit, analysis.fit.places([j])))
            parts.insert(0, wald_table(common, [COMMON], confidence))
        table = pd.concat(parts)[INTERVAL].reset_index(names="cut")
        table.insert(0, "name", design.names[j])
        tables.append(table)
    return pd.concat(tables, ignore_index=True).assign(p_proportional=test.p_value)


def _at_values(analysis: Analysis, name: str, at: Any, confidence: float) -> pd.DataFrame:
    """Free every term that has the column, and give its effect at other columns' values."""
    design = analysis.designs.location
    if at is None:
        at = {other: shown_values(analysis, other) for other in modifiers(analysis, name)}
    change = Change.read(analysis, name, compared_values(analysis, name), at=at)
    differences = design_differences(analysis, change)

    own = {text: term for text, term in design.terms.items() if name in design.columns_of(term)}
    # Unless the terms within the interactions are free too, the fit depends on the baselines.
    inner = [
        design.term_columns[text]
        for text, term in design.terms.items()
        if text not in own and any(set(term) < set(outer) for outer in own.values())
    ]
    narrow = in_grades(analysis)
    if inner and len(narrow.fit.levels) > 2:
        narrow = narrow.refit(methodcaller("with_nonproportional", np.concatenate(inner)))
    test, wide = by_threshold(narrow, np.concatenate([design.term_columns[text] for text in own]))

    cuts, tables = _cut_names(wide), []
    for row, difference in enumerate(differences):
        parts = [differences_table(wide, difference[None], len(cuts), confidence).assign(cut=cuts)]
        if np.abs(difference[analysis.predictors.nonproportional]).max(initial=0) < 1e-9:
            common = differences_table(analysis, difference[None], 1, confidence)
            parts.insert(0, common.assign(cut=COMMON))
        place, step = divmod(row, len(change.steps))
        table = pd.concat(parts)[["cut", *INTERVAL]]
        table.insert(0, "name", f"{name}: {change.steps[step]}")
        tables.append(grid.beside(change.at.iloc[[place]], {}, table))
    return pd.concat(tables, ignore_index=True).assign(p_proportional=test.p_value)


def _cut_names(analysis: Analysis) -> list[str]:
    return [f"above {level}" for level in analysis.fit.levels[:-1]]
