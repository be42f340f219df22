"""RoundedRegressor, CostSensitiveOneVsAll, OrderedPartitions, OPBE, HPOLD and the baselines."""

import _thread
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC

from ordinalkit import (
    HPOLD,
    OPBE,
    POM,
    SVORIM,
    CostSensitiveOneVsAll,
    OrderedPartitions,
    RoundedRegressor,
)
from ordinalkit.prediction.models.meta.nominal import MedianBaseline, Nominal
from ordinalkit.prediction.models.meta.opbe import _log_probabilities
from ordinalkit.prediction.models.meta.ordered_partitions import _platt
from tests.problems import graded
from tests.reference import cases, partition

WRAPPERS = [RoundedRegressor, CostSensitiveOneVsAll, OrderedPartitions, OPBE, HPOLD, Nominal]
ORCA = {
    "SVR": lambda C, k, e: RoundedRegressor(SVR(C=C, gamma=k, epsilon=e)),
    "SVC1V1": lambda C, k: Nominal(SVC(C=C, gamma=k)),
    "SVC1VA": lambda C, k: CostSensitiveOneVsAll(SVC(C=C, gamma=k), weighted=False),
    "CSSVC": lambda C, k: CostSensitiveOneVsAll(SVC(C=C, gamma=k)),
    "SVMOP": lambda C, k: OrderedPartitions(SVC(C=C, gamma=k)),
    "OPBE": lambda C, k: OPBE(SVORIM(C=C, gamma=k)),
    "HPOLD": lambda C, k: HPOLD(C=C, gamma=k),
}


@pytest.mark.parametrize("case", cases("orca", *ORCA))
def test_predictions_match_orca(case):
    X, y, X_test, _ = partition(case["dataset"], case["partition"], case["standardize"])
    predicted = ORCA[case["algorithm"]](**case["parameters"]).fit(X, y).predict(X_test)
    assert np.sum(predicted != case["predicted"]) <= case["rows_differing_at_exact_optimum"] + 1


class Recorder(ClassifierMixin, BaseEstimator):
    """Keeps what it was fitted to, and gives the weighted share of positive rows."""

    def fit(self, X, y, sample_weight=None):
        self.y_ = y
        self.weights_ = np.ones(len(y)) if sample_weight is None else sample_weight
        self.share_ = np.average(y, weights=self.weights_)
        return self

    def predict_proba(self, X):
        return np.tile([1 - self.share_, self.share_], (len(X), 1))


FOUR = np.arange(4.0)[:, None], [1, 2, 3, 4]


def test_one_vs_all_weighs_the_other_rows_by_distance():
    second = CostSensitiveOneVsAll(Recorder()).fit(*FOUR).estimators_[1]
    assert second.y_.tolist() == [0, 1, 0, 0]
    np.testing.assert_allclose(second.weights_, [6 / 7, 1, 6 / 7, 9 / 7])


def test_unweighted_one_vs_all_is_scikit_learns():
    X, y = graded(n_classes=4)
    base = LogisticRegression(fit_intercept=False, tol=1e-10)
    ours = CostSensitiveOneVsAll(base, weighted=False).fit(X, y)
    np.testing.assert_array_equal(ours.predict(X), OneVsRestClassifier(base).fit(X, y).predict(X))


def test_ordered_partitions_weigh_each_side_by_distance_from_the_cut():
    first, second, _ = OrderedPartitions(Recorder()).fit(*FOUR).estimators_
    assert second.y_.tolist() == [0, 0, 1, 1]
    np.testing.assert_allclose(first.weights_, [1, 0.5, 1, 1.5])
    np.testing.assert_allclose(second.weights_, np.array([2, 1, 1, 2]) / 1.5)
    plain = OrderedPartitions(Recorder(), weighted=False).fit(*FOUR, sample_weight=[1, 2, 3, 4])
    np.testing.assert_allclose(plain.predict_proba([[0]]), [[0.1, 0.2, 0.3, 0.4]])


def test_binary_models_that_cross_give_no_negative_probability():
    model = OrderedPartitions(Recorder()).fit(FOUR[0][:3], [1, 2, 3])
    model.estimators_[0].share_, model.estimators_[1].share_ = 0.3, 0.5
    np.testing.assert_allclose(model.predict_proba([[0]]), [[0.6, 0, 0.4]])


