import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import LinearConstraint, minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ordinalkit import ThresholdLogistic
from tests.problems import graded

both_losses = pytest.mark.parametrize("loss", ["all", "immediate"])


def by_a_general_solver(X, y, weights, loss, alpha):
    n_features, n_cuts = X.shape[1], y.max()

    def objective(position):
        coef, total = position[:n_features], 0
        for k, cut in enumerate(position[n_features:]):
            rows = np.isin(y, [k, k + 1]) if loss == "immediate" else slice(None)
            margins = np.where(y <= k, 1, -1) * (cut - X @ coef)
            total += weights[rows] @ np.logaddexp(0, -margins[rows])
        return (total + alpha * coef @ coef / 2) / len(y)

    rising = LinearConstraint(np.diff(np.eye(n_features + n_cuts)[n_features:], axis=0), lb=0)
    start = np.zeros(n_features + n_cuts)
    found = minimize(objective, start, method="SLSQP", constraints=rising, tol=1e-14).x
    return np.split(found, [n_features])


@both_losses
@pytest.mark.parametrize("seed", range(3))
def test_it_reaches_the_optimum_with_ordered_thresholds(loss, seed):
    X, y = graded(150, n_classes=5, noise=1, seed=seed)
    weights = np.random.default_rng(seed).uniform(0.5, 2, len(y)) * np.where(y == 2, 0.05, 1)
    model = ThresholdLogistic(loss=loss, alpha=2).fit(X + 3, y, weights)
    coef, cuts = by_a_general_solver(X + 3, y, weights, loss, 2)
    assert_allclose(model.coef_, coef, atol=1e-4)
    assert_allclose(model.thresholds_, cuts, atol=1e-3)
    # The rare level's own two thresholds would cross.
    assert (model.thresholds_[1] == model.thresholds_[2]) == (loss == "immediate")


@both_losses
def test_two_classes_give_logistic_regression(loss):
    X, y = graded(n_classes=2, noise=1)
    expected = LogisticRegression(C=0.5, tol=1e-10).fit(X, y).predict_proba(X)
    model = ThresholdLogistic(loss=loss, alpha=2).fit(X, y)
    assert_allclose(model.predict_proba(X), expected, atol=1e-6)


@pytest.mark.parametrize(("loss", "rule"), [("all", "median"), ("immediate", "mode")])
def test_the_thresholds_agree_with_the_probabilities(loss, rule):
    X, y = graded(200, n_classes=5, noise=1)
    model = ThresholdLogistic(loss=loss, decision=rule).fit(X, y)
    assert_array_equal(model.predict(X), model.set_params(decision="threshold").predict(X))


@both_losses
def test_reversed_labels_and_other_units_give_the_same_model(loss):
    X, y = graded(n_classes=4, noise=1)
    model = ThresholdLogistic(loss=loss, alpha=0)
    expected, raw = model.fit(X, y).predict_proba(X), X * [1e3, 1, 1e-3] + [1e5, 2000, 0]
    assert_allclose(model.fit(raw, -y).predict_proba(raw)[:, ::-1], expected, atol=1e-6)


@both_losses
def test_very_wide_sparse_features_give_the_fit_of_their_filled_columns(loss):
    X, y = graded(120, n_features=6)
    X[np.abs(X) < 0.8] = 0
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((120, 1200))], format="csr")
    model = ThresholdLogistic(loss=loss)
    assert_allclose(model.fit(wide, y).coef_[:6], model.fit(X, y).coef_, atol=1e-5)


@both_losses
def test_separation_and_stopping_short_are_reported(loss):
    x, y = 2000 + np.arange(9.0)[:, None], np.arange(9) // 3
    with pytest.warns(UserWarning, match="separation.*alpha=1"):
        assert_array_equal(ThresholdLogistic(loss=loss, alpha=0).fit(x, y).predict(x), y)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        ThresholdLogistic(loss=loss, max_iter=1).fit(*graded())
