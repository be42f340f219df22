import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from ordinalkit.solvers.kernel import gaussian_process as process
from ordinalkit.solvers.kernel.inducing_points import synthetic_inducing_points

rng = np.random.default_rng(0)
Z, targets, weights = rng.normal(size=(40, 3)), rng.normal(size=(40, 2)), rng.uniform(0.5, 2, 40)
ROWS = np.arange(40)
FOLDS = [(ROWS[k != ROWS % 3], ROWS[k == ROWS % 3]) for k in range(3)]
PEERS = {"matern": Matern(np.sqrt(3), nu=1.5), "laplace": Matern(1, nu=0.5)}
each_kernel = pytest.mark.parametrize("kernel", PEERS)


def regression(kernel, points):
    return process.SparseGaussianProcess(
        kernel, Z, targets, weights, 0.3, process.nystroem_basis(kernel, points)
    )


def by_scikit_learn(kernel, train, test):
    model = GaussianProcessRegressor(PEERS[kernel], alpha=0.3 / weights[train], optimizer=None)
    return model.fit(Z[train], targets[train]).predict(Z[test]).reshape(-1, 2)


@each_kernel
@pytest.mark.parametrize("leave_one_out", [True, False])
def test_with_the_rows_as_points_it_matches_scikit_learn(kernel, leave_one_out):
    fit = regression(kernel, Z).fit(ROWS, FOLDS, leave_one_out=leave_one_out)
    fitted = process.KERNELS[kernel](process.squared_distances(Z, fit.points)) @ fit.coef
    assert_allclose(fitted, by_scikit_learn(kernel, ROWS, ROWS), atol=1e-6)
    alone = [(np.delete(ROWS, row), [row]) for _, test in FOLDS for row in test]
    expected = [by_scikit_learn(kernel, *split) for split in (alone if leave_one_out else FOLDS)]
    assert_allclose(fit.held_out, np.vstack(expected), atol=1e-6)


@pytest.mark.parametrize("leave_one_out", [True, False])
def test_on_other_points_it_matches_the_formula_with_whole_matrices(leave_one_out):
    points, fitted = synthetic_inducing_points(Z, 15, 0), ROWS[:35]
    K = PEERS["matern"]
    low_rank = K(Z, points) @ np.linalg.solve(K(points), K(points, Z))
    covariance = low_rank + np.diag(1 - low_rank.diagonal() + 0.3 / weights)

    def predicted(train, test):
        train = np.intersect1d(train, fitted)
        solved = np.linalg.solve(covariance[np.ix_(train, train)], targets[train])
        return low_rank[np.ix_(test, train)] @ solved

    fit = regression("matern", points).fit(fitted, FOLDS, leave_one_out=leave_one_out)
    assert_allclose(K(Z, fit.points) @ fit.coef, predicted(ROWS, ROWS), atol=1e-6)
    alone = [(np.delete(ROWS, row), [row]) for _, test in FOLDS for row in test]
    expected = [predicted(*split) for split in (alone if leave_one_out else FOLDS)]
    assert_allclose(fit.held_out, np.vstack(expected), atol=1e-6)


def test_the_points_of_a_wide_table_do_not_tell_its_rows_by_their_span():
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(10, 40))
    assert np.linalg.matrix_rank(synthetic_inducing_points(wide, 200, 0)) == 40


def test_the_seed_alone_does_not_give_the_draws_but_units_do_not_change_them():
    other = Z.copy()
    other[[0, 1], 0] = other[[1, 0], 0]  # the other columns are as they were
    points = synthetic_inducing_points(Z, 200, 0)
    assert (
        abs(np.corrcoef(points[:, 1], synthetic_inducing_points(other, 200, 0)[:, 1])[0, 1]) < 0.25
    )
    assert_allclose(synthetic_inducing_points(3 * Z + 1, 200, 0), 3 * points + 1, atol=1e-12)


def test_redundant_points_are_left_out():
    assert len(process.nystroem_basis("rbf", np.tile(Z, (2, 1))).points) == len(Z)


@each_kernel
def test_the_gradient_is_that_of_the_posterior(kernel):
    parts = [(Z[test], targets[test, 0], weights[test]) for _, test in FOLDS]
    position = np.array([-0.5, -1, 0.3, -0.2, 0.1])

    def posterior(position):
        return process._negative_log_posterior(position, kernel, parts)

    expected = approx_fprime(position, lambda each: posterior(each)[0], 1e-4)
    assert_allclose(posterior(position)[1], expected, atol=5e-3)


def test_tuning_finds_the_feature_that_matters():
    X = np.random.default_rng(0).normal(size=(700, 4))
    relevance, _ = process.fit_hyperparameters(
        "matern", X, np.sin(3 * X[:, 2]), np.ones(700), np.random.default_rng(0)
    )
    assert relevance[2] > 10 * np.delete(relevance, 2).max()


@pytest.mark.parametrize("kernel", process.KERNELS)
def test_the_compiled_kernels_are_numpys(kernel, monkeypatch):
    rng = np.random.default_rng(0)
    Z, points, coef = rng.normal(size=(3, 50, 3)) * [[[5]], [[1]], [[1]]]
    expected = process.kernel_expansion(kernel, Z, points, coef)
    monkeypatch.setattr(process, "_COMPILED_VALUES", 0)
    assert_allclose(process.kernel_expansion(kernel, Z, points, coef), expected, atol=1e-13)
