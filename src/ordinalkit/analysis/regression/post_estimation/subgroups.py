"""A column's effect within subgroups, each of which has an effect of its own."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.post_estimation import effects
from ordinalkit.analysis.regression.post_estimation.effects import Change
from ordinalkit.analysis.regression.post_estimation.interactions import (
    interaction_test,
    with_interaction,
)
from ordinalkit.analysis.regression.post_estimation.latent import as_odds_ratios, latent_effects
from ordinalkit.core.arguments import check_choice

MEASURES = ("odds_ratio", "mean", "cumulative", "win_probability")


def effects_within(
    analysis: Analysis, column: Any, by: Any, of: str, between: Any, at: Any, confidence: float
) -> pd.DataFrame:
    """Return the rows of each column of subgroups, one below the other."""
    check_choice("of", of, MEASURES)
    tables = []
    for given in by if isinstance(by, list | tuple) and by else [by]:
        change = Change.read(analysis, column, between, given, at)
        name = analysis.find(given)
        wide = with_interaction(analysis, change.column, name)
        if of == "odds_ratio":
            table = _latent(wide, change, name, confidence)
        elif of == "win_probability":
            table = effects.win_probability(wide, change, confidence)
        else:
            table = effects.average_effects(wide, change, of, confidence)
        table = table.drop(columns=change.column, errors="ignore")
        table = table.rename(columns={table.columns[change.at.shape[1]]: "subgroup"})
        sizes = [_size(analysis, name, group) for group in table["subgroup"]]
        table = table.assign(by=name, n=sizes)
        first = ["by", "subgroup", "n", "change"]
        tables.append(table[[*first, *(each for each in table if each not in first)]])
    return pd.concat(tables, ignore_index=True)


def _size(analysis: Analysis, by: str, group: Any) -> int:
    """Count a subgroup's rows or, with repeated visits, its subjects."""
    sizes = []
    for sample in (one.sample for one in analysis.each):
        inside = np.flatnonzero(sample.X[by] == group)
        if sample.visits is not None:
            subjects = sample.visits.subjects[sample.origin[inside]]
            inside = inside[np.unique(subjects, return_index=True)[1]]
        sizes.append(sample.counts[inside].sum())
    return round(float(np.mean(sizes)))


def _latent(wide: Analysis, change: Change, by: str, confidence: float) -> pd.DataFrame:
    """Tabulate the differences on the latent scale: as odds ratios, under the logit link."""
    change.arms()
    table = latent_effects(wide, change, confidence)
    cuts = table.pop("cut")
    table["change"] += [f" [{cut}]" if cut else "" for cut in cuts]
    table["p_interaction"] = interaction_test(wide, change.column, by).p_value
    return as_odds_ratios(table) if wide.fit.layout.link == "logit" else table
