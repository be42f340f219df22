import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from ordinalkit import ELMOP
from tests.problems import graded
from tests.reference import partition


def test_reaches_orcas_accuracy_on_toy():
    X, y, X_test, y_test = partition("toy", standardize=False)
    scores = [ELMOP(random_state=seed).fit(X, y).score(X_test, y_test) for seed in range(10)]
    assert np.mean(scores) >= 0.89


def test_is_weighted_least_squares_with_exponential_decoding():
    X, y = graded(n_rows=9000, n_classes=5, noise=1.0)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    model = ELMOP(n_hidden=8, random_state=0).fit(X, y, weights)
    units = expit(X @ model.hidden_coef_ + model.hidden_intercept_)
    codes = np.where(np.arange(5)[:, None] > np.arange(4), 1, -1)
    coef = np.linalg.solve(units.T * weights @ units, units.T * weights @ codes[y])
    assert_allclose(model.output_coef_, coef, atol=1e-6)
    losses = np.exp(-(units @ coef)[:, None, :] * codes).sum(axis=2)
    assert_array_equal(model.predict(X), losses.argmin(axis=1))


def test_more_units_than_rows_fit_every_row():
    X, y = graded(n_rows=20, noise=2.0)
    assert ELMOP(n_hidden=60, random_state=0).fit(X, y).score(X, y) == 1
