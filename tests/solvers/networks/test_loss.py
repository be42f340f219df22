import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from ordinalkit.solvers.labelled_rows import LabelledRows
from ordinalkit.solvers.networks.loss import NetworkLoss, thresholds
from tests.problems import graded


@pytest.mark.parametrize("proportional", [True, False])
@pytest.mark.parametrize(
    ("n_rows", "n_hidden", "n_classes"), [(40, 3, 2), (40, 3, 5), (700, 200, 4)]
)
def test_the_loss_is_the_formula_and_the_gradient_its_slope(
    proportional, n_rows, n_hidden, n_classes
):
    rng = np.random.default_rng(0)
    X, y = graded(n_rows=n_rows, n_classes=n_classes)
    weights = rng.uniform(0.5, 2, n_rows)
    loss = NetworkLoss(LabelledRows.merged(X, y, weights), n_hidden, 0.7, proportional)

    def formula(position):
        hidden, output, offsets = loss.split(position)
        outputs = expit(X @ hidden[:, :-1].T + hidden[:, -1]) @ output.T
        if proportional:
            classes = np.diff(expit(thresholds(offsets) - outputs), prepend=0, append=1)
            losses = -np.log(classes[np.arange(n_rows), y])
        else:
            targets = y[:, None] <= np.arange(n_classes - 1)
            losses = ((expit(outputs + offsets) - targets) ** 2).sum(axis=1) / 2
        penalty = 0.7 / 2 * ((hidden[:, :-1] ** 2).sum() + (output**2).sum())
        return (weights @ losses + penalty) / weights.sum()

    position = rng.uniform(-0.5, 0.5, loss.size)
    value, gradient = loss(position)
    assert value == pytest.approx(formula(position), rel=1e-10)
    for j in np.union1d(rng.integers(loss.size, size=40), loss.size - np.arange(1, n_classes)):
        step = 1e-6 * (np.arange(loss.size) == j)
        slope = (formula(position + step) - formula(position - step)) / 2e-6
        assert_allclose(gradient[j], slope, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("proportional", [True, False])
@pytest.mark.parametrize("size", [0.0, 1e4, -1e4])
def test_extreme_parameters_give_a_finite_loss(proportional, size):
    X, y = graded(n_classes=4)
    loss = NetworkLoss(LabelledRows.merged(X, y, np.ones(len(y))), 3, 0.0, proportional)
    value, gradient = loss(np.full(loss.size, size))
    assert np.isfinite([value, *gradient]).all()
