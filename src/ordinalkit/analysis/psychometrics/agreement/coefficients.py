"""Weighted agreement, corrected for chance as (p_a − p_e) / (1 − p_e).

The coefficients differ in the chance agreement p_e. Each comes with its cases' influence values,
for any pattern of blanks, as in Gwet (2014). The raters are taken as fixed.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.analysis.psychometrics.agreement.ratings import Ratings
from ordinalkit.analysis.psychometrics.intervals import COLUMNS, coefficient_table, satterthwaite_df
from ordinalkit.core.types import Floats
from ordinalkit.inference.estimates import wald_table
from ordinalkit.inference.vcov.covariance import Estimates

WEIGHTS = ("quadratic", "linear", "ordinal", "unweighted")


class Linearised(NamedTuple):
    """An estimate, and each case's influence on it. The estimate's error is about their mean."""

    estimate: float
    influence: Floats

    @classmethod
    def mean_of(cls, values: Floats) -> "Linearised":
        return cls(values.mean(), values - values.mean())

    @property
    def std_error(self) -> float:
        size = len(self.influence)
        return float(np.sqrt(self.influence @ self.influence / (size * (size - 1))))

    @property
    def df(self) -> float:
        return satterthwaite_df(self.influence, np.ones(len(self.influence)))

    def beyond(self, chance: "Linearised") -> "Linearised":
        """Correct an agreement for chance."""
        room = 1 - chance.estimate if chance.estimate < 1 - 1e-12 else np.nan
        estimate = (self.estimate - chance.estimate) / room
        return Linearised(estimate, (self.influence - (1 - estimate) * chance.influence) / room)

    def row(self, name: Any, confidence: float) -> pd.DataFrame:
        """Return the estimate with its error, and its interval on Fisher's z scale."""
        estimate, error = np.array([self.estimate]), np.array([self.std_error])
        df = np.array([self.df])
        return coefficient_table(estimate, error, df, [name], confidence, "fisher")


def weight_matrix(ratings: Ratings, kind: str) -> Floats:
    """Return the credit for each pair of levels: 1 for the same, and 0 for the scale's two ends.

    "ordinal" is Krippendorff's metric, which is quadratic in the levels' mid-ranks.
    """
    places = ratings.values
    if kind == "ordinal":
        totals = ratings.paired().counts.sum(axis=0)
        places = np.cumsum(totals) - totals / 2
    if kind == "unweighted" or not np.ptp(places):
        return np.eye(len(places))
    distances = np.abs(places[:, None] - places) / np.ptp(places)
    return 1 - (distances if kind == "linear" else distances**2)


def coefficients(ratings: Ratings, weights: Floats, confidence: float) -> pd.DataFrame:
    """Tabulate percent agreement, kappa, Gwet's AC2 and Krippendorff's alpha."""
    paired = ratings.paired()
    percent = Linearised.mean_of(case_agreement(paired.counts, weights))
    if ratings.n_raters == 2:
        first, second = np.eye(len(weights))[paired.ranks.reshape(-1, 2).T]
        kappa = cohen_kappa(first, second, weights)
    else:
        kappa = fleiss_kappa(ratings.counts, weights)
    others = {
        "kappa": kappa,
        "gwet": _gwet(ratings.counts, weights),
        "krippendorff": _krippendorff(paired.counts, weights),
    }
    spread = [percent.std_error if percent.std_error > 1e-12 else np.nan]
    share = Estimates(*np.array([[min(percent.estimate, 1)], spread, [percent.df]]))
    first_row = wald_table(share, ["percent"], confidence, "logit")[COLUMNS]
    rows = [found.row(name, confidence) for name, found in others.items()]
    return pd.concat([first_row.assign(std_error=percent.std_error), *rows])


def case_agreement(counts: Floats, weights: Floats) -> Floats:
    """Return each case's mean credit over its pairs of ratings, or 0 if it has no pair."""
    sizes = counts.sum(axis=1)
    return (np.sum(counts @ weights * counts, axis=1) - sizes) / np.maximum(sizes * (sizes - 1), 1)


def cohen_kappa(first: Floats, second: Floats, weights: Floats) -> Linearised:
    """Compare two sides, each with its own margin. A row has a case's shares of the levels."""
    by_first, by_second = first @ weights @ second.mean(0), second @ weights @ first.mean(0)
    chance = Linearised(by_first.mean(), by_first + by_second - 2 * by_first.mean())
    return Linearised.mean_of(np.sum(first @ weights * second, axis=1)).beyond(chance)


def fleiss_kappa(counts: Floats, weights: Floats) -> Linearised:
    """Take the agreement of two ratings from the pooled margin for chance."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    return _beyond_margins(counts, weights, shares @ weights @ shares.mean(axis=0))


def _gwet(counts: Floats, weights: Floats) -> Linearised:
    """Take for chance the agreement of uniform guesses, times the margin's relative diversity."""
    shares, size = counts / counts.sum(axis=1, keepdims=True), len(weights)
    of_cases = shares @ (1 - shares.mean(axis=0)) * weights.sum() / (size * (size - 1))
    return _beyond_margins(counts, weights, of_cases)


def _beyond_margins(counts: Floats, weights: Floats, case_chances: Floats) -> Linearised:
    """Correct for a chance agreement that is quadratic in the margin of all the cases.

    As in Gwet's variance, the number of cases that have a pair of ratings is taken as fixed. That
    is conservative if many have only one rating.
    """
    has_pair, chance = counts.sum(axis=1) > 1, case_chances.mean()
    excess = has_pair * (case_agreement(counts, weights) - chance) / has_pair.mean()
    observed = Linearised(chance + excess.mean(), excess - excess.mean())
    return observed.beyond(Linearised(chance, 2 * (case_chances - chance)))


def _krippendorff(counts: Floats, weights: Floats) -> Linearised:
    """Weight each case by its number of ratings, and draw the chance pair without replacement."""
    sizes = counts.sum(axis=1)
    relative, of_cases = sizes / sizes.mean(), case_agreement(counts, weights)
    observed = np.mean(relative * of_cases)
    margin = counts.sum(axis=0) / sizes.sum()
    chance = margin @ weights @ margin
    of_chance = 2 * (counts @ weights @ margin / sizes.mean() - relative * chance)
    found = Linearised(observed, relative * (of_cases - observed))
    found = found.beyond(Linearised(chance, of_chance))
    return found._replace(estimate=1 - (1 - found.estimate) * (1 - 1 / sizes.sum()))
