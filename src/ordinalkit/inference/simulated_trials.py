"""The power of a two-arm trial's test of a common odds ratio, by seeded simulation.

A trial is a table of two arms by the levels, so many are drawn and fitted at once.
"""

import numpy as np
from scipy import special
from scipy.linalg import solveh_banded

from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Floats

_TRIALS = 20_000  # for a standard error of 0.003 at a power of 0.8
_MAX_CELLS = 400_000  # trials times levels
_PSEUDO_COUNT = 1e-5  # keeps the thresholds around an empty level apart, and the slope finite
_MAX_STEPS = 50


def simulated_power(shares: Floats, sizes: tuple[int, int], alpha: float, test: str) -> float:
    """Return the share of trials in which the "likelihood-ratio" or "wilcoxon" test is significant.

    `shares` has a row for each arm, and `sizes` the arms' numbers of rows.
    """
    shares, random = shares[:, shares.any(axis=0)], np.random.default_rng(0)
    n_trials = min(_TRIALS, max(_MAX_CELLS // shares.shape[1], _TRIALS // 10))
    arms = [random.multinomial(n, arm, n_trials) for n, arm in zip(sizes, shares, strict=True)]
    tables, critical = np.stack(arms, axis=1).astype(float), float(special.chdtri(1, alpha))
    statistics = rank_sums(tables) if test == "wilcoxon" else likelihood_ratios(tables, critical)
    return float(np.mean(statistics > critical))


def rank_sums(tables: Floats) -> Floats:
    """Return the square of each table's Wilcoxon-Mann-Whitney z, with the correction for ties."""
    pooled, (n_control, n_treated) = tables.sum(axis=1), tables.sum(axis=2).T
    n_rows = n_control + n_treated
    centred_ranks = pooled.cumsum(axis=1) - pooled / 2 - n_rows[:, None] / 2
    variances = (pooled * centred_ranks**2).sum(axis=1) / n_rows
    variances *= n_control * n_treated / (n_rows - 1)
    return (tables[:, 1] * centred_ranks).sum(axis=1) ** 2 / np.maximum(variances, 1e-300)


def likelihood_ratios(tables: Floats, enough: float = np.inf) -> Floats:
    """Fit proportional odds to tables of shape (n, 2, levels), and return the arm's statistics.

    A fit stops early once its statistic is above `enough`.
    """
    counts = tables + _PSEUDO_COUNT
    pooled = counts.sum(axis=1)
    below, above = pooled.cumsum(axis=1)[:, :-1], pooled[:, ::-1].cumsum(axis=1)[:, -2::-1]
    position = np.column_stack((np.log(below / above), np.zeros(len(counts))))
    null, steps = _loss_and_step(counts, position)
    losses, active = null.copy(), np.arange(len(counts))
    for _ in range(_MAX_STEPS):
        loss, next_steps = _loss_and_step(counts[active], position[active] + steps[active])
        gains = losses[active] - loss
        better, worse = active[gains >= 0], active[~(gains >= 0)]
        position[better] += steps[better]
        losses[better], steps[better] = loss[gains >= 0], next_steps[gains >= 0]
        steps[worse] /= 2
        active = active[~(np.abs(gains) < 1e-4) & (2 * (null - losses)[active] <= enough)]
        if not len(active):
            break
    return 2 * (null - losses)


def _loss_and_step(counts: Floats, position: Floats) -> tuple[Floats, Floats]:
    """Return minus each table's log-likelihood, and Newton's step in its thresholds and slope.

    Where the thresholds are out of order, the loss is infinite.
    """
    cuts = np.pad(position[:, :-1], ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
    in_order = (np.diff(cuts) > 0).all(axis=1)
    cuts[~in_order, 1:-1] = np.arange(cuts.shape[1] - 2)
    ends = cuts[:, None] - position[:, -1, None, None] * np.array([[0], [1]])
    cell = LINKS["logit"].derivatives(ends[..., :-1], ends[..., 1:])
    loss, lower, upper, lower_lower, upper_upper, both = (counts * each for each in cell)
    gradient = lower[..., 1:] + upper[..., :-1]
    # By each threshold, along a shift of all of them in the treated arm.
    shifted = ((lower_lower + both)[..., 1:] + (upper_upper + both)[..., :-1])[:, 1]

    # The thresholds' Hessians are tridiagonal, and are solved as one. Then eliminate the slope.
    bands = np.zeros((2, *shifted.shape))
    bands[0, :, 1:] = both[..., 1:-1].sum(axis=1)
    bands[1] = (lower_lower[..., 1:] + upper_upper[..., :-1]).sum(axis=1) * (1 + 1e-12)
    sides = np.column_stack((gradient.sum(axis=1).ravel(), shifted.ravel()))
    solved = solveh_banded(bands.reshape(2, -1), sides) if len(sides) > 1 else sides / bands[1]
    descent, follow = solved.T.reshape(2, *shifted.shape)
    curvature = (shifted * (1 - follow)).sum(axis=1)
    slope = (gradient[:, 1] - shifted * descent).sum(axis=1) / np.maximum(curvature, 1e-12)
    steps = np.column_stack((follow * slope[:, None] - descent, slope))
    return np.where(in_order, loss.sum(axis=(1, 2)), np.inf), steps
