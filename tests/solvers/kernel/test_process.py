import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from ordinalkit.solvers.kernel import process

rng = np.random.default_rng(0)
Z, targets, weights = rng.normal(size=(40, 3)), rng.normal(size=(40, 2)), rng.uniform(0.5, 2, 40)
ROWS = np.arange(40)
FOLDS = [(ROWS[k != ROWS % 3], ROWS[k == ROWS % 3]) for k in range(3)]
PEERS = {"matern": Matern(np.sqrt(3), nu=1.5), "laplace": Matern(1, nu=0.5)}
each_kernel = pytest.mark.parametrize("kernel", PEERS)


def by_scikit_learn(kernel, train, test):
    model = GaussianProcessRegressor(PEERS[kernel], alpha=0.3 / weights[train], optimizer=None)
    return model.fit(Z[train], targets[train]).predict(Z[test]).reshape(-1, 2)


@each_kernel
@pytest.mark.parametrize("singly", [True, False])
def test_fits_and_held_out_rows_match_scikit_learn(kernel, singly):
    fit = process.Regression(kernel, Z, targets, weights, 0.3, FOLDS).exact(singly=singly)
    fitted = process.KERNELS[kernel](process.squared_distances(Z, fit.points)) @ fit.coef
    assert_allclose(fitted, by_scikit_learn(kernel, ROWS, ROWS), atol=1e-6)
    alone = [(np.delete(ROWS, row), [row]) for _, test in FOLDS for row in test]
    expected = [by_scikit_learn(kernel, *split) for split in (alone if singly else FOLDS)]
    assert_allclose(fit.held_out, np.vstack(expected), atol=1e-6)


def test_every_row_as_a_landmark_gives_the_exact_fit():
    problem = process.Regression("matern", Z, targets, weights, 0.3, FOLDS)
    exact, approximate = problem.exact(singly=False), problem.approximate(ROWS, 40)
    assert_allclose(approximate.coef, exact.coef, atol=1e-4)
    assert_allclose(approximate.held_out, exact.held_out, atol=1e-5)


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
    relevance, _ = process.tune(
        "matern", X, np.sin(3 * X[:, 2]), np.ones(700), np.random.default_rng(0)
    )
    assert relevance[2] > 10 * np.delete(relevance, 2).max()
