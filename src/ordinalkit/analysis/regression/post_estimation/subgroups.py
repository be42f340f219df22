"""A column's effect within subgroups, each of which has an effect of its own."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.formulas.syntax import Node
from ordinalkit.analysis.regression.post_estimation import effects, grid
from ordinalkit.analysis.regression.post_estimation.contrasts import contrasts
from ordinalkit.analysis.regression.post_estimation.effects import Change
from ordinalkit.analysis.regression.post_estimation.interactions import (
    interaction_test,
    with_interaction,
)
from ordinalkit.analysis.regression.post_estimation.predicted import INTERVAL
from ordinalkit.core.arguments import check_choice
from ordinalkit.inference.estimates import wald_table
from ordinalkit.inference.vcov.covariance import Estimates

MEASURES = ("odds_ratio", "mean", "cumulative", "win_probability")


def effects_within(
    analysis: Analysis, column: Any, by: Any, of: str, between: Any, confidence: float
) -> pd.DataFrame:
    """Return the rows of each column of subgroups, one below the other."""
    check_choice("of", of, MEASURES)
    tables = []
    for given in by if isinstance(by, list | tuple) and by else [by]:
        change = Change.read(analysis, column, between, given)
        name = analysis.find(given)
        wide = with_interaction(analysis, change.column, name)
        if of == "odds_ratio":
            table = _latent(wide, change, name, confidence)
        elif of == "win_probability":
            table = effects.win_probability(wide, change, confidence)
        else:
            table = effects.average_effects(wide, change, of, confidence)
        table = table.drop(columns=change.column, errors="ignore")
        table = table.set_axis(["subgroup", *table.columns[1:]], axis=1)
        sizes = [_size(analysis, name, group) for group in table["subgroup"]]
        table = table.assign(by=name, n=sizes)
        first = ["by", "subgroup", "n", "change"]
        tables.append(table[[*first, *(each for each in table if each not in first)]])
    return pd.concat(tables, ignore_index=True)


def _size(analysis: Analysis, by: str, group: Any) -> int:
    sizes = [one.sample.counts @ np.asarray(one.sample.X[by] == group) for one in analysis.each]
    return round(float(np.mean(sizes)))


def _latent(wide: Analysis, change: Change, by: str, confidence: float) -> pd.DataFrame:
    """Tabulate the differences on the latent scale: as odds ratios, under the logit link."""
    (first, *others), parts = change.arms(), []
    for group in change.subgroups:
        for other in others:
            at = {by: [group], change.column: [first, other]}
            found = contrasts(wide, str(Node("column", change.column)), at, confidence)
            df = found["df"].to_numpy() if "df" in found else np.full(len(found), wide.fit.df)
            figures = found[["estimate", "std_error"]].to_numpy().T
            table = wald_table(Estimates(figures[0], figures[1], df), None, confidence)
            cuts = ["".join(label.partition(" [")[1:]) for label in found.index]
            table = grid.beside(pd.DataFrame({by: [group]}), {}, table[[*INTERVAL, "p_value"]])
            parts.append(table.assign(change=[f"{first} to {other}{cut}" for cut in cuts]))
    table = pd.concat(parts).assign(p_interaction=interaction_test(wide, change.column, by).p_value)
    if wide.fit.layout.link == "logit":
        table[["estimate", "lower", "upper"]] = np.exp(table[["estimate", "lower", "upper"]])
        table["std_error"] *= table["estimate"]
    return table
