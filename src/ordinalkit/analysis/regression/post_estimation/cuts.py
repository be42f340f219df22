"""A term's slope at each threshold beside its common one, by which to judge proportional odds."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.fitters.measurement.fitter import in_grades
from ordinalkit.analysis.regression.post_estimation.predicted import INTERVAL
from ordinalkit.analysis.regression.post_estimation.tests import by_threshold
from ordinalkit.inference.estimates import picking, wald_table

COMMON = "all cuts"


def slopes_by_cut(analysis: Analysis, column: Any, confidence: float) -> pd.DataFrame:
    """Return the slopes of a column's own terms. A measurement is cut into fifths."""
    name, design = analysis.find(column), analysis.designs.location
    terms = [
        design.term_columns[text]
        for text, term in design.terms.items()
        if design.columns_of(term) == {name} and not set(term) & set(design.curves)
    ]
    if not terms:
        raise ValueError(
            f"{name!r} has no slope of its own outside a curve or an interaction. "
            "proportional_odds_test has a test for each term."
        )
    columns = np.concatenate(terms)
    test, wide = by_threshold(in_grades(analysis), columns)
    tables, fit = [], wide.fit
    cuts = [f"above {level}" for level in fit.levels[:-1]]
    for j in columns:
        at_cuts = fit.layout.slopes_at_cuts(np.eye(fit.layout.n_columns)[j])
        parts = [wald_table(fit.combinations(at_cuts), cuts, confidence)]
        if j not in analysis.predictors.nonproportional:
            common = analysis.fit.combinations(picking(analysis.fit, analysis.fit.places([j])))
            parts.insert(0, wald_table(common, [COMMON], confidence))
        table = pd.concat(parts)[INTERVAL].reset_index(names="cut")
        table.insert(0, "name", design.names[j])
        tables.append(table)
    return pd.concat(tables, ignore_index=True).assign(p_proportional=test.p_value)
