"""What stands for the coefficients of a spline or a polynomial: the effect between quartiles."""

import warnings
from typing import Any

import numpy as np

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.formulas.syntax import Node
from ordinalkit.analysis.regression.post_estimation.contrasts import contrasts


def curve_columns(analysis: Analysis) -> list[str]:
    """Return the names of the coefficients of the terms that have a curve."""
    design, fit = analysis.designs.location, analysis.fit
    curved = [name for name, term in design.terms.items() if set(term) & set(design.curves)]
    return [fit.names[place] for name in curved for place in fit.places(design.term_columns[name])]


def quartile_effects(analysis: Analysis) -> list[list[Any]]:
    """Return a name, an estimate, its error and its degrees of freedom for each curved column."""
    design, sample, found = analysis.designs.location, analysis.sample, []
    for name in (name for name in design.inputs if name in design.columns_of(design.curves)):
        if sample.X[name].dtype == "category":
            continue
        ends = np.quantile(
            sample.X[name], [0.25, 0.75], weights=sample.weights, method="inverted_cdf"
        )
        if ends[0] == ends[1]:
            continue
        low, high = np.round(ends, 2 - int(np.floor(np.log10(ends[1] - ends[0])))).tolist()
        try:
            with warnings.catch_warnings(action="ignore"):  # an aliased effect is left empty
                table = contrasts(analysis, str(Node("column", name)), {name: [low, high]}, 0.95)
        except ValueError:  # a term has no value at a quartile
            continue
        for label, row in table.iterrows():
            cut = "".join(str(label).partition(" [")[1:])
            figures = row["estimate"], row["std_error"], row.get("df", analysis.fit.df)
            found.append([f"{name}: {low:.10g} to {high:.10g}{cut}", *map(float, figures)])
    return found
