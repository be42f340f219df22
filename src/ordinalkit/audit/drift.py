"""Find concept drift: the target's level, or its relation to the columns, moves with a date.

A linear model of the ranks, with the calendar's cycles, is fitted to all rows. If nothing moves,
its scores (residual times column) have the same mean in every period. This is the fluctuation
test of Zeileis and Hornik (2007), "Generalized M-fluctuation tests for parameter instability".
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ordinalkit.core.arguments import Message, argument
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.reading.times import as_days
from ordinalkit.data.splits import forward_splits
from ordinalkit.data.timeline import Timeline, period_numbers
from ordinalkit.features.base import words_in

_FEWEST_ROWS, _MOST_ROWS = 100, 10_000
_MOST_FEATURES, _MOST_CATEGORIES = 40, 8
_FEWEST_ROWS_A_PERIOD = 15
#: Few periods show a slow change best, and many show quick swings.
_PERIOD_COUNTS = (3, 10, 40)
_P_VALUE = 0.002
#: The share of the residual variance that the periods must explain, for shuffled folds to flatter.
_LEAST_SHARE = 0.04
_LEAST_DATED_SHARE = 0.8
_YEAR = 365.25
_BIRTH = {"birth", "birthdate", "birthday", "born", "dob"}


@dataclass(frozen=True, eq=False)
class Drift:
    """Drift along a column of dates. In the `timeline`, a row with no date is among the first."""

    timeline: Timeline

    @property
    def column(self) -> str:
        return self.timeline.column

    def statement(self) -> str:
        return (
            f"The target drifts with {self.column!r}, so models are validated and calibrated "
            "forward in time"
        )

    def line(self) -> Message:
        return Message(self.statement() + ". ") + argument("time", "none") + " turns this off."


def find_drift(X: pd.DataFrame, ranks: Ints, groups: Ints | None = None) -> Drift | None:
    """Return the drift along the date of the rows, if there is some and the rows can be split so.

    A cycle of the year, the week or the day is no drift, since later rows repeat it. The rows of
    one of the `groups` count as one piece of evidence in each period.
    """
    if len(ranks) < _FEWEST_ROWS or (column := _date_of_the_rows(X)) is None:
        return None
    days = as_days(X[column])
    dated = np.flatnonzero(~np.isnan(days))
    # The sample depends on the dates, and not on the order of the rows.
    rows = dated[np.argsort(days[dated], kind="stable")][:: -(-len(dated) // _MOST_ROWS)]
    if np.ptp(days[rows]) == 0 or np.ptp(ranks[rows]) == 0:
        return None
    outcome = _standardized(ranks[rows, None].astype(np.float64))[:, 0]
    features = _features(X.iloc[rows], outcome)
    scores = _scores(features, _cycles(days[rows]), outcome)
    units = np.arange(len(rows)) if groups is None else groups[rows]
    counts = [count for count in _PERIOD_COUNTS if count * _FEWEST_ROWS_A_PERIOD <= len(rows)]
    shares = (_share_that_moves(scores, period_numbers(days[rows], n), units) for n in counts)
    if max(shares, default=0) < _LEAST_SHARE:
        return None
    days = np.where(np.isnan(days), days[rows[0]], days)
    if not _can_split_forward(days, ranks, groups):
        return None
    return Drift(Timeline(column, days, are_dates=True))


def _date_of_the_rows(X: pd.DataFrame) -> str | None:
    """Return the column of dates that most likely says when each row arose: the latest full one."""
    medians = {
        str(name): np.nanmedian(as_days(values))
        for name, values in X.select_dtypes(["datetime", "datetimetz"]).items()
        if values.notna().mean() > _LEAST_DATED_SHARE
        if not _BIRTH.intersection(words_in(str(name)))
    }
    return max(medians, key=medians.__getitem__, default=None)


def _features(X: pd.DataFrame, outcome: Floats) -> Floats:
    """Return the ranks of numbers and indicators of categories that follow the outcome best."""
    columns = [X.select_dtypes(["number", "bool"], exclude="timedelta").rank().to_numpy(np.float64)]
    for _, values in X.select_dtypes("category").items():
        codes = values.cat.codes.to_numpy()
        commonest = np.argsort(-np.bincount(codes + 1), kind="stable")[:_MOST_CATEGORIES] - 1
        columns.append(codes[:, None] == commonest)
    features = np.hstack(columns)
    features = np.where(
        np.isnan(features), (np.sum(features == features, axis=0) + 1) / 2, features
    )
    # The scores of a rare value are too skewed for the test.
    n_unusual = np.sum(features != np.median(features, axis=0), axis=0)
    features = _standardized(features[:, n_unusual >= 0.05 * len(features)])
    return features[:, np.argsort(-np.abs(outcome @ features), kind="stable")[:_MOST_FEATURES]]


def _cycles(days: Floats) -> Floats:
    """Return three harmonics of each of the day, the week and the year that the dates repeat."""
    lengths = np.array([length for length in (1, 7, _YEAR) if np.ptp(days) > 1.5 * length])
    angles = 2 * np.pi * np.outer(days, np.outer(1 / lengths, [1, 2, 3]))
    return np.hstack([np.cos(angles), np.sin(angles)])


def _scores(features: Floats, cycles: Floats, outcome: Floats) -> Floats:
    """Return a ridge regression's standardized residuals, and their products with each feature."""
    design = np.hstack([features, cycles - cycles.mean(axis=0)])
    slopes = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T @ outcome)
    residuals = _standardized((outcome - design @ slopes)[:, None])
    scores = np.hstack([residuals, residuals * features])
    return scores - scores.mean(axis=0)


def _share_that_moves(scores: Floats, periods: Ints, units: Ints) -> float:
    """Return the share of residual variance that the periods explain, through significant scores.

    The variance of a score is cluster-robust, for the rows of one unit in one period.
    """
    if (df := int(periods.max())) == 0:
        return 0.0
    cells = np.unique(units.astype(np.int64) * (df + 1) + periods, return_inverse=True)[1]
    sizes = np.bincount(periods)
    between = np.array([np.sum(np.bincount(periods, own) ** 2 / sizes) for own in scores.T])
    variances = np.array([np.sum(np.bincount(cells, own) ** 2) for own in scores.T]) / len(scores)
    p_values = chdtrc(df, between / np.maximum(variances, 1e-12))
    p_values[1:] *= len(p_values) - 1  # Bonferroni's correction, among the slopes
    excess = (between - df * variances) / len(scores)
    return float(excess[p_values < _P_VALUE].sum())


def _can_split_forward(days: Floats, ranks: Ints, groups: Ints | None) -> bool:
    """Say whether the first training rows of forward chaining can themselves be split forward."""
    try:
        first = forward_splits(days, 5, 0, groups)[0][0]
        inner = forward_splits(days[first], 5, 0, None if groups is None else groups[first])[0][0]
    except ValueError:  # too few distinct dates, or no group is later than another
        return False
    return bool(np.ptp(ranks[first[inner]]) > 0)


def _standardized(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    return np.asarray(centred / np.maximum(centred.std(axis=0), 1e-12))