def test_platts_sigmoid_is_a_logistic_regression_on_softened_targets():
    rng = np.random.default_rng(0)
    values, weights = 50 + 3 * rng.normal(size=80), rng.integers(1, 4, 80).astype(float)
    above = (values + 2 * rng.normal(size=80) > 51).astype(int)
    n_below, n_above = np.bincount(above, weights)
    targets = np.where(above, (n_above + 1) / (n_above + 2), 1 / (n_below + 2))
    reference = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-12).fit(
        np.tile(values, 2)[:, None],
        np.repeat([1, 0], 80),
        np.r_[weights * targets, weights * (1 - targets)],
    )
    expected = reference.coef_.item(), reference.intercept_.item()
    np.testing.assert_allclose(_platt(values, above, weights), expected, rtol=1e-5)
    assert _platt(-values, above, weights)[0] == 0


def test_platt_probabilities_are_not_fooled_by_an_overfitted_model():
    X, y = graded(200, n_classes=2, noise=100)
    model = OrderedPartitions(SVC(C=1000, gamma=20)).fit(X, y)
    assert np.abs(model.predict_proba(X + 0.2) - 0.5).mean() < 0.1


def test_opbe_follows_its_formula():
    X, y = graded(120, n_classes=4, noise=0.8)
    model = OPBE(POM()).fit(X, y)
    product, total = np.ones((len(X), 4)), np.zeros(4)
    for own in range(4):
        member = POM().fit(X, np.sign(y - own))
        stretch = max(1, 4 / np.ptp(member.thresholds_)) if 0 < own < 3 else 1
        cumulative = expit(stretch * (member.thresholds_ - member.project(X)[:, None]))
        groups = dict(zip(member.order_, np.diff(cumulative, prepend=0, append=1).T, strict=True))
        for level in range(4):
            size = {-1: own, 0: 1, 1: 3 - own}[np.sign(level - own)]
            product[:, level] *= groups[np.sign(level - own)] / size
            total[level] += 1 / size
    expected = product / total / (product / total).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-8)


@pytest.mark.parametrize("cuts", [[0.0], [1.0, 1.0], [-1.0, 1.0], [-900.0, 900.0]])
def test_opbes_group_probabilities_stay_finite(cuts):
    logs = _log_probabilities(np.array([-1000.0, 0, 1, 1000]), np.array(cuts))
    assert np.isfinite(logs).all()
    np.testing.assert_allclose(np.exp(logs).sum(axis=1), 1)


def test_hpold_grades_only_what_is_not_in_the_first_class():
    X, y = graded(n_classes=4)
    model = HPOLD(POM(), binary=LogisticRegression(tol=1e-10)).fit(X, y)
    above = LogisticRegression(tol=1e-10).fit(X, y > 0).predict(X)
    expected = above * POM().fit(X[y > 0], y[y > 0]).predict(X)
    np.testing.assert_array_equal(model.predict(X), expected)
    assert model.predict(X[~above]).max() == 0


def test_hpold_sets_c_and_gamma_wherever_they_exist():
    binary = make_pipeline(StandardScaler(), SVC(kernel="linear"))
    model = HPOLD(OPBE(), binary=binary, C=7, gamma=0.25).fit(*graded(n_classes=4))
    inner = model.estimator_.estimators_[0]
    assert (model.binary_[-1].C, inner.C, inner.gamma) == (7, 7, 0.25)
    assert binary[-1].C == 1


def test_the_rounded_regressor_takes_the_nearest_class():
    X, y = graded(n_classes=5)
    nearest = np.clip(np.rint(LinearRegression().fit(X, y).predict(3 * X)), 0, 4)
    model = RoundedRegressor(LinearRegression()).fit(X, y)
    np.testing.assert_array_equal(model.predict(3 * X), nearest)


def test_nominal_has_probabilities_only_if_its_classifier_does():
    X, y = graded()
    order = ["low", "medium", "high"]
    assert not hasattr(Nominal(), "predict_proba")
    model = Nominal(KNeighborsClassifier(), order=order).fit(X, np.array(order)[y])
    expected = KNeighborsClassifier().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X), expected[:, [2, 0, 1]])
    np.testing.assert_allclose(model.predict_cumulative(X), expected.cumsum(axis=1)[:, :2])


def test_the_baseline_is_the_weighted_median():
    model = MedianBaseline().fit(*FOUR, sample_weight=[4, 0.5, 2, 3.5])
    assert model.predict([[0], [9]]).tolist() == [3, 3]
    np.testing.assert_allclose(model.predict_proba([[0]]), [[0.4, 0.05, 0.2, 0.35]])


