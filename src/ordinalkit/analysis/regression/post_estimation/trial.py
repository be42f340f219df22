"""The figures by which a trial reports an effect, in one table."""

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.post_estimation.effects import Change, effect_tables
from ordinalkit.analysis.regression.post_estimation.latent import as_odds_ratios, latent_effects
from ordinalkit.analysis.regression.post_estimation.predicted import INTERVAL

FIGURES = ["change", "figure", *INTERVAL, "p_value", "nnt"]
ODDS_RATIO, WIN_PROBABILITY, RISK_DIFFERENCE = "odds ratio", "win probability", "risk difference"


def trial_measures(analysis: Analysis) -> list[str]:
    """Return the measures of `effect_tables` that the figures need."""
    return ["win_probability", "mean", *([] if analysis.sample.is_continuous else ["cumulative"])]


def trial_figures(
    analysis: Analysis,
    change: Change,
    confidence: float,
    tables: dict[str, pd.DataFrame] | None = None,
) -> pd.DataFrame:
    """Return a row for each comparison and figure, from the `tables` if they are at hand."""
    tables = tables or effect_tables(analysis, change, trial_measures(analysis), confidence)
    wins, is_measured = tables["win_probability"], analysis.sample.is_continuous
    parts = [
        wins.assign(figure=WIN_PROBABILITY),
        wins.assign(
            figure="win odds",
            estimate=wins["win_odds"],
            std_error=np.nan,
            lower=wins["odds_lower"],
            upper=wins["odds_upper"],
        ),
        tables["mean"].assign(figure=f"difference in mean{'' if is_measured else ' level'}"),
    ]
    if change.column in analysis.designs.location.inputs:
        parts.insert(0, _latent(analysis, change, confidence))
    if not is_measured:
        risks = tables["cumulative"]
        parts.append(risks.assign(figure=[f"{RISK_DIFFERENCE}, up to {v}" for v in risks["level"]]))

    labels = change.labels().drop(columns=change.column)
    numbered = [
        part.set_axis(np.repeat(labels.index, len(part) // len(labels))).reindex(columns=FIGURES)
        for part in parts
    ]
    figures = pd.concat(numbered).sort_index(kind="stable")
    labels = labels.rename(columns={name: f"{name}_at" for name in FIGURES})
    return pd.concat([labels.loc[figures.index], figures], axis=1).reset_index(drop=True)


def _latent(analysis: Analysis, change: Change, confidence: float) -> pd.DataFrame:
    table, name = latent_effects(analysis, change, confidence), "latent difference"
    if analysis.fit.layout.link == "logit":
        table, name = as_odds_ratios(table), ODDS_RATIO
    if analysis.predictors.random:
        name += " given the random effects"
    if analysis.designs.scale.terms:
        name += ", where the scale is 1"
    return table.assign(figure=[f"{name}, at cut {cut}" if cut else name for cut in table["cut"]])
