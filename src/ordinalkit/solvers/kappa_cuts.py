"""Cut a score into levels so that Cohen's weighted kappa is greatest.

Kappa is 1 − O / E, for the observed disagreement O and that expected by chance, E. Both are sums
over the rows, so for a fixed ratio λ the cuts that minimise O − λE follow by dynamic programming.
Setting λ to their O / E and repeating reaches the maximum: Dinkelbach's algorithm.

Dinkelbach (1967), "On nonlinear fractional programming", Management Science 13.
"""

import numpy as np
from scipy.special import ndtr

from ordinalkit.core.types import Array, Floats, Ints

_BINS = 200
_MAX_STEPS = 50
_SMOOTHING = 1.25
_LEAST_BANDWIDTH = 1e-9


def kappa_cuts(scores: Floats, ranks: Ints, weights: Floats, disagreement: Floats) -> Floats:
    """Return the increasing cuts of held-out `scores` that give the greatest smoothed kappa.

    `disagreement` is kappa's weight for each true level (down) and predicted level (across). A
    row's level is the number of cuts below its score, and a level that is never best gets an empty
    interval. Scores that don't vary all get the median level.
    """
    if np.ptp(scores) < _LEAST_BANDWIDTH:
        return constant_cuts(np.bincount(ranks, weights, len(disagreement)))
    edges, counts = _smoothed_counts(scores, ranks, weights, len(disagreement))
    observed = counts @ disagreement
    by_chance = np.outer(counts.sum(axis=1), counts.sum(axis=0) @ disagreement) / counts.sum()
    bins, ratio = np.arange(len(counts)), 1.0
    for _ in range(_MAX_STEPS):
        levels = _best_monotone_levels(observed - ratio * by_chance)
        expected = by_chance[bins, levels].sum()
        if expected <= 0 or (found := observed[bins, levels].sum() / expected) > ratio - 1e-9:
            break
        ratio = found
    return edges[np.searchsorted(levels, np.arange(1, len(disagreement)))]


def constant_cuts(totals: Array) -> Floats:
    """Return cuts that give every score the median level, from each level's weight.

    Every constant has a kappa of 0, and the median is the one with the least absolute error.
    """
    return np.where(np.cumsum(totals)[:-1] < totals.sum() / 2, -np.inf, np.inf)


def _smoothed_counts(
    scores: Floats, ranks: Ints, weights: Floats, n_classes: int
) -> tuple[Floats, Floats]:
    """Return the edges of bins of the score, and each class's weight in each bin.

    Cuts that follow single rows would overfit, so each row is spread over the bins by a Gaussian
    kernel. Its bandwidth shrinks with the rows, and as the score sets the classes further apart.
    """
    knots = np.unique(np.quantile(scores, np.linspace(0, 1, 5 * _BINS)))
    nearest_knot = np.searchsorted((knots[1:] + knots[:-1]) / 2, scores)
    counts = np.bincount(nearest_knot * n_classes + ranks, weights, len(knots) * n_classes)
    totals = np.bincount(ranks, weights, n_classes)
    means = np.bincount(ranks, weights * scores, n_classes) / np.maximum(totals, 1e-300)
    pooled_std = np.sqrt(np.average((scores - means[ranks]) ** 2, weights=weights))
    bandwidth = max(_SMOOTHING * pooled_std * len(scores) ** -0.2, _LEAST_BANDWIDTH)
    evenly = np.linspace(knots[0], knots[-1], _BINS // 2)
    inner = np.union1d(np.quantile(scores, np.linspace(0, 1, _BINS // 2)), evenly)
    edges = np.concatenate(([-np.inf], inner, [np.inf]))
    kernel_mass = np.diff(ndtr((edges[:, None] - knots) / bandwidth), axis=0)
    return edges, kernel_mass @ counts.reshape(-1, n_classes)


def _best_monotone_levels(costs: Floats) -> Ints:
    """Return a level for each bin, non-decreasing, with the least sum of ``costs[bin, level]``."""
    totals = costs.copy()
    for number in range(1, len(costs)):
        totals[number] += np.minimum.accumulate(totals[number - 1])
    levels, highest = np.empty(len(costs), dtype=np.intp), costs.shape[1] - 1
    for number in reversed(range(len(costs))):
        levels[number] = highest = int(np.argmin(totals[number, : highest + 1]))
    return levels
