import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from ordinalkit.experiments.reporting import statistics


def scores(seed, n_datasets, ties):
    values = np.random.default_rng(seed).normal(size=(n_datasets, 4)) + np.arange(4) / 2
    return values.round() if ties else values


@pytest.mark.slow
@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_tests_agree_with_scipy_and_statsmodels(seed, ties):
    table = scores(seed, 8 if ties else 25, ties)
    expected, found = stats.friedmanchisquare(*table.T), statistics.friedman(table)
    assert (found.statistic, found.p) == pytest.approx((expected.statistic, expected.pvalue))
    pairs = statistics.wilcoxon_pairs(table)
    p = [stats.wilcoxon(table[:, pair.first], table[:, pair.second]).pvalue for pair in pairs]
    assert [pair.p for pair in pairs] == pytest.approx(p)
    assert [pair.p_holm for pair in pairs] == pytest.approx(multipletests(p, method="holm")[1])
    assert pairs[0].wins == np.sum(table[:, 0] < table[:, 1])


def test_rounding_errors_are_ties_and_equal_models_do_not_differ():
    table = np.tile([0.1 + 0.2, 0.3, 0.3], (8, 1))
    assert statistics.mean_ranks(table).tolist() == [2, 2, 2]
    assert statistics.friedman(table).p == 1
    assert {(pair.ties, pair.p_holm) for pair in statistics.wilcoxon_pairs(table)} == {(8, 1)}


@pytest.mark.parametrize("n_models", [2, 3, 9])
def test_the_fewest_datasets_are_those_on_which_a_sweep_is_significant(n_models):
    least = statistics.wilcoxon_min_datasets(n_models * (n_models - 1) // 2, 0.05)
    sweep = np.outer(np.arange(1, least + 1), np.arange(n_models)).astype(float)
    assert statistics.wilcoxon_pairs(sweep)[0].p_holm <= 0.05
    assert statistics.wilcoxon_pairs(sweep[1:])[0].p_holm > 0.05


def test_the_critical_difference_holds_its_level():
    assert statistics.critical_difference(9, 2, 0.05) == pytest.approx(stats.norm.ppf(0.975) / 3)
    ranks = stats.rankdata(np.random.default_rng(0).random((4000, 60, 5)), axis=2).mean(axis=1)
    false_alarms = np.ptp(ranks, axis=1) >= statistics.critical_difference(60, 5, 0.05)
    assert false_alarms.mean() == pytest.approx(0.05, abs=0.012)
