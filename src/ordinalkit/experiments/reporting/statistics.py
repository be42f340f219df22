"""Compare several models over several datasets (Demšar, 2006).

Each function takes one score for each dataset (down) and model (across), where lower is better.
The splits of one dataset share rows, so a dataset, not a split, is the unit of every test.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import stats

from ordinalkit.core.types import Floats
from ordinalkit.inference.multiple_testing import holm

#: With fewer, the chi-squared distribution is a poor guide to Friedman's statistic.
FRIEDMAN_MIN_DATASETS = 5


class Friedman(NamedTuple):
    statistic: float
    degrees: int
    p: float


class Pair(NamedTuple):
    """Wilcoxon's signed-rank test of two models, by their columns."""

    first: int
    second: int
    wins: int
    ties: int
    losses: int
    p: float
    p_holm: float


class RankTest(NamedTuple):
    """The test of one model's mean rank against the control's."""

    model: int
    z: float
    p: float
    p_holm: float


def mean_ranks(scores: Floats) -> Floats:
    """Return each model's mean rank, from 1. Ties share their ranks."""
    return _ranks(scores).mean(axis=0)


def friedman(scores: Floats) -> Friedman:
    """Test whether all the models rank alike, with the correction for ties."""
    degrees = scores.shape[1] - 1
    centred = _ranks(scores) - (degrees + 2) / 2
    spread = np.sum(centred**2)
    statistic = degrees * np.sum(centred.sum(axis=0) ** 2) / spread if spread else 0.0
    return Friedman(float(statistic), degrees, float(stats.chi2.sf(statistic, degrees)))


def wilcoxon_pairs(scores: Floats, control: int | None = None) -> list[Pair]:
    """Test each pair, or each model against a control, two-sided, and correct for their number."""
    models = range(scores.shape[1])
    pairs = list(combinations(models, 2))
    if control is not None:
        pairs = [(model, control) for model in models if model != control]
    tests = []
    for first, second in pairs:
        lead = _rounded(scores[:, second] - scores[:, first])
        counts = int(np.sum(lead > 0)), int(np.sum(lead == 0)), int(np.sum(lead < 0))
        tests.append((first, second, *counts, _signed_rank_p(lead[lead != 0])))
    corrected = holm(np.array([test[-1] for test in tests]))
    return [Pair(*test, float(p)) for test, p in zip(tests, corrected, strict=True)]


def rank_tests(scores: Floats, control: int) -> list[RankTest]:
    """Test each mean rank against the control's, two-sided, and correct for their number.

    z is positive for a model that ranks better than the control.
    """
    n_datasets, n_models = scores.shape
    others = [model for model in range(n_models) if model != control]
    ranks = mean_ranks(scores)
    z = (ranks[control] - ranks[others]) / _rank_error(n_datasets, n_models)
    p = 2 * stats.norm.sf(np.abs(z))
    return [RankTest(*test) for test in zip(others, z, p, holm(p), strict=True)]


def wilcoxon_min_datasets(n_pairs: int, alpha: float) -> int:
    """Return the fewest datasets on which even a clean sweep is significant after correction."""
    return int(np.ceil(np.log2(2 * n_pairs / alpha)))


def critical_difference(n_datasets: int, n_models: int, alpha: float) -> float:
    """Return the gap between mean ranks that Nemenyi's test finds significant."""
    q = stats.studentized_range.ppf(1 - alpha, n_models, np.inf) / np.sqrt(2)
    return float(q * _rank_error(n_datasets, n_models))


def _rank_error(n_datasets: int, n_models: int) -> float:
    """Return the standard error of the gap between two mean ranks, if all models are alike."""
    return float(np.sqrt(n_models * (n_models + 1) / (6 * n_datasets)))


def _signed_rank_p(differences: Floats) -> float:
    """Return the exact p-value, ties included, by adding one rank at a time to the distribution."""
    doubled = np.rint(2 * stats.rankdata(np.abs(differences))).astype(int)
    if len(doubled) > 300:
        return float(stats.wilcoxon(differences).pvalue)
    chances = np.zeros(doubled.sum() + 1)
    chances[0] = 1
    for rank in doubled:
        chances = (chances + np.roll(chances, rank)) / 2
    smaller = min(doubled[differences > 0].sum(), doubled[differences < 0].sum())
    return min(1.0, 2 * float(chances[: smaller + 1].sum()))


def _ranks(scores: Floats) -> Floats:
    return stats.rankdata(_rounded(scores), axis=1)


def _rounded(scores: Floats) -> Floats:
    """Means of the same errors, summed in another order, must still tie."""
    return np.round(scores, 12)
