import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.stats import kendalltau, spearmanr
from sklearn.metrics import cohen_kappa_score, recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ordinalkit as ok
from ordinalkit import metrics
from ordinalkit.core.confusion import ConfusionMatrix
from tests.problems import graded

TRUE = np.array([1, 1, 1, 1, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 5, 5])
PREDICTED = np.array([1, 1, 2, 3, 2, 2, 1, 3, 3, 4, 2, 3, 4, 5, 5, 3])
WORDS = ["none", "slight", "fair", "good", "best"]


def quadratic_kappa(*args, **kwargs):
    return metrics.weighted_kappa(*args, weights="quadratic", **kwargs)


KNOWN = {
    metrics.accuracy: 0.5625,
    metrics.mze: 0.4375,
    metrics.mae: 0.5625,
    metrics.amae: 0.596666666667,
    metrics.mmae: 1.0,
    metrics.minimum_sensitivity: 0.5,
    metrics.geometric_mean: 0.549280271653,
    metrics.off_by_one: 0.875,
    metrics.kendall: 0.676767676768,
    metrics.weighted_kappa: 0.606557377049,
    quadratic_kappa: 0.752380952381,
    metrics.spearman: 0.768633540373,
}


@pytest.mark.parametrize("metric", KNOWN)
def test_known_values_however_the_scale_is_given(metric):
    expected = pytest.approx(KNOWN[metric], abs=1e-11)
    true, predicted = np.array(WORDS)[TRUE - 1], np.array(WORDS)[PREDICTED - 1]
    assert metric(TRUE, PREDICTED) == expected
    assert metric(true, predicted, order=WORDS) == expected
    assert metric(pd.Categorical(true, WORDS, ordered=True), predicted) == expected


def test_orcas_rspearman_is_pearsons():
    assert ConfusionMatrix.of(TRUE, PREDICTED).pearson() == pytest.approx(0.754092856647)


@pytest.mark.parametrize("metric", KNOWN)
def test_weights_are_repeats(metric):
    weights = np.arange(len(TRUE)) % 3
    repeated = metric(TRUE.repeat(weights), PREDICTED.repeat(weights))
    assert metric(TRUE, PREDICTED, sample_weight=weights) == pytest.approx(repeated)


@pytest.mark.slow
@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=40))
def test_agrees_with_scipy_and_scikit_learn(rows):
    true, predicted = np.array([(0, 1), (5, 3), *rows]).T
    assert metrics.spearman(true, predicted) == pytest.approx(
        spearmanr(true, predicted)[0], abs=1e-9
    )
    assert metrics.kendall(true, predicted) == pytest.approx(
        kendalltau(true, predicted)[0], abs=1e-9
    )
    kappa = cohen_kappa_score(true, predicted, labels=range(7), weights="quadratic")
    assert quadratic_kappa(true, predicted) == pytest.approx(kappa, abs=1e-9)
    recalls = recall_score(true, predicted, labels=np.unique(true), average=None)
    assert metrics.minimum_sensitivity(true, predicted) == pytest.approx(recalls.min())


def test_distances_count_levels_that_the_sample_lacks():
    assert metrics.amae([0, 0, 2], [0, 1, 2]) == 0.25
    assert metrics.mae([1, 5], [5, 1]) == metrics.amae([1, 5], [5, 1]) == 4
    assert metrics.off_by_one([1, 5], [5, 1]) == 0
    assert metrics.mae([1, 5], [5, 1], order=[1, 5]) == 1
    assert quadratic_kappa([1, 2, 5, 5, 1], [1, 5, 2, 5, 2]) == pytest.approx(0.387, abs=5e-4)


@pytest.mark.parametrize("metric", [metrics.weighted_kappa, metrics.kendall, metrics.spearman])
def test_one_class_scores_zero(metric):
    assert metric([2, 2], [2, 2]) == metric([1, 2], [2, 2]) == 0


def test_the_confusion_matrix_is_in_rank_order():
    counts = metrics.confusion_matrix(
        ["hi", "lo", "hi"], ["lo", "lo", "hi"], order=["lo", "x", "hi"]
    )
    assert_array_equal(counts, [[1, 0, 0], [0, 0, 0], [1, 0, 1]])


def test_ranked_probability_score():
    rps, order = metrics.ranked_probability_score, ["low", "medium", "high"]
    expected = pytest.approx(0.2**2 + 0.3**2)
    assert rps(["medium"], [[0.3, 0.2, 0.5]], labels=sorted(order), order=order) == expected
    assert rps([1], [[0.2, 0.5, 0.3]], labels=[0, 1, 2]) == expected
    assert rps([1], [[0.5, 0.5]], labels=[1, 4]) == pytest.approx(3 * 0.25)
    with pytest.raises(ValueError, match="Name them with `labels`"):
        rps(["medium"], [[0.3, 0.2, 0.5]], order=order)
    with pytest.raises(ValueError, match="sum to 1"):
        rps([1, 2], [[0.5, 0.9], [0.5, 0.5]])


@pytest.mark.parametrize("name", metrics.scorer_names())
def test_scorers_take_the_models_order_and_prefer_the_truth(name):
    X, y = graded(n_classes=5)
    text, scorer = np.array(WORDS)[y], metrics.scorer(name.upper())
    by_text = make_pipeline(StandardScaler(), ok.POM(order=WORDS)).fit(X, text)
    by_rank = make_pipeline(StandardScaler(), ok.POM()).fit(X, y)
    assert scorer(by_text, X, text) == pytest.approx(scorer(by_rank, X, y))
    assert scorer(by_rank, X, y) > scorer(by_rank, X, y[::-1])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: metrics.scorer("amea"), "Did you mean 'amae'"),
        (lambda: metrics.mae([1, 2], [1]), "2 rows"),
        (lambda: metrics.mae(WORDS, WORDS), "order is unknown"),
        (lambda: metrics.mae([1], [1], order="1,2"), "must be a list"),
        (lambda: metrics.mae([1], [1], order=[1, 2, 1]), "repeats 1"),
        (lambda: metrics.mae([1], [1], sample_weight=[-1]), "negative"),
    ],
)
def test_mistakes_name_their_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
