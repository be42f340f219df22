import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics.pairwise import pairwise_kernels

from ordinalkit.solvers.kernel.exponential import CompiledKernel, logistic


@pytest.mark.parametrize("gamma", [1e-9, 0.3, 1, 1e9])
def test_the_gaussian_is_numpys_to_rounding(gamma):
    squares = np.random.default_rng(0).uniform(0, 79, size=(37, 301)) / gamma
    values = CompiledKernel("rbf", gamma, 3, 0.0).from_base(squares)
    assert_allclose(values, np.exp(-gamma * squares), rtol=3e-14, atol=0)
    assert_allclose(values, np.exp(-gamma * squares), rtol=0, atol=5e-16)


def test_the_gaussian_stays_between_a_normal_number_and_one():
    squares = np.array([[-1e-12, 0.0, 1e4, 1e300, np.inf]])
    values = CompiledKernel("rbf", 1e10, 3, 0.0).from_base(squares)[0]
    assert values[:2].tolist() == [1.0, 1.0]
    assert ((values[2:] > 1e-40) & (values[2:] < 1e-30)).all()


@pytest.mark.parametrize("name", ["rbf", "poly", "sigmoid", "linear"])
def test_rows_are_stored_in_their_slots_alone(name):
    X, slots = np.random.default_rng(0).normal(size=(9, 3)), np.array([4, 0, 2])
    kernel, out = CompiledKernel(name, 0.4, 2, 1.0), np.zeros((5, 9))
    kernel.store(kernel.base(X[:3], X), out, slots)
    settings = {"gamma": 0.4, "degree": 2, "coef0": 1.0, "filter_params": True}
    assert_allclose(out[slots], pairwise_kernels(X[:3], X, name, **settings), atol=1e-13)
    assert not out[[1, 3]].any()


def test_the_logistic_is_scipys_to_rounding():
    inputs = np.random.default_rng(0).normal(scale=20, size=(7, 501))
    inputs[0, :5] = -np.inf, -1e6, 0, 1e6, np.inf
    values = inputs.copy()
    logistic(values)
    assert_allclose(values, expit(inputs), rtol=3e-14, atol=1e-34)
