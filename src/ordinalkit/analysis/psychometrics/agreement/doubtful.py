"""Find the columns of a wide table that share the raters' scale, but may be no raters.

A faultless rater looks like a consensus, and one who guesses like an unrelated column. So only the
user can settle these.
"""

import numpy as np

from ordinalkit.analysis.psychometrics.reading import OrderedColumn, sampled_ranks
from ordinalkit.core.types import Array, Ints

#: A consensus follows the other raters without exception, where one of them has this many.
_LEAST_EXCEPTIONS = 10
_LEAST_DIFFERENCES = 3
_MOST_RATERS = 20  # among more, one consensus changes little
#: A column is unrelated if its correlation with the others' mean has a z below the first, where
#: two of theirs are above the second, and is under half of theirs.
_CHANCE_Z, _CLEAR_Z = 2.5, 5


def likely_consensus(columns: list[OrderedColumn]) -> list[str]:
    """Return the columns whose every rating follows from the others', as a median's does."""
    if not 3 <= len(columns) <= _MOST_RATERS:
        return []
    ranks = sampled_ranks(columns)
    follows = _follow_the_others(ranks)
    # Two computed columns may hide each other, but each comes after the ratings.
    for place in range(2, len(columns) - 1):
        follows[place] |= _follow_the_others(ranks[:, : place + 1])[-1]
    return [column.name for column, found in zip(columns, follows, strict=True) if found]


def likely_unrelated(columns: list[OrderedColumn]) -> list[str]:
    """Return the columns that do not rise with the others, although those rise together."""
    ranks = np.ma.masked_less(sampled_ranks(columns), 0).astype(float)
    own = ranks - ranks.mean(axis=0)
    others = (own.sum(axis=1)[:, None] - own) / (own.count(axis=1)[:, None] - 1)
    own = np.ma.array(own, mask=np.ma.getmaskarray(others))
    own, others = own - own.mean(axis=0), others - others.mean(axis=0)
    spreads = np.ma.sqrt(np.sum(own**2, axis=0) * np.sum(others**2, axis=0))
    correlations = np.ma.filled(np.sum(own * others, axis=0) / spreads, np.nan)
    z = correlations * np.sqrt(others.count(axis=0))
    if len(clear := correlations[z > _CLEAR_Z]) < 2:
        return []
    is_unrelated = (z < _CHANCE_Z) & (correlations < np.median(clear) / 2)
    return [column.name for column, found in zip(columns, is_unrelated, strict=True) if found]


def _follow_the_others(ranks: Ints) -> Array:
    splits = [(own, np.delete(ranks, place, axis=1)) for place, own in enumerate(ranks.T)]
    exceptions = np.array([[_against_majority(*each), _inconsistent(*each)] for each in splits])
    follows = np.any((exceptions == 0) & (exceptions.max(axis=0) >= _LEAST_EXCEPTIONS), axis=1)
    n_differences = [np.sum(others != own[:, None], axis=0).min() for own, others in splits]
    return np.asarray(follows & np.greater_equal(n_differences, _LEAST_DIFFERENCES))


def _against_majority(own: Ints, others: Ints) -> int:
    """Count the cases where most of the others, and at least two, agree on another level."""
    is_rated = others >= 0
    votes = np.sum(others[:, :, None] == others[:, None, :], axis=2) * is_rated
    has_majority = (votes.max(axis=1) > 1) & (2 * votes.max(axis=1) > is_rated.sum(axis=1))
    majority = others[np.arange(len(others)), votes.argmax(axis=1)]
    tested = has_majority & (own >= 0)
    return _unless_few(own[tested] != majority[tested], int(tested.sum()))


def _inconsistent(own: Ints, others: Ints) -> int:
    """Count the cases whose level differs from that of the first case with the same ratings."""
    own, others = own[own >= 0], np.sort(others[own >= 0], axis=1)
    _, firsts, patterns = np.unique(others, return_index=True, return_inverse=True, axis=0)
    return _unless_few(own != own[firsts[patterns]], len(own) - len(firsts))


def _unless_few(is_exception: Array, n_tested: int) -> int:
    """Count the exceptions. If too few cases could have been one, none is no evidence: give 1."""
    return max(int(np.count_nonzero(is_exception)), int(n_tested < 3 * _LEAST_EXCEPTIONS))
