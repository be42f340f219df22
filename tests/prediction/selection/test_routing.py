"""Weights, groups, fit parameters and scikit-learn's configuration, through a search."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ordinalkit as ok
from tests.prediction.models.meta.test_passing import Spy
from tests.problems import graded

X, Y = graded(noise=0.8)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
WEIGHTS = 1 + 4 * (X[:, 0] > 0.5)
GRID = {"pom__alpha": [0.1, 30]}


def scores(search):
    return search.cv_results_["mean_test_score"]


@pytest.mark.parametrize("weighs_fit", [True, False])
@pytest.mark.parametrize("weighs_score", [True, False])
@config_context(enable_metadata_routing=True)
def test_requests_give_the_search_that_scikit_learn_does(weighs_fit, weighs_score):
    steps = (
        step.set_fit_request(sample_weight=weighs_fit)
        for step in (StandardScaler(), ok.POM(decision="mode"))
    )
    pipeline = make_pipeline(*steps)
    scoring = ok.metrics.scorer("mae").set_score_request(sample_weight=weighs_score)
    ours = ok.OrdinalSearchCV(pipeline, GRID, scoring=scoring, cv=KFold(3)).fit(X, Y, WEIGHTS)
    params = {"sample_weight": WEIGHTS} if weighs_fit or weighs_score else {}
    theirs = GridSearchCV(pipeline, GRID, scoring=scoring, cv=KFold(3)).fit(X, Y, **params)
    assert_allclose(scores(ours), scores(theirs))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


def test_with_no_requests_routing_changes_nothing():
    def search():
        return ok.OrdinalSearchCV(make_pipeline(StandardScaler(), ok.POM()), GRID).fit(
            X, Y, WEIGHTS
        )

    with config_context(enable_metadata_routing=True):
        routed = search()
    assert_array_equal(scores(routed), scores(search()))
    assert_allclose(routed.best_estimator_[0].mean_, np.average(X, axis=0, weights=WEIGHTS))


@pytest.mark.parametrize("routing", [False, True])
def test_fit_parameters_are_split_with_the_rows(routing):
    with config_context(enable_metadata_routing=routing):
        spy = Spy().set_fit_request(echo=True) if routing else Spy()
        pipeline = make_pipeline("passthrough", ok.RankedClassifier(spy))
        params = {"echo" if routing else "rankedclassifier__echo": X[:, 0]}
        grid = {"rankedclassifier__class_weight": [None, "balanced"]}
        search = ok.OrdinalSearchCV(pipeline, grid, cv=2).fit(X, Y, WEIGHTS, **params)
    assert np.isfinite(scores(search)).all()
    assert_array_equal(search.best_estimator_[-1].estimator_.given_["echo"], X[:, 0])


@pytest.mark.slow
@pytest.mark.parametrize("model", [ok.POM(), LogisticRegression()], ids=["threads", "processes"])
def test_workers_get_scikit_learns_configuration(model):
    by_name = make_column_transformer(("passthrough", ["a"]))
    wrapped = make_pipeline(StandardScaler(), by_name, model)
    pipeline = wrapped if isinstance(model, ok.POM) else make_pipeline(wrapped)
    key = next(key for key in pipeline.get_params() if key.endswith("__tol"))
    with config_context(transform_output="pandas"):
        one, two = (
            ok.OrdinalSearchCV(pipeline, {key: [1e-4, 1e-6]}, cv=2, n_jobs=n_jobs).fit(FRAME, Y)
            for n_jobs in (1, 2)
        )
    assert_array_equal(scores(one), scores(two))


def test_a_constructor_with_keywords_takes_any_name():
    lightgbm = pytest.importorskip("lightgbm")
    model = ok.RoundedRegressor(lightgbm.LGBMRegressor(n_estimators=3, verbose=-1))
    search = ok.OrdinalSearchCV(model, {"estimator__max_bin": [3, 9]}, cv=2).fit(X, Y)
    assert search.best_estimator_.estimator_.get_params()["max_bin"] in (3, 9)


def test_intervals_and_groups_pass_through_and_polars_is_as_pandas():
    model = make_pipeline(StandardScaler(), ok.ConformalOrdinal(cv=2))
    search = ok.OrdinalSearchCV(model, {"conformalordinal__by_level": [False, True]}, cv=2)
    groups, words = np.arange(len(Y)) // 3, np.array(["low", "medium", "high"])
    expected = words[
        model.fit(FRAME, Y, conformalordinal__groups=groups)[-1].predict_interval(
            model[0].transform(FRAME), 0.8
        )
    ]
    frame, labels = pl.from_pandas(FRAME), pl.Series(words[Y], dtype=pl.Enum(words.tolist()))
    search.fit(frame.lazy(), labels, groups=pl.Series(groups))
    assert_array_equal(search.predict_interval(frame, 0.8), expected)
    assert not hasattr(ok.OrdinalSearchCV(ok.POM()), "predict_interval")
