import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

import ordinalkit as ok
from tests.problems import graded

X, RANKS = graded()
WORDS = np.array(["low", "medium", "high"])
Y = pd.Series(pd.Categorical(WORDS[RANKS], WORDS, ordered=True))
ENSEMBLES = [
    lambda pom: VotingClassifier([("pom", pom)], voting="soft"),
    lambda pom: BaggingClassifier(pom, n_estimators=3, random_state=0),
    lambda pom: StackingClassifier([("pom", pom)], cv=2),
]


@pytest.mark.parametrize("around", ENSEMBLES)
def test_scikit_learns_ensembles_respect_the_order(around):
    weights = 1 + np.arange(len(Y)) % 3
    expected = around(ok.POM(alpha=1)).fit(X, RANKS, sample_weight=weights)
    for order, y in (None, Y), (list(WORDS), WORDS[RANKS]):
        model = ok.RankedClassifier(around(ok.POM(alpha=1, order=order))).fit(X, y, weights)
        assert_array_equal(model.predict(X), WORDS[expected.predict(X)])
        assert_allclose(model.predict_proba(X), expected.predict_proba(X)[:, [2, 0, 1]])
        assert_allclose(model.predict_cumulative(X), expected.predict_proba(X).cumsum(1)[:, :2])
    with pytest.raises(ValueError, match="RankedClassifier"):
        around(ok.POM(order=list(WORDS))).fit(X, Y)


def test_cross_val_predict():
    model = ok.RankedClassifier(ENSEMBLES[0](ok.POM()), order=list(WORDS))
    expected = cross_val_predict(ok.POM(), X, RANKS, cv=KFold(3))
    assert_array_equal(cross_val_predict(model, X, Y, cv=KFold(3)), WORDS[expected])


@pytest.mark.parametrize("levels", [["low", "high"], list(WORDS)])
def test_scores_follow_the_sorted_classes(levels):
    y = np.array(levels)[np.minimum(RANKS, len(levels) - 1)]
    model = ok.RankedClassifier(LogisticRegression(tol=1e-10), order=levels).fit(X, y)
    expected = LogisticRegression(tol=1e-10).fit(X, y).decision_function(X)
    assert_allclose(model.decision_function(X), expected, atol=1e-5)


def test_class_weights_and_costs_inside_keep_their_meaning():
    order, y = [2, 1, 0, 7], 2 - RANKS
    costs = pd.DataFrame(np.tril(np.full((4, 4), 8), -1) + 1 - np.eye(4), order, order)
    settings = {"class_weight": {0: 5}, "decision": costs, "order": order}
    expected = ok.POM(**settings).fit(X, y).predict(X)
    model = ok.RankedClassifier(VotingClassifier([("pom", ok.POM(**settings))]))
    assert_array_equal(model.fit(X, y).predict(X), expected)
    grid = {"class_weight": [{0: 5}], "decision": [costs, "mode"]}
    scoring = ok.metrics.scorer("mean_cost", costs=costs)
    search = ok.OrdinalSearchCV(ok.POM(order=order), grid, scoring=scoring, cv=2)
    inner = ok.RankedClassifier(search).fit(X, y).estimator_
    assert inner.best_score_ == pytest.approx(search.fit(X, y).best_score_)


def test_a_frozen_classifier_of_labels_is_refused():
    with pytest.raises(ValueError, match="not frozen"):
        ok.RankedClassifier(FrozenEstimator(ok.POM().fit(X, RANKS + 1))).fit(X, RANKS + 1)
