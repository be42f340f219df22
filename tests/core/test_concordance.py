import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from ordinalkit import metrics
from ordinalkit.core.concordance import pair_sums


@pytest.mark.parametrize("n_levels", [2, 3, 9, 200])
def test_the_sums_are_those_over_all_pairs(n_levels):
    random = np.random.default_rng(n_levels)
    ranks, weights = random.integers(n_levels, size=60), random.integers(4, size=(3, 60)) * 0.7
    scores = random.normal(size=(3, 60)).round(1)
    signs = np.sign(ranks[:, None] - ranks)
    for score, weight, balance, pairs in zip(
        scores, weights, *pair_sums(ranks, scores, weights), strict=True
    ):
        assert balance == pytest.approx(signs * np.sign(score[:, None] - score) @ weight)
        assert pairs == pytest.approx(abs(signs) @ weight)


def test_with_two_levels_it_is_the_area_under_the_curve():
    random = np.random.default_rng(0)
    y, weights = random.integers(2, size=300), random.random(300)
    score = (y + random.normal(size=300)).round()
    area = roc_auc_score(y, score, sample_weight=weights)
    assert metrics.concordance(y, score, sample_weight=weights) == pytest.approx(area)


def test_labels_and_measurements_are_taken():
    order, y = ["low", "mid", "high"], ["low", "high", "mid"]
    assert metrics.concordance(y, [0, 2, 1], order=order) == 1
    assert metrics.concordance(y, ["low", "mid", "mid"], order=order) == pytest.approx(5 / 6)
    backwards = pd.Categorical([1, 2, 3], [3, 2, 1], ordered=True)
    assert metrics.concordance(backwards, backwards) == 1
    assert metrics.concordance([0.5, 1.25, 7.1], [3, 2, 1]) == 0
    assert metrics.concordance([1, 1], [3, 2]) == 0.5


@pytest.mark.parametrize(
    ("y", "score", "message"),
    [
        ([1, 2], [[0.5, 0.5], [0.1, 0.9]], "expected rank"),
        ([1, 2], [1], "each of the 2 rows"),
        ([1, 2], [1, np.nan], "missing"),
        ([1.5, np.nan], [1, 2], "NaN"),
    ],
)
def test_a_mistake_is_named(y, score, message):
    with pytest.raises(ValueError, match=message):
        metrics.concordance(y, score)
