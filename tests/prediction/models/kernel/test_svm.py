import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.svm import SVC

import ordinalkit as ok
from ordinalkit.solvers.hinge import interior
from ordinalkit.solvers.hinge import interior_systems as newton_systems
from ordinalkit.solvers.hinge import kernel_path as margin
from ordinalkit.solvers.hinge import linear as linear_margin
from tests import qp
from tests.problems import graded
from tests.reference import cases, partition

each_svm = pytest.mark.parametrize("name", ["SVORIM", "SVOREX", "REDSVM"])


def objective(model, K, y, weights=None):
    ranks = np.unique(y, return_inverse=True)[1]
    beta = qp.full_beta(model, len(y))
    return qp.objective(type(model).__name__, K, ranks, model.C, beta, model.thresholds_, weights)


@pytest.mark.slow
@pytest.mark.parametrize("case", cases("optimum"))
def test_reaches_the_exact_optimum(case):
    X, y, X_test, _ = partition(case["dataset"], case["partition"])
    model = getattr(ok, case["algorithm"])(C=case["C"], gamma=case["gamma"])
    assert_allclose(model.fit(X, y).project(X_test), case["projected"], atol=0.01, rtol=0)
    model.set_params(tol=1e-8).fit(X, y)
    reached = objective(model, rbf_kernel(X, gamma=case["gamma"]), y)
    assert reached == pytest.approx(case["objective"], rel=1e-4)


@pytest.mark.parametrize("case", cases("orca", "SVORIM", "SVOREX", "REDSVM", "KDLOR"))
def test_agrees_with_orca(case):
    X, y, X_test, y_test = partition(case["dataset"], case["partition"], case["standardize"])
    parameters = {"gamma" if key == "k" else key: v for key, v in case["parameters"].items()}
    if case["algorithm"].startswith("SVOR"):
        parameters["jitter"] = 1e-3
    model = getattr(ok, case["algorithm"])(**parameters).fit(X, y)
    assert_array_equal(model.predict(X_test), case["predicted"])
    assert model.score(X_test, y_test) == pytest.approx(case["accuracy"], abs=1e-6)
    assert ok.metrics.mae(y_test, model.predict(X_test)) == pytest.approx(case["mae"], abs=1e-6)
    difference = model.project(X_test) - case["projected"]
    assert np.abs(difference - difference.mean()).max() <= 1e-3 * np.ptp(case["projected"])


@pytest.mark.parametrize("case", cases("orca", "SVORLin"))
def test_the_linear_model_agrees_with_orca(case):
    X, y, X_test, _ = partition(case["dataset"], case["partition"], case["standardize"])
    model = ok.SVORIM(C=case["parameters"]["C"] / X.shape[1], kernel="linear").fit(X, y)
    differing = np.sum(model.predict(X_test) != case["predicted"])
    assert differing <= case["rows_differing_at_exact_optimum"] + 1


@pytest.mark.slow
@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    name=st.sampled_from(["SVORIM", "SVOREX", "REDSVM"]),
    kernel=st.sampled_from(["rbf", "linear", "poly"]),
    C=st.sampled_from([1e-3, 0.1, 10, 1e3]),
    gamma=st.sampled_from([1e-3, 0.1, 3]),
    jitter=st.sampled_from([0, 0, 1e-3]),
    cache_size=st.sampled_from([200, 0.005]),
    n_classes=st.integers(2, 6),
    seed=st.integers(0, 1000),
)
def test_matches_a_qp_solver(name, kernel, C, gamma, jitter, cache_size, n_classes, seed):
    X, y = graded(40, 2, n_classes, noise=1 + seed % 3, seed=seed)
    X = np.round(X, seed % 2)  # whole numbers repeat rows, with conflicting labels
    weights = np.random.default_rng(seed).uniform(0.2, 3, len(y))
    shape = {"gamma": gamma, "degree": 2, "coef0": 1}
    model = getattr(ok, name)(C=C, kernel=kernel, jitter=jitter, cache_size=cache_size, **shape)
    model.set_params(tol=1e-7).fit(X, y, sample_weight=weights)
    K = pairwise_kernels(X, metric=kernel, filter_params=True, **shape) + jitter * np.eye(len(y))
    least, _ = qp.solve(name, K, y, C, weights)
    assert objective(model, K, y, weights) == pytest.approx(least, rel=1e-4)
    assert np.all(np.diff(model.thresholds_) >= 0)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_two_classes_give_the_binary_svm(kernel):
    X, y = graded(n_classes=2, noise=1)
    model = ok.SVORIM(C=3, kernel=kernel).fit(X, y)
    expected = SVC(C=3, kernel=kernel, tol=1e-6).fit(X, y).decision_function(X)
    assert_allclose(model.project(X) - model.thresholds_[0], expected, atol=0.01)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_free_threshold_takes_the_middle_of_its_interval(kernel):
    X, y = graded(40, n_classes=2)
    model = ok.SVORIM(C=1e-3, kernel=kernel).fit(X, y)
    f = model.project(X)  # every row is inside the margin, and the classes balance
    assert model.thresholds_[0] == pytest.approx((f[y == 1].max() + f[y == 0].min()) / 2, abs=1e-5)


@each_svm
def test_a_precomputed_kernel_gives_the_same_model(name):
    X, y = graded()
    weights = np.arange(len(y)) % 3
    direct = getattr(ok, name)(gamma=0.5, tol=1e-7).fit(X, y, sample_weight=weights)
    K = rbf_kernel(X, gamma=0.5)
    given = getattr(ok, name)(kernel="precomputed", tol=1e-7).fit(K, y, sample_weight=weights)
    assert_allclose(given.project(K[:10]), direct.project(X[:10]), atol=1e-5)
    assert_array_equal(K, rbf_kernel(X, gamma=0.5))
    with pytest.raises(ValueError, match="square"):
        given.fit(X, y)


