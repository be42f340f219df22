"""A column's effect on the latent scale, which under the logit link is a log odds ratio."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.post_estimation import grid, interactions
from ordinalkit.analysis.regression.post_estimation.contrasts import mean_row
from ordinalkit.analysis.regression.post_estimation.effects import Change, either_side
from ordinalkit.analysis.regression.post_estimation.predicted import INTERVAL
from ordinalkit.core.types import Floats
from ordinalkit.inference.estimates import wald_table


def latent_effects(analysis: Analysis, change: Change, confidence: float) -> pd.DataFrame:
    """Tabulate the effect in the form of `average_effects`, with no adjustment for multiplicity.

    A non-proportional effect has a row for each ``cut``, which is otherwise empty text.
    """
    fit, differences = analysis.fit, design_differences(analysis, change)
    by_cut = np.abs(differences[:, fit.layout.nonproportional]).max(initial=0) > 1e-9
    cuts = fit.cut_names if by_cut else [""]
    table = differences_table(analysis, differences, len(cuts), confidence)
    table["change"] = np.resize(np.repeat(change.steps, len(cuts)), len(table))
    grid.warn_unknown(int(table["estimate"].isna().sum()))
    return grid.beside(change.labels(), {"cut": list(cuts)}, table)


def conditional_effects(
    analysis: Analysis, name: str, at: dict[str, list[Any]], confidence: float
) -> pd.DataFrame:
    """Return a column's latent effects at its modifiers' values, which ``at`` gives as text."""
    others = interactions.modifiers(analysis, name)
    given = {other: values for other, values in at.items() if other in others}
    values, tables = interactions.compared_values(analysis, name), []
    for settings in interactions.modifier_grids(analysis, name, given):
        change = Change.read(analysis, name, values, at=settings)
        table = latent_effects(analysis, change, confidence)
        over = interactions.averaged_over(analysis, change)
        places = [place + over for place in grid.describe_rows(change.at)]
        table = table[["change", "cut", *INTERVAL, "p_value"]]
        tables.append(table.assign(at=np.repeat(places, len(table) // len(places))))
    return pd.concat(tables, ignore_index=True)


def design_differences(analysis: Analysis, change: Change) -> Floats:
    """Return how each comparison moves the design's row, and then the offset."""
    if change.column not in analysis.designs.location.inputs:
        raise ValueError(f"{change.column!r} has no fixed effect. Use average_effects for it.")
    if change.by is not None:  # on this scale, a subgroup's effect is that at its value
        typed = grid.read_at(analysis, {change.by: change.subgroups})[1]
        change = change._replace(held=change.held.merge(typed, how="cross"))
    differences = []
    for row in range(len(change.held)):
        if change.values is None:
            differences.append(_derivative(analysis, change, row))
            continue
        settings = change.settings(analysis, row)
        first, *others = (mean_row(analysis, settings, place) for place in settings.index)
        differences += [other - first for other in others]
    return np.array(differences)


def differences_table(
    analysis: Analysis, differences: Floats, n_cuts: int, confidence: float
) -> pd.DataFrame:
    """Tabulate each of `design_differences` at each of the first `n_cuts` cuts."""
    fit = analysis.fit
    gradients = np.vstack([fit.layout.slopes_at_cuts(each[:-1])[:n_cuts] for each in differences])
    values = gradients @ fit.estimates[: fit.layout.size] + np.repeat(differences[:, -1], n_cuts)
    return wald_table(fit.estimates_of(values, gradients), None, confidence)[[*INTERVAL, "p_value"]]


def as_odds_ratios(table: pd.DataFrame) -> pd.DataFrame:
    """Exponentiate a table of log odds ratios."""
    table = table.copy()
    with np.errstate(over="ignore"):
        table[["estimate", "lower", "upper"]] = np.exp(table[["estimate", "lower", "upper"]])
    table["std_error"] *= table["estimate"]
    return table


def _derivative(analysis: Analysis, change: Change, row: int) -> Floats:
    design, slopes = analysis.designs.location, []
    for one in analysis.each:
        data = grid.with_values(one.sample.X, change.held, row)
        (below,), (above,) = either_side(one, data, change.column, one.sample.weights)
        (low, low_offset), (high, high_offset) = map(design.matrix, (below.data, above.data))
        shares = one.sample.shares * above.factors
        offset = (
            0.0
            if high_offset is None or low_offset is None
            else shares @ (high_offset - low_offset)
        )
        slopes.append(np.append(shares @ (high - low), offset))
    return np.asarray(np.mean(slopes, axis=0))
