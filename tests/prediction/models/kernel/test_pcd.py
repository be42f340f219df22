import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge
from sklearn.svm import SVR

import ordinalkit as ok
from tests.problems import graded
from tests.reference import cases, partition


@pytest.mark.parametrize("case", cases("pcd"))
def test_agrees_with_the_authors(case):
    X, y, _, _ = partition(case["dataset"], case["partition"])
    assert_allclose(ok.pcd_projection(X, y).z, case["z"], atol=1e-9, rtol=0)


@pytest.mark.slow
@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    n_rows=st.sampled_from([12, 200, 5000]),
    n_features=st.sampled_from([1, 3, 8, 30]),
    n_classes=st.integers(2, 5),
    decimals=st.sampled_from([0, 8]),
    offset=st.sampled_from([0, 1e6]),
)
def test_finds_the_nearest_rows(n_rows, n_features, n_classes, decimals, offset):
    X, y = graded(n_rows, n_features, n_classes)
    X = np.round(X, decimals) + offset
    result = ok.pcd_projection(X, y)
    for q in range(n_classes):
        rows = y == q
        assert np.all(np.abs(result.z[rows] * n_classes - q - 0.5) <= 0.5 + 1e-12)
        for side, other in enumerate((q - 1, q + 1)):
            found, neighbors = result.distances[rows, side], result.neighbors[rows, side]
            if other in (-1, n_classes):
                assert not found.any()
                assert np.all(neighbors == -1)
            else:
                assert_allclose(found, cdist(X[rows], X[y == other]).min(axis=1), atol=1e-9)
                assert_allclose(found, np.linalg.norm(X[rows] - X[neighbors], axis=1))
                assert np.all(y[neighbors] == other)


def test_twins_on_both_sides_take_the_centre():
    assert_allclose(ok.pcd_projection(np.zeros((3, 1)), [1, 2, 3]).z, [1 / 6, 1 / 2, 5 / 6])


def test_empty_levels_are_skipped():
    X, y = graded()
    result = ok.pcd_projection(sparse.csr_matrix(X), np.array(list("bde"))[y], order=list("abcde"))
    assert_allclose(result.z, ok.pcd_projection(X, y).z)
    assert_array_equal(result.class_counts, [0, 30, 0, 30, 30])
    assert_allclose(result.thresholds, [-np.inf, 1 / 3, 1 / 3, 2 / 3])


def test_one_class_is_refused():
    with pytest.raises(ValueError, match="one class"):
        ok.pcd_projection([[0], [1]], [1, 1])


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize(("C", "epsilon"), [(0.01, 0.1), (1, 0.001), (100, 0.01), (1, 1.0)])
def test_pcdoc_is_support_vector_regression_on_z(kernel, C, epsilon):
    X, y = graded(n_classes=4)
    weights = 1 + np.arange(len(y)) % 3
    shared = {"C": C, "epsilon": epsilon, "kernel": kernel, "gamma": 0.05}
    expected = SVR(tol=1e-7, **shared).fit(X, ok.pcd_projection(X, y).z, weights).predict(X)
    model = ok.PCDOC(**shared).fit(X, y, weights)
    assert_allclose(model.project(X), expected, atol=3e-3)
    assert_allclose(model.thresholds_, [0.25, 0.5, 0.75])


def test_pcdoc_takes_any_regressor():
    X, y = graded()
    expected = Ridge().fit(X, ok.pcd_projection(X, y).z).predict(X)
    assert_allclose(ok.PCDOC(regressor=Ridge()).fit(X, y).project(X), expected)
