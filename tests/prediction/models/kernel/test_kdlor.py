import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.metrics.pairwise import pairwise_kernels

import ordinalkit as ok
from ordinalkit.prediction.models.kernel import kdlor
from tests import qp
from tests.problems import graded


def by_definition(K, y, C, u):
    """Return β and the thresholds, from the dual problem as the paper states it."""
    means = np.array([K[:, y == q].mean(axis=1) for q in np.unique(y)])
    centred, steps = K - means[y].T, np.diff(means, axis=0)
    solved = np.linalg.solve(centred @ centred.T + u * np.eye(len(y)), steps.T)
    M = steps @ solved / np.abs(steps @ solved).max()
    a = minimize(
        lambda a: a @ M @ a,
        np.ones(len(M)) / len(M),
        jac=lambda a: 2 * M @ a,
        bounds=[(0, None)] * len(M),
        constraints={"type": "eq", "fun": lambda a: a.sum() - 1},
        tol=1e-15,
    ).x
    beta = C * solved @ a / 2
    return beta, (means[:-1] + means[1:]) @ beta / 2


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize("decimals", [0, 8])
def test_matches_the_definition(kernel, decimals):
    X, y = graded(80, n_classes=5, noise=1)
    X = np.round(X, decimals)  # whole numbers repeat rows, with conflicting labels
    shape = {"gamma": 0.3, "degree": 2, "coef0": 0.5}
    K = pairwise_kernels(X, metric=kernel, filter_params=True, **shape)
    beta, thresholds = by_definition(K, y, C=3, u=0.1)
    model = ok.KDLOR(C=3, u=0.1, kernel=kernel, **shape).fit(X, y)
    slack = 1e-5 * np.ptp(K @ beta)
    assert_allclose(model.project(X), K @ beta, atol=slack)
    assert_allclose(K @ qp.full_beta(model, len(y)), K @ beta, atol=slack)
    assert_allclose(model.thresholds_, thresholds, atol=slack)


def test_a_ridge_below_rounding_still_fits():
    X, y = graded()
    assert ok.KDLOR(u=1e-12, kernel="poly", gamma=100, coef0=1).fit(X, y).score(X, y) > 0.6


@pytest.mark.parametrize("decimals", [0, 8])
@pytest.mark.parametrize("gamma", [1e-3, 0.1, 100])
@pytest.mark.parametrize("u", [1e-6, 0.01, 100])
def test_a_large_fit_without_the_scatter_matrix_is_the_same(decimals, gamma, u, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4)).round(decimals)
    y = np.digitize(X[:, 0] + X[:, 1] ** 2 + rng.normal(size=300), [0, 1, 2])
    weights = rng.uniform(0.5, 3, 300)
    usual = ok.KDLOR(gamma=gamma, u=u).fit(X, y, sample_weight=weights)
    monkeypatch.setattr(kdlor, "_MANY_POINTS", 0)
    monkeypatch.setattr(kdlor, "_MANY_POINTS_A_CLASS", 0)
    large = ok.KDLOR(gamma=gamma, u=u).fit(X, y, sample_weight=weights)
    assert not np.array_equal(large.dual_coef_, usual.dual_coef_)
    tolerance = 1e-5 * np.ptp(usual.project(X))
    assert_allclose(large.project(X), usual.project(X), rtol=0, atol=tolerance)
    assert_allclose(large.thresholds_, usual.thresholds_, rtol=0, atol=tolerance)
