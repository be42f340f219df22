from copy import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

from ordinalkit import ORBoost
from tests.problems import graded
from tests.reference import partition

both_margins = pytest.mark.parametrize("margins", ["all", "left-right"])
both_learners = pytest.mark.parametrize("base_learner", ["perceptron", "stump"])


@pytest.mark.slow
def test_reaches_orcas_accuracy_on_toy():
    X, y, X_test, y_test = partition("toy", standardize=False)
    assert ORBoost(random_state=0).fit(X, y).score(X_test, y_test) >= 0.893


@both_margins
@both_learners
def test_the_loss_never_rises_and_the_thresholds_minimise_it(margins, base_learner):
    X, y = graded(n_rows=120, n_classes=12, noise=1.5)
    y = np.unique(np.where((y % 3 == 1) & (X[:, 2] < 0.8), y - 1, y), return_inverse=True)[1]
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = ORBoost(n_estimators=15, margins=margins, base_learner=base_learner, random_state=0)
    projection = model.fit(X, y, weights).project(X)
    assert (np.diff(model.train_loss_) < 0).all()

    steps = y[:, None] - np.arange(y.max())
    counted = (steps == 0) | (steps == 1) | (margins == "all")

    def loss(cuts):
        terms = np.exp(np.where(steps > 0, 1, -1) * (cuts - projection[:, None]))
        return np.average((terms * counted).sum(axis=1), weights=weights)

    assert model.train_loss_[-1] == pytest.approx(loss(model.thresholds_))
    ordered = {"type": "ineq", "fun": np.diff}
    best = minimize(loss, np.linspace(-1, 1, y.max()), constraints=ordered, tol=1e-13)
    assert_allclose(model.thresholds_, best.x, atol=1e-4)
    if margins == "left-right":
        assert (np.diff(model.thresholds_) == 0).any()  # rare classes got pooled


@pytest.mark.slow
@both_margins
@both_learners
@pytest.mark.parametrize("n_classes", [2, 50])
def test_stays_finite_on_separable_rows(margins, base_learner, n_classes):
    y = np.arange(2 * n_classes) // 2
    X = (y + 0.1 * (np.arange(len(y)) % 2) - y.mean())[:, None]
    rounds = 3000 if base_learner == "stump" else 400
    model = ORBoost(n_estimators=rounds, margins=margins, base_learner=base_learner, random_state=0)
    model.fit(X, y)
    assert np.isfinite([*model.project(X), *model.thresholds_, *model.train_loss_]).all()
    assert (np.diff(model.train_loss_) <= 0).all()
    assert np.abs(model.predict(X) - y).mean() <= (0 if base_learner == "stump" else n_classes / 25)


@both_learners
def test_constant_features_predict_one_level(base_learner):
    model = ORBoost(n_estimators=5, base_learner=base_learner).fit(
        np.ones((9, 2)), np.arange(9) // 3
    )
    assert model.predict(np.ones((1, 2))).tolist() == [1]


@both_learners
@pytest.mark.parametrize("early_stopping", [False, True])
def test_stages_and_fits_along_a_path_equal_fresh_fits(base_learner, early_stopping):
    X, y = graded(n_classes=4, noise=1.0)
    X_new = graded(n_rows=1500, seed=1)[0]
    template = ORBoost(
        base_learner=base_learner,
        early_stopping=early_stopping,
        n_iter_no_change=20,
        random_state=0,
    )
    stages = list(copy(template).set_params(n_estimators=100).fit(X, y).staged_predict(X_new))
    data = template._training_data(X, y, None)
    for n_estimators in (1, 10, 70, 100):
        cell = copy(template).set_params(n_estimators=n_estimators)
        cell._fit(data)
        fresh = ORBoost(**cell.get_params()).fit(X, y)
        assert_array_equal(cell.estimator_weights_, fresh.estimator_weights_)
        projection = cell._validation_projection(X_new, data)
        assert_array_equal(cell._threshold_ranks(projection), fresh.predict(X_new))
        assert_array_equal(stages[fresh.n_estimators_ - 1], fresh.predict(X_new))


def test_early_stopping_keeps_the_best_round():
    X, y = graded(n_rows=400, noise=1.5)
    model = ORBoost(early_stopping=True, n_iter_no_change=30, random_state=0).fit(X, y)
    errors = model.validation_mae_
    assert len(errors) == errors.argmin() + 31
    assert errors[model.n_estimators_ - 1] == errors.min()
    assert len(model.train_loss_) == len(list(model.staged_predict(X))) == model.n_estimators_
    with pytest.raises(ValueError, match="no rows to set aside"):
        model.fit([[0], [1]], [0, 1])


@both_learners
def test_weights_give_the_very_fit_of_repeated_rows(base_learner):
    X, y = graded(noise=1.0)
    rng = np.random.default_rng(0)
    counts = rng.integers(4, size=len(y))
    rows = rng.permutation(np.repeat(np.arange(len(y)), counts))
    model = ORBoost(n_estimators=30, base_learner=base_learner, random_state=0)
    assert_array_equal(model.fit(X, y, counts).project(X), model.fit(X[rows], y[rows]).project(X))