@pytest.mark.parametrize(
    "model",
    [
        RoundedRegressor(),
        RoundedRegressor(make_pipeline(StandardScaler(), SVR(tol=1e-9))),
        CostSensitiveOneVsAll(),
        CostSensitiveOneVsAll(LinearSVC(fit_intercept=False), weighted=False),
        OrderedPartitions(LogisticRegression()),
        HPOLD(),
        Nominal(),
    ],
    ids=repr,
)
def test_weights_are_exactly_repeated_rows(model):
    X, y = graded(60, n_classes=4, noise=1)
    X[:10] *= 4  # so that gamma="scale" depends on the weights
    weights = np.random.default_rng(0).integers(0, 5, len(y))
    rows = np.random.default_rng(1).permutation(np.repeat(np.arange(len(y)), weights))
    weighted, repeated = clone(model).fit(X, y, weights), clone(model).fit(X[rows], y[rows])
    fresh = 2 * graded(500, seed=1)[0]
    for method in ("predict", "project", "predict_proba"):
        if hasattr(model, method):
            results = (getattr(fitted, method)(fresh) for fitted in (weighted, repeated))
            np.testing.assert_allclose(*results, atol=1e-6)


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("rare", [0, 2, 4])
def test_a_class_of_one_row(wrapper, rare):
    X, y = graded(75, n_classes=5, noise=0.1)
    keep = np.r_[np.flatnonzero(y != rare), np.flatnonzero(y == rare)[0]]
    assert np.abs(wrapper().fit(X[keep], y[keep]).predict(X) - y)[keep].mean() < 0.6


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_pipeline_gets_the_table_as_it_came(wrapper):
    X, y = graded(noise=0.1)
    frame = pd.DataFrame({"side": pd.Categorical(np.where(X[:, 1] > 0, "a", "b")), "x": X[:, 0]})
    frame.loc[3, "x"] = np.nan
    frame.index = frame.index[::-1]
    prepare = make_column_transformer((OneHotEncoder(), ["side"]), (SimpleImputer(), ["x"]))
    model = wrapper()
    parts = {name: make_pipeline(prepare, part) for name, part in model._defaults().items()}
    model.set_params(**parts).fit(frame, y, sample_weight=np.arange(len(y)) % 3)
    assert model.score(frame, y) > 0.6
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["x", "side"]])


def test_a_default_member_takes_nested_parameters():
    assert OPBE().get_params()["estimator__C"] == 1
    assert OPBE().set_params(estimator__C=5).estimator.C == 5
    assert OPBE().estimator is None


def test_the_order_may_be_the_members_but_must_agree():
    X, y = graded()
    order = ["low", "medium", "high"]
    labels = np.array(order)[y]
    assert OPBE(POM(order=order)).fit(X, labels).order_.tolist() == order
    with pytest.raises(ValueError, match="Two orders disagree"):
        OPBE(POM(order=order), order=order[::-1]).fit(X, labels)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (OPBE(SVC()), "needs a threshold model"),
        (OPBE(SVORIM), "with its brackets"),
        (OPBE(SVORIM(class_weight={1: 5})), "Give class_weight to OPBE itself"),
        (RoundedRegressor(SVC()), "needs a regressor"),
        (Nominal(SVR()), "not a classifier"),
        (Nominal(SVC(kernel="precomputed")), "precomputed"),
        (Nominal(SVC(C=-1)), "'C' parameter"),
        (HPOLD(binary=SVR()), "binary must be a classifier"),
        (HPOLD(C=0), "C must be"),
        (CostSensitiveOneVsAll(SVR()), "needs a classifier"),
        (OrderedPartitions(KNeighborsClassifier()), "or weighted=False"),
        (OrderedPartitions(decision="threshold"), "decision must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unsuitable_member_is_explained(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*graded())


def test_weights_are_never_dropped_for_a_member_that_takes_none():
    X, y = graded()
    model = OrderedPartitions(KNeighborsClassifier(), weighted=False)
    assert model.fit(X, y).score(X, y) > 0.7
    with pytest.raises(ValueError, match="takes no sample_weight"):
        model.fit(X, y, sample_weight=y + 1)


def test_ctrl_c_returns_while_libsvm_is_still_at_work(monkeypatch, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    release, finished = threading.Event(), threading.Event()

    def deaf_fit(self, X, y, sample_weight=None):
        _thread.interrupt_main()
        release.wait(20)
        finished.set()

    monkeypatch.setattr(SVC, "fit", deaf_fit)
    with pytest.raises(KeyboardInterrupt):
        Nominal().fit(*graded())
    assert not finished.is_set()
    release.set()
