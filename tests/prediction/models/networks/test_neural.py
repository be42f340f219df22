from copy import copy

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from ordinalkit import NNOP, NNPOM
from tests.problems import graded
from tests.reference import MELANOMA, partition

both = pytest.mark.parametrize("Network", [NNPOM, NNOP])


@pytest.mark.slow
def test_nnpom_meets_the_tutorial_on_melanoma():
    X, y, X_test, y_test = partition(MELANOMA, 5)
    models = [NNPOM(n_hidden=20, alpha=0.1, random_state=seed).fit(X, y) for seed in range(10)]
    assert np.mean([np.abs(model.predict(X_test) - y_test) for model in models]) <= 0.62


@pytest.mark.parametrize(("Network", "alpha", "least"), [(NNPOM, 0.01, 0.92), (NNOP, 0, 0.87)])
def test_reaches_orcas_accuracy_on_toy(Network, alpha, least):
    X, y, X_test, y_test = partition("toy", standardize=False)
    models = [Network(n_hidden=10, max_iter=1000, alpha=alpha, random_state=s) for s in range(5)]
    assert np.mean([model.fit(X, y).score(X_test, y_test) for model in models]) >= least


def test_nnpom_predicts_with_the_network_whose_loss_it_reports():
    X, y = graded(n_classes=4)
    model = NNPOM(n_hidden=4, alpha=0.3, max_iter=60, random_state=0).fit(X, y)
    entropy = -np.log(model.predict_proba(X)[np.arange(len(y)), y]).sum()
    penalty = 0.3 / 2 * ((model.hidden_coef_**2).sum() + (model.output_coef_**2).sum())
    assert model.loss_ == pytest.approx((entropy + penalty) / len(y))


@both
def test_the_solvers_reach_the_same_loss(Network):
    X, y = graded()
    settings = {"n_hidden": 2, "alpha": 1, "max_iter": 5000, "random_state": 0}
    first, second = Network(**settings).fit(X, y), Network(solver="lbfgs", **settings).fit(X, y)
    assert first.loss_ == pytest.approx(second.loss_, rel=0.01)
    assert second.score(X, y) > 0.75


@both
def test_only_lbfgs_warns_when_its_iterations_run_out(Network):
    assert Network(max_iter=3).fit(*graded()).n_iter_ == 3
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        Network(max_iter=3, solver="lbfgs").fit(*graded())


@both
def test_fits_along_max_iter_equal_fresh_ones(Network):
    X, y = graded()
    template = Network(n_hidden=5, random_state=3)
    data = template._training_data(X, y, None)
    cells = [copy(template).set_params(max_iter=n) for n in (7, 30, 31, 90)]
    for cell in cells:
        cell._fit(data)
    for cell in cells:
        fresh = Network(**cell.get_params()).fit(X, y)
        assert_array_equal(cell.hidden_coef_, fresh.hidden_coef_)
        assert cell.n_iter_ == fresh.n_iter_ == cell.max_iter


@both
def test_weights_give_the_very_fit_of_repeated_rows(Network):
    X, y = graded()
    rng = np.random.default_rng(0)
    counts = rng.integers(4, size=len(y))
    rows = rng.permutation(np.repeat(np.arange(len(y)), counts))
    weighted = Network(n_hidden=5, random_state=0).fit(X, y, counts)
    repeated = Network(n_hidden=5, random_state=0).fit(X[rows], y[rows])
    assert_array_equal(weighted.output_coef_, repeated.output_coef_)
