import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ordinalkit as ok
from tests.problems import graded

ALL_X, ALL_Y = graded(6000, n_classes=5, noise=0.6)
X, Y, X_NEW, Y_NEW = ALL_X[:1000], ALL_Y[:1000], ALL_X[1000:], ALL_Y[1000:]
WORDS = np.array(["none", "slight", "mild", "severe", "dire"])


def covered(bounds, y):
    return (bounds[:, 0] <= y) & (y <= bounds[:, 1])


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        ok.POM(decision=np.tril(np.full((5, 5), 5), -1) + 1 - np.eye(5)),
        make_pipeline(StandardScaler(), LogisticRegression()),
        ok.OrdinalSearchCV(ok.POM(), {"alpha": [0.1, 10]}, cv=2),
    ],
)
def test_the_intervals_cover_and_hold_the_models_own_prediction(estimator):
    model = ok.ConformalOrdinal(estimator).fit(X, Y)
    alone = (estimator or ok.POM()).fit(X, Y)
    assert_allclose(model.predict_proba(X_NEW), alone.predict_proba(X_NEW))
    narrow, wide = (model.predict_interval(X_NEW, coverage) for coverage in (0.7, 0.9))
    assert covered(narrow, alone.predict(X_NEW)).all()
    assert covered(wide, narrow[:, 0]).all()
    assert covered(narrow, Y_NEW).mean() == pytest.approx(0.7, abs=0.04)
    assert covered(wide, Y_NEW).mean() == pytest.approx(0.9, abs=0.03)


def test_a_frozen_model_has_the_exact_guarantee():
    frozen, shares = FrozenEstimator(ok.POM().fit(X[:40], Y[:40])), []
    for rows in np.split(np.arange(19 * 150), 150):
        model = ok.ConformalOrdinal(frozen).fit(X_NEW[rows], Y_NEW[rows])
        shares.append(covered(model.predict_interval(X[40:], 0.9), Y[40:]).mean())
    assert np.mean(shares) == pytest.approx(0.9, abs=0.015)


def test_text_labels_give_the_same_runs_and_save(tmp_path):
    y = pd.Categorical(WORDS[Y], [*WORDS, "unseen"], ordered=True)
    for wrap in (lambda _: ok.POM(), lambda y: FrozenEstimator(ok.POM().fit(X, y))):
        expected = ok.ConformalOrdinal(wrap(Y)).fit(X, Y).predict_interval(X_NEW)
        ok.save(ok.ConformalOrdinal(wrap(y)).fit(X, y), tmp_path / "model.skops")
        assert_array_equal(
            ok.load(tmp_path / "model.skops").predict_interval(X_NEW), WORDS[expected]
        )


def test_a_frozen_models_classes_and_the_calibration_rows_may_differ():
    fitted = ok.POM(order=list(WORDS)).fit(X[Y < 4], WORDS[Y[Y < 4]])
    model = ok.ConformalOrdinal(FrozenEstimator(fitted)).fit(X[Y == 4], WORDS[Y[Y == 4]])
    assert_array_equal(model.predict(X), fitted.predict(X))
    assert set(model.predict_interval(X)[:, 1]) == {"dire"}
    assert not model.predict_proba(X)[:, 0].any()


def test_by_level_covers_a_rare_level():
    X, y = graded(40_000, n_classes=5, noise=0.6)
    keep = (y != 4) | (np.arange(len(y)) % 8 == 0)
    overall, by_level = (
        covered(model.fit(X[keep], y[keep]).predict_interval(X[~keep]), 4).mean()
        for model in (ok.ConformalOrdinal(cv=2), ok.ConformalOrdinal(cv=2, by_level=True))
    )
    assert overall < 0.8
    assert by_level == pytest.approx(0.9, abs=0.03)


def test_row_weights_count_in_the_coverage_and_class_weights_do_not():
    frozen, weights = FrozenEstimator(ok.POM().fit(X, Y)), np.where(Y == 2, 4, np.arange(1000) % 2)
    weighted = ok.ConformalOrdinal(frozen).fit(X, Y, weights)
    repeated = ok.ConformalOrdinal(frozen).fit(X.repeat(weights, axis=0), Y.repeat(weights))
    assert_array_equal(weighted.predict_interval(X_NEW), repeated.predict_interval(X_NEW))
    tilted = ok.ConformalOrdinal(class_weight={0: 30}).fit(X, Y)
    assert covered(tilted.predict_interval(X_NEW), Y_NEW).mean() == pytest.approx(0.9, abs=0.03)


def test_groups_keep_copies_of_a_row_from_vouching_for_it():
    groups = np.arange(300).repeat(4)
    model = ok.ConformalOrdinal(KNeighborsClassifier(3))
    assert covered(model.fit(X[groups], Y[groups]).predict_interval(X_NEW), Y_NEW).mean() < 0.6
    model.fit(X[groups], Y[groups], groups=groups)
    assert covered(model.predict_interval(X_NEW), Y_NEW).mean() > 0.87


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("search", [ok.OrdinalSearchCV, GridSearchCV])
def test_groups_reach_a_search_inside(search, routing):
    inner = make_pipeline(StandardScaler(), search(ok.POM(), {"alpha": [1, 9]}, cv=GroupKFold(2)))
    with config_context(enable_metadata_routing=routing):
        if routing and search is ok.OrdinalSearchCV:
            inner[-1].set_fit_request(groups=True)
        model = ok.ConformalOrdinal(inner, cv=2).fit(X, Y, groups=np.arange(1000) // 10)
    assert model.estimator_[-1].n_splits_ == 2


def test_too_few_rows_give_the_whole_scale():
    model = ok.ConformalOrdinal(ok.POM(alpha=1)).fit(X[:8], np.arange(8) % 3)
    assert model.predict_interval(X[:1]).tolist() == [[0, 2]]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ok.ConformalOrdinal(ok.SVORIM()), "SVORIM lacks.*CalibratedOrdinal"),
        (ok.ConformalOrdinal(cv=None), "cv must be"),
        (ok.ConformalOrdinal(FrozenEstimator(ok.POM())), "not fitted"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)
