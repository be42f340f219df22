"""Conformal intervals: runs of neighbouring levels that hold the truth with a given probability.

Everything here is plain arrays. `probabilities` has a column for each level, in rank order, and
ranks count those columns from 0. A calibration holds only lists of floats, at most about a
thousand pairs for each curve, so it fits a fitted model or a JSON header as it is.

>>> held_out = np.array([[0.7, 0.2, 0.1]] * 9)
>>> calibration = calibrate(held_out, np.array([0, 0, 0, 0, 0, 0, 1, 1, 2]))
>>> [interval_ranks(calibration, held_out[:1], coverage).tolist() for coverage in (0.6, 0.8, 0.9)]
[[[0, 0]], [[0, 1]], [[0, 2]]]
"""

from numbers import Real
from typing import TypeAlias

import numpy as np

from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Floats, Ints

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
) -> Calibration:
    """Learn the limits on the score from rows that the model did not see.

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
    """
    scores = level_scores(probabilities, predicted)[np.arange(len(ranks)), ranks]
    weights = np.ones(len(ranks)) if weights is None else np.asarray(weights, dtype=float)
    counted = weights > 0
    groups = [counted & (ranks == k) for k in range(probabilities.shape[1])] if by_level else []
    counts = bool(np.all(weights == np.round(weights)))
    return [_curve(scores[rows], weights[rows], counts) for rows in groups or [counted]]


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


def check_coverage(coverage: object) -> None:
    """Refuse a coverage that is not a probability."""
    if not (isinstance(coverage, Real) and 0 < float(coverage) < 1):
        raise ValueError(
            argument("coverage")
            + f" must lie between 0 and 1, such as 0.9 for 90%; got {coverage!r}."
        )


def _curve(scores: Floats, weights: Floats, counts: bool) -> dict[str, list[float]]:
    if not len(scores):
        return {"scores": [], "coverage": []}
    distinct, place = np.unique(scores, return_inverse=True)
    new_row = 1 if counts else weights.mean()
    coverage = np.cumsum(np.bincount(place, weights)) / (weights.sum() + new_row)
    kept = np.searchsorted(coverage, np.append(_KEPT - _ROUNDING, 1))
    kept = np.unique(np.minimum(kept, len(distinct) - 1))
    return {"scores": distinct[kept].tolist(), "coverage": coverage[kept].tolist()}


def _limit(curve: dict[str, list[float]], coverage: float) -> float:
    """Return the ⌈(m + 1) · coverage⌉-th smallest of m scores, or 1 if there are too few."""
    place = int(np.searchsorted(curve["coverage"], coverage - _ROUNDING))
    return curve["scores"][place] if place < len(curve["scores"]) else 1.0
