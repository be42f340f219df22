"""Our models and scorers inside scikit-learn's tools."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

import ordinalkit as ok
from tests.problems import graded

X, Y = graded(noise=0.8)
WEIGHTS = 1 + 5 * (Y == 1)
SCALES = [["low", "high"], ["no", "yes"], ["low", "medium", "high"]]


class WithoutScores(ok.POM):
    decision_function = property()


def labels(levels):
    return np.array(levels)[np.minimum(Y, len(levels) - 1)]


@pytest.mark.parametrize("levels", SCALES)
@pytest.mark.parametrize("model", [ok.POM(), ok.SVORIM(), ok.RoundedRegressor(), ok.KDLOR()])
def test_the_highest_score_is_the_prediction(model, levels):
    model = clone(model).set_params(order=["unused", *levels]).fit(X, labels(levels))
    scores = model.decision_function(X)
    best = (scores > 0).astype(int) if len(levels) == 2 else scores.argmax(axis=1)
    assert_array_equal(model.classes_[best], model.predict(X))


@pytest.mark.parametrize("levels", SCALES)
def test_a_row_on_a_threshold_scores_as_it_is_predicted(levels):
    class Identity(ok.RoundedRegressor):
        def _project(self, X):
            return X[:, 0]

    model = Identity(order=levels).fit(X, labels(levels))
    scores = model.decision_function(np.full((1, 3), model.thresholds_[0]))
    assert model.classes_[int(scores[0] > 0) if scores.ndim == 1 else scores.argmax()] == levels[0]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:'k'")
@pytest.mark.parametrize("levels", SCALES)
def test_scores_change_nothing_for_tools_that_used_the_probabilities(levels):
    y, models = labels(levels), (ok.POM(order=levels), WithoutScores(order=levels))
    assert not hasattr(models[1], "decision_function")
    for name in ["top_k_accuracy", "roc_auc_ovr", *["roc_auc"] * (len(levels) == 2)]:
        ours, before = (get_scorer(name)(model.fit(X, y), X, y) for model in models)
        assert ours == before
    for around in (
        CalibratedClassifierCV,
        lambda model: CalibratedClassifierCV(model, method="isotonic"),
    ):
        ours, before = (around(model).fit(X, y).predict_proba(X) for model in models)
        assert_allclose(ours, before, atol=1e-4)
    stack = ok.RankedClassifier(StackingClassifier([("pom", models[0])], cv=2)).fit(X, y)
    assert stack.estimator_.stack_method_ == ["predict_proba"]


def test_a_stack_takes_a_margin_models_scores():
    stack = StackingClassifier([("svm", ok.SVORIM())], cv=2).fit(X, Y)
    assert stack.stack_method_ == ["decision_function"]
    assert cross_val_score(ok.SVORIM(), X, Y > 0, scoring="roc_auc", cv=2).min() > 0.6
    assert ok.OrderedPartitions(ok.SVORIM()).fit(X, Y).score(X, Y) > 0.5


def weighted_errors(fit_weights):
    def error(train, test):
        model = ok.POM().fit(X[train], Y[train], WEIGHTS[train] if fit_weights else None)
        return np.average(abs(model.predict(X[test]) - Y[test]), weights=WEIGHTS[test])

    return np.array([error(*split) for split in KFold(3).split(X)])


@config_context(enable_metadata_routing=True)
def test_our_scorers_route_as_scikit_learns_do():
    def scores(scorer):
        model, params = ok.POM().set_fit_request(sample_weight=False), {"sample_weight": WEIGHTS}
        return cross_val_score(model, X, Y, scoring=scorer, params=params, cv=KFold(3))

    with pytest.raises(UnsetMetadataPassedError, match=r"scorer\('mae'\).set_score_request"):
        scores(ok.metrics.scorer("mae"))
    asking = ok.metrics.scorer("mae").set_score_request(sample_weight=True)
    assert_allclose(scores(asking), -weighted_errors(False))


def test_a_dict_of_our_scorers_is_weighted():
    scoring = {name: ok.metrics.scorer(name) for name in ("mae", "qwk")}
    search = GridSearchCV(ok.POM(), {"alpha": [0]}, scoring=scoring, refit="mae", cv=KFold(3))
    search.fit(X, Y, sample_weight=WEIGHTS)
    assert search.best_score_ == pytest.approx(-weighted_errors(True).mean())
