"""Discrimination at each cut, "this level or above", with 95% confidence intervals.

Variances come from each row's influence on a figure (the infinitesimal jackknife), summed within
the independent units. For the ROC AUC that is DeLong's variance, clustered as by Obuchowski (1997).
A proportion gets Wilson's interval at its effective sample size, as in Korn and Graubard (1998).
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.models.operating_points import (
    Ranking,
    cut_rank,
    effective_size,
    exceedance,
)

_UNKNOWN = (np.nan, np.nan, np.nan)


class Sample(NamedTuple):
    """The weights of held-out rows, their independent units, and how often each row recurs."""

    weights: Floats
    units: Ints
    repeats: float = 1.0

    def variance(self, influence: Floats) -> float:
        """Return a figure's variance, from its derivative with respect to each row's weight."""
        totals = np.bincount(self.units, self.weights * influence)
        return float(totals @ totals * self.repeats)

    def size(self, chosen: Array) -> float:
        """Return the effective number of some rows, were each independent."""
        weights = self.weights[chosen]
        return effective_size(weights, np.arange(len(weights))) / self.repeats

    def critical_value(self, chosen: Array) -> float:
        """Return Student's, for a variance that rests on the units of some rows."""
        n_units = effective_size(self.weights[chosen], self.units[chosen]) / self.repeats
        return float(special.stdtrit(max(n_units - 1, 2), 0.975))


def cut_table(rows: HeldOut, repeats: float = 1.0) -> pd.DataFrame:
    """Return `Comparison.cuts`. Each of the table's rows is in `rows` about `repeats` times."""
    rows = rows.take(rows.weights > 0)
    sample = Sample(rows.weights, rows.units, repeats)
    everything = np.ones(len(rows.true), dtype=bool)
    records = []
    for rank in range(1, len(rows.scale)):
        is_case, is_predicted = rows.true >= rank, rows.predicted >= rank
        figures = {
            "share": _proportion(is_case, everything, sample),
            "roc_auc": _UNKNOWN,
            "average_precision": _UNKNOWN,
            "recall": _proportion(is_predicted, is_case, sample),
            "precision": _proportion(is_case, is_predicted, sample),
        }
        if rows.probabilities is not None and 0 < is_case.sum() < len(is_case):
            ranking = Ranking.of(exceedance(rows.probabilities, rank), is_case, rows.weights)
            figures["roc_auc"] = _roc_auc(ranking, is_case, sample)
            figures["average_precision"] = _average_precision(ranking, is_case, sample)
        record = {"cases": round(is_case.sum() / repeats)}
        record |= {name: estimate for name, (estimate, _, _) in figures.items()}
        for name, (_, lower, upper) in figures.items():
            record |= {f"{name}_lower": lower, f"{name}_upper": upper}
        records.append(record)
    return pd.DataFrame(records, pd.Index(rows.scale.levels[1:].tolist(), name="level"))


def operating_points(rows: HeldOut, level: Any) -> pd.DataFrame:
    """Return `Comparison.operating_points`."""
    rank = cut_rank(level, rows.scale.levels.tolist())
    rows = rows.take(rows.weights > 0)
    assert rows.probabilities is not None
    ranking = Ranking.of(exceedance(rows.probabilities, rank), rows.true >= rank, rows.weights)
    return pd.DataFrame(
        {
            "threshold": ranking.thresholds,
            "flagged": ranking.flagged / ranking.flagged[-1],
            "recall": ranking.found / (ranking.found[-1] or np.nan),
            "precision": ranking.found / ranking.flagged,
        }
    )


def _proportion(is_hit: Array, among: Array, sample: Sample) -> tuple[float, float, float]:
    if not among.any():
        return _UNKNOWN
    estimate = float(np.average(is_hit[among], weights=sample.weights[among]))
    influence = among * (is_hit - estimate) / sample.weights[among].sum()
    return _wilson(estimate, sample.variance(influence), among, sample)


def _roc_auc(ranking: Ranking, is_case: Array, sample: Sample) -> tuple[float, float, float]:
    others = ranking.flagged - ranking.found

    def share_above(reached: Floats) -> Floats:
        """Return the share of a class that outranks each row. A tie counts half."""
        return ((reached + np.append(0, reached[:-1])) / 2 / reached[-1])[ranking.place]

    placement = np.where(is_case, 1 - share_above(others), share_above(ranking.found))
    estimate = float(np.average(placement[is_case], weights=sample.weights[is_case]))
    variance = sample.variance(
        (placement - estimate) / np.where(is_case, ranking.found[-1], others[-1])
    )
    rarer = min(is_case, ~is_case, key=sample.size)
    if variance < 1e-18:  # perfect separation, or one score for all
        return _wilson(estimate, 0, rarer, sample)
    margin = sample.critical_value(rarer) * np.sqrt(variance) / (estimate * (1 - estimate))
    lower, upper = special.expit(special.logit(estimate) + np.array([-margin, margin]))
    return estimate, lower, upper


def _average_precision(
    ranking: Ranking, is_case: Array, sample: Sample
) -> tuple[float, float, float]:
    """The mean over the cases of the precision at each one's score."""
    precision, total = ranking.found / ranking.flagged, ranking.found[-1]
    gained = np.diff(ranking.found, prepend=0)
    estimate = float(gained @ precision / total)

    def sum_from_own_score_down(values: Floats) -> Floats:
        return np.cumsum(values[::-1])[::-1][ranking.place]

    as_a_case = precision[ranking.place] - estimate
    as_a_case += sum_from_own_score_down(gained / ranking.flagged)
    as_flagged = sum_from_own_score_down(gained * precision / ranking.flagged)
    variance = sample.variance((is_case * as_a_case - as_flagged) / total)
    return _wilson(estimate, variance, is_case, sample)


def _wilson(
    estimate: float, variance: float, among: Array, sample: Sample
) -> tuple[float, float, float]:
    """Return Wilson's interval, never narrower than that for independent rows `among` the rest."""
    estimate = min(max(estimate, 0.0), 1.0)
    spread, size = estimate * (1 - estimate), sample.size(among)
    if variance > 1e-18:
        size = min(size, spread / variance)
    else:  # nothing shows how alike a group's rows are, so each group counts once
        size = effective_size(sample.weights[among], sample.units[among]) / sample.repeats
    pull = sample.critical_value(among) ** 2 / size
    centre = (estimate + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * spread + pull**2 / 4) / (1 + pull)
    return estimate, min(max(centre - margin, 0), estimate), max(min(centre + margin, 1), estimate)
