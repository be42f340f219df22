"""Rank correlations, which show swapped columns whose own distributions are alike."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.audit.shift.columns import CATEGORY_KINDS, ColumnSummary, as_numbers
from ordinalkit.core.types import Floats
from ordinalkit.data.spelling import key

MOST_COLUMNS = 100
_SMALLEST_CHANGE = 0.2
#: A column is left out if more of its rows than this have one value, or none.
_MOST_TIED = 0.9


class CorrelationChange(NamedTuple):
    """A column's correlation with `other`, and any column that it seems to be swapped with."""

    other: str
    before: float
    now: float
    swapped_with: str | None


def rank_scores(values: pd.Series, summary: ColumnSummary) -> Floats | None:
    """Return standardised ranks, with 0 for a blank, or None if they can't be correlated.

    A category with no order stands for whether a row has its commonest level.
    """
    if summary.kind in ("number", "duration"):
        numbers = as_numbers(values)
    elif summary.kind in CATEGORY_KINDS and summary.shares:
        places = {key(level): place for place, level in enumerate(summary.shares)}
        cells = pd.Categorical(values)
        of_level = [places.get(key(level), np.nan) for level in cells.categories]
        numbers = np.array([*of_level, np.nan])[cells.codes]
        if summary.kind != "ordered category":
            commonest = np.argmax(list(summary.shares.values()))
            numbers = np.where(np.isnan(numbers), np.nan, numbers == commonest)
    else:
        return None
    known = ~np.isnan(numbers)
    _, codes, counts = np.unique(numbers[known], return_inverse=True, return_counts=True)
    if len(counts) < 2 or known.sum() - counts.max() < (1 - _MOST_TIED) * len(numbers):
        return None
    midranks = (np.cumsum(counts) - counts / 2)[codes]
    scores = np.zeros(len(numbers))
    scores[known] = midranks - midranks.mean()
    return np.asarray(scores / scores.std())


def changed_correlations(
    before: Floats, scores: dict[str, Floats], n_before: Floats, n_now: Floats, level: float
) -> dict[str, CorrelationChange]:
    """Return the columns that account for the correlations that have changed.

    Parameters
    ----------
    before : array
        The training correlations of the columns whose new `scores` are given.
    n_before, n_now : array
        Each column's effective sample size.
    level : float
        The chance of a false alarm, over all pairs.
    """
    from scipy.special import ndtri

    names, Z = list(scores), np.column_stack(list(scores.values()))
    now = Z.T @ Z / len(Z)
    sampling = 1 / np.minimum.outer(n_before, n_before) + 1 / np.minimum.outer(n_now, n_now)
    variance = np.maximum(_influence_variance(Z, now), 1 - np.minimum(before**2, now**2))
    critical = -ndtri(level / (len(names) * (len(names) - 1)))
    limit = np.maximum(critical * np.sqrt(np.abs(variance) * sampling), _SMALLEST_CHANGE)
    have_changed = np.abs(now - before) > limit

    found = {}
    while have_changed.any():
        swapped = _best_swap(before, now, have_changed, limit)
        totals = (np.abs(now - before) * have_changed).sum(axis=1)
        most_changed = np.flatnonzero(np.isclose(totals, totals.max())).tolist()
        blamed: list[int] = list(swapped) if swapped else most_changed
        for place in blamed:
            other = int(np.argmax(np.abs(now - before)[place]))
            partner = names[sum(swapped) - place] if swapped else None
            found[names[place]] = CorrelationChange(
                names[other], before[place, other], now[place, other], partner
            )
        have_changed[blamed] = have_changed[:, blamed] = False
    return found


def _influence_variance(Z: Floats, r: Floats) -> Floats:
    """Return n times each correlation's variance, by the delta method, for any distribution."""
    squares, cubes = (Z**2).T @ Z**2 / len(Z), (Z**3).T @ Z / len(Z)
    fourth = np.add.outer(np.diag(squares), np.diag(squares))
    return np.asarray(squares * (1 + r**2 / 2) - r * (cubes + cubes.T) + r**2 / 4 * fourth)


def _best_swap(
    before: Floats, now: Floats, have_changed: Floats, limit: Floats
) -> tuple[int, int] | None:
    """Return the two columns whose exchange best restores their correlations, if any does."""
    best, greatest_gain = None, 0.0
    for i, j in combinations(range(len(now)), 2):
        if not have_changed[[i, j]].any():
            continue
        others = np.delete(np.arange(len(now)), [i, j])
        pair = np.array([i, j])
        own, exchanged = np.ix_(pair, others), np.ix_(pair[::-1], others)
        as_is, restored = now[own] - before[own], now[exchanged] - before[own]
        gain = np.sum(as_is**2) - np.sum(restored**2)
        both_gain = np.all(np.sum(restored**2, axis=1) < np.sum(as_is**2, axis=1))
        if both_gain and gain > greatest_gain and np.all(np.abs(restored) <= limit[own]):
            best, greatest_gain = (i, j), gain
    return best