@each_svm
@pytest.mark.parametrize("gamma", [0.01, 1, 100])
def test_an_indefinite_kernel_ends(name, gamma):
    X, y = graded(150)
    model = getattr(ok, name)(C=1000, kernel="sigmoid", gamma=gamma, coef0=-1).fit(X, y)
    assert np.isfinite(model.project(X)).all()


def test_wide_sparse_rows_stay_sparse():
    X = sparse.random_array((120, 200_000), density=1e-4, rng=0, format="csr")
    y = np.arange(120) % 3
    for kernel in "linear", "rbf":
        model = ok.SVORIM(C=10, kernel=kernel, gamma=0.1).fit(X, y)
        assert model.score(X, y) == 1
    assert sparse.issparse(model.support_vectors_)


def test_the_cache_is_bounded_and_changes_nothing():
    X, y = graded(3000)
    whole = ok.SVORIM().fit(X, y)
    tracemalloc.start()
    cached = ok.SVORIM(cache_size=5).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(y) ** 2 / 2
    assert_allclose(cached.project(X), whole.project(X), atol=5e-3)


@pytest.mark.parametrize("name", ["SVORIM", "SVOREX", "REDSVM", "KDLOR", "PCDOC"])
def test_landmarks_approach_the_exact_fit(name):
    X, y = graded(400, n_features=2, n_classes=4)
    exact = getattr(ok, name)(gamma=0.2).fit(X, y)
    approximate = getattr(ok, name)(gamma=0.2, n_components=120, random_state=0).fit(X, y)
    assert len(approximate.support_) <= 120
    assert_allclose(approximate.project(X), exact.project(X), atol=0.01 * np.ptp(exact.project(X)))
    assert np.mean(approximate.predict(X) == exact.predict(X)) > 0.99


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SVORIM", "KDLOR", "PCDOC"])
def test_an_exact_fit_that_cannot_fit_is_refused(name):
    X, y = graded(700_000, n_features=1)
    with pytest.raises(ValueError, match="n_components=500"):
        getattr(ok, name)().fit(X, y)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_stopping_short_warns(kernel):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert ok.SVORIM(kernel=kernel, max_iter=2).fit(*graded()).n_iter_ == 2


@pytest.mark.parametrize(
    "bad", [{"C": 0}, {"gamma": "big"}, {"kernel": "rfb"}, {"n_components": 2.5}, {"jitter": -1}]
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=f"SVORIM's {next(iter(bad))} must be"):
        ok.SVORIM(**bad).fit(*graded())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SVORIM", "SVOREX", "REDSVM", "PCDOC"])
@pytest.mark.parametrize("noise", [0.05, 1, 50])
def test_screening_many_rows_keeps_the_optimum(name, noise, monkeypatch):
    X, y = graded(25_000, n_features=2, n_classes=4, noise=noise)
    screened = getattr(ok, name)(kernel="linear", tol=1e-5).fit(X, y)
    monkeypatch.setattr(linear_margin, "_FEWEST_SCREENED", np.inf)
    whole = getattr(ok, name)(kernel="linear", tol=1e-5).fit(X, y)
    assert_allclose(screened.project(X), whole.project(X), atol=1e-3)
    assert_allclose(screened.thresholds_, whole.thresholds_, atol=1e-3)
    assert_allclose(screened.dual_coef_ @ X[screened.support_], screened.coef_, atol=0.05)


@each_svm
@pytest.mark.parametrize("C", [1, 1e6])
def test_useless_or_unscaled_features_take_few_steps(name, C):
    X, y = graded(200, n_classes=5)
    useless = getattr(ok, name)(C=C).fit(X[:, :1], np.random.default_rng(0).permutation(y))
    unscaled = getattr(ok, name)(C=C, kernel="linear").fit(X * [1e8, 1, 1e3] + 2000, y)
    assert useless.n_iter_ < 200_000
    assert unscaled.n_iter_ < 100
    assert unscaled.score(X * [1e8, 1, 1e3] + 2000, y) > 0.6


@each_svm
def test_a_smooth_kernel_at_a_large_c_takes_few_steps_to_the_optimum(name, monkeypatch):
    monkeypatch.setattr(margin, "_PATIENCE", 1e9)  # without the interior-point method
    X, y = graded(120, n_features=3, n_classes=4, noise=1)
    model = getattr(ok, name)(C=1000, gamma=0.01, tol=1e-7).fit(X, y)
    K, weights = rbf_kernel(X, gamma=0.01), np.ones(len(y))
    least, _ = qp.solve(name, K, y, 1000, weights)
    assert objective(model, K, y, weights) == pytest.approx(least, rel=1e-6)
    assert model.n_iter_ < 20_000


@each_svm
def test_the_shortcuts_for_large_problems_keep_the_optimum(name, monkeypatch):
    X, y = graded(3500, n_features=6, n_classes=4, noise=1)
    model = getattr(ok, name)(C=10, n_components=100, random_state=0, tol=1e-5)
    quick = model.fit(X, y).project(X)
    monkeypatch.setattr(interior, "_BOLD_PAIRS", np.inf)
    monkeypatch.setattr(newton_systems, "_FEWEST_SINGLE_FLOPS", np.inf)
    assert_allclose(quick, model.fit(X, y).project(X), atol=1e-4)
