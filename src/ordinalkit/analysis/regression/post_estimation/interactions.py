"""Let a column's effect differ between subgroups, and test whether it does."""

from dataclasses import replace

import numpy as np

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.post_estimation.tests import TestResult, without_columns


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
