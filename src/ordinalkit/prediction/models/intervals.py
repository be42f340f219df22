"""Conformal intervals: runs of neighbouring levels that hold the truth with a given probability.

Everything here is plain arrays. `probabilities` has a column for each level, in rank order, and
ranks count those columns from 0. A calibration holds only lists of floats, at most about a
thousand pairs for each curve, so it fits a fitted model or a JSON header as it is.

>>> held_out = np.array([[0.7, 0.2, 0.1]] * 9)
>>> calibration = calibrate(held_out, np.array([0, 0, 0, 0, 0, 0, 1, 1, 2]))
>>> [interval_ranks(calibration, held_out[:1], coverage).tolist() for coverage in (0.6, 0.8, 0.9)]
[[[0, 0]], [[0, 1]], [[0, 2]]]
"""

from typing import TypeAlias

import numpy as np

from ordinalkit.core.arguments import argument, check_coverage
from ordinalkit.core.types import Array, Floats, Ints

#: One curve for all levels, or one for each: rising "scores", and the "coverage" that each gives.
Calibration: TypeAlias = list[dict[str, list[float]]]

#: A curve is exact at these coverages, and errs on the safe side between them.
_KEPT = np.arange(1, 1000) / 1000
_ROUNDING = 1e-12


def level_scores(probabilities: Floats, predicted: Ints | None = None) -> Floats:
    """Return 1 − e_k, where e is the least single-peaked curve above a row's probabilities.

    With the `predicted` ranks, the curve peaks at 1 there, since every interval holds them.
    """
    peaks = np.array(probabilities, dtype=float)
    if predicted is not None:
        peaks[np.arange(len(peaks)), predicted] = 1
    rising = np.maximum.accumulate(peaks, axis=1)
    falling = np.maximum.accumulate(peaks[:, ::-1], axis=1)[:, ::-1]
    return 1 - np.minimum(rising, falling)


def calibrate(
    probabilities: Floats,
    ranks: Ints,
    weights: Floats | None = None,
    *,
    predicted: Ints | None = None,
    by_level: bool = False,
    groups: Ints | None = None,
    tuned: bool = False,
) -> Calibration:
    """Learn the limits on the score from rows that the model did not see.

    The limit is the ⌈(m + 1) · coverage⌉-th smallest of m scores: the 1 stands for the new row,
    whose score may be the highest of all.

    Parameters
    ----------
    probabilities, ranks
        The held-out probabilities, and the true ranks.
    weights
        Whole numbers count as repeated rows. Of other weights, only the ratios matter.
    predicted
        The held-out predictions. Give them here if `interval_ranks` will get predictions, and the
        intervals come out narrower.
    by_level
        Whether the coverage is to hold among the rows of each true level.
    groups
        The rows of a group err together, so they tell less than as many independent rows. The new
        row then counts as Kish's design effect, from 1 row up to a whole group.
    tuned
        Whether these rows also chose the model's settings, which makes their scores too low. One
        further independent row is then taken to have missed. docs/honesty.md measures that.
    """
    scores = level_scores(probabilities, predicted)[np.arange(len(ranks)), ranks]
    weights = np.ones(len(ranks)) if weights is None else np.asarray(weights, dtype=float)
    counted = weights > 0
    are_counts = bool(np.all(weights == np.round(weights)))
    residuals = ranks - probabilities @ np.arange(probabilities.shape[1])
    correlation = (
        0.0 if groups is None else _intraclass_correlation(residuals[counted], groups[counted])
    )

    def curve(rows: Array) -> dict[str, list[float]]:
        if not rows.any():
            return {"scores": [], "coverage": []}
        new_row = 1.0 if are_counts else weights[rows].mean()
        if groups is not None:
            sizes = np.bincount(groups[rows], weights[rows])
            new_row += correlation * max(sizes @ sizes / sizes.sum() - new_row, 0)
        optimism = weights[rows].sum() / weights.sum() if tuned else 0  # shared among the levels
        return _curve(scores[rows], weights[rows], new_row * (1 + optimism))

    if by_level:
        return [curve(counted & (ranks == rank)) for rank in range(probabilities.shape[1])]
    return [curve(counted)]


def _intraclass_correlation(values: Floats, groups: Ints) -> float:
    """Return the mean correlation of two values of one group, and at least 0."""
    centred = values - values.mean()
    sizes, sums = np.bincount(groups), np.bincount(groups, centred)
    n_pairs, squares = sizes @ (sizes - 1), centred @ centred
    if n_pairs == 0 or squares == 0:
        return 0.0
    return float(np.clip((sums @ sums - squares) / n_pairs / (squares / len(values)), 0, 1))


def interval_ranks(
    calibration: Calibration,
    probabilities: Floats,
    coverage: float,
    predicted: Ints | None = None,
) -> Ints:
    """Return each row's lowest and highest rank, in shape (n_rows, 2).

    The run holds the `predicted` rank or, with none, the most probable one.
    """
    check_coverage(coverage)
    limits = np.array([_limit(curve, coverage) for curve in calibration])
    inside = level_scores(probabilities, predicted) <= limits
    held = np.argmax(probabilities, axis=1) if predicted is None else predicted
    inside[np.arange(len(inside)), held] = True
    highest = inside.shape[1] - 1 - np.argmax(inside[:, ::-1], axis=1)
    return np.column_stack([np.argmax(inside, axis=1), highest])


def chosen_calibration(
    overall: Calibration | None, of_levels: Calibration | None, *, by_level: bool
) -> Calibration:
    """Return the one of a model's calibrations that is asked for, if the model has it."""
    if (calibration := of_levels if by_level else overall) is None:
        raise ValueError(
            "This model lacks such intervals. Fit it again, with "
            + argument("by_level", by_level)
            + "."
        )
    return calibration


def _curve(scores: Floats, weights: Floats, unseen: float) -> dict[str, list[float]]:
    """Return the coverage of each limit, with the weight `unseen` lying above every score."""
    distinct, place = np.unique(scores, return_inverse=True)
    coverage = np.cumsum(np.bincount(place, weights)) / (weights.sum() + unseen)
    kept = np.searchsorted(coverage, np.append(_KEPT - _ROUNDING, 1))
    kept = np.unique(np.minimum(kept, len(distinct) - 1))
    return {"scores": distinct[kept].tolist(), "coverage": coverage[kept].tolist()}


def _limit(curve: dict[str, list[float]], coverage: float) -> float:
    """Return the ⌈(m + 1) · coverage⌉-th smallest of m scores, or 1 if there are too few."""
    place = int(np.searchsorted(curve["coverage"], coverage - _ROUNDING))
    return curve["scores"][place] if place < len(curve["scores"]) else 1.0
