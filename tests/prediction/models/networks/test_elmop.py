import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from ordinalkit import ELMOP, load, save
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


def unit_by_hand(model, X, x, unit):
    w, b = model.hidden_coef_[:, unit], model.hidden_intercept_[unit]
    z, radius = w @ x + b, np.sqrt(np.mean(np.sum((X - w) ** 2, axis=1)))
    power = model._powers[unit] if model.activation == "generalized-rbf" else 2
    radial = np.exp(-((np.linalg.norm(x - w) / radius) ** power))
    return {
        "sine": np.sin(z),
        "step": z >= 0,
        "triangle": max(1 - abs(z), 0),
        "gaussian": np.exp(-z * z),
        "product": np.prod((1 + (x - X.min(axis=0)) / np.ptp(X, axis=0)) ** w),
    }.get(model.activation, radial)


@pytest.mark.parametrize(
    "activation", ["sine", "step", "triangle", "gaussian", "product", "rbf", "generalized-rbf"]
)
def test_each_activation_is_its_formula_learns_and_is_saved(activation, tmp_path):
    X, y = graded(n_rows=400, noise=0.2)
    model = ELMOP(n_hidden=40, activation=activation, random_state=0).fit(X[:300], y[:300])
    expected = [[unit_by_hand(model, X[:300], x, unit) for unit in range(40)] for x in X[:3]]
    assert_allclose(model._hidden_units(X[:3]), np.array(expected, dtype=float), atol=1e-12)
    assert model.score(X[300:], y[300:]) > 0.6
    save(model, tmp_path / "model.skops")
    assert_array_equal(load(tmp_path / "model.skops").predict(100 * X), model.predict(100 * X))
