"""Features, fit parameters, weights and tags pass through wrappers."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

import ordinalkit as ok
from tests.problems import graded

X, Y = graded(120)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
WEIGHTS = np.arange(len(Y)) % 3
#: The level is in the site alone, but for the top one, which is in the blanks.
RAW = pd.DataFrame(
    {
        "site": pd.Categorical(np.where(Y == 0, "north", "south")),
        "dose": np.where(Y == 2, np.nan, X[:, 2]),
    }
)
TREES, REGRESSOR = (
    kind(max_iter=8, learning_rate=0.5, max_bins=9)
    for kind in (HistGradientBoostingClassifier, HistGradientBoostingRegressor)
)
AROUND_TREES = [
    ok.OrderedPartitions(TREES),
    ok.CostSensitiveOneVsAll(TREES),
    ok.RoundedRegressor(REGRESSOR),
    ok.HPOLD(TREES, binary=TREES),
    ok.RankedClassifier(TREES),
    ok.ConformalOrdinal(TREES, cv=2),
    ok.OPBE(ok.RoundedRegressor(REGRESSOR)),
    ok.CalibratedOrdinal(ok.RoundedRegressor(REGRESSOR), cv=2),
    ok.ProjectionStacking([ok.RoundedRegressor(REGRESSOR)], cv=2),
    ok.SubspaceEnsemble(ok.RoundedRegressor(REGRESSOR), n_estimators=1, max_features=2, cv=2),
    ok.OrdinalSearchCV(ok.OrderedPartitions(TREES), {"estimator__max_depth": [2, 3]}, cv=2),
]


class Spy(ClassifierMixin, BaseEstimator):
    """Keeps what it was given, and checks that a parameter for each row followed its rows."""

    def fit(self, X, y, sample_weight=None, echo=None, note=None):
        assert echo is None or np.array_equal(echo, np.asarray(X)[:, 0])
        self.X_, self.given_ = X, {"sample_weight": sample_weight, "echo": echo, "note": note}
        self.classes_ = np.unique(y)
        self.thresholds_ = np.arange(len(self.classes_) - 1.0)
        return self

    def predict(self, X):
        return np.zeros(len(X), dtype=int)

    def decision_function(self, X):
        return np.asarray(X)[:, 0]

    project = decision_function


class KeywordSpy(Spy):
    def fit(self, X, y, **kwargs):
        return super().fit(X, y, **kwargs)


def last_member(model):
    return model.estimators_[-1] if hasattr(model, "estimators_") else model.estimator_


def kind(model):
    return type(model).__name__


@pytest.mark.slow
@pytest.mark.parametrize("model", AROUND_TREES, ids=kind)
def test_blanks_and_categories_reach_a_base_that_takes_them(model):
    assert get_tags(model).input_tags.allow_nan
    assert clone(model).fit(RAW, Y).score(RAW, Y) == 1


def test_lightgbm_gets_the_categories_of_a_polars_frame():
    lightgbm = pytest.importorskip("lightgbm")
    base = lightgbm.LGBMClassifier(n_estimators=9, learning_rate=0.5, max_bin=9, verbose=-1)
    frame = pl.from_pandas(RAW)
    model = ok.OrderedPartitions(base).fit(frame, Y, categorical_feature=["site"])
    assert model.score(frame, Y) == 1
    assert model.estimators_[0].get_params()["max_bin"] == 9


@pytest.mark.parametrize(
    "model",
    [ok.OrderedPartitions(), ok.OPBE(), ok.RankedClassifier(KNeighborsClassifier())],
    ids=kind,
)
def test_a_base_that_takes_neither_leads_to_prepare_columns(model):
    assert not get_tags(model).input_tags.allow_nan
    for frame, column in (RAW, "site"), (RAW[["dose"]], "dose"):
        with pytest.raises(ValueError, match=rf"(?s)'{column}'.*PrepareColumns\(\), {kind(model)}"):
            model.fit(frame, Y)


@pytest.mark.parametrize("spy", [Spy, KeywordSpy])
@pytest.mark.parametrize(
    "wrap",
    [
        ok.OrderedPartitions,
        ok.CostSensitiveOneVsAll,
        ok.RankedClassifier,
        ok.OPBE,
        ok.CalibratedOrdinal,
        lambda base: ok.HPOLD(base, binary=base),
    ],
)
def test_fit_parameters_follow_their_rows(wrap, spy):
    member = last_member(wrap(spy()).fit(FRAME, Y, WEIGHTS, echo=X[:, 0], note="all"))
    assert list(member.X_) == list(FRAME)
    assert member.given_["note"] == "all"
    assert len(member.given_["echo"]) == len(member.given_["sample_weight"]) == len(member.X_)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_every_step_of_a_pipeline_and_leave_no_request_behind(routing):
    columns = make_column_transformer((make_pipeline(StandardScaler()), ["a"]))
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), columns, Spy())
    with config_context(enable_metadata_routing=routing):
        if routing:
            pipeline[-1].set_fit_request(note="remark")
        params = {"remark" if routing else "spy__note": "all"}
        member = last_member(ok.RankedClassifier(pipeline).fit(FRAME, Y, WEIGHTS, **params))
    assert_allclose(member[0].mean_, np.average(X, axis=0, weights=WEIGHTS))
    assert_allclose(member[1].transformers_[0][1][0].mean_, 0, atol=1e-12)
    assert member[-1].given_["note"] == "all"
    assert member[0].get_metadata_routing().fit.requests == {"sample_weight": None}


def test_a_subclass_of_pipeline_and_a_model_that_cannot_route_get_weights_too():
    class Resampling(Pipeline):
        pass

    fitted = ok.RankedClassifier(Resampling([("scale", StandardScaler()), ("spy", Spy())]))
    member = fitted.fit(X, Y, WEIGHTS, spy__note="all").estimator_
    assert member[-1].given_["note"] == "all"
    assert member[-1].given_["sample_weight"].sum() == member[0].n_samples_seen_ == WEIGHTS.sum()
    boosted = make_pipeline(StandardScaler(), AdaBoostClassifier(n_estimators=3))
    assert ok.RankedClassifier(boosted).fit(X, Y, WEIGHTS).score(X, Y) > 0.5


@config_context(enable_metadata_routing=True)
def test_scikit_learn_routes_through_a_wrapper():
    def given(model, **params):
        fits = cross_validate(model, X, Y, params=params, cv=2, return_estimator=True)
        return fits["estimator"][0].estimator_.given_

    with pytest.raises(UnsetMetadataPassedError):
        ok.RankedClassifier(Spy()).fit(X, Y, note="all")
    model = ok.RankedClassifier(Spy().set_fit_request(echo=True))
    assert len(given(model, echo=X[:, 0])["echo"]) == 60
    with pytest.raises(UnsetMetadataPassedError):
        given(model, sample_weight=WEIGHTS)
    model.set_score_request(sample_weight=True).set_fit_request(sample_weight=False)
    assert given(model, sample_weight=WEIGHTS)["sample_weight"] is None
    model.set_fit_request(sample_weight=True)
    assert set(given(model, sample_weight=WEIGHTS)["sample_weight"]) == {1, 2}


def test_members_see_the_names_of_the_columns():
    model = ok.OPBE(ok.POM(alpha=1, nonproportional=["b"])).fit(FRAME, Y)
    by_number = ok.OPBE(ok.POM(alpha=1, nonproportional=[1])).fit(X, Y)
    assert_allclose(model.predict_proba(FRAME), by_number.predict_proba(X))
    with warnings.catch_warnings(action="error"):
        for member in model.estimator, ok.POM(alpha=1):
            calibrated = ok.CalibratedOrdinal(member, cv=2).fit(FRAME, Y)
            assert calibrated.estimators_[0].feature_names_in_.tolist() == list(FRAME)
            grid = {"decision": ["mode", "median"]}
            ok.OrdinalSearchCV(ok.OPBE(member), grid, scoring=["mae", "rps"], cv=2).fit(FRAME, Y)
        named = ok.OrderedPartitions().fit(FRAME, Y).predict_proba(FRAME)
    assert_array_equal(named, ok.OrderedPartitions().fit(X, Y).predict_proba(X))


def test_text_and_wide_sparse_rows_stay_as_they_are():
    reviews = np.array(["poor food", "fair food", "great food"])[Y].tolist()
    model = ok.OrderedPartitions(make_pipeline(CountVectorizer(), LogisticRegression()))
    assert model.fit(reviews, Y).score(reviews, Y) == 1
    wide = sparse.csr_array(sparse.eye(3, 10**5)).astype(float)[Y]
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    model = ok.OrderedPartitions(LogisticRegression(solver="liblinear")).fit(wide, Y, WEIGHTS)
    assert sparse.issparse(model._features(wide))
    assert model.score(wide, Y) == 1


def test_threads_get_scikit_learns_configuration():
    by_name = make_column_transformer(("passthrough", ["a"]))
    member = make_pipeline(StandardScaler(), by_name, ok.POM())
    with config_context(transform_output="pandas"):
        assert ok.CalibratedOrdinal(member, cv=2, n_jobs=2).fit(FRAME, Y).score(FRAME, Y) > 0.5
